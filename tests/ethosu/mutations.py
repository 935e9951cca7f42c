"""Runs mutate_stream.cpp, which counts the changes to a stream that the static checks catch."""

import subprocess

from tests.harness import BIN, TIMEOUT_S


def mutate(stream, caught, tried, samples=20):
    """Adds to the two counters. The stream itself must pass the checks."""
    command = [BIN.parent / "tests/mutate_stream", stream, str(samples)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
    assert done.returncode == 0, done.stderr
    for kind, hits, count in map(str.split, done.stdout.splitlines()):
        caught[kind] += int(hits)
        tried[kind] += int(count)


def assert_caught(caught, tried):
    for kind, count in tried.items():
        print(f"{kind}: caught {caught[kind]} of {count}")
        # Some of each kind are faults, though many are still sound streams.
        assert caught[kind] > 0, kind
    for kind in ("address_far", "block_over_limit"):
        assert caught[kind] == tried[kind], kind
