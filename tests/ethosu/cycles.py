"""Our estimate of a stream's cycles, and Vela's of its own."""

import json
import re
import subprocess

from tests import harness
from tests.ethosu import benchmark_models, vela

TOLERANCE = 0.15


def print_estimate(stream, *flags):
    command = [harness.BIN.parent / "tests/print_estimate", stream, *flags]
    return subprocess.run(command, capture_output=True, text=True, timeout=harness.TIMEOUT_S)


def estimate(stream, *flags):
    """On MLIA's profile for the stream's NPU."""
    done = print_estimate(stream, *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def velas_total(model, stream, target):
    """Has Vela write `stream`, and returns the cycles that it expects."""
    printed = vela.run(model, stream, target, "--verbose-cycle-estimate")
    return int(re.search(r"^Total cycles +(\d+)", printed, re.MULTILINE)[1])


def beside_vela(name, target, folder):
    """The estimates for our stream and for Vela's, which stay in `folder`."""
    model = benchmark_models.obtain(name, target, folder)
    ours = harness.convert(model, folder / "ours.npz", "--target", target)
    return estimate(ours), estimate(vela.convert(model, folder / "vela.npz", target))


def assert_no_worse(ours, theirs):
    """Fast scratch is a cache, of which each compiler may take all that the profile has."""
    assert ours["total_cycles"] <= (1 + TOLERANCE) * theirs["total_cycles"]
    assert ours["size"]["scratch"] <= theirs["size"]["scratch"]
    assert sum(ours["size"].values()) <= sum(theirs["size"].values())
