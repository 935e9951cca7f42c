"""Quantises a float network as `ncnn2int8` does."""

from collections import defaultdict

import numpy as np

from bench.peers.ncnn_net import CONVOLUTIONS, Layer, Net
from bench.tosa_graph import Array

_QUANTISED = (*CONVOLUTIONS, "InnerProduct")
_SCALE_TERM = 8
_DEQUANTISE, _REQUANTISE = 1, 101


def quantise(net: Net, magnitudes: dict[Layer, float]) -> None:
    """`magnitudes` has the largest of each blob. Between convolutions, blobs stay in int8."""
    layers = net.layers()
    readers = defaultdict(list)
    for layer in layers:
        for blob in layer.inputs:
            readers[blob].append(layer)

    def scale(blob: Layer) -> Array:
        return np.full(1, 127 / (magnitudes[blob] or 1), np.float32)

    for layer in layers:
        if layer.kind not in _QUANTISED:
            continue
        weights = layer.weights[0]
        groups = layer.parameters[7] if layer.kind == "ConvolutionDepthWise" else len(weights)
        assert isinstance(groups, int)
        rows = weights.reshape(groups, -1)
        largest = np.abs(rows).max(axis=1)
        scales = 127 / np.where(largest > 1e-20, largest, 1)
        layer.weights = [np.rint(rows * scales[:, None]).astype(np.int8)]
        layer.vectors += [scales, scale(layer.inputs[0])]
        layer.parameters[_SCALE_TERM] = _DEQUANTISE
        chain = [layer, *readers[layer]]
        if layer not in net.outputs and all(link.kind in CONVOLUTIONS for link in chain):
            layer.vectors.append(scale(layer))
            layer.parameters[_SCALE_TERM] = _REQUANTISE
