"""Vela's decoder reads our compressed weights, and its encoder makes them no smaller."""

import numpy as np
import pytest

from tests.ethosu import u85_weights
from tests.ethosu.weights import assert_vela_reads
from tests.harness import convert, operator, tensor, write_block

SHAPE = (48, 3, 3, 40)
DRAWS = {
    "uniform": lambda random: random.integers(-128, 128, SHAPE),
    "int4": lambda random: random.integers(-8, 8, SHAPE),
    "peaked": lambda random: random.laplace(0, 6, SHAPE),
    "uneven": lambda random: random.normal(0, random.choice([0, 2, 25], (48, 1, 1, 1)), SHAPE),
    "clustered": lambda random: random.choice(random.integers(-128, 128, 16), SHAPE),
    "pruned": lambda random: random.normal(0, 30, SHAPE) * (random.random(SHAPE) < 0.5),
    "sparse": lambda random: random.normal(0, 30, SHAPE) * (random.random(SHAPE) < 0.02),
    "zero": lambda random: np.zeros(SHAPE),
}


def convolution(path, weights, zero_point):
    constants = {
        "weights": weights,
        "bias": np.zeros(1, np.int32),
        "input_zp": np.zeros(1, np.int8),
        "weight_zp": np.array([zero_point], np.int8),
    }
    window = {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1], "acc_type": "INT32"}
    layer = operator("CONV2D", ["x", *constants], ["y"], **window)
    layer["attribute_type"] = "Conv2dAttribute"
    tensors = [tensor("x", "INT8", [1, *SHAPE[1:]]), tensor("y", "INT32", [1, 1, 1, SHAPE[0]])]
    for name, array in constants.items():
        tensors.append(tensor(name, array.dtype.name.upper(), array.shape, data=[*array.tobytes()]))
    operators = [*(operator("CONST", [], [name]) for name in constants), layer]
    block = {"operators": operators, "tensors": tensors, "inputs": ["x"], "outputs": ["y"]}
    return write_block(path, block)


@pytest.mark.parametrize("name", DRAWS)
def test_vela_reads_our_weights(name, tmp_path):
    weights = np.clip(np.round(DRAWS[name](np.random.default_rng(0))), -128, 127).astype(np.int8)
    # With this zero point the weights take all nine bits.
    zero_point = 127 if name == "uniform" else 0
    model = convolution(tmp_path / "model.tosa", weights, zero_point)
    stream = convert(model, tmp_path / "model.npz", "--target", "ethos-u65-512")
    decoded = assert_vela_reads(stream, tmp_path)
    wanted = weights.astype(int) - zero_point
    # Where the two cores read equal streams, only one is decoded.
    assert decoded.size >= wanted.size // 2
    np.testing.assert_array_equal(np.sort(decoded[decoded != 0]), np.sort(wanted[wanted != 0]))


def test_our_u85_weights_are_velas(tmp_path):
    modes, sizes = u85_weights.compare_with_vela(range(36), tmp_path)
    assert modes.keys() >= {"depthwise", "part-kernel", "sparse", "fast", "48 bits"}
    u85_weights.assert_sizes(*sizes)
