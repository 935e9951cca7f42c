"""Tracks where a TOSA tensor lies in a blob, so that data moves only when a layer needs it to."""

import math
from dataclasses import dataclass, replace

from bench.peers.ncnn_net import Layer
from bench.process import BenchError
from bench.tosa_graph import Shape

Order = tuple[int, ...]

# Of a tensor in NHWC.
CHANNELS_FIRST = (0, 3, 1, 2)
# Permute's order types, which name the result's axes from the innermost.
_PERMUTATIONS = {
    2: "WH HW",
    3: "WHC HWC WCH CWH HCW CHW",
    4: "WHDC HWDC WDHC DWHC HDWC DHWC WHCD HWCD WCHD CWHD HCWD CHWD "
    "WDCH DWCH WCDH CWDH DCWH CDWH HDCW DHCW HCDW CHDW DCHW CDHW",
}


@dataclass(frozen=True)
class View:
    """A tensor of `shape`, whose values are `blob * scale + zero`."""

    blob: Layer
    shape: Shape
    # The tensor's axes as they lie in memory, outermost first.
    order: Order
    scale: float = 1.0
    zero: float = 0.0

    @property
    def stored_shape(self) -> Shape:
        return tuple(self.shape[axis] for axis in self.order)


def natural(shape: Shape) -> Order:
    return tuple(range(len(shape)))


def _long_axes(shape: Shape, order: Order) -> list[int]:
    return [axis for axis in order if shape[axis] > 1]


def blob_shape(stored: Shape) -> Shape:
    """ncnn has no batch, and packs the outermost axis, so leading ones are dropped."""
    while len(stored) > 1 and stored[0] == 1:
        stored = stored[1:]
    if len(stored) > 4:
        raise BenchError(f"ncnn has no blobs of rank {len(stored)}")
    return stored or (1,)


def _reshape(blob: Layer, shape: Shape) -> Layer:
    source = blob.inputs[0] if blob.kind == "Reshape" else blob
    if shape in (blob.shape, source.shape):
        return blob if blob.shape == shape else source
    keys = (0, 1, 11, 2) if len(shape) == 4 else (0, 1, 2)
    return Layer("Reshape", [source], shape, dict(zip(keys, shape[::-1], strict=False)))


def arrange(view: View, order: Order, shape: Shape) -> Layer:
    """A blob of `shape` that holds the tensor with its axes in `order`."""
    blob = view.blob
    have, want = _long_axes(view.shape, view.order), _long_axes(view.shape, order)
    if have != want:
        blob = _reshape(blob, blob_shape(tuple(view.shape[axis] for axis in have)))
        letters = dict(zip(have, {2: "HW", 3: "CHW", 4: "CDHW"}[len(have)], strict=True))
        kind = _PERMUTATIONS[len(have)].split().index("".join(letters[a] for a in want[::-1]))
        blob = Layer("Permute", [blob], tuple(view.shape[axis] for axis in want), {0: kind})
    return _reshape(blob, shape)


def transposed(view: View, perms: list[int]) -> View:
    shape = tuple(view.shape[axis] for axis in perms)
    return replace(view, shape=shape, order=tuple(perms.index(axis) for axis in view.order))


def _axes_within(shape: Shape) -> list[range]:
    """For each axis, the span of the flattened tensor's strides that it covers."""
    return [range(math.prod(shape[a + 1 :]), math.prod(shape[a:])) for a in natural(shape)]


def reshaped(view: View, shape: Shape) -> View:
    """Splitting an axis moves no data, in any order. Merging two needs the natural one."""
    old, new = _axes_within(view.shape), _axes_within(shape)
    order = [axis for axis, size in enumerate(shape) if size == 1]
    for outer in (old[axis] for axis in _long_axes(view.shape, view.order)):
        order += [a for a, s in enumerate(new) if s and s.start in outer and s.stop <= outer.stop]
    if len(order) == len(shape):
        return replace(view, shape=shape, order=tuple(order))
    blob = view.blob
    if _long_axes(view.shape, view.order) != _long_axes(view.shape, natural(view.shape)):
        blob = arrange(view, natural(view.shape), tuple(size for size in view.shape if size > 1))
    return replace(view, blob=blob, shape=shape, order=natural(shape))
