"""Random graphs that lead Vela to blocks, chains and waits of every kind. They are only compiled
and checked, never run, so their values do not matter and their feature maps can be large."""

import json
import math

import numpy as np

from tests.ethosu.tosa_builder import NAN, Builder
from tests.harness import flatc, tensor

MAX_ELEMENTS = 200_000


class _Tangle(Builder):
    """Each step takes a value of 8 or 16 bits and of rank 4, and gives another."""

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def reshaped(self, x, *shape):
        return self.op("RESHAPE", x, self.dims(*shape), shape=shape)

    def window(self, x, sizes, strides):
        """A kernel, a stride and a padding that fit."""
        kernel, stride, pad = [], [], []
        for size in x.shape[1:3]:
            taps, step = min(self.pick(*sizes), size), self.pick(*strides)
            step = min(step, taps) if (size - taps) % step else step
            before = (taps - 1) // 2
            kernel.append(taps)
            stride.append(step)
            pad += [before, -(size + before - taps) % step]
        return kernel, stride, pad

    def convolve(self, x):
        window = self.window(x, (1, 1, 3, 3, 5), (1, 1, 1, 2, 4))
        depth = self.pick(None, None, 3, 16, 24, 72, 160)
        return self.rescale(self.conv(x, depth, *window), x.bits, "channels")

    def pooled(self, x):
        return self.pool(self.pick("MAX", "AVG"), x, *self.window(x, (2, 3, 7, 12), (1, 2, 3)))

    def arithmetic(self, x):
        """A run of elementwise operators, which Vela chains."""
        y = self.rescale(x, 32, 4)
        for _ in range(self.pick(1, 2, 3, 5)):
            shape = [size if self.random.random() < 0.7 else 1 for size in x.shape]
            like = [value for value in self.values if value.shape == x.shape]
            other = self.pick(
                lambda: self.rescale(self.pick(*like), 32, 2),  # noqa: B023
                lambda: self.constant(32, self.integers(8, [1, 1, 1, 1])),
                lambda: self.input(32, shape),  # noqa: B023
            )()
            name = self.pick("ADD", "SUB", "MUL", "MAXIMUM", "BITWISE_XOR")
            y = self.binary(name, *self.pick((y, other), (other, y)))
            y.spread = 1000
        return self.rescale(y, self.pick(8, 8, 16))

    def narrow_arithmetic(self, x):
        shape = [size if self.random.random() < 0.6 else 1 for size in x.shape]
        return self.binary("BITWISE_AND", x, self.input(x.bits, shape))

    def transposed(self, x):
        order = [0, *map(int, 1 + self.random.permutation(3))]
        return self.op("TRANSPOSE", x, shape=[x.shape[axis] for axis in order], perms=order)

    def reversed(self, x):
        return self.op("REVERSE", x, axis=self.pick(1, 2, 3))

    def resized(self, x):
        scale = self.pick((2, 1), (4, 1), (4, 2), (1, 2), (2, 3), (2, 5))
        if x.shape[1] != x.shape[2] or math.prod(x.shape) * (scale[0] / scale[1]) ** 2 > 4e5:
            return x
        border = -((x.shape[1] - 1) * scale[0] % scale[1])
        return self.resize(x, self.pick("NEAREST", "BILINEAR"), scale, 0, border)

    def multiplied(self, x):
        _, height, width, depth = x.shape
        columns = self.pick(5, 40, 130)
        rows = self.reshaped(x, 1, height * width, depth)
        other = self.input(x.bits, (1, depth, columns))
        if self.random.random() < 0.5 and height * width < 400:
            columns, other = depth, rows
            rows = self.input(x.bits, (1, height * width, height * width))
        points = [self.constant(x.bits, 0) for _ in range(2)]
        sums = {"bits": 32 if x.bits == 8 else 48, "shape": (1, height * width, columns)}
        y = self.rescale(self.op("MATMUL", rows, other, *points, **sums, spread=1e4), x.bits)
        return self.reshaped(y, 1, height, width, columns)

    def indexed(self, x):
        _, height, width, depth = x.shape
        rows, indices = self.reshaped(x, height, width, depth), self.input(32, (height, width))
        if height > 12:
            return x
        if self.random.random() < 0.5:
            return self.reshaped(self.op("GATHER", rows, indices), *x.shape)
        updates = self.input(x.bits, rows.shape)
        return self.reshaped(self.op("SCATTER", rows, indices, updates), *x.shape)

    def reduced(self, x):
        axis, kind = self.pick(1, 2, 3), self.pick("MAX", "MIN", "SUM", "ARGMAX")
        if kind == "ARGMAX":
            shape = x.shape[:axis] + x.shape[axis + 1 :]
            y = self.op("ARGMAX", x, bits=32, shape=shape, axis=axis, **NAN)
            y = self.rescale(self.reshaped(y, *shape[:axis], 1, *shape[axis:]), x.bits)
        elif kind == "SUM":
            y = self.rescale(self.reduce(kind, self.rescale(x, 32, 1), axis), x.bits)
        else:
            y = self.reduce(kind, x, axis)
        return self.binary("BITWISE_OR", x, y)

    def joined(self, x):
        axis = self.pick(1, 2, 3)
        shape = [size * (2 if i == axis else 1) for i, size in enumerate(x.shape)]
        return self.op("CONCAT", x, self.table(x), shape=shape, axis=axis)


