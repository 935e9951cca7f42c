"""TOSA graphs that lead Vela to the modes of the Ethos-U85 that tosa_cases.py does not reach."""

import functools

from tests.ethosu import tosa_cases
from tests.ethosu.tosa_builder import BOOL, NAN
from tests.ethosu.tosa_cases import (
    BOTH,
    SAME,
    SHAPE,
    layer,
    narrow,
    operands,
    producer,
    widen,
    zero_point,
)

CASES = []
DISAGREEMENTS = [case for case in tosa_cases.DISAGREEMENTS if case.name == "mul_32-40"]
LITERT_DISAGREEMENT = "conv_32_bit_bias-int16"
case = functools.partial(tosa_cases.case, into=CASES)

WIDTHS = (8, 16, 32)
BITWISE = ("BITWISE_AND", "BITWISE_OR", "BITWISE_XOR")
COMPARISONS = ("EQUAL", "GREATER", "GREATER_EQUAL")
PERMUTATIONS = ((0, 2, 1, 3), (0, 1, 3, 2), (0, 2, 3, 1), (0, 3, 1, 2), (0, 3, 2, 1))
# Vela takes the microblock that wastes least of the output.
OUTPUTS = ((1, 1, 80), (1, 8, 24), (2, 6, 24), (1, 4, 192), (2, 2, 192), (4, 4, 48))
ONE = (1, 1, 1, 1)
SRAM_ONLY = (
    "--config=Arm/vela.ini",
    "--system-config=Ethos_U85_SYS_DRAM_High",
    "--memory-mode=Sram_Only",
)
# Vela finds no block for these, or crashes.
BEYOND_VELA = {
    ("conv_orders-16-64-(9,9)", "ethos-u85-128"),
    ("strided_weights-16-128-2", "ethos-u85-128"),
    ("strided_weights-16-128-2", "ethos-u85-1024"),
    ("reversed_output-CONV-3-8-False", "ethos-u85-1024"),
    ("reversed_output-CONV-3-8-False", "ethos-u85-2048"),
}


