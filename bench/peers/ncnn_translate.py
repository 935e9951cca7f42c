"""Translates a TOSA graph into the float network that a user of ncnn would start from.

Zero points and scales are kept beside the blobs, and folded into the next convolution. A RESCALE
and CLAMP after a convolution become its weights and activation. Nothing is rounded.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bench.peers.ncnn_idioms import with_idioms
from bench.peers.ncnn_layout import (
    CHANNELS_FIRST,
    View,
    arrange,
    blob_shape,
    natural,
    reshaped,
    transposed,
)
from bench.peers.ncnn_net import CONVOLUTIONS, Layer, Net, Parameters
from bench.process import BenchError
from bench.tosa_graph import Array, Graph, Operator, Shape

_SPATIAL = ("CONV2D", "DEPTHWISE_CONV2D", "RESIZE", "AVG_POOL2D", "MAX_POOL2D")
_BINARY_OPS = {"ADD": 0, "SUB": 1, "MUL": 2}
_UNARY_LAYERS = {"SIGMOID": "Sigmoid", "TANH": "TanH", "GELU": "GELU", "ERF": "Erf"}
_ACTIVATION, _ACTIVATION_BOUNDS, _CLIP = 9, 10, 3


@dataclass(frozen=True)
class Translation:
    net: Net
    inputs: list[View]
    outputs: list[View]


class _Translator:
    def __init__(self, graph: Graph, use_gemm: bool) -> None:
        self.graph = graph
        self.use_gemm = use_gemm
        self.views: dict[str, View] = {}
        self.constants = {n: t.data for n, t in graph.tensors.items() if t.data is not None}
        self.readers = Counter(name for op in graph.operators for name in op.inputs)
        self.readers.update(graph.outputs)
        # The convolution that alone makes a tensor, and so may still be changed.
        self.fusable: dict[str, Layer] = {}

    def shape(self, name: str) -> Shape:
        return self.graph.tensors[name].shape

    def constant(self, name: str) -> Array:
        require(name in self.constants, "needs a constant operand")
        return self.constants[name].astype(np.float64)

    def scalar(self, name: str) -> float:
        return float(self.constant(name).item())

    def view(self, name: str) -> View:
        require(name in self.views, "has an operand that is constant")
        return self.views[name]

    def real(self, name: str) -> View:
        """For a layer that is not linear, the blob must hold the values themselves."""
        view = self.view(name)
        require(view.zero == 0, "reads a tensor with a zero point")
        if view.scale == 1:
            return view
        parameters: Parameters = {0: _BINARY_OPS["MUL"], 1: 1, 2: view.scale}
        return replace(_mapped(view, "BinaryOp", parameters), scale=1.0)

    def fused_convolution(self, op: Operator) -> Layer | None:
        layer = self.fusable.get(op.inputs[0]) if self.readers[op.inputs[0]] == 1 else None
        if layer:
            self.fusable[op.output] = layer
        return layer

    def input(self, name: str) -> View:
        """The host stores it as its first reader wants it."""
        shape, order = self.shape(name), natural(self.shape(name))
        if any(op.op in _SPATIAL and op.inputs[0] == name for op in self.graph.operators):
            order = CHANNELS_FIRST
        blob = Layer("Input", [], blob_shape(tuple(shape[axis] for axis in order)))
        self.views[name] = View(blob, shape, order, zero=self.zero_point(name))
        return self.views[name]

    def zero_point(self, name: str) -> float:
        """What the first reader to name one takes the tensor's zero point to be."""
        positions = {"CONV2D": 3, "DEPTHWISE_CONV2D": 3, "RESCALE": 3, "AVG_POOL2D": 1}
        aliases = {name}
        for op in self.graph.operators:
            if op.inputs[0] not in aliases:
                continue
            only_scales = op.op == "RESCALE" and not any(map(self.scalar, op.inputs[3:]))
            if op.op in positions and not only_scales:
                return self.scalar(op.inputs[positions[op.op]])
            aliases.add(op.output)
        return 0.0


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise BenchError(problem)


def _mapped(view: View, kind: str, parameters: Parameters | None = None) -> View:
    return replace(view, blob=Layer(kind, [view.blob], view.blob.shape, parameters or {}))


def _chw(shape: Shape) -> Shape:
    require(len(shape) == 4 and shape[0] == 1, "has a batch")
    return shape[3], shape[1], shape[2]


