"""Hands the weight streams of an Ethos-U .npz to Vela's decoder."""

import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np

from tests.ethosu import vela
from tests.harness import TIMEOUT_S

HEADER_WORDS = 8
HAS_PAYLOAD = 0x4000
CONV, DEPTHWISE, DMA_START = 2, 3, 0x10
WEIGHT_REGION, WEIGHT_BASES = 0x128, (0x4020, 0x4090)
U85_WEIGHT_BASES = (*WEIGHT_BASES, 0x4092, 0x4094)
U85_WEIGHT_FORMAT = 0x12E  # Its lowest bit is set for the fast format.
DMA_SOURCE_REGION, DMA_TARGET_REGION = 0x130, 0x131
DMA_SOURCE, DMA_TARGET, DMA_LENGTH = 0x4030, 0x4031, 0x4032


def convolutions(path):
    """Yields the command and the registers of each, and a reader of memory as the DMAs left it."""
    with np.load(path) as file:
        words = iter(np.frombuffer(file["cmd_data"].tobytes(), "<u4")[HEADER_WORDS:].tolist())
        regions = defaultdict(bytearray, {0: bytearray(file["weight_data"].tobytes())})
    registers = defaultdict(int)

    def read(region, address, length):
        return bytes(regions[registers[region]][registers[address] :][: registers[length]])

    for word in words:
        command = word & 0xFFFF
        registers[command] = next(words) if command & HAS_PAYLOAD else word >> 16
        if command == DMA_START:
            target, start = regions[registers[DMA_TARGET_REGION]], registers[DMA_TARGET]
            data = read(DMA_SOURCE_REGION, DMA_SOURCE, DMA_LENGTH)
            target.extend(bytes(max(0, start + len(data) - len(target))))
            target[start : start + len(data)] = data
        elif command in (CONV, DEPTHWISE):
            yield command, registers, read


def weight_streams(path):
    """Those in the MLW format that the convolutions read, each once."""
    with np.load(path) as file:
        is_u85 = np.frombuffer(file["cmd_data"].tobytes(), "<u4")[2] >> 28 == 2
    streams = {}
    for _, registers, read in convolutions(path):
        if not (is_u85 and registers[U85_WEIGHT_FORMAT] & 1):
            bases = U85_WEIGHT_BASES if is_u85 else WEIGHT_BASES
            streams |= {read(WEIGHT_REGION, base, base + 1): None for base in bases}
    return [stream for stream in streams if stream]


def assert_vela_reads(path, folder):
    """Also checks that Vela's encoder does no better. Returns the weights, with their padding."""
    streams = weight_streams(path)
    files = [folder / f"weights_{index}.mlw" for index in range(len(streams))]
    for file, stream in zip(files, streams, strict=True):
        file.write_bytes(stream)
    command = [vela.program("python"), "-P", Path(__file__).with_name("vela_decoder.py"), *files]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
    assert done.returncode == 0, done.stdout + done.stderr
    assert sum(map(len, streams)) <= sum(map(int, done.stdout.split()))
    return np.concatenate([np.load(file.with_suffix(".npy")) for file in files])