def two_of_four(g, shape, limit=127):
    ranks = g.random.random((*shape[:-1], shape[-1] // 4, 4)).argsort()
    return g.random.integers(-limit, limit + 1, shape) * (ranks < 2).reshape(shape)


def in_bricks(g, x):
    """Vela stores a tensor between two operations in NHCWB16."""
    return g.op("ADD", x, x) if x.bits == 32 else g.pool("MAX", x, (1, 2))


def weighted(bits, order, sparse, output, g):
    channels, kernel = (20, (3, 3)) if order == "part" else (256, (1, 1))
    x = g.input(bits, (1, output[0] + kernel[0] - 1, output[1] + kernel[1] - 1, channels))
    options = {"draw": functools.partial(two_of_four, g)} if sparse else {}
    return layer(g, x, output[2], kernel, **options)


@case((8, 16), ("part", "depth"), BOTH, OUTPUTS, flags=("--disable-fwd",))
def standard_weights(*arguments):
    return weighted(*arguments)


@case((8, 16), ("part", "depth"), BOTH, OUTPUTS[1::2])
def any_weights(*arguments):
    return weighted(*arguments)


@case((8, 16), (48, 256, 1024), BOTH, flags=SRAM_ONLY)
def fast_weights(bits, channels, sparse, g):
    """Vela prefers the fast decoder for few distinct weights in a fast memory."""

    def draw(shape):
        return two_of_four(g, shape, 6) if sparse else g.random.integers(-6, 7, shape)

    kernel = (5, 4) if channels == 48 else (1, 1)
    return layer(g, g.input(bits, (1, 8, 7, channels)), 128, kernel, draw=draw)


@case((3, 14, 256), (0, 100, -128), (20, 128), flags=SRAM_ONLY)
def fast_codes(count, weight_zp, channels, g):
    """The fast format has two sizes of palette, and bytes with an offset."""
    values = g.random.permutation(256)[:count] - 128
    values[0] = weight_zp
    options = {"draw": lambda shape: g.random.choice(values, shape), "weight_zp": weight_zp}
    sums = g.conv(g.input(8, (1, 4, 4, channels)), 64, **options)
    sums.spread *= 3  # With weights of one sign, the input's zero point shifts every sum alike.
    return narrow(g, sums, 8, "channels")


@case((8, 16), (24, 128, None), (1, 2))
def strided_weights(bits, channels, dilation, g):
    x = g.input(bits, (1, 8 + 4 * dilation - 1, 10 + 3 * dilation, channels or 24))
    return layer(g, x, channels and 16, (5, 4), (2, 3), dilation=(dilation, dilation))


@case((8, 16), (24, 128), BOTH)
def many_blocks(bits, channels, sparse, g):
    options = {"draw": functools.partial(two_of_four, g)} if sparse else {}
    kernel = (1, 2) if channels == 24 else (1, 1)
    return layer(g, g.input(bits, (1, 12, 12, channels * 3)), 272, kernel, **options)


@case(("DEPTHWISE", "MAX", "SUM", "ADD", "RESIZE"), (8, 16), OUTPUTS)
def microblocks(name, bits, output, g):
    shape = (1, *output)
    if name == "ADD":
        return g.binary(name, *operands(g, bits, (shape, shape)))
    if name == "RESIZE":
        x = g.input(bits, (1, output[0] + 1, output[1] + 1, output[2]))
        return g.resize(x, "NEAREST", (2, 2), 1, -1)
    if name == "SUM":
        x = g.input(bits, (1, output[0] * 9, output[1] * 5, output[2]))
        return g.reduce(name, g.rescale(x, 32, 1), 3)
    x = g.input(bits, (1, output[0] + 2, output[1] + 3, output[2]))
    return g.pool(name, x, (3, 4)) if name == "MAX" else layer(g, x, None, (3, 4))


@case(("CONV", "DEPTHWISE", "MAX", "AVG"), (8, 16))
def large_strides(name, bits, g):
    """Each tap is an operation, which adds to the accumulators of the one before."""
    x, window = g.input(bits, (1, 17, 21, 20)), ((3, 2), (4, 5), (1, 1, 1, 0))
    if name in ("MAX", "AVG"):
        return g.pool(name, x, *window)
    return layer(g, x, 24 if name == "CONV" else None, *window)


@case((8, 16))
def large_padded_average(bits, g):
    shape = (1, 12, 14, 19)
    values = g.integers(bits - 1, shape) + g.integers(bits - 1, shape[3])
    zp = zero_point(g, bits), zero_point(g, bits)
    return g.pool("AVG", g.input(bits, shape, values), (10, 9), pad=(4, 5, 8, 1), zp=zp)


@case((8, 16), BOTH)
def three_dimensions(bits, rescaled, g):
    wide = bits * 2 + 16
    constants = [
        g.constant(8, g.integers(8, (10, 2, 3, 3, 12))),
        g.constant(wide, g.integers(16, 10)),
    ]
    constants += [g.constant(bits, zero_point(g, bits)), g.constant(8, 0)]
    window = {"pad": [0] * 6, "stride": [1] * 3, "dilation": [1] * 3, "acc_type": f"INT{wide}"}
    x = g.input(bits, (1, 3, 6, 7, 12))
    y = g.op(
        "CONV3D", x, *constants, bits=wide, shape=(1, 2, 4, 5, 10), spread=x.spread * 1000, **window
    )
    return narrow(g, y, bits, "channels") if rescaled else y


@case((8, 16))
def weights_as_an_input(bits, g):
    wide = bits * 2 + 16
    inputs = [g.input(bits, (1, 4, 6, 12)), g.input(8, (10, 2, 2, 12))]
    inputs += [g.constant(wide, g.integers(16, 10)), g.constant(bits, zero_point(g, bits))]
    window = {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1], "acc_type": f"INT{wide}"}
    return g.op("CONV2D", *inputs, g.constant(8, 3), bits=wide, shape=(1, 3, 5, 10), **window)


def product(g, bits, rows=24, columns=40):
    a, b = g.input(bits, (1, rows, 70)), g.input(bits, (1, 70, columns))
    return g.matmul(a, b, (zero_point(g, bits), zero_point(g, bits)))


@case((8, 16), (None, 8, 16, 32), BOTH)
def matmul_types(bits, out, double, g):
    y = product(g, bits)
    return narrow(g, y, out, double=double and bits == 8) if out else y


@case((13, None))
def conv_48(depth, g):
    return g.conv(g.input(16, SHAPE), depth)


@case((8, 16, 32), (None, "channels"))
def rescale_48(out, scale, g):
    return narrow(g, g.input(48, SHAPE, g.integers(44, SHAPE)), out, scale)


def source(g, name, bits):
    """Of so many bits, from the operation of that name."""
    if name == "MATMUL":
        return g.reshape(narrow(g, product(g, min(bits, 16)), bits), 1, 1, 24, 40)
    if name == "RESIZE":
        return narrow(
            g, g.resize_axes(g.input(8, SHAPE), "BILINEAR", *[(4, 2, -1, 1)] * 2), bits, 1 / 16
        )
    if bits < 32:
        return producer(g, name, bits)
    if name in ("CONV", "DEPTHWISE"):
        return g.conv(g.input(8, SHAPE), 16 if name == "CONV" else None)
    if name == "SUM":
        return g.reduce(name, *operands(g, 32, [SHAPE]), 3)
    return g.binary(name, *operands(g, 32)) if name == "ADD" else operands(g, 32, [SHAPE])[0]


@case(("INPUT",), PERMUTATIONS, WIDTHS, BOTH)
@case(("CONV", "DEPTHWISE", "MAX", "SUM", "ADD"), PERMUTATIONS, (8,), (False,))
@case(("CONV", "ADD"), PERMUTATIONS[1:4], (16, 32), (True,))
def transposed(name, perms, bits, bricks, g):
    y = g.transpose(source(g, name, bits), perms)
    return in_bricks(g, y) if bricks else y


@case(WIDTHS)
def transposed_matmul(bits, g):
    return g.transpose(narrow(g, product(g, 8), bits), (0, 2, 1))


@case(("INPUT",), (1, 2, 3), WIDTHS, BOTH)
@case(("CONV", "DEPTHWISE", "RESIZE"), (1, 2, 3), (8,), (False,))
def reversed_output(name, axis, bits, bricks, g):
    x = (
        g.input(bits, (1, 5, 6, 32), g.integers(min(bits, 20), (1, 5, 6, 32)))
        if bricks
        else source(g, name, bits)
    )
    y = g.op("REVERSE", x, axis=axis)
    return in_bricks(g, y) if bricks else y


@case(("CONV", "DEPTHWISE", "MAX", "SUM", "MATMUL", "ADD"), WIDTHS, (0, 1))
def chained(name, bits, side, g):
    x = source(g, name, bits)
    pair = [g.input(bits, x.shape)] * 2
    pair[side] = x
    return g.op("BITWISE_XOR", *pair)


@case((8, 16), BOTH)
def residual(bits, double, g):
    """As a quantiser writes it: both operands are brought to one scale, added, and rescaled."""
    x = g.input(bits, SHAPE)
    scales = 2 ** (20 if bits == 8 else 13) * g.random.uniform(0.2, 0.5, 2)
    pair = [
        g.rescale(y, 32, scale, (zero_point(g, bits), 0), double)
        for y, scale in zip((x, layer(g, x, 21, pad=SAME)), scales, strict=True)
    ]
    return narrow(g, g.binary("ADD", *pair), bits, double=double)


@case(("ADD", "SUB", "MINIMUM", "MAXIMUM"), (8, 16), BOTH)
def input_scales(name, bits, double, g):
    """Just below a quarter, the two roundings often differ."""
    pair = [
        g.rescale(g.input(bits, SHAPE), 32, scale, (zero_point(g, bits), 0), double)
        for scale in (0.23, 0.43)
    ]
    return narrow(g, g.binary(name, *pair), 16, 0.24, double)


@case(("ABS", "BITWISE_NOT"), (8, 16))
def unary_scales(name, bits, g):
    return narrow(g, g.op(name, widen(g, g.input(bits, SHAPE), 3.7)), bits)


@case(("MINIMUM", "MAXIMUM"), BOTH)
def extreme_rescaled(name, double, g):
    return narrow(g, g.binary(name, *operands(g, 32)), 16, 0.23, double)


@case(BITWISE, WIDTHS)
def bitwise(name, bits, g):
    return g.op(name, g.input(bits, SHAPE), g.input(bits, SHAPE))


@case(BITWISE, WIDTHS, BOTH)
def bitwise_scales(name, bits, double, g):
    y = g.op(name, *operands(g, bits, scales=(3.3, 0.43) if bits < 32 else (1, 1)))
    return narrow(g, y, 16, 0.23 if bits < 32 else None, double)


@case(BITWISE, (8, 16))
def bitwise_rescaled(name, bits, g):
    return narrow(g, g.op(name, g.input(bits, SHAPE), g.input(bits, SHAPE)), bits, 0.77)


@case(WIDTHS)
def bitwise_not(bits, g):
    return g.op("BITWISE_NOT", g.input(bits, SHAPE))


def selected(g, condition, bits=8):
    choices = [g.input(bits, condition.shape) for _ in range(2)]
    return g.op("SELECT", condition, *choices, bits=bits)


@case(COMPARISONS, WIDTHS, (1, 3.3))
def compare(name, bits, scale, g):
    pair = [g.input(bits, SHAPE, g.integers(2, SHAPE) << (bits - 3)) for _ in range(2)]
    if bits < 32:
        zp = zero_point(g, bits)
        pair = [g.rescale(x, 32, scale, (zp, 0)) for x in pair]
    return selected(g, g.op(name, *pair, bits=BOOL), bits)


@case(("LOGICAL_AND", "LOGICAL_OR", "LOGICAL_XOR", "LOGICAL_NOT"))
def logical(name, g):
    inputs = [g.input(BOOL, SHAPE) for _ in range(1 if "NOT" in name else 2)]
    return selected(g, g.op(name, *inputs))


@case(WIDTHS)
def through_bool(bits, g):
    x = g.input(bits, SHAPE, g.integers(2, SHAPE) << g.random.integers(0, bits - 1, SHAPE))
    ones = g.op("CAST", g.op("CAST", x, bits=BOOL), bits=bits)
    return g.op("BITWISE_XOR", ones, g.input(bits, SHAPE))


@case(("ANY", "ALL"), (1, 2, 3))
def reduce_bool(kind, axis, g):
    x = g.input(BOOL, SHAPE, (g.random.random(SHAPE) < 0.07) == (kind == "ANY"))
    shape = tuple(1 if i == axis else size for i, size in enumerate(SHAPE))
    return selected(g, g.op(f"REDUCE_{kind}", x, shape=shape, axis=axis))


@case(((16, 8), (32, 8), (32, 16)))
def wrapping_cast(types, g):
    return g.op("CAST", g.input(types[0], SHAPE), bits=types[1])


@case(("LEFT", "RIGHT", "ROUNDED", "FLOORED"), WIDTHS)
def shifts(kind, bits, g):
    pair = g.input(bits, SHAPE), g.input(bits, SHAPE, g.random.integers(0, bits, SHAPE))
    if kind in ("LEFT", "RIGHT"):
        return g.op(f"LOGICAL_{kind}_SHIFT", *pair)
    return g.op("ARITHMETIC_RIGHT_SHIFT", *pair, round=kind == "ROUNDED")


@case()
def divide(g):
    return g.op("INTDIV", g.input(32, SHAPE), g.input(32, SHAPE, g.integers(20, SHAPE) | 1))


@case(WIDTHS, (0, 1))
def scalar_operand(bits, side, g):
    pair = [g.input(bits, SHAPE)] * 2
    pair[side] = g.constant(bits, g.integers(bits, ONE))
    return g.op("BITWISE_XOR", *pair, shape=SHAPE)


@case()
def both_broadcast(g):
    return g.binary("SUB", *operands(g, 8, ((1, 9, 1, 21), (1, 1, 11, 1))))


@case(("MIN", "MAX"), (1, 2, 3), WIDTHS)
def reduce_extreme(kind, axis, bits, g):
    return g.reduce(kind, g.input(bits, SHAPE), axis)


@case(("MAX", "AVG", "LARGE"), (8, 16), (None, "channels"))
def pool_rescaled(kind, bits, scale, g):
    x = g.input(bits, SHAPE)
    y = g.pool("MAX" if kind == "MAX" else "AVG", x, (9, 1) if kind == "LARGE" else (2, 3))
    return g.rescale(y, bits, scale, (0, zero_point(g, bits)))


@case((8, 16))
def sum_with_zero_point(bits, g):
    return g.reduce("SUM", widen(g, g.input(bits, SHAPE)), 3)


@case((8, 16), (1, 2, 3))
def argmax_axes(bits, axis, g):
    """Of equal maxima, the first counts."""
    shape = (1, 24, 25, 26)
    x = g.input(bits, shape, g.integers(5, shape) << (bits - 5))
    return g.op("ARGMAX", x, bits=32, shape=shape[:axis] + shape[axis + 1 :], axis=axis, **NAN)


RESIZES = {
    "double": ((4, 2, -1, 1), (4, 2, -1, 1)),
    "uneven": ((5, 2, 0, 2), (3, 7, 1, -1)),
    "fine": ((32, 8, -32, 24), (2048, 1280, 256, 256)),
    "shrink": ((1, 4, 0, 0), (2, 5, 0, 0)),
}


@case(("BILINEAR", "NEAREST"), (8, 16), RESIZES)
def resize_native(mode, bits, kind, g):
    return g.resize_axes(g.input(bits, SHAPE), mode, *RESIZES[kind])


@case((8,), (8,), ("double",), (True,), into=DISAGREEMENTS)
@case((8, 16), (8, 16, 32), ("double", "fine"), (False,))
def resize_shifted(bits, out, kind, double, g):
    y = g.resize_axes(g.input(bits, SHAPE), "BILINEAR", *RESIZES[kind])
    scale = 2 ** (min(out - bits, 0)) / (RESIZES[kind][0][0] * RESIZES[kind][1][0])
    return narrow(g, y, out, scale, double)


@case(("BILINEAR", "NEAREST"), ("TABLE", "CLAMP"))
def resize_activated(mode, name, g):
    y = g.resize(layer(g, g.input(8, SHAPE), 20), mode, (4, 2), -1, 1)
    return in_bricks(g, g.table(y) if name == "TABLE" else g.clamp(y, -20, 30))


@case(("GATHER", "SCATTER"), WIDTHS, (1, 3), (1, 13))
def indexed(name, bits, batches, count, g):
    values = g.input(bits, (batches, 17, 21))
    indices = g.input(
        32, (batches, count), [g.random.permutation(17)[:count] for _ in range(batches)]
    )
    if name == "GATHER":
        return g.op(name, values, indices, shape=(batches, count, 21))
    return g.op(name, values, indices, g.input(bits, (batches, count, 21)))


def is_positive(g, count):
    return g.op("GREATER", count, g.constant(32, 0), bits=BOOL)


def refined(g, x):
    return g.op("BITWISE_XOR", x, layer(g, x, x.shape[3], pad=SAME))


@case((0, 1))
def conditional(count, g):
    x = g.table(g.input(8, SHAPE))
    graphs = {
        "then_graph": g.subgraph("then", lambda g, x: [refined(g, x)], x),
        "else_graph": g.subgraph("else", lambda g, x: [g.op("REVERSE", x, axis=1)], x),
    }
    condition = is_positive(g, g.input(32, (1,), [count]))
    return g.op("COND_IF", condition, x, bits=8, shape=SHAPE, **graphs)


@case((0, 3))
def loop(count, g):
    def body(g, left, x):
        return [g.binary("SUB", left, g.constant(32, 1)), refined(g, x)]

    start = g.input(32, (1,), [count]), g.input(8, SHAPE)
    return g.loop(lambda g, left, x: [is_positive(g, left)], body, *start)[1]
