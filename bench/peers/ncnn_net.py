"""A network of ncnn's layers, and its .param and .bin files."""

import struct
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bench.tosa_graph import Array, Shape

# ncnn numbers the parameters of each layer; its operators.md lists them.
Parameters = dict[int, int | float | list[int] | list[float]]

CONVOLUTIONS = ("Convolution", "ConvolutionDepthWise")
_MAGIC = 7767517
_SHAPE_HINT = 30
_TAGS = {np.dtype(np.float32): 0, np.dtype(np.int8): 0x000D4B38}


@dataclass(eq=False)
class Layer:
    """It has one result, so it stands for that blob too."""

    kind: str
    inputs: list["Layer"]
    # Outermost first, as in (channels, height, width).
    shape: Shape
    parameters: Parameters = field(default_factory=dict)
    # Stored with a tag for their type. The first axis is the output channel.
    weights: list[Array] = field(default_factory=list)
    # Stored as bare fp32, each after the weights of the same index, or at the end.
    vectors: list[Array] = field(default_factory=list)


@dataclass
class Net:
    inputs: list[Layer]
    outputs: list[Layer]

    def layers(self) -> list[Layer]:
        """Those that the outputs need, each after its inputs."""
        ordered = dict.fromkeys(self.inputs)
        stack = self.outputs[::-1]
        while stack:
            if waiting := [layer for layer in stack[-1].inputs if layer not in ordered]:
                stack += waiting[::-1]
            else:
                ordered[stack.pop()] = None
        return list(ordered)

    def blob_names(self) -> dict[Layer, str]:
        return {layer: f"blob{index}" for index, layer in enumerate(self.layers())}


def _field(key: int, value: int | float | list[int] | list[float]) -> str:
    def text(number: float) -> str:
        return f"{number:.7e}" if isinstance(number, float) else str(number)

    if isinstance(value, list):
        return f"{-23300 - key}={len(value)}," + ",".join(map(text, value))
    return f"{key}={text(value)}"


def _line(layer: Layer, bottoms: list[str], tops: list[str]) -> str:
    # With the shapes, ncnn specialises its shaders, as it does after `ncnnoptimize`.
    rank = len(layer.shape)
    width, height, *outer = [*layer.shape[::-1], 1, 1, 1][:4]
    hint = [rank, width, height, *(outer if rank == 4 else outer[::-1])]
    parameters = layer.parameters | {_SHAPE_HINT: hint * len(tops)}
    words = [layer.kind, f"make_{tops[0]}", str(len(bottoms)), str(len(tops)), *bottoms, *tops]
    return " ".join(words + [_field(key, value) for key, value in parameters.items()])


def param_text(net: Net) -> str:
    """A blob may have one reader only, so one with more is split."""
    names = net.blob_names()
    readers = Counter(blob for layer in names for blob in layer.inputs)
    unread: dict[Layer, list[str]] = {}
    lines, blob_count = [], 0
    for layer, name in names.items():
        lines.append(_line(layer, [unread[blob].pop() for blob in layer.inputs], [name]))
        unread[layer] = [name]
        blob_count += 1
        if (count := readers[layer] + (layer in net.outputs)) > 1:
            unread[layer] = [f"{name}_{index}" for index in range(count)]
            lines.append(_line(Layer("Split", [], layer.shape), [name], unread[layer]))
            blob_count += count
    return "\n".join([str(_MAGIC), f"{len(lines)} {blob_count}", *lines, ""])


def bin_bytes(net: Net) -> bytes:
    chunks = []
    for layer in net.layers():
        vectors = [np.asarray(vector, "<f4").tobytes() for vector in layer.vectors]
        for weights in layer.weights:
            data = weights if weights.dtype == np.int8 else weights.astype(np.float32)
            chunks += [struct.pack("<I", _TAGS[data.dtype]), data.tobytes()]
            chunks += [bytes(-data.nbytes % 4), *vectors[:1]]
            vectors = vectors[1:]
        chunks += vectors
    return b"".join(chunks)


def write(net: Net, stem: Path) -> None:
    stem.with_suffix(".param").write_text(param_text(net))
    stem.with_suffix(".bin").write_bytes(bin_bytes(net))
