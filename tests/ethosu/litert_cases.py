"""LiteRT models that lead Vela to the modes that no TOSA graph does.

It runs in .toolchain/litert: python -m tests.ethosu.litert_cases FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from tests.litert_models import RELU6, SAME, VALID, Model, residual_block, save, schema

SHAPE = (1, 24, 20, 21)
TYPES = {"int8": (1 / 32, -7), "uint8": (1 / 32, 121), "int16": (1 / 8192, 0)}


def like(m, factor, shift=0):
    zero_point = 0 if m.dtype == np.int16 else m.zero_point + shift
    return {"scale": m.scale * factor, "zero_point": zero_point}


def binary(m, op, factors=(1, 1), shapes=(SHAPE, SHAPE), out=2):
    pair = [m.input(f"x{i}", shapes[i], **like(m, factors[i], 5 * i)) for i in range(2)]
    return m.add(op, pair, SHAPE, op.title(), kind=like(m, out, 3))


def with_scalar(m):
    scalar = m.constant(np.array([77], m.dtype), m.scale * 0.3, m.zero_point)
    return m.add("SUB", [scalar, m.input("x", SHAPE)], SHAPE, "Sub", kind=like(m, 1.3))


def extreme(m, op):
    return m.add(op, [m.input("a", SHAPE), m.input("b", SHAPE)], SHAPE)


def pools(m):
    window = {"strideH": 1, "strideW": 1, "filterHeight": 3, "filterWidth": 2}
    x = m.add("MAX_POOL_2D", [m.input("x", SHAPE)], SHAPE, "Pool2D", padding=SAME, **window)
    x = m.add("AVERAGE_POOL_2D", [x], SHAPE, "Pool2D", padding=SAME, **window)
    window |= {"padding": VALID, "fusedActivationFunction": RELU6}
    return m.add("AVERAGE_POOL_2D", [x], (1, 22, 19, 21), "Pool2D", **window)


def softmax(m):
    lowest = 0 if m.dtype == np.int16 else np.iinfo(m.dtype).min
    unit = {"scale": 1 / 32768 if m.dtype == np.int16 else 1 / 256, "zero_point": lowest}
    return m.add("SOFTMAX", [m.input("x", (1, 6, 5, 9))], (1, 6, 5, 9), "Softmax", unit, beta=1.0)


def conv_with_32_bit_bias(m):
    """With it, 16-bit inputs get a 32-bit multiplier and double rounding."""
    scales = m.random.uniform(0.5, 2, 21) / 64
    weights = m.constant(m.random.integers(-1, 2, (21, 3, 3, 21), np.int8), scales)
    bias = m.constant(m.random.integers(-99999, 99999, 21, np.int32), scales * m.scale)
    window = {"padding": SAME, "strideH": 1, "strideW": 1}
    window["quantizedBiasType"] = schema.TensorType.INT32
    return m.add("CONV_2D", [m.input("x", SHAPE), weights, bias], SHAPE, "Conv2D", **window)


def bilinear(m, options, size):
    operands = [m.input("x", SHAPE), m.integers(*size)]
    return m.add("RESIZE_BILINEAR", operands, (1, *size, 21), "ResizeBilinear", **options)


def clamp_and_logistic(m):
    x = m.add(
        "ADD",
        [m.input("a", SHAPE), m.input("b", SHAPE)],
        SHAPE,
        "Add",
        fusedActivationFunction=RELU6,
    )
    unit = {"scale": 1 / 256, "zero_point": np.iinfo(m.dtype).min}
    return m.add("LOGISTIC", [x], SHAPE, kind=unit)


def cases(dtype):
    row = (1, 1, 20, 21)
    yield "residual", lambda m: residual_block(m, m.input("x", (1, 12, 12, 3)))
    yield "pools", pools
    yield "softmax", softmax
    yield "scalar", with_scalar
    yield "add_equal", lambda m: binary(m, "ADD", out=1.7)
    yield "add_first", lambda m: binary(m, "ADD", (0.37, 1), out=1.1)
    yield "sub_second", lambda m: binary(m, "SUB", (1, 0.61), out=1.1)
    yield "sub_reversed", lambda m: binary(m, "SUB", (1, 0.61), (row, SHAPE), 1.1)
    yield "mul", lambda m: binary(m, "MUL", (1.25, 1), out=4)
    yield "bilinear", lambda m: bilinear(m, {"halfPixelCenters": True}, (48, 40))
    yield "bilinear_corners", lambda m: bilinear(m, {"alignCorners": True}, (47, 39))
    yield "bilinear_plain", lambda m: bilinear(m, {}, (48, 40))
    if dtype != "int16":
        yield "clamp_logistic", clamp_and_logistic
    yield "minimum", lambda m: extreme(m, "MINIMUM")
    yield "maximum", lambda m: extreme(m, "MAXIMUM")
    if dtype != "uint8":
        yield "abs", lambda m: m.add("ABS", [m.input("x", SHAPE)], SHAPE, kind=like(m, 2.3, 9))
    if dtype == "int16":
        yield (
            "leaky_relu",
            lambda m: m.add("LEAKY_RELU", [m.input("x", SHAPE)], SHAPE, "LeakyRelu", alpha=0.2),
        )
        yield "conv_32_bit_bias", conv_with_32_bit_bias


def gather_by_int64(m):
    indices = m.constant(m.random.integers(0, 24, (1, 13)))
    operands = [m.input("x", (1, 24, 21)), indices]
    return m.add("GATHER", operands, (1, 13, 21), "Gather", axis=1, batchDims=1)


def argmax_to_int64(m):
    options = {"kind": {"dtype": np.int64}, "outputType": schema.TensorType.INT64}
    return m.add("ARG_MAX", [m.input("x", SHAPE), m.integers(3)], SHAPE[:3], "ArgMax", **options)


def nearest(m):
    operands = [m.input("x", SHAPE), m.integers(40, 8)]
    options = {"options": "ResizeNearestNeighbor", "halfPixelCenters": True}
    return m.add("RESIZE_NEAREST_NEIGHBOR", operands, (1, 40, 8, 21), **options)


def curve(m, op, scale):
    x = m.input("x", SHAPE, scale=scale)
    return m.add(op, [x], SHAPE, kind={"scale": 1 / 32768})


def u85_cases(dtype):
    if dtype == "uint8":
        return
    yield "gather", gather_by_int64
    yield "nearest", nearest
    if dtype == "int8":
        yield "argmax", argmax_to_int64
        return
    for op in ("TANH", "LOGISTIC"):
        yield f"{op.lower()}_fine", lambda m, op=op: curve(m, op, 1 / 4096)
        yield f"{op.lower()}_wide", lambda m, op=op: curve(m, op, 1 / 2500)


if __name__ == "__main__":
    for dtype, quantization in TYPES.items():
        only_u85 = [(f"u85_{name}", build) for name, build in u85_cases(dtype)]
        for name, build in [*cases(dtype), *only_u85]:
            model = Model(dtype, *quantization)
            save(Path(sys.argv[1]) / f"{name}-{dtype}", model.finish(build(model)))
