"""TOSA graphs that lead Vela to each mode of the hardware."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tests.ethosu.tosa_builder import NAN

SHAPE = (1, 9, 11, 21)
SAME = (1, 1, 1, 1)
BINARY = ("ADD", "SUB", "MUL", "MINIMUM", "MAXIMUM")
BOTH = (False, True)
SHARED_SRAM = "ethos-u55-128"
TWO_CORES = "ethos-u65-512"


@dataclass
class Case:
    name: str
    build: Callable
    flags: tuple = ()
    target: str | None = None  # The one to choose if only one is tried.


CASES = []
# Vela's streams for these do not compute what TOSA says. They prove no mode.
DISAGREEMENTS = []


def case(*choices, flags=(), target=None, into=CASES):
    """Registers the function once for each combination of its arguments."""

    def register(function):
        for arguments in itertools.product(*choices):
            name = "-".join(map(str, [function.__name__, *arguments])).replace(" ", "")
            into.append(Case(name, functools.partial(function, *arguments), flags, target))
        return function

    return register


def zero_point(g, bits):
    return int(g.integers(5)) | 1 if bits == 8 else 0


def narrow(g, x, bits, scale=None, double=False):
    return g.rescale(x, bits, scale, (0, zero_point(g, bits)), double)


def widen(g, x, scale=1):
    return g.rescale(x, 32, scale, (zero_point(g, x.bits), 0))


def layer(g, x, depth, *window, **options):
    return narrow(g, g.conv(x, depth, *window, **options), x.bits, "channels")


@case((13, None), (8, 16), (8, 16, 32), target=TWO_CORES)
def conv_types(depth, bits, out, g):
    return narrow(g, g.conv(g.input(bits, SHAPE), depth, pad=SAME), out, "channels")


@case((13, None))
def conv_unscaled(depth, g):
    return g.conv(g.input(8, SHAPE), depth, weight_zp=-128)


@case((13, None), BOTH)
def conv_rounding(depth, double, g):
    """Small weights keep the shift just above 31, where the roundings often differ."""
    x = g.input(8, (1, 9, 11, 3 if depth else 21))
    y = g.conv(x, depth, (2, 2), draw=lambda shape: g.random.integers(-1, 2, shape))
    return narrow(g, y, 8, "channels", double)


@case((19, None), ((1, 2), (2, 3), (3, 1)))
def conv_strided(depth, stride, g):
    return layer(g, g.input(8, (1, 13, 19, 20)), depth, (3, 4), stride, (2, 0, 1, 2))


@case((19, None), ((1, 2), (2, 1), (3, 4)))
def conv_dilated(depth, dilation, g):
    return layer(g, g.input(8, SHAPE), depth, pad=(2, 1, 1, 2), dilation=dilation)


@case((8, 16), (3, 24, 64), ((1, 1), (2, 4), (3, 3), (9, 9), (8, 16)))
def conv_orders(bits, channels, kernel, g):
    return layer(g, g.input(bits, (1, 11, 17, channels)), 43, kernel)


@case((8, 16), (9, None), (1, 2))
def conv_large(bits, depth, dilation, g):
    x = g.input(bits, (1, 20, 22, 37))
    return layer(g, x, depth, (9, 11), pad=(4, 3, 5, 2), dilation=(dilation, dilation))


@case()
def depthwise_large_unpadded(g):
    return layer(g, g.input(8, (1, 20, 22, 5)), None, (17, 3))


@case((7, None), ((1, 1), (3, 3)))
def conv_wide_padding(depth, kernel, g):
    return layer(g, g.input(8, SHAPE), depth, kernel, pad=(4, 3, 3, 5))


@case((1, 2, 130), target=TWO_CORES)
def conv_depths(depth, g):
    return g.conv(g.input(8, (1, 8, 8, 70)), depth, weight_zp=127)


@case((0.02, 0.3, 1.0), (1, 6, 40))
def conv_compressed(density, deviation, g):
    """Each leads the encoder to other divisors, palettes and zero runs."""

    def draw(shape):
        weights = np.clip(np.round(g.random.laplace(0, deviation, shape)), -127, 127)
        return np.int64(weights) * (g.random.random(shape) < density)

    return layer(g, g.input(8, (1, 4, 4, 96)), 80, draw=draw)


@case(((1, 1), (2, 2)), ((0, 0, 0, 0), (-1, 0, -1, -1)))
def transposed_conv(stride, out_pad, g):
    y = g.transposed_conv(g.input(8, SHAPE), 10, (3, 4), stride, out_pad)
    return narrow(g, y, 8, "channels")


@case(("MAX", "AVG"), (8, 16), ((1, 2), (2, 3), (3, 1)))
def pool_padded(kind, bits, stride, g):
    zp = zero_point(g, bits), zero_point(g, bits)
    return g.pool(kind, g.input(bits, (1, 13, 19, 20)), (3, 4), stride, (2, 0, 1, 2), zp)


@case(("MAX", "AVG"), (8, 16), ((2, 2), (3, 5), (9, 12)))
def pool_unpadded(kind, bits, kernel, g):
    zp = zero_point(g, bits), zero_point(g, bits)
    shape = (1, 12, 14, 19)
    # Channels differ in level, or large windows would all give much the same.
    values = g.integers(bits - 1, shape) + g.integers(bits - 1, shape[3])
    return g.pool(kind, g.input(bits, shape, values), kernel, zp=zp)


@case()
def max_pool_zero_points(g):
    x = g.input(8, SHAPE)
    return g.rescale(g.pool("MAX", x, (2, 2)), 8, 1, (0, -31))


@case()
def max_pool_large_padded(g):
    x = g.input(16, (1, 12, 14, 19))
    return g.pool("MAX", x, (10, 9), pad=(4, 5, 8, 1))


@case((8, 16), (8, 16), BOTH)
def rescale(bits, out, double, g):
    zp = zero_point(g, bits), zero_point(g, out)
    return g.rescale(g.input(bits, SHAPE), out, None, zp, double)


@case((8, 16), (8, 16), BOTH, target=TWO_CORES)
def rescale_per_channel(bits, out, double, g):
    zp = zero_point(g, bits), zero_point(g, out)
    return g.rescale(g.input(bits, SHAPE), out, "channels", zp, double)


@case((8, 16), (8, 16), BOTH)
def rescale_unsigned(bits, out, from_unsigned, g):
    zp = [zero_point(g, bits), zero_point(g, out)]
    zp[0 if from_unsigned else 1] = {8: -120, 16: -32768}[bits if from_unsigned else out]
    return g.rescale(g.input(bits, SHAPE), out, None, zp, False, (from_unsigned, not from_unsigned))


@case()
def through_uint16(g):
    x = g.rescale(g.input(16, SHAPE), 16, 1.3, (0, -32768), unsigned=(False, True))
    return g.rescale(x, 16, 0.3, unsigned=(True, False))


@case((8, 16, 32), (None, "channels"), BOTH)
def rescale_32(out, scale, double, g):
    x = g.input(32, SHAPE, g.integers(min(out + 2, 24), SHAPE))
    return narrow(g, x, out, scale, double)


@case((8, 16), (1, 1000.3))
def rescale_to_32(bits, scale, g):
    return widen(g, g.input(bits, SHAPE), scale)


def operands(g, bits, shapes=(SHAPE, SHAPE), scales=(1, 1)):
    """In 32 bits. Vela folds the widening into the operator that takes them."""
    if bits == 32:
        return [g.input(32, shape, g.integers(15, shape)) for shape in shapes]
    return [widen(g, g.input(bits, s), scale) for s, scale in zip(shapes, scales, strict=True)]


@case(BINARY, (8, 16, 32), (8, 16, 32))
def binary_types(name, bits, out, g):
    if name == "MUL" or bits == 8 or out != 8:
        a, b = operands(g, bits)
    else:
        a, b = (g.input(bits, SHAPE, g.integers(8, SHAPE)) for _ in range(2))
        a, b = (a, b) if bits == 32 else (widen(g, a), widen(g, b))
    y = g.binary(name, a, b)
    return y if out == 32 else narrow(g, y, out, None if name == "MUL" else 1)


@case(("ADD", "SUB", "MUL"), (8, 16, 32), BOTH)
def binary_scaled(name, bits, double, g):
    a, b = operands(g, bits)
    # Just below a quarter, the shift is 33, and the roundings differ on one value in eight.
    scale = 0.25 if bits == 32 else 0.23
    return narrow(
        g, g.binary(name, a, b), 16, None if name == "MUL" and bits > 8 else scale, double
    )


@case(("ADD", "SUB", "MUL"), (8, 16))
def binary_shifted_to_32(name, bits, g):
    return narrow(g, g.binary(name, *operands(g, bits)), 32, 1 / 8)


@case(BINARY, (0, 1))
def binary_broadcast(name, side, g):
    axes = g.random.permutation([1, 2, 3])[: 1 + side]
    shapes = [SHAPE, SHAPE]
    shapes[side] = tuple(1 if axis in axes else size for axis, size in enumerate(SHAPE))
    return g.binary(name, *operands(g, 32, shapes))


@case(((1, 1, 11, 21), (1, 9, 1, 21), (1, 9, 11, 1), (1, 1, 1, 1)))
def broadcast(shape, g):
    return g.binary("SUB", *operands(g, 8, (SHAPE, shape)))


@case((8, 16), (0, 1))
def scalar(bits, side, g):
    pair = [g.input(bits, SHAPE)] * 2
    pair[side] = g.constant(bits, g.integers(bits, (1, 1, 1, 1)) | 1)
    return g.binary("MUL", *pair)


@case(("ADD", "SUB"), (8, 16), (8, 16))
def equal_operand_scales(name, bits, out, g):
    return narrow(g, g.binary(name, *operands(g, bits, scales=(1001, 1001))), out)


@case(("ADD", "SUB"), (0, 1), BOTH, ((8, 8), (8, 16), (16, 8), (16, 16)))
def operand_scale(name, side, reverse, types, g):
    scales = [2 ** (19 if types[0] == 8 else 14)] * 2
    scales[side] *= g.random.uniform(0.2, 0.9)
    shapes = ((1, 9, 1, 21) if reverse else SHAPE, SHAPE)
    return narrow(g, g.binary(name, *operands(g, types[0], shapes, scales)), types[1])


@case((40,), into=DISAGREEMENTS)
@case((0, 7, 31))
def mul_32(shift, g):
    """Without a shift, the product wraps."""
    bits = 32 if shift == 0 else min(15 + shift // 2, 32)
    return g.binary("MUL", *(g.input(32, SHAPE, g.integers(bits, SHAPE)) for _ in range(2)), shift)


@case(("ARITHMETIC_RIGHT_SHIFT", "LOGICAL_LEFT_SHIFT"), BOTH)
def shift(name, reverse, g):
    x = g.input(32, (1, 1, 11, 21) if reverse else SHAPE)
    counts = g.input(32, SHAPE, g.random.integers(0, 32, SHAPE))
    return g.op(name, x, counts, shape=SHAPE, **({"round": True} if "RIGHT" in name else {}))


@case((8, 16))
def shift_and_narrow(bits, g):
    counts = g.input(32, SHAPE, g.random.integers(31 - bits, 36 - bits, SHAPE))
    return narrow(
        g, g.op("ARITHMETIC_RIGHT_SHIFT", g.input(32, SHAPE), counts, round=True), bits, 1
    )


@case()
def count_leading_zeros(g):
    return g.op("CLZ", g.input(32, SHAPE, g.integers(32, SHAPE) >> g.random.integers(0, 32, SHAPE)))


@case((8, 16, 32), (8, 16, 32))
def absolute(bits, out, g):
    y = g.op("ABS", *operands(g, bits, [SHAPE], [1]))
    return y if out == 32 else narrow(g, y, out, 1 / 256 if bits == 32 else None)


@case((8, 16, 32))
def negate(bits, g):
    x = g.input(bits, SHAPE, g.integers(min(bits, 31), SHAPE))
    return g.op("NEGATE", x, *(g.constant(bits, zero_point(g, bits)) for _ in range(2)))


@case(((8, 16), (8, 32), (16, 32)))
def cast(types, g):
    return g.op("CAST", g.input(types[0], SHAPE), bits=types[1])


@case((8, 16, 32), (8, 16, 32))
def reduce_sum(bits, out, g):
    x = g.input(bits, SHAPE, g.integers(min(bits, 20), SHAPE))
    y = g.reduce("SUM", x if bits == 32 else g.rescale(x, 32, 1), 3)
    return y if out == 32 else narrow(g, y, out)


@case((8, 32))
def reduce_sum_double(bits, g):
    x = g.input(bits, SHAPE, g.integers(8, SHAPE))
    return narrow(g, g.reduce("SUM", x if bits == 32 else g.rescale(x, 32, 1), 3), 16, 0.23, True)


@case(("SUM", "MAX", "MIN"), (1, 2))
def reduce(kind, axis, g):
    bits = 32 if kind == "SUM" else 8 * axis
    return g.reduce(kind, g.input(bits, SHAPE, g.integers(min(bits, 24), SHAPE)), axis)


@case()
def matmul(g):
    a, b = g.input(8, (2, 7, 19)), g.input(8, (2, 19, 5))
    return g.matmul(a, b, (zero_point(g, 8), zero_point(g, 8)))


@case()
def argmax(g):
    return g.op("ARGMAX", g.input(8, SHAPE), bits=32, shape=SHAPE[:3], axis=3, **NAN)


def producer(g, name, bits):
    if name in ("CONV", "DEPTHWISE"):
        return layer(g, g.input(bits, SHAPE), 16 if name == "CONV" else None)
    if name in ("MAX", "AVG"):
        return g.pool(name, g.input(bits, SHAPE), (2, 2))
    if name == "SUM":
        return narrow(g, g.reduce(name, *operands(g, 32, [SHAPE]), 3), bits)
    if name == "ABS":
        return narrow(g, g.op(name, *operands(g, bits, [SHAPE], [1])), bits)
    if name == "SHR":
        counts = g.constant(32, np.full((1, 1, 1, 1), 32 - bits))
        y = g.op("ARITHMETIC_RIGHT_SHIFT", g.input(32, SHAPE), counts, round=True)
        return narrow(g, y, bits, 1)
    if name == "INPUT":
        return g.input(bits, SHAPE)
    return narrow(g, g.binary(name, *operands(g, bits)), bits, 1 if "IMUM" in name else None)


@case(("INPUT", "CONV", "DEPTHWISE", "MAX", "AVG", "SUM", "ABS", "SHR", *BINARY))
def table(name, g):
    return g.table(producer(g, name, 8))


@case(("INPUT", "CONV", "ADD"))
def table_16(name, g):
    return g.table(producer(g, name, 16))


@case()
def table_16_to_32(g):
    return g.op("TABLE", g.input(16, SHAPE), g.constant(16, g.integers(15, 513)), bits=32)


@case()
def many_tables(g):
    """More than there are slots."""
    x = g.input(8, SHAPE)
    for _ in range(10):
        x = g.op("TABLE", x, g.constant(8, g.random.permutation(256) - 128))
    return x


@case(("INPUT", "CONV", "MUL"), (8, 16))
def clamp(name, bits, g):
    return g.clamp(producer(g, name, bits), -(2 ** (bits - 4)), 2 ** (bits - 3) + 1)


@case((8, 16))
def clamp_and_table(bits, g):
    return g.table(g.clamp(producer(g, "CONV", bits), -(2 ** (bits - 4)), 2 ** (bits - 3) + 1))


@case((8, 16, 32), ((0, 2, 1, 3), (0, 3, 1, 2)))
def transpose(bits, perms, g):
    return g.transpose(g.input(bits, SHAPE), perms)


@case((8, 16), (1, 2))
def reverse(bits, axis, g):
    return g.op("REVERSE", g.input(bits, SHAPE), axis=axis)


@case((8, 16, 32))
def slice_concat_pad_tile(bits, g):
    x = g.input(bits, SHAPE)
    part = g.op("SLICE", x, g.dims(0, 0, 0, 3), g.dims(1, 9, 11, 5), shape=(1, 9, 11, 5))
    x = g.op("CONCAT", part, x, shape=(1, 9, 11, 26), axis=3)
    x = g.op("PAD", x, g.dims(0, 0, 1, 2, 0, 1, 2, 0), g.constant(bits, 7), shape=(1, 12, 12, 28))
    return g.op("TILE", x, g.dims(1, 2, 1, 2), shape=(1, 24, 12, 56))


@case((8, 16), (((4, 2), -1, 1), ((8, 2), -3, 3), ((2, 1), 0, 0)))
def resize_nearest(bits, parameters, g):
    return g.resize(g.input(bits, SHAPE), "NEAREST", *parameters)


@case((8, 16), flags=("--optimise=Size",), target=SHARED_SRAM)
def cascade(bits, g):
    x = layer(g, g.input(bits, (1, 61, 40, 3)), 32, pad=SAME)
    x = g.table(layer(g, x, None, (5, 3), pad=(2, 2, 1, 1)))
    x = g.pool("MAX", x, (3, 3), pad=SAME)
    return layer(g, layer(g, x, 24, (3, 2), (2, 2), (1, 1, 0, 0)), 4, pad=SAME)


@case((8, 16), (1, 2), flags=("--arena-cache-size=100000",), target=SHARED_SRAM)
def cascade_sub(bits, stride, g):
    """The slice puts the stripes of the second operand out of step with its rolling buffer."""
    shape = (1, 97, 30, 48)
    x = layer(g, g.input(bits, (1, 98, 30, 3)), 48, pad=SAME)
    x = g.op("SLICE", x, g.dims(0, 1, 0, 0), g.dims(*shape), shape=shape)
    y = g.binary("SUB", widen(g, g.constant(bits, g.integers(bits - 2, shape))), widen(g, x))
    return layer(g, narrow(g, y, bits), 4, (3, 3), (stride, 1), SAME)


@case((8, 16))
def network(bits, g):
    """With weights that need buffering, and tensors in bricks."""
    x = layer(g, g.input(bits, (1, 8, 8, 5)), 64, pad=SAME)
    y = layer(g, layer(g, x, 200, pad=SAME), 64, (1, 1))
    x = narrow(g, g.binary("MUL", widen(g, x), widen(g, y)), bits)
    return layer(g, x, 10)


@case()
def chain_32(g):
    a, b = operands(g, 32)
    total = g.binary("ADD", a, b)
    return g.binary("SUB", g.binary("MAXIMUM", total, a), g.binary("MUL", total, b, 14))


@case(into=DISAGREEMENTS)
def unequal_operand_multipliers(g):
    return narrow(g, g.binary("ADD", *operands(g, 8, scales=(3, 5))), 8)


@case(into=DISAGREEMENTS)
def shift_right_without_rounding(g):
    counts = g.input(32, SHAPE, g.random.integers(0, 32, SHAPE))
    return g.op("ARITHMETIC_RIGHT_SHIFT", g.input(32, SHAPE), counts, round=False)


@case(into=DISAGREEMENTS)
def narrowing_cast(g):
    return g.op("CAST", g.input(16, SHAPE), bits=8)
