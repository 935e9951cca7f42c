"""The translation to ncnn's layers. ./dev bench checks it on ncnn itself, against the reference."""

import itertools
import math

import numpy as np
import pytest

from bench import tosa_graph
from bench.peers import ncnn_net
from bench.peers.ncnn import drop_final_tables
from bench.peers.ncnn_idioms import with_idioms
from bench.peers.ncnn_layout import View, arrange, natural, reshaped, transposed
from bench.peers.ncnn_net import Layer
from bench.peers.ncnn_quantise import quantise
from bench.peers.ncnn_translate import translate
from bench.process import BenchError
from bench.tosa_graph import Graph, Operator, Tensor
from tests.harness import ROOT, read_block

# The result's axes for each of Permute's order types, as NumPy numbers them.
PERMUTATIONS = {rank: list(itertools.permutations(range(rank))) for rank in (2, 3, 4)}


def moved(layer, source):
    if layer.kind == "Input":
        return source
    data = moved(layer.inputs[0], source)
    if layer.kind == "Permute":
        data = data.transpose(PERMUTATIONS[data.ndim][layer.parameters[0]])
        assert data.shape == layer.shape
    return data.reshape(layer.shape)


@pytest.mark.parametrize("shape", [(6, 1, 20), (2, 3, 4, 5), (120,), (3, 2, 5, 4), (4, 30)])
def test_transposes_and_reshapes_keep_every_element_in_place(shape):
    source = np.arange(120).reshape(2, 3, 4, 5)
    start = View(Layer("Input", [], source.shape), source.shape, natural(source.shape))
    for perms in PERMUTATIONS[4]:
        view = reshaped(transposed(start, list(perms)), shape)
        expected = source.transpose(perms).reshape(shape)
        np.testing.assert_array_equal(moved(arrange(view, natural(shape), shape), source), expected)


def bundled(name):
    block = dict(read_block(ROOT / f"bench/models/{name}.tosa"))
    drop_final_tables(block)
    return tosa_graph.parse(block)


def test_rescales_become_weights_and_activations():
    graph = bundled("upscaler_270x480")
    translation = translate(graph, use_gemm=True)
    layers = translation.net.layers()
    assert [layer.kind for layer in layers] == ["Input", "Interp", *["Convolution"] * 3]
    assert (translation.inputs[0].zero, translation.outputs[0].zero) == (-128, -11)
    assert [layer.parameters[10] for layer in layers[2:]] == [[0, 255], [0, 255], [-117, 138]]
    convolution, rescale = graph.operators[-2:]
    multiplier, shift = (graph.constant(name).astype(float) for name in rescale.inputs[1:3])
    expected = graph.constant(convolution.inputs[1])[2, 0, 1, 7] * multiplier[2] / 2 ** shift[2]
    assert expected != 0
    assert layers[-1].weights[0][2, 7, 0, 1] == pytest.approx(expected)


def test_blobs_stay_in_int8_between_convolutions():
    net = translate(bundled("upscaler_270x480"), use_gemm=False).net
    layers = net.layers()
    floats = layers[3].weights[0]
    quantise(net, {layer: 10.0 * index for index, layer in enumerate(layers)})
    assert [layer.parameters[8] for layer in layers[2:]] == [101, 101, 1]
    _, weight_scales, input_scale, output_scale = layers[3].vectors
    assert (*input_scale, *output_scale) == pytest.approx((127 / 20, 127 / 30))
    scaled = floats.reshape(len(floats), -1) * weight_scales[:, None]
    assert np.abs(layers[3].weights[0] - scaled).max() <= 0.5


def test_repeats_are_merged_and_each_blob_has_one_reader():
    net = translate(bundled("nss_shaped_544x960"), use_gemm=True).net
    _, counts, *lines = (line.split() for line in ncnn_net.param_text(net).splitlines())
    assert [words[0] for words in lines].count("Interp") == 3
    made, read = [], []
    for _, _, bottoms, tops, *names in lines:
        read += names[: int(bottoms)]
        assert set(read) <= set(made)
        made += names[int(bottoms) :][: int(tops)]
    assert len(set(read)) == len(read)
    assert counts == [str(len(lines)), str(len(set(made)))]


def gelu(root):
    steps = [("MUL", "x", "root"), ("ERF", "0"), ("ADD", "one", "1"), ("MUL", "2", "half")]
    steps.append(("MUL", "3", "x"))
    operators = [Operator(op, tuple(inputs), str(i), {}) for i, (op, *inputs) in enumerate(steps)]
    tensors = {name: Tensor((4,), "<f4") for name in "x01234"}
    for name, value in {"root": root, "one": 1, "half": 0.5}.items():
        tensors[name] = Tensor((1,), "<f4", np.float32([value]))
    return Graph(tensors, operators, ["x"], ["4"])


def test_an_idiom_needs_the_right_constants():
    assert with_idioms(gelu(math.sqrt(0.5))).operators == [Operator("GELU", ("x",), "4", {})]
    assert with_idioms(gelu(0.7)).operators == gelu(0.7).operators


def test_an_operator_without_a_layer_is_named():
    graph = tosa_graph.parse(read_block(ROOT / "bench/models/nss_shaped_544x960.tosa"))
    with pytest.raises(BenchError, match="TABLE 'table_145' has no layer"):
        translate(graph, use_gemm=True)