def _spatial(view: View, shape: Shape, kind: str, parameters: Parameters) -> View:
    planes = arrange(view, CHANNELS_FIRST, _chw(view.shape))
    blob = Layer(kind, [planes], _chw(shape), parameters)
    return replace(view, blob=blob, shape=shape, order=CHANNELS_FIRST)


def _linear(view: View, shape: Shape, weights: Array, bias: Array) -> View:
    rows, (columns, depth) = math.prod(shape[:3]), weights.shape
    if rows == 1:
        source = arrange(view, view.order, (depth,))
        parameters: Parameters = {0: columns, 1: 1, 2: weights.size}
        blob = Layer("InnerProduct", [source], (columns,), parameters, [weights], [bias])
    else:
        source = arrange(view, natural(shape), (rows, depth))
        parameters = {3: 1, 5: 1, 6: 1, 8: columns, 9: depth, 10: 4}
        blob = Layer("Gemm", [source], (rows, columns), parameters, [weights, bias])
    return View(blob, shape, natural(shape))


def _convolution(t: _Translator, op: Operator) -> View:
    view, shape = t.view(op.inputs[0]), t.shape(op.output)
    weights = (t.constant(op.inputs[1]) - t.scalar(op.inputs[4])) * view.scale
    depthwise = op.op == "DEPTHWISE_CONV2D"
    if depthwise:
        weights = weights.reshape(*weights.shape[:2], -1, 1).transpose(2, 0, 1, 3)
    weights = weights.transpose(0, 3, 1, 2)
    bias = np.broadcast_to(t.constant(op.inputs[2]), shape[3])
    require(view.zero == t.scalar(op.inputs[3]), "takes another zero point than its input has")
    top, bottom, left, right = pads = op.attribute["pad"]
    stride, dilation = op.attribute["stride"], op.attribute["dilation"]
    on_rows = not depthwise and weights.shape[2:] == (1, 1) and not any(pads) and stride == [1, 1]
    if on_rows and (math.prod(shape[:3]) == 1 or (t.use_gemm and 1 in shape[1:3])):
        result = _linear(view, shape, weights[:, :, 0, 0], bias)
    else:
        parameters: Parameters = {0: shape[3], 1: weights.shape[3], 11: weights.shape[2]}
        parameters |= {2: dilation[1], 12: dilation[0], 3: stride[1], 13: stride[0]}
        parameters |= {4: left, 15: right, 14: top, 16: bottom, 5: 1, 6: weights.size}
        if depthwise:
            parameters[7] = view.shape[3]
        blob = _spatial(view, shape, CONVOLUTIONS[depthwise], parameters).blob
        blob.weights, blob.vectors = [weights], [bias]
        result = View(blob, shape, CHANNELS_FIRST)
    if result.blob.kind != "Gemm":
        t.fusable[op.output] = result.blob
    return result


def _clip_in(layer: Layer, low: float, high: float) -> None:
    bounds = layer.parameters.get(_ACTIVATION_BOUNDS, [low, high])
    assert isinstance(bounds, list)
    layer.parameters[_ACTIVATION] = _CLIP
    layer.parameters[_ACTIVATION_BOUNDS] = [float(max(low, bounds[0])), float(min(high, bounds[1]))]


def _rescale(t: _Translator, op: Operator) -> View:
    unsigned = op.attribute.get("input_unsigned") or op.attribute.get("output_unsigned")
    require(not unsigned, "is unsigned")
    view = t.view(op.inputs[0])
    factors = t.constant(op.inputs[1]) / 2 ** t.constant(op.inputs[2])
    input_zp, output_zp = t.scalar(op.inputs[3]), t.scalar(op.inputs[4])
    limits = np.iinfo(t.graph.tensors[op.output].dtype)
    producer = t.fusable.get(op.inputs[0])
    if producer and _ACTIVATION not in producer.parameters and (layer := t.fused_convolution(op)):
        layer.weights[0] = (layer.weights[0].T * factors).T
        layer.vectors[0] = layer.vectors[0] * factors
        _clip_in(layer, limits.min - output_zp, limits.max - output_zp)
        return replace(view, zero=output_zp)
    require(factors.size == 1, "is per channel, but follows no convolution")
    factor = float(factors.item())
    zero = (view.zero - input_zp) * factor + output_zp
    view = replace(view, scale=view.scale * factor, zero=zero)
    # A float network has no saturation, except where that stands for its ReLU.
    return _mapped(view, "ReLU") if output_zp == limits.min else view


