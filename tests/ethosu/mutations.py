"""Runs mutate_stream.cpp, which counts the changes to a stream that the static checks catch."""

import re
import subprocess
from collections import Counter

from tests.ethosu import proof, tangled_graphs, vela
from tests.harness import BIN, TIMEOUT_S

_SYSTEM = ("--config=Arm/vela.ini", "--system-config=Ethos_U85_SYS_DRAM_Mid")
U85_FLAGS = (
    (),
    ("--optimise=Size",),
    (*_SYSTEM, "--memory-mode=Shared_Sram"),
    (*_SYSTEM, "--memory-mode=Sram_Only"),
    ("--arena-cache-size=30000",),
    ("--disable-chaining", "--disable-fwd"),
)
ALWAYS_FAULTS = {
    "address_far",
    "block_over_limit",
    "chain_cut",
    "chain_buffer_changed",
    "chain_register_kept",
    "accumulators_reset",
}
# The seeds of the faults of Vela's that docs/ethos-u-checks.md lists, and what the checks say.
VELA_FAULTS = {
    **dict.fromkeys((7, 310, 397), "nothing takes the result"),
    92: "the OFM's extent is not that of CONV",
    **dict.fromkeys((93, 135, 405), "SUM_POOL at word [0-9]+: BLOCKDEP is"),
    185: "RESIZE_BILINEAR at word [0-9]+: BLOCKDEP is",
    46: "the OFM covers .* fast scratch",
}


def mutate(stream, caught, tried, samples=20):
    """Adds to the two counters. The stream itself must pass the checks."""
    command = [BIN.parent / "tests/mutate_stream", stream, str(samples)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
    assert done.returncode == 0, f"{stream}: {done.stderr}"
    for kind, hits, count in map(str.split, done.stdout.splitlines()):
        caught[kind] += int(hits)
        tried[kind] += int(count)


def assert_caught(caught, tried):
    for kind, count in tried.items():
        print(f"{kind}: caught {caught[kind]} of {count}")
        # Some of each kind are faults, though many are still sound streams.
        assert caught[kind] > 0, kind
    for kind in ALWAYS_FAULTS & tried.keys():
        assert caught[kind] == tried[kind], kind


def mutate_tangled_graphs(seeds, folder, samples):
    """Has Vela compile each for a U85. Returns the counts of streams and the two counters."""
    streams, caught, tried = Counter(), Counter(), Counter()
    with proof.vela_compiler() as compile_model:
        for seed in seeds:
            (folder / str(seed)).mkdir()
            path = tangled_graphs.write(seed, folder / str(seed) / "model.tosa")
            model = proof.Model(path, [], None, U85_FLAGS[seed % len(U85_FLAGS)])
            try:
                mutate(compile_model(model, f"ethos-u85-{128 << seed % 5}"), caught, tried, samples)
                streams["sound"] += 1
            except vela.VelaError:
                streams["not compiled"] += 1
            except AssertionError as error:
                if seed not in VELA_FAULTS or not re.search(VELA_FAULTS[seed], str(error)):
                    raise
                print(error)
                streams["faulty"] += 1
    print(streams)
    return streams, caught, tried
