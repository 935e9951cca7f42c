"""Writes chains of layers as MLIR text, in int8 or in floats, for their shapes alone."""

import random
from dataclasses import dataclass


@dataclass(frozen=True)
class Value:
    name: str
    dtype: str
    shape: tuple

    @property
    def type(self):
        return f"tensor<{''.join(f'{size}x' for size in self.shape)}{self.dtype}>"


class Chain:
    def __init__(self, dtype, shape):
        self.input = Value("%x", dtype, shape)
        self.lines = []

    def op(self, op, operands, dtype=None, shape=None, attributes="", name=None):
        """The result is like the first operand unless it says otherwise."""
        number = len(self.lines)
        result = Value(f"%{number}", dtype or operands[0].dtype, shape or operands[0].shape)
        names, types = (", ".join(getattr(v, key) for v in operands) for key in ("name", "type"))
        self.lines.append(
            f'{result.name} = "tosa.{op}"({names}) {{{attributes}}} : ({types}) -> {result.type}'
            f' loc("{name or f"{op}_{number}"}")'
        )
        return result

    def constant(self, dtype, shape, value):
        literal = float(value) if dtype == "f32" else value
        attribute = f"values = dense<{literal}> : {Value('', dtype, shape).type}"
        return self.op("const", [], dtype, shape, attribute)

    def rescale(self, x, dtype, shift):
        operands = [("i32", 1 << 30), ("i8", shift), (x.dtype, 0), (dtype, 0)]
        attributes = (
            "scale32 = true, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, "
            "per_channel = false, input_unsigned = false, output_unsigned = false"
        )
        constants = [self.constant(kind, (1,), value) for kind, value in operands]
        return self.op("rescale", [x, *constants], dtype, attributes=attributes)

    def conv(self, x, depth, kernel=1, stride=1, name=None):
        """Without a depth it is depthwise. The padding keeps the size, but for the stride."""
        _, height, width, channels = x.shape
        op = "conv2d" if depth else "depthwise_conv2d"
        shape = (depth, kernel, kernel, channels) if depth else (kernel, kernel, channels, 1)
        wide, depth = "f32" if x.dtype == "f32" else "i32", depth or channels
        zero = self.constant(x.dtype, (1,), 0)
        operands = [x, self.constant(x.dtype, shape, 3), self.constant(wide, (depth,), 1)]
        pad = f"{kernel // 2}, {kernel // 2 - stride + 1}"
        attributes = (
            f"acc_type = {wide}, pad = array<i64: {pad}, {pad}>, "
            f"stride = array<i64: {stride}, {stride}>, dilation = array<i64: 1, 1>"
        )
        result = (1, height // stride, width // stride, depth)
        total = self.op(op, [*operands, zero, zero], wide, result, attributes, name)
        return total if wide == "f32" else self.rescale(total, "i8", 38)

    def relu(self, x):
        low, high = ("0.0", "6.0") if x.dtype == "f32" else (0, 96)
        limits = f"min_val = {low} : {x.dtype}, max_val = {high} : {x.dtype}"
        return self.op("clamp", [x], attributes=limits)

    def add(self, a, b):
        if a.dtype == "f32":
            return self.op("add", [a, b])
        total = self.op("add", [self.rescale(value, "i32", 30) for value in (a, b)])
        return self.rescale(total, "i8", 31)

    def transpose(self, x, perms):
        attributes = f"perms = array<i32: {', '.join(map(str, perms))}>"
        shape = tuple(x.shape[axis] for axis in perms)
        return self.op("transpose", [x], shape=shape, attributes=attributes, name="to_nhwc")

    def in_floats(self, x, op):
        return self.op("cast", [self.op(op, [self.op("cast", [x], "f32")], name=op)], x.dtype)

    def write(self, path, result):
        body = "\n  ".join([*self.lines, f"return {result.name} : {result.type}"])
        path.write_text(f"func.func @main(%x: {self.input.type}) -> {result.type} {{\n  {body}\n}}")
        return path


def mobilenet_v2(path, dtype, nchw=False):
    """Up to its last convolution."""
    chain = Chain(dtype, (1, 3, 224, 224) if nchw else (1, 224, 224, 3))
    x = chain.transpose(chain.input, (0, 2, 3, 1)) if nchw else chain.input
    x = chain.relu(chain.conv(x, 32, 3, 2))
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for depth, blocks, stride in stages:
        for block in range(blocks):
            y = x if depth == 16 else chain.relu(chain.conv(x, 6 * x.shape[3]))
            y = chain.conv(chain.relu(chain.conv(y, None, 3, 1 if block else stride)), depth)
            x = chain.add(x, y) if block else y
    return chain.write(path, chain.relu(chain.conv(x, 1280)))


def random_model(path, seed):
    """Some of the steps are for no NPU, and some only for a U85."""
    choose = random.Random(seed).choice
    chain = Chain("i8", (1, choose([4, 8, 24]), choose([4, 16]), choose([3, 8, 20])))

    def wide(op):
        def step(x):
            a = chain.rescale(x, "i32", 30)
            return chain.rescale(chain.op(op, [a, chain.constant("i32", a.shape, 3)]), "i8", 30)

        return step

    common = [
        lambda x: chain.conv(x, choose([4, 16, 40]), choose([1, 3])),
        lambda x: chain.add(x, chain.conv(x, None, 3)),
        lambda x: chain.transpose(x, choose([(0, 2, 1, 3), (0, 3, 1, 2)])),
        chain.relu,
        wide("sub"),
    ]
    rare = [lambda x: chain.in_floats(x, "exp"), wide("intdiv"), wide("bitwise_xor")]
    x = chain.input
    for _ in range(choose(range(1, 7))):
        x = choose(3 * common + rare)(x)
    return chain.write(path, x)