def write(seed, path):
    b = _Tangle(seed)
    side = b.pick(4, 9, 12, 24, 40)
    height, width = b.pick((side, side), (side, side), (1, 20 * side), (3, 8 * side))
    b.values = [b.input(b.pick(8, 8, 16), (1, height, width, b.pick(1, 3, 16, 40, 100)))]
    steps = [b.convolve] * 4 + [b.arithmetic] * 3 + [b.narrow_arithmetic, b.pooled, b.table]
    steps += [b.transposed, b.reversed, b.resized, b.multiplied, b.indexed, b.reduced, b.joined]
    while len(b.values) < 9 and np.prod(b.values[-1].shape) < MAX_ELEMENTS:
        b.values.append(b.pick(*steps)(b.values[-1]))
    return b.write(path, b.table(b.values[-1]))


def write_control_flow(name, path):
    """A COND_IF or a WHILE_LOOP between two tables, with a convolution in each part."""
    shape = (1, 8, 8, 16)
    parts = {part: Builder(0) for part in ("main", "first", "second")}
    main, first, second = parts.values()

    def is_positive(b, x):
        return b.op("GREATER", x, b.constant(32, 0), bits=1)

    def convolved(b, x):
        return b.rescale(b.conv(x, 16, pad=(1, 1, 1, 1)), 8)

    count, image = main.input(32, (1,)), main.table(main.input(8, shape))
    if name == "COND_IF":
        outputs = [[convolved(b, b.input(8, shape))] for b in (first, second)]
        graphs = {"then_graph": "first", "else_graph": "second"}
        result = main.op(name, is_positive(main, count), image, bits=8, shape=shape, **graphs)
    else:
        counts, images = zip(
            *[(b.input(32, (1,)), b.input(8, shape)) for b in (first, second)], strict=True
        )
        fewer = second.binary("SUB", counts[1], second.constant(32, 1))
        outputs = [[is_positive(first, counts[0])], [fewer, convolved(second, images[1])]]
        result = main.op(
            name, count, image, bits=8, shape=shape, cond_graph="first", body_graph="second"
        )
        main.block["tensors"].append(tensor("left", "INT32", [1]))
        main.block["operators"][-1]["outputs"].insert(0, "left")
    regions = []
    for (part, b), values in zip(parts.items(), [[main.table(result)], *outputs], strict=True):
        block = {**b.block, "name": part, "outputs": [value.name for value in values]}
        regions.append({"name": part, "blocks": [block]})
    version = {"_major": 1, "_minor": 0, "_patch": 0, "_draft": False}
    text = json.dumps({"version": version, "regions": regions}).replace('"INT1"', '"BOOL"')
    path.with_suffix(".json").write_text(text)
    flatc("--binary", "-o", path.parent, path.with_suffix(".json"))
    return path