def _clamp(t: _Translator, op: Operator) -> View:
    view, dtype = t.view(op.inputs[0]), np.dtype(t.graph.tensors[op.output].dtype)
    bounds = [
        np.frombuffer(bytes(op.attribute[k]), dtype, 1).item() for k in ("min_val", "max_val")
    ]
    low, high = sorted((bound - view.zero) / view.scale for bound in bounds)
    largest = float(np.finfo(np.float32).max)
    low, high = max(low, -largest), min(high, largest)
    if layer := t.fused_convolution(op):
        _clip_in(layer, low, high)
        return view
    return _mapped(view, "Clip", {0: low, 1: high})


def _pool(t: _Translator, op: Operator) -> View:
    view, shape, average = t.view(op.inputs[0]), t.shape(op.output), op.op != "MAX_POOL2D"
    if op.op == "AVG_POOL2D":
        view = replace(view, zero=view.zero - t.scalar(op.inputs[1]) + t.scalar(op.inputs[2]))
    whole = list(view.shape[1:3])
    kernel, pads = op.attribute.get("kernel", whole), op.attribute.get("pad", [0] * 4)
    if kernel == whole and not any(pads):
        result = _spatial(view, shape, "Pooling", {0: int(average), 4: 1})
        result.blob.shape = (shape[3],)
        return result
    stride, (top, bottom, left, right) = op.attribute["stride"], pads
    parameters: Parameters = {0: int(average), 1: kernel[1], 11: kernel[0], 5: 1}
    parameters |= {2: stride[1], 12: stride[0], 3: left, 14: right, 13: top, 15: bottom}
    return _spatial(view, shape, "Pooling", parameters)


def _resize(t: _Translator, op: Operator) -> View:
    view, shape = t.view(op.inputs[0]), t.shape(op.output)
    numerators, denominators = t.constant(op.inputs[1]).reshape(2, 2).T
    centred = np.array_equal(2 * t.constant(op.inputs[2]), denominators - numerators)
    require(centred, "does not sample at the centres of pixels")
    bilinear = op.attribute["mode"] == "BILINEAR"
    if bilinear and t.graph.tensors[op.output].dtype == "<i4":
        gain = float(numerators.prod())
        view = replace(view, scale=view.scale * gain, zero=view.zero * gain)
    return _spatial(view, shape, "Interp", {0: 1 + bilinear, 3: shape[1], 4: shape[2]})


def _concat(t: _Translator, op: Operator) -> View:
    views, shape = [t.view(name) for name in op.inputs], t.shape(op.output)
    require(len({(view.scale, view.zero) for view in views}) == 1, "joins different scales")
    order = views[0].order
    result = blob_shape(tuple(shape[axis] for axis in order))
    dropped = len(shape) - len(result)
    blobs = [arrange(v, order, tuple(v.shape[axis] for axis in order[dropped:])) for v in views]
    axis = order.index(op.attribute.get("axis", 0)) - dropped
    return replace(views[0], blob=Layer("Concat", blobs, result, {0: axis}), shape=shape)


def _slice(t: _Translator, op: Operator) -> View:
    view, shape = t.view(op.inputs[0]), t.shape(op.output)
    axes = [axis for axis in view.order if view.shape[axis] > 1]
    source = arrange(view, view.order, blob_shape(tuple(view.shape[axis] for axis in axes)))
    starts = [int(t.constant(op.inputs[1])[axis]) for axis in axes]
    sizes = tuple(shape[axis] for axis in axes)
    ends = [start + size for start, size in zip(starts, sizes, strict=True)]
    parameters: Parameters = {9: starts, 10: ends, 11: list(range(len(axes)))}
    return replace(view, blob=Layer("Crop", [source], sizes, parameters), shape=shape)


def _binary(t: _Translator, op: Operator) -> View:
    names, shape, kind = op.inputs[:2], t.shape(op.output), _BINARY_OPS[op.op]
    if op.op != "SUB" and names[0] in t.constants:
        names = names[::-1]
    shift = t.scalar(op.inputs[2]) if op.op == "MUL" else 0
    if names[1] in t.constants:
        require(t.constants[names[1]].size == 1, "has a constant that is not a scalar")
        view, value = t.view(names[0]), t.scalar(names[1]) / 2**shift
        if op.op == "MUL" and value > 0:
            return replace(view, scale=view.scale * value, zero=view.zero * value)
        return _mapped(t.real(names[0]), "BinaryOp", {0: kind, 1: 1, 2: value})
    a, b = t.view(names[0]), t.view(names[1])
    require(a.shape == b.shape == shape, "broadcasts")
    blobs = [a.blob, arrange(b, a.order, a.blob.shape)]
    if op.op == "MUL":
        require(a.zero == b.zero == 0, "reads a tensor with a zero point")
        a = replace(a, scale=a.scale * b.scale / 2**shift)
        return replace(a, blob=Layer("BinaryOp", blobs, a.blob.shape, {0: kind}))
    sign = -1 if op.op == "SUB" else 1
    a = replace(a, zero=a.zero + sign * b.zero)
    if a.scale == b.scale:
        return replace(a, blob=Layer("BinaryOp", blobs, a.blob.shape, {0: kind}))
    weighted_sum: Parameters = {0: 1, 1: [1.0, sign * b.scale / a.scale]}
    return replace(a, blob=Layer("Eltwise", blobs, a.blob.shape, weighted_sum))


