"""Int8 models of a given size, as MLIR text. Each stresses another dimension of a graph."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

_CHANNELS = 16
_WIDE_CHANNELS = 1000  # A layer then has 1 MB of weights.
_EDIT_PERIOD = 100


@dataclass(frozen=True)
class _Filter:
    weights: str
    bias: str
    multipliers: str


class _Writer:
    """An edited model has another zero point in every hundredth RESCALE."""

    def __init__(self, channels: int, side: int, is_edited: bool) -> None:
        self.channels = channels
        self.narrow = f"tensor<1x{side}x{side}x{channels}xi8>"
        self.wide = f"tensor<1x{side}x{side}x{channels}xi32>"
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self.lines: list[str] = []
        self._random = random.Random(0)
        self._is_edited = is_edited
        self._layers = 0
        self._zero = self.constant("0", "1xi8")
        self._one = self.constant("1", "1xi8")
        self._none = self.constant("0", "1xi32")
        self._shifts = self.constant("38", f"{channels}xi8")

    def add(self, text: str) -> str:
        name = f"%{len(self.lines)}"
        self.lines.append(f"{name} = {text}\n")
        return name

    def input(self) -> str:
        self.inputs.append(f"%x{len(self.inputs)}")
        return self.inputs[-1]

    def constant(self, values: str, type_: str) -> str:
        tensor = f"tensor<{type_}>"
        return self.add(
            f'"tosa.const"() <{{values = dense<{values}> : {tensor}}}> : () -> {tensor}'
        )

    def filter(self) -> _Filter:
        size = self.channels
        weights = self._random.randbytes(size * size).replace(b"\x80", b"\x81")
        bias = [self._random.randrange(-1000, 1000) for _ in range(size)]
        multipliers = [self._random.randrange(1 << 29, 1 << 30) for _ in range(size)]
        return _Filter(
            self.constant(f'"0x{weights.hex()}"', f"{size}x1x1x{size}xi8"),
            self.constant(str(bias), f"{size}xi32"),
            self.constant(str(multipliers), f"{size}xi32"),
        )

    def layer(self, value: str, filter_: _Filter) -> str:
        """Two operators."""
        size = self.channels
        self._layers += 1
        zero_point = (
            self._one if self._is_edited and self._layers % _EDIT_PERIOD == 1 else self._zero
        )
        sums = self.add(
            f"tosa.conv2d {value}, {filter_.weights}, {filter_.bias}, {self._zero}, {self._zero} "
            "{acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, "
            f"stride = array<i64: 1, 1>}} : ({self.narrow}, tensor<{size}x1x1x{size}xi8>, "
            f"tensor<{size}xi32>, tensor<1xi8>, tensor<1xi8>) -> {self.wide}"
        )
        return self.add(
            f"tosa.rescale {sums}, {filter_.multipliers}, {self._shifts}, {self._none}, "
            f"{zero_point} {{input_unsigned = false, output_unsigned = false, per_channel = true, "
            f"rounding_mode = SINGLE_ROUND, scale32 = true}} : ({self.wide}, tensor<{size}xi32>, "
            f"tensor<{size}xi8>, tensor<1xi32>, tensor<1xi8>) -> {self.narrow}"
        )

    def cast(self, value: str, source: str, result: str) -> str:
        return self.add(f"tosa.cast {value} : ({source}) -> {result}")

    def text(self) -> Iterator[str]:
        arguments = ", ".join(f"{name}: {self.narrow}" for name in self.inputs)
        types = ", ".join([self.narrow] * len(self.outputs))
        yield f"func.func @main({arguments}) -> ({types}) {{\n"
        yield from self.lines
        yield f"return {', '.join(self.outputs)} : {types}\n}}\n"


def _chain(out: _Writer, operators: int) -> None:
    """One layer after another, all with the same constants."""
    value, shared = out.input(), out.filter()
    for _ in range(operators // 2):
        value = out.layer(value, shared)
    out.outputs.append(value)


def _constants(out: _Writer, operators: int) -> None:
    """The same, each layer with three constants of its own."""
    value = out.input()
    for _ in range(operators // 2):
        value = out.layer(value, out.filter())
    out.outputs.append(value)


def _wide(out: _Writer, operators: int) -> None:
    """Layers that all read the input, and are all alive before the first two are combined."""
    source = out.input()
    value, *others = [out.layer(source, out.filter()) for _ in range(operators // 3)]
    for other in others:
        types = f"({out.narrow}, {out.narrow}) -> {out.narrow}"
        value = out.add(f"tosa.bitwise_xor {value}, {other} : {types}")
    out.outputs.append(value)


def _ports(out: _Writer, operators: int) -> None:
    """An input and an output for every two layers."""
    shared = out.filter()
    for _ in range(operators // 4):
        out.outputs.append(out.layer(out.layer(out.input(), shared), shared))


def _split(out: _Writer, operators: int) -> None:
    """Layers with three fp32 operators between them, which an NPU leaves to the CPU."""
    value, shared = out.input(), out.filter()
    real = out.narrow.replace("i8", "f32")
    for _ in range(operators // 5):
        value = out.cast(out.layer(value, shared), out.narrow, real)
        value = out.cast(out.add(f"tosa.abs {value} : ({real}) -> {real}"), real, out.narrow)
    out.outputs.append(value)


def _weights(out: _Writer, megabytes: int) -> None:
    _constants(out, 2 * megabytes)


GRAPHS: dict[str, Callable[[_Writer, int], None]] = {
    "chain": _chain,
    "constants": _constants,
    "wide": _wide,
    "ports": _ports,
    "split": _split,
    "weights": _weights,
}


def write_model(path: Path, graph: str, size: int, is_edited: bool = False) -> Path:
    """`size` counts operators, or for "weights" megabytes."""
    channels, side = (_WIDE_CHANNELS, 1) if graph == "weights" else (_CHANNELS, 4)
    out = _Writer(channels, side, is_edited)
    GRAPHS[graph](out, size)
    with path.open("w") as file:
        file.writelines(out.text())
    return path
