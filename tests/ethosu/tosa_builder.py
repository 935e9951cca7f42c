"""Builds small integer TOSA graphs with random constants, whose values seldom saturate."""

import math
from dataclasses import dataclass

import numpy as np

from tests.harness import operator, tensor, write_block

BOOL = 1  # In the place of a number of bits.
NAN = {"nan_mode": "PROPAGATE"}


@dataclass
class Value:
    name: str
    bits: int
    shape: tuple
    spread: float  # A guess at the standard deviation.


def _bytes(values, bits):
    wide = np.asarray(values, np.int64).reshape(-1, 1).view(np.uint8)
    return wide[:, : max(bits // 8, 1)].flatten().tolist()


def _windowed(shape, kernel, stride, pad, dilation=(1, 1)):
    sizes = []
    for axis in range(2):
        span = (kernel[axis] - 1) * dilation[axis] + 1
        steps, rest = divmod(shape[1 + axis] + sum(pad[2 * axis :][:2]) - span, stride[axis])
        assert rest == 0, (shape, kernel, stride, pad)
        sizes.append(steps + 1)
    return (shape[0], *sizes)


class Builder:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.block = {"operators": [], "tensors": [], "shapes": [], "inputs": []}
        self.arrays = []
        self.others = {}

    def write(self, path, output):
        return write_block(path, {**self.block, "outputs": [output.name]}, **self.others)

    def subgraph(self, name, build, *like):
        """`build` takes a builder and inputs like those given, and returns a list of outputs."""
        part = Builder(self.random)
        outputs = build(part, *[part.input(x.bits, x.shape) for x in like])
        self.others[name] = {**part.block, "outputs": [output.name for output in outputs]}
        return name

    def loop(self, condition, body, *values):
        graphs = {"cond_graph": self.subgraph("condition", condition, *values)}
        graphs["body_graph"] = self.subgraph("body", body, *values)
        results = [self._value(x.bits, x.shape, x.spread) for x in values]
        names = [[x.name for x in side] for side in (values, results)]
        self.block["operators"].append(operator("WHILE_LOOP", *names, **graphs))
        return results

    def _value(self, bits, shape, spread, **fields):
        name = f"t{len(self.block['tensors']):03}"
        dtype = "BOOL" if bits == BOOL else f"INT{bits}"
        self.block["tensors"].append(tensor(name, dtype, list(shape), **fields))
        return Value(name, bits, tuple(shape), spread)

    def integers(self, bits, shape=()):
        return self.random.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), shape)

    def input(self, bits, shape, values=None):
        values = self.integers(bits, shape) if values is None else values
        self.arrays.append(np.asarray(values, {BOOL: bool, 48: "int64"}.get(bits, f"int{bits}")))
        value = self._value(bits, shape, float(np.std(values)))
        self.block["inputs"].append(value.name)
        return value

    def constant(self, bits, values):
        values = np.atleast_1d(values)
        spread = float(np.sqrt(np.mean(np.square(values, dtype=float))))
        value = self._value(bits, values.shape, spread, data=_bytes(values, bits))
        self.block["operators"].append(operator("CONST", [], [value.name]))
        return value

    def dims(self, *sizes):
        name = f"s{len(self.block['shapes'])}"
        self.block["shapes"].append({"name": name, "rank": len(sizes), "data": _bytes(sizes, 64)})
        self.block["operators"].append(operator("CONST_SHAPE", [], [name]))
        return Value(name, 64, (), 0)

    def op(self, name, *inputs, bits=None, shape=None, spread=None, **attribute):
        """The result is like the first input unless it says otherwise."""
        x = inputs[0]
        result = self._value(bits or x.bits, shape or x.shape, spread or x.spread)
        entry = operator(name, [value.name for value in inputs], [result.name], **attribute)
        kind = entry["attribute_type"].replace("2D", "2d").replace("3D", "3d")
        kind = (
            kind.replace("Matmul", "MatMul").replace("Argmax", "ArgMax").replace("Intdiv", "IntDiv")
        )
        self.block["operators"].append({**entry, "attribute_type": kind})
        return result

    def binary(self, name, a, b, shift=0):
        shape = np.broadcast_shapes(a.shape, b.shape)
        if name == "MUL":
            spread = a.spread * b.spread / 2**shift
            return self.op(name, a, b, self.constant(8, shift), bits=32, shape=shape, spread=spread)
        attribute = NAN if name in ("MINIMUM", "MAXIMUM") else {}
        return self.op(name, a, b, shape=shape, spread=max(a.spread, b.spread), **attribute)

    def rescale(self, x, bits, scale=None, zp=(0, 0), double=False, unsigned=(False, False)):
        """`scale` is a number, "channels" for random ones, or by default what fills the type."""
        width = 16 if x.bits == 48 else 32
        if scale in (None, "channels"):
            fitting = 2 ** min(bits - 3, 20) / x.spread
            scale = fitting * self.random.uniform(0.7, 1.4, x.shape[-1] if scale else 1)
        fractions, exponents = np.frexp(np.atleast_1d(scale))
        operands = [
            self.constant(width, np.int64(fractions * 2 ** (width - 1))),
            self.constant(8, width - 1 - exponents),
            self.constant(x.bits, zp[0]),
            self.constant(bits, zp[1]),
        ]
        return self.op(
            "RESCALE",
            x,
            *operands,
            bits=bits,
            spread=x.spread * float(np.mean(scale)),
            scale32=width == 32,
            rounding_mode="DOUBLE_ROUND" if double else "SINGLE_ROUND",
            per_channel=len(fractions) > 1,
            input_unsigned=unsigned[0],
            output_unsigned=unsigned[1],
        )

    def clamp(self, x, low, high):
        limits = {"min_val": _bytes(low, x.bits), "max_val": _bytes(high, x.bits)}
        return self.op("CLAMP", x, **limits, **NAN)

    def table(self, x):
        """From 16 bits it is rescaled to 16 again, as the hardware's table is."""
        if x.bits == 8:
            return self.op("TABLE", x, self.constant(8, self.integers(8, 256)), spread=74)
        entries = self.constant(16, self.integers(15, 513))
        return self.rescale(self.op("TABLE", x, entries, bits=32, spread=2**20), 16, 1 / 128)

    def _convolve(self, name, x, weights, weight_zp, shape, **attribute):
        bits = 32 if x.bits == 8 else 48
        weights = self.constant(8, weights)
        terms = math.prod(weights.shape) / shape[-1]
        spread = x.spread * math.hypot(weights.spread, weight_zp) * math.sqrt(terms)
        operands = [
            weights,
            self.constant(bits, np.int64(self.random.normal(0, spread / 3, shape[-1]))),
            self.constant(x.bits, self.integers(5) | 1 if x.bits == 8 else 0),
            self.constant(8, weight_zp),
        ]
        result = {"bits": bits, "shape": shape, "spread": spread}
        return self.op(name, x, *operands, **result, acc_type=f"INT{bits}", **attribute)

    def conv(self, x, depth, kernel=(3, 3), stride=(1, 1), pad=(0, 0, 0, 0), **options):
        """Without a depth it is depthwise. `draw(shape)` gives the weights."""
        dilation = options.pop("dilation", (1, 1))
        draw = options.pop("draw", lambda shape: self.integers(8, shape))
        weight_zp = options.pop("weight_zp", 0)
        assert not options
        channels = x.shape[3]
        weights = draw((depth, *kernel, channels) if depth else (*kernel, channels, 1))
        shape = (*_windowed(x.shape, kernel, stride, pad, dilation), depth or channels)
        name = "CONV2D" if depth else "DEPTHWISE_CONV2D"
        window = {"pad": pad, "stride": stride, "dilation": dilation}
        return self._convolve(name, x, weights, weight_zp, shape, **window)

    def transposed_conv(self, x, depth, kernel, stride, out_pad=(0, 0, 0, 0)):
        sizes = [
            (x.shape[1 + axis] - 1) * stride[axis] + kernel[axis] + sum(out_pad[2 * axis :][:2])
            for axis in range(2)
        ]
        weights = self.integers(8, (depth, *kernel, x.shape[3]))
        window = {"out_pad": out_pad, "stride": stride}
        return self._convolve("TRANSPOSE_CONV2D", x, weights, 0, (1, *sizes, depth), **window)

    def pool(self, kind, x, kernel, stride=(1, 1), pad=(0, 0, 0, 0), zp=(0, 0)):
        shape = (*_windowed(x.shape, kernel, stride, pad), x.shape[3])
        window = {"shape": shape, "kernel": kernel, "stride": stride, "pad": pad}
        if kind == "MAX":
            return self.op("MAX_POOL2D", x, **window, **NAN)
        points = [self.constant(x.bits, point) for point in zp]
        return self.op("AVG_POOL2D", x, *points, **window, acc_type="INT32")

    def reduce(self, kind, x, axis):
        shape = tuple(1 if i == axis else size for i, size in enumerate(x.shape))
        if kind != "SUM":
            return self.op(f"REDUCE_{kind}", x, shape=shape, axis=axis, **NAN)
        spread = x.spread * math.sqrt(x.shape[axis])
        return self.op("REDUCE_SUM", x, shape=shape, spread=spread, axis=axis)

    def resize_axes(self, x, mode, *axes):
        """Each of the two axes is a numerator, a denominator, an offset and a border."""
        sizes = [
            ((size - 1) * up - offset + border) // down + 1
            for size, (up, down, offset, border) in zip(x.shape[1:3], axes, strict=True)
        ]
        rows, columns = axes
        operands = [self.dims(*rows[part], *columns[part]) for part in np.s_[:2, 2:3, 3:]]
        result = {"shape": (1, *sizes, x.shape[3])}
        if mode == "BILINEAR":
            result |= {"bits": x.bits * 2 + 16, "spread": x.spread * rows[0] * columns[0]}
        return self.op("RESIZE", x, *operands, **result, mode=mode)

    def resize(self, x, mode, scale, offset, border):
        """Alike in both axes. A bilinear result is rescaled to the input's type."""
        y = self.resize_axes(x, mode, *[(*scale, offset, border)] * 2)
        return y if mode == "NEAREST" else self.rescale(y, x.bits, 1 / scale[0] ** 2)

    def transpose(self, x, perms):
        return self.op("TRANSPOSE", x, shape=tuple(x.shape[axis] for axis in perms), perms=perms)

    def matmul(self, a, b, zp=(0, 0)):
        result = {
            "bits": a.bits * 2 + 16,
            "shape": (*a.shape[:2], b.shape[2]),
            "spread": a.spread * b.spread * math.sqrt(a.shape[2]),
        }
        return self.op("MATMUL", a, b, *(self.constant(a.bits, point) for point in zp), **result)

    def reshape(self, x, *shape):
        return self.op("RESHAPE", x, self.dims(*shape), shape=shape)