def _on_rows(t: _Translator, op: Operator) -> View:
    view = t.real(op.inputs[0])
    rows = arrange(view, natural(view.shape), (math.prod(view.shape[:-1]), view.shape[-1]))
    blob = Layer("Softmax", [rows], rows.shape, {0: 1, 1: 1})
    if op.op == "LAYER_NORM":
        parameters: Parameters = {0: view.shape[-1], 1: t.scalar(op.inputs[1]), 2: 1}
        affine = [t.constant(name) for name in op.inputs[2:]]
        blob = Layer("LayerNorm", [rows], rows.shape, parameters, vectors=affine)
    return View(blob, view.shape, natural(view.shape))


def _attention(t: _Translator, op: Operator) -> View:
    q, k, v = map(t.view, op.inputs)
    operands = [q, transposed(k, [0, 2, 1]), v]
    blobs = [arrange(view, natural(view.shape), view.shape) for view in operands]
    shape = t.shape(op.output)
    blob = Layer("SDPA", blobs, shape, {6: q.scale * k.scale})
    return View(blob, shape, natural(shape), v.scale)


_RULES: dict[str, Callable[[_Translator, Operator], View]] = {
    "ATTENTION": _attention,
    "CLAMP": _clamp,
    "CONCAT": _concat,
    "IDENTITY": lambda t, op: t.view(op.inputs[0]),
    "RESCALE": _rescale,
    "RESHAPE": lambda t, op: reshaped(t.view(op.inputs[0]), t.shape(op.output)),
    "RESIZE": _resize,
    "SLICE": _slice,
    "TRANSPOSE": lambda t, op: transposed(t.view(op.inputs[0]), op.attribute["perms"]),
    **dict.fromkeys(("CONV2D", "DEPTHWISE_CONV2D"), _convolution),
    **dict.fromkeys(("AVG_POOL2D", "MAX_POOL2D", "GLOBAL_MEAN"), _pool),
    **dict.fromkeys(("LAYER_NORM", "SOFTMAX"), _on_rows),
    **dict.fromkeys(_BINARY_OPS, _binary),
    **dict.fromkeys(
        _UNARY_LAYERS, lambda t, op: _mapped(t.real(op.inputs[0]), _UNARY_LAYERS[op.op])
    ),
}


def _merge_repeats(net: Net) -> None:
    """Exporters repeat an operator for each of its readers, and ncnn would run every copy."""
    first: dict[object, Layer] = {}
    kept: dict[Layer, Layer] = {}
    for layer in net.layers():
        layer.inputs = [kept[source] for source in layer.inputs]
        unique = layer.weights or layer.vectors or not layer.inputs or layer in net.outputs
        key = layer if unique else (layer.kind, *layer.inputs, str(layer.parameters))
        kept[layer] = first.setdefault(key, layer)


def translate(graph: Graph, *, use_gemm: bool) -> Translation:
    """With `use_gemm`, a 1x1 convolution over one row of pixels becomes a Gemm."""
    t = _Translator(with_idioms(graph), use_gemm)
    inputs = [t.input(name) for name in graph.inputs]
    for op in t.graph.operators:
        source = t.constants.get(op.inputs[0])
        if source is not None and op.op in ("RESHAPE", "TRANSPOSE", "IDENTITY"):
            moved = source.transpose(op.attribute.get("perms", natural(source.shape)))
            t.constants[op.output] = moved.reshape(t.shape(op.output))
            continue
        try:
            require(op.op in _RULES, "has no layer")
            t.views[op.output] = _RULES[op.op](t, op)
        except BenchError as error:
            raise BenchError(f"not translated: {op.op} '{op.output}' {error}") from None
    outputs = [t.view(name) for name in graph.outputs]
    net = Net([view.blob for view in inputs], [view.blob for view in outputs])
    _merge_repeats(net)
    return Translation(net, inputs, outputs)
