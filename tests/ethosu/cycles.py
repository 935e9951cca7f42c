"""Our estimate of a stream's cycles, and Vela's of its own."""

import json
import re
import subprocess

from tests import harness
from tests.ethosu import vela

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
