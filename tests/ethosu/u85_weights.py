"""Has Vela compile random convolutions for the U85, and compares its weights with our encoder's."""

import contextlib
import subprocess
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from tests.ethosu import proof, vela
from tests.ethosu.tosa_builder import Builder
from tests.ethosu.weights import (
    DEPTHWISE,
    U85_WEIGHT_BASES,
    U85_WEIGHT_FORMAT,
    WEIGHT_REGION,
    convolutions,
)
from tests.harness import BIN, TIMEOUT_S

MACS = (128, 256, 512, 1024, 2048)
OFM_DEPTH, BLOCK_DEPTH, KERNEL_STRIDE, ACC_FORMAT = 0x113, 0x117, 0x122, 0x124
SCALE_REGION, SCALE_BASE = 0x129, 0x4022
STRIDE_BITS = ((1, 9), (0, 6))
# With the constants in SRAM, Vela prefers the fast format.
SRAM = (
    "--config=Arm/vela.ini",
    "--system-config=Ethos_U85_SYS_DRAM_Mid",
    "--memory-mode=Sram_Only",
)
FLAGS = (("--disable-fwd",), SRAM, ())
MICROBLOCK_PIXELS = (1, 2, 4, 4, 8, 16)


def _pruned(random, shape):
    """Two of each four input channels are zero."""
    fours = random.random((*shape[:-1], -(-shape[-1] // 4), 4)).argsort() < 2
    return random.integers(-127, 128, shape) * fours.reshape(*shape[:-1], -1)[..., : shape[-1]]


DRAWS = {
    "uniform": lambda random, shape: random.integers(-128, 128, shape),
    "bell": lambda random, shape: random.normal(0, 30, shape),
    "peaked": lambda random, shape: random.laplace(0, 5, shape),
    "few": lambda random, shape: random.choice(random.integers(-128, 128, 12), shape),
    "ternary": lambda random, shape: random.integers(-1, 2, shape),
    "pruned": _pruned,
    "rare": lambda random, shape: random.normal(0, 30, shape) * (random.random(shape) < 0.1),
}


@dataclass
class Tally:
    modes: Counter = field(default_factory=Counter)
    sizes: list = field(default_factory=list)  # Vela's bytes, ours, and our estimate.


def _constants(builder):
    tensors = [tensor for tensor in builder.block["tensors"] if tensor.get("data")]
    for tensor in tensors:
        size = int(tensor["type"][3:]) // 8
        data = bytes(tensor["data"])
        values = [data[i : i + size] for i in range(0, len(data), size)]
        yield np.array([int.from_bytes(value, "little", signed=True) for value in values])


def _write_model(seed, folder):
    """Returns the model's path, and the start of its description for compare_weights."""
    builder = Builder(seed)
    random = builder.random
    pick = lambda *choices: choices[random.integers(len(choices))]  # noqa: E731
    bits, is_depthwise = pick(8, 8, 16), random.random() < 0.25
    kernel = pick((1, 1), (1, 1), (3, 3), (2, 5), (5, 4), (9, 10))
    stride = pick((1, 1), (2, 2), (1, 3)) if kernel != (1, 1) else (1, 1)
    dilation = pick((1, 1), (1, 1), (2, 2), (2, 1)) if kernel != (1, 1) else (1, 1)
    inputs = pick(3, 20, 64) if kernel == (9, 10) else pick(3, 24, 64, 120, 250)
    outputs = inputs if is_depthwise else pick(5, 24, 72) if kernel != (1, 1) else pick(20, 200)
    size = pick((1, 1), (1, 8), (6, 6), (16, 16))
    axes = zip(size, stride, kernel, dilation, strict=True)
    x = builder.input(bits, (1, *((n - 1) * s + (k - 1) * d + 1 for n, s, k, d in axes), inputs))
    name = list(DRAWS)[seed % len(DRAWS)]
    zero_point = pick(0, -100, 90) if name == "uniform" else 0
    shape = (outputs, *kernel, 1 if is_depthwise else inputs)
    weights = np.clip(np.round(DRAWS[name](random, shape)), -128, 127).astype(int)
    weights.flat[0] |= not weights.any()
    stored = weights.transpose(1, 2, 0, 3) if is_depthwise else weights
    window = {"dilation": dilation, "weight_zp": zero_point, "draw": lambda _: stored}
    sums = builder.conv(x, None if is_depthwise else outputs, kernel, stride, **window)
    path = builder.write(folder / "model.tosa", builder.rescale(sums, bits, "channels"))

    _, biases, _, _, multipliers, shifts, *_ = _constants(builder)
    (weights - zero_point).astype("<i2").tofile(folder / "weights")
    biases.astype("<i8").tofile(folder / "biases")
    # Vela writes a scale in its lowest terms.
    spare = np.minimum(np.log2(multipliers & -multipliers).astype(int), shifts)
    np.stack([multipliers >> spare, shifts - spare], 1).astype("<i4").tofile(folder / "scales")
    return path, [*shape, is_depthwise, bits // 8]


def _compare(stream, macs, description, folder, tally):
    first = 0
    for command, registers, read in convolutions(stream):
        last = first + registers[OFM_DEPTH] + 1
        mode = {
            "microblock": macs // 8 // MICROBLOCK_PIXELS[registers[ACC_FORMAT] >> 8 & 7],
            "part-kernel": registers[KERNEL_STRIDE] >> 2 & 1,
            "fast": registers[U85_WEIGHT_FORMAT] & 1,
            "sparse": registers[U85_WEIGHT_FORMAT] >> 4 & 1,
            "48 bits": registers[ACC_FORMAT] & 1,
        }
        (folder / "records").write_bytes(read(SCALE_REGION, SCALE_BASE, SCALE_BASE + 1))
        for index, base in enumerate(U85_WEIGHT_BASES):
            (folder / f"stream{index}").write_bytes(read(WEIGHT_REGION, base, base + 1))
        # Vela drops a stride that makes no difference.
        window = registers[KERNEL_STRIDE]
        strides = [1 + (window >> low & 1) + 2 * (window >> high & 1) for low, high in STRIDE_BITS]
        walk = [*strides, 1 + (window >> 4 & 1), 1 + (window >> 3 & 1)]
        numbers = [*description, *walk, first, last, registers[BLOCK_DEPTH] + 1, *mode.values()]
        text = " ".join(str(int(number)) for number in numbers)
        program = [BIN.parent / "tests/compare_weights", f"ethos-u85-{macs}", folder]
        done = subprocess.run(
            program, input=text, capture_output=True, text=True, timeout=TIMEOUT_S
        )
        assert done.returncode == 0, f"{stream}: {text}: {done.stderr}"
        tally.sizes.append([*map(int, done.stdout.split())])
        tally.modes.update(name for name, value in mode.items() if value == 1)
        tally.modes[f"{macs} MACs, {mode['microblock']} deep"] += 1
        tally.modes["depthwise"] += command == DEPTHWISE
        if mode["fast"]:
            header = (folder / "stream0").read_bytes()
            tally.modes[f"fast of {(4, 8, 2)[header[0]]} bits"] += 1
            tally.modes["fast with an offset"] += header[13] != 0
            tally.modes["fast and sparse"] += mode["sparse"]
            tally.modes["fast for several decoders"] += macs > 256
        first = last % description[0]
    assert first == 0


def compare_with_vela(seeds, folder):
    """Returns how often each mode came up, and for each slice the three sizes."""
    tally = Tally()
    with proof.vela_compiler() as compile_model:
        for seed in seeds:
            (folder / str(seed)).mkdir()
            path, description = _write_model(seed, folder / str(seed))
            macs = MACS[seed % len(MACS)]
            model = proof.Model(path, [], None, FLAGS[seed % len(FLAGS)])
            # It finds no block for a few of the largest windows.
            with contextlib.suppress(vela.VelaError):
                stream = compile_model(model, f"ethos-u85-{macs}")
                _compare(stream, macs, description, path.parent, tally)
    return +tally.modes, np.array(tally.sizes).T


def assert_sizes(velas, ours, estimates):
    errors = np.abs(estimates / ours - 1)
    print(f"{len(ours)} slices: {ours.sum()} bytes to Vela's {velas.sum()}")
    print("error of the estimate (median, 95%, most):", np.percentile(errors, [50, 95, 100]))
    assert ours.sum() < velas.sum()
    assert all(ours <= velas * 1.005 + 16)
    assert np.median(errors) < 0.04 and np.percentile(errors, 95) < 0.2
