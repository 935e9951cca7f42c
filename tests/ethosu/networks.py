"""Compiles models with tosac, and compares the simulator's results with the expected ones."""

import subprocess

import numpy as np

from tests import harness
from tests.ethosu import vela

TARGETS = (*vela.TARGETS, *vela.U85_TARGETS)


def try_networks(*arguments):
    """Returns how many passed, which is all."""
    command = [harness.BIN.parent / "tests/try_networks", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=harness.TIMEOUT_S)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.count(" passed\n")


def assert_exact(model, inputs, expected, folder, target, *flags):
    stream = harness.convert(model, folder / "model.npz", "--target", target, *flags)
    assert_stream_exact(stream, inputs, expected, folder)


def assert_stream_exact(stream, inputs, expected, folder):
    """`tosac run` makes the static checks before it simulates."""
    files = [f"--input={path}" for path in harness.save_all(folder, inputs)]
    harness.tosac("run", stream, *files, "--output-dir", folder)
    outputs = harness.load_all(folder, "output")
    assert len(outputs) == len(expected)
    for actual, wanted in zip(outputs, expected, strict=True):
        # The file records neither ranks nor types.
        assert np.squeeze(actual).shape == np.squeeze(wanted).shape
        np.testing.assert_array_equal(actual.view(wanted.dtype).reshape(wanted.shape), wanted)


def assert_folder_exact(model, data, folder, target, *flags):
    inputs, expected = harness.load_all(data, "input"), harness.load_all(data, "output")
    assert_exact(model, inputs, expected, folder, target, *flags)


def random_inputs(model):
    block = harness.read_block(model)
    shapes = {tensor["name"]: tensor["shape"] for tensor in block["tensors"]}
    return [harness.random_int8(shapes[name], seed) for seed, name in enumerate(block["inputs"])]
