"""`tosac diff`. The matcher has its own tests, in analysis/inspect/diff."""

import json
import re
from collections import Counter

import numpy as np
import pytest

from tests import graph_view
from tests.harness import (
    UPSCALERS,
    convert,
    corpus,
    one_operator_model,
    random_int8,
    read_block,
    refusal,
    report,
    run,
    tosac,
)
from tests.mlir_models import Chain, Value, mobilenet_v2
from tests.programs import Method, save_program, write_program

PTQ, QAT = UPSCALERS
SCREEN_LINES = 24
INPUT_SCALE, INPUT_ZP, OUTPUT_SCALE, OUTPUT_ZP = 0.02, -17, 0.03, -128


def diff(a, b, *options, status=1):
    return report("diff", a, b, *options, status=status)


def text(a, b, *options, status=1):
    return tosac("diff", a, b, *options, status=status).stdout


def saved(folder, array, name="x"):
    np.save(folder / f"{name}.npy", array)
    return folder / f"{name}.npy"


def chain_of(path, *ops, name=None):
    chain = Chain("i32", (2, 3))
    x = chain.input
    for op in ops:
        x = chain.op(op, [x], name=name)
    return chain.write(path, x)


class Layer:
    """A convolution and a ReLU, in floats and as NumPy quantises them."""

    def __init__(self, seed=0, per_channel=True):
        random = np.random.default_rng(seed)
        spread = np.geomspace(0.05, 0.5, 8).reshape(8, 1, 1, 1)
        self.weights = (random.normal(size=(8, 1, 1, 16)) * spread).astype(np.float32)
        self.bias = random.normal(size=8).astype(np.float32)
        largest = np.abs(self.weights).max(axis=(1, 2, 3))
        self.scales = (largest if per_channel else np.full(8, largest.max())) / 127
        self.integers = np.round(self.weights / self.scales.reshape(8, 1, 1, 1)).astype(np.int8)

    def write(self, path, dtype, nchw=False):
        chain = Chain(dtype, (1, 16, 5, 6) if nchw else (1, 5, 6, 16))
        x = chain.transpose(chain.input, (0, 2, 3, 1)) if nchw else chain.input

        def dense(kind, array):
            sizes = "x".join(map(str, array.shape))
            values = f'values = dense<"0x{array.tobytes().hex()}"> : tensor<{sizes}x{kind}>'
            return chain.op("const", [], kind, array.shape, values)

        def conv(wide, weights, bias, zero_point):
            attributes = (
                f"acc_type = {wide}, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, "
                "dilation = array<i64: 1, 1>"
            )
            zero_points = [chain.constant(dtype, (1,), value) for value in (zero_point, 0)]
            operands = [x, dense(dtype, weights), dense(wide, bias), *zero_points]
            return chain.op("conv2d", operands, wide, (1, 5, 6, 8), attributes)

        if dtype == "f32":
            return chain.write(path, chain.relu(conv("f32", self.weights, self.bias, 0)))
        bias = np.round(self.bias / (INPUT_SCALE * self.scales)).astype(np.int32)
        multipliers = np.round(INPUT_SCALE * self.scales / OUTPUT_SCALE * 2.0**36).astype(np.int32)
        operands = [
            conv("i32", self.integers, bias, INPUT_ZP),
            dense("i32", multipliers),
            chain.constant("i8", (8,), 36),
            chain.constant("i32", (1,), 0),
            chain.constant("i8", (1,), OUTPUT_ZP),
        ]
        attributes = (
            "scale32 = true, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, "
            "per_channel = true, input_unsigned = false, output_unsigned = false"
        )
        return chain.write(path, chain.op("rescale", operands, "i8", attributes=attributes))

    def pair(self, folder):
        return self.write(folder / "fp32.mlir", "f32"), self.write(folder / "int8.mlir", "i8")


@pytest.fixture(scope="module")
def streams(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams")
    for model in UPSCALERS:
        convert(model, folder / f"{model.stem}.bin", "--target", "ethos-u55-128")
    return [folder / f"{model.stem}.bin" for model in UPSCALERS]


def test_the_upscalers_differ_in_weights_and_quantisation():
    lines = text(PTQ, QAT).splitlines()
    assert lines[2] == "Same structure, different weights and quantisation."
    assert len(lines) <= SCREEN_LINES

    found = diff(PTQ, QAT)
    assert (found["same"], found["same_structure"], found["transforms"]) == (False, True, None)
    assert [entry["a"]["type"] for entry in found["operators"]] == ["CONV2D", "RESCALE"] * 3

    def weights(model):
        block = read_block(model)
        tensors = {each["name"]: each for each in block["tensors"]}
        convs = [op for op in block["operators"] if op["op"] == "CONV2D"]
        data = [tensors[op["inputs"][1]] for op in convs]
        return [np.uint8(t["data"]).view(np.int8).reshape(t["shape"]).astype(int) for t in data]

    for entry, a, b in zip(found["operators"][::2], weights(PTQ), weights(QAT), strict=True):
        (values,) = [each["values"] for each in entry["changes"] if each["what"] == "weight"]
        where = tuple(values["index"])
        assert (values["elements"], values["differing"]) == (a.size, (a != b).sum())
        assert (values["a"], values["b"]) == (a[where], b[where])
        assert abs(a[where] - b[where]) == np.abs(a - b).max()
        assert values["relative_rms"] == pytest.approx(np.linalg.norm(a - b) / np.linalg.norm(a))


@pytest.mark.parametrize("form", ["tosa", "json", "mlir", "vgf"])
def test_a_model_is_the_same_in_every_form(tmp_path, form):
    convert(PTQ, tmp_path / f"model.{form}")
    found = diff(PTQ, tmp_path / f"model.{form}", "--seed", 3, status=0)
    assert (found["same"], found["operators"], found["run"]["first_parting"]) == (True, [], None)
    assert len(found["run"]["layers"]) == 8


def test_a_vgf_differs_by_the_passes_that_made_it(tmp_path):
    def write(name, last):
        chain = Chain("i8", (1, 4, 4, 8))
        x = chain.transpose(chain.transpose(chain.input, (0, 3, 1, 2)), (0, 2, 3, 1))
        return chain.write(tmp_path / name, chain.conv(chain.op("identity", [x]), last))

    model, vgf = write("model.mlir", 8), tmp_path / "model.vgf"
    convert(model, vgf)
    assert "They differ only by the transforms applied" in text(model, vgf)
    passes = diff(model, vgf)["transforms"]
    assert passes["b"] == []
    assert passes["a"][0] == {"pass": "remove-identities", "op_counts": {"IDENTITY": -1}}
    assert "merge-transposes" in [each["pass"] for each in passes["a"]]
    assert sum(each["op_counts"].get("TRANSPOSE", 0) for each in passes["a"]) == -2
    assert diff(vgf, model)["transforms"] == {"a": [], "b": passes["a"]}

    skip = ["--skip-pass", "merge-transposes"]
    convert(model, tmp_path / "partly.vgf", *skip)
    partly = diff(model, tmp_path / "partly.vgf", *skip)["transforms"]
    assert (partly["a"][0], partly["b"]) == (passes["a"][0], [])
    assert "merge-transposes" not in [each["pass"] for each in partly["a"]]

    # No pass changes the value of a weight.
    model.write_text(model.read_text().replace("dense<3>", "dense<4>"))
    assert diff(model, vgf)["transforms"] is None


def test_operators_added_and_removed(tmp_path):
    a = chain_of(tmp_path / "a.mlir", "abs", "clz", "bitwise_not", "abs", "clz")
    b = chain_of(tmp_path / "b.mlir", "abs", "bitwise_not", "abs", "clz", "bitwise_not")
    shown = text(a, b, "--html", tmp_path / "page.html", "--dot", tmp_path / "graph.dot")
    assert "Different structure: 1 operator added and 1 removed." in shown
    assert re.findall(r"^  ([-+~] \w+)", shown, re.MULTILINE) == ["- CLZ", "+ BITWISE_NOT"]
    assert graph_view.shown_colouring(tmp_path / "page.html")["name"] == "diff"
    nodes = graph_view.drawn_by_graphviz(tmp_path / "graph.dot")["node"]
    fills = Counter(fill for lines, fill in nodes if re.match("ABS|CLZ|BITWISE_NOT", lines[0]))
    assert sorted(fills.values()) == [1, 1, 4]


def test_long_lists_are_whole_only_if_verbose(tmp_path):
    a = chain_of(tmp_path / "a.mlir", "abs")
    b = chain_of(tmp_path / "b.mlir", "abs", *["clz"] * 50)
    assert len(text(a, b).splitlines()) <= SCREEN_LINES
    assert text(a, b, "--verbose").count("+ CLZ") == len(diff(a, b)["operators"]) == 50


def test_input_shape_resizes_both(tmp_path):
    shape = ["--input-shape", "1x8x24x3"]
    convert(PTQ, tmp_path / "wide.vgf", *shape)
    (port,) = diff(PTQ, tmp_path / "wide.vgf")["inputs"]
    assert (port["a"]["shape"], port["b"]["shape"]) == ([1, 16, 16, 3], [1, 8, 24, 3])
    diff(PTQ, tmp_path / "wide.vgf", *shape, status=0)
    assert "cannot serve both" in refusal(2, "diff", PTQ, tmp_path / "wide.vgf", "--seed", 0)


def test_the_quantisation_of_mobilenet_v2_fits_one_screen(tmp_path):
    models = [mobilenet_v2(tmp_path / f"{dtype}.mlir", dtype) for dtype in ("f32", "i8")]
    shown = text(*models)
    assert len(shown.splitlines()) <= SCREEN_LINES
    assert "Changes beyond the types" not in shown
    summary = diff(*models)["quantisation"]
    assert summary["rescales"] == {"narrowing": 62, "widening": 20, "other": 0}
    assert (summary["a"]["weights"], summary["b"]["weights"]) == ({"fp32": 52}, {"int8": 52})
    assert summary["a"]["weight_bytes"] > 3.9 * summary["b"]["weight_bytes"]
    assert diff(*reversed(models))["quantisation"]["quantised"] == "a"


@pytest.mark.parametrize("per_channel", [True, False])
def test_weights_are_fitted_as_numpy_fits_them(tmp_path, per_channel):
    layer = Layer(per_channel=per_channel)
    summary = diff(*layer.pair(tmp_path))["quantisation"]
    (fit,) = summary["layers"]
    rows = 8 if per_channel else 1
    reals, integers = (w.reshape(rows, -1).astype(float) for w in (layer.weights, layer.integers))
    scales = (reals * integers).sum(axis=1) / (integers**2).sum(axis=1)
    error = np.linalg.norm(reals - scales[:, None] * integers) / np.linalg.norm(reals)
    assert (fit["per_channel"], summary["folded_clamps"]) == (per_channel, 1)
    assert (fit["scales"], fit["relative_rms"]) == (pytest.approx(scales), pytest.approx(error))


def test_unrelated_weights_are_called_so(tmp_path):
    models = Layer(1).write(tmp_path / "a.mlir", "f32"), Layer(2).write(tmp_path / "b.mlir", "i8")
    assert "were not made from these floats" in " ".join(text(*models).split())
    assert diff(*models, "--seed", 0)["run"]["first_parting"] == 0


@pytest.mark.parametrize("given", ["fp32", "int8", "both", "seed", "nchw"])
def test_one_input_serves_a_float_and_an_integer_model(tmp_path, given):
    a, b = Layer().pair(tmp_path)
    integers = random_int8((1, 5, 6, 16))
    floats = ((integers.astype(int) - INPUT_ZP) * INPUT_SCALE).astype(np.float32)
    files = {"fp32": [floats], "int8": [integers], "both": [floats, integers], "nchw": [floats]}
    if given == "nchw":
        b = Layer().write(b, "i8", nchw=True)
    paths = [saved(tmp_path, x, x.dtype.name) for x in files.get(given, [])]
    options = [f"--input={path}" for path in paths] or ["--seed=1"]
    ran = diff(a, b, *options)["run"]

    (layer,) = ran["layers"]
    assert layer["fitted"]["relative_rms"] < 0.01
    assert layer["fitted"]["scale"] == pytest.approx(OUTPUT_SCALE, rel=0.01)
    assert ran["first_parting"] is None
    if given != "both":
        zero_point, scale = re.search(r"point (\S+) .* scale (\S+)", ran["inputs"][0]).groups()
        assert (int(zero_point), float(scale)) == (INPUT_ZP, pytest.approx(INPUT_SCALE, rel=0.01))


def test_errors_are_those_between_two_runs(tmp_path):
    x = random_int8((1, 16, 16, 3))
    ran = diff(PTQ, QAT, "--input", saved(tmp_path, x), "--html", tmp_path / "page.html")["run"]
    colourings = graph_view.data_of(tmp_path / "page.html")["colourings"]
    assert {"diff", "error"} <= {each["name"] for each in colourings}
    assert ran["layers"][ran["first_parting"]]["a"]["type"] == "CONV2D"
    assert [layer["direct"]["mismatches"] for layer in ran["layers"][:2]] == [0, 0]
    a, b = (run(model, [x], "reference")[0].astype(int) for model in UPSCALERS)
    assert ran["outputs"][0]["direct"] == {
        "mismatches": (a != b).sum(),
        "max_error": np.abs(a - b).max(),
        "relative_rms": pytest.approx(np.linalg.norm(a - b) / np.linalg.norm(a)),
    }


def test_streams_show_what_their_models_do(streams):
    def weights(found):
        changes = [change for entry in found["operators"] for change in entry["changes"]]
        return [change["values"] for change in changes if change["what"] == "weight"]

    found = diff(*streams, "--seed", 0)
    assert found["same_structure"]
    assert weights(found) == weights(diff(PTQ, QAT)) != []
    assert found["run"]["layers"] == []
    assert found["run"]["outputs"][0]["direct"]["mismatches"] > 0


def test_a_model_equals_a_stream_only_by_its_outputs(streams):
    found = diff(PTQ, streams[0])
    assert (found["same_structure"], found["inputs"], found["operators"]) == (None, [], [])
    diff(PTQ, streams[0], "--seed", 0, status=0)
    assert "their outputs are not the same" in diff(streams[1], PTQ, "--seed", 0)["summary"]


def test_programs_have_their_payloads_compared(tmp_path, streams):
    a, b = (write_program(tmp_path / f"{s.stem}.pte", s.read_bytes()) for s in streams)
    found = diff(a, b)
    assert found["summary"] == "Same structure, different weights and quantisation."
    assert found["delegates"][0]["operators"] == diff(*streams)["operators"]
    diff(f"{a}#0", streams[0], status=0)
    moved = diff(a, write_program(tmp_path / "c.pte", streams[0].read_bytes(), in_segment=True))
    assert moved["same_structure"] and moved["delegates"][0]["same"]
    assert moved["other_differences"] == ["delegate 0: inline -> in a segment"]
    opaque = [write_program(tmp_path / f"{n}.pte", n.encode(), backend="Other") for n in "de"]
    found = diff(*opaque)
    assert found["operators"][0]["changes"][0]["what"] == "payload"
    assert found["same_structure"] is None and "does not read" in found["summary"]


def test_compile_specs_are_no_part_of_the_structure(tmp_path, streams):
    def write(name, *values):
        def edit(plan):
            specs = [{"key": "debug_artifact_path", "value": list(value)} for value in values]
            plan["delegates"][0]["compile_specs"] += specs

        return write_program(tmp_path / name, streams[0].read_bytes(), edit=edit)

    a = write("a.pte", b"out")
    for b, shown in ((write("b.pte"), "none"), (write("c.pte", b"tmp"), "'tmp'")):
        found = diff(a, b)
        assert (found["same_structure"], found["operators"]) == (True, [])
        assert found["other_differences"] == [
            f"delegate 0, compile spec debug_artifact_path: 'out' -> {shown}"
        ]


def small_program(path, name="forward", number=1, constant=b"1", shape=(2, 3), state=b"1"):
    """It returns a view of a sum with a buffer, a constant and a number."""
    method = Method(name)
    operands = [method.input([6], offset=0), method.tensor([1], offset=8, data_buffer_idx=2)]
    method.kernel("aten::add", operands, [], method.tensor([6], offset=16))
    results = [method.tensor(shape, offset=16), method.tensor([1], data_buffer_idx=1)]
    buffers = [{"storage": list(data)} for data in (b"", constant, state)]
    plan = method.returning(*results, method.literal(number))
    return save_program(path, [plan], constant_buffer=buffers)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"name": "encode"}, "the main method: 'forward' -> 'encode'"),
        ({"number": 2}, "returns other numbers"),
        ({"constant": b"2"}, "Same structure, different constants."),
        ({"shape": (3, 2)}, "int8[2,3] -> int8[3,2]"),
        ({"state": b"2"}, "their bytes differ"),
    ],
)
def test_no_difference_between_programs_passes(tmp_path, edit, words):
    a = small_program(tmp_path / "a.pte")
    diff(a, small_program(tmp_path / "b.pte"), status=0)
    assert words in text(a, small_program(tmp_path / "c.pte", **edit))


def test_a_payload_does_not_hide_the_rest_of_its_program(tmp_path, streams):
    def write(name, kernel, number):
        method = Method()
        x = method.input([1, 16, 16, 3], "FLOAT")
        x = method.kernel(kernel, [x], [number, 0], method.tensor([1, 16, 16, 3]))
        y = method.delegate("EthosUBackend", 0, [x], method.tensor([1, 32, 32, 3]))
        return save_program(tmp_path / name, [method.returning(y)], [streams[0].read_bytes()])

    a, b = (write(f"{n}.pte", "quantized_decomposed::quantize_per_tensor", 1 / n) for n in (2, 4))
    given = ["--input", saved(tmp_path, random_int8((1, 16, 16, 3)))]
    found = diff(a, b, *given, "--html", tmp_path / "page.html")
    assert found["summary"] == "Same structure, different quantisation."
    assert found["delegates"][0]["run"]["outputs"][0]["direct"]["mismatches"] == 0
    diff(a, a, *given, status=0)
    diff(a, streams[0], status=0)
    assert "runs 1 aten::mul.out" in diff(write("c.pte", "aten::mul", 2), streams[0])["summary"]


def test_a_streams_outputs_have_the_shapes_that_it_declares(tmp_path):
    def write(name, shape):
        chain = Chain("i8", (1, 4, 6, 8))
        x = chain.conv(chain.input, 8)
        values = f"values = dense<{list(shape)}> : tensor<2xindex>"
        chain.lines.append(f"%s = tosa.const_shape {{{values}}} : () -> !tosa.shape<2>")
        y = Value("%y", "i8", shape)
        chain.lines.append(
            f"%y = tosa.reshape {x.name}, %s : ({x.type}, !tosa.shape<2>) -> {y.type}"
        )
        model = chain.write(tmp_path / f"{name}.mlir", y)
        return model, convert(model, tmp_path / f"{name}.bin", "--target", "ethos-u85-256")

    (model, a), (_, b) = write("a", (24, 8)), write("b", (4, 48))
    diff(model, a, "--seed", 0, status=0)
    (port,) = diff(a, b)["outputs"]
    assert port["changes"][0]["b"] == "int8[1,1,1,1,4,48]"
    assert len(diff(model, b)["outputs"]) == 1


def test_a_vgf_is_said_to_lack_initial_values(tmp_path):
    def write(value):
        (tmp_path / f"{value}.mlir").write_text(f"""module {{
          tosa.variable @total = dense<{value}> : tensor<4xi32>
          func.func @main(%x: tensor<4xi32>) -> tensor<4xi32> {{
            %0 = tosa.variable_read @total : tensor<4xi32>
            tosa.variable_write @total, %x : tensor<4xi32>
            return %0 : tensor<4xi32>
          }}
        }}""")
        return tmp_path / f"{value}.mlir"

    assert diff(write(7), write(8))["summary"] == "Same structure, different constants."
    found = diff(write(8), convert(write(7), tmp_path / "7.vgf"))
    assert found["transforms"] and "initial values were not compared" in found["notes"][0]


def test_a_summary_of_quantisation_lists_what_changed_in_floats(tmp_path):
    def write(dtype, addend):
        chain = Chain(dtype, (1, 4, 4, 8))
        x = chain.op("cast", [chain.relu(chain.conv(chain.input, 8))], "f16")
        x = chain.op("add", [x, chain.constant("f16", x.shape, addend)])
        return chain.write(tmp_path / f"{dtype}.mlir", x)

    models = write("f32", 1.0), write("i8", 2.0)
    for shown in (text(*models), text(*reversed(models))):
        assert "Quantisation, from" in shown and "input2: 128 of 128 differ" in shown
        assert "max_val" not in shown


def test_arms_vgf_of_mobilenet_v2_is_ours():
    found = diff(corpus("tosa/mobilenet_v2_int8.tosa"), corpus("vgf/mobilenet_v2_executorch.vgf"))
    assert found["transforms"]["a"][0] == {"pass": "fold-constants", "op_counts": {"RESHAPE": -17}}


def test_two_exports_of_one_program_differ_in_their_payloads_transforms():
    found = diff(corpus("pte/mobilenet_v2_vgf.pte"), corpus("pte/mobilenet_v2_vgf_segments.pte"))
    assert found["summary"].endswith("the payloads differ only by the transforms applied.")


def test_two_frameworks_exports_of_mobilenet_v2_match_layer_for_layer():
    found = diff(corpus("tosa/mobilenet_v2_int8.tosa"), corpus("vgf/mobilenet_v2_tflite.vgf"))
    layers = [each for each in found["operators"] if "CONV2D" in (each["a"] or each["b"])["type"]]
    assert [each["status"] for each in layers] == ["changed"] * 53
    assert sum(each["a"]["results"] != each["b"]["results"] for each in layers) == 1


def test_names_stay_text(tmp_path):
    name = '</script><img src=x>"\x1b[31m\n'
    a = one_operator_model(tmp_path / "a\x1b.tosa", "ABS", "INT32", [2], inputs=[name])
    b = one_operator_model(tmp_path / "b.tosa", "ABS", "INT32", [3], inputs=[name])
    c = chain_of(tmp_path / "c.mlir", "clz", name="\\1B[31m")
    shown = text(a, b) + text(a, c, "--verbose")
    assert "\x1b" not in shown
    assert '</script><img src=x>"\\x1b[31m\\x0a' in shown
    printed = tosac("diff", a, b, "--json", status=1).stdout
    assert "\x1b" not in printed
    assert json.loads(printed)["inputs"][0]["a"]["name"] == name


def test_refusals(tmp_path, streams):
    assert "absent.tosa" in refusal(3, "diff", PTQ, tmp_path / "absent.tosa")
    refusal(2, "diff", PTQ)
    refusal(2, "diff", *streams, "--input-shape", "1x8x8x3")
    wrong = saved(tmp_path, np.zeros((1, 16, 16, 3), np.float32))
    assert "float32" in refusal(3, "diff", PTQ, QAT, "--input", wrong, "--dot", tmp_path / "g.dot")
    assert not (tmp_path / "g.dot").exists()
    x = saved(tmp_path, random_int8((1, 16, 16, 3)))
    refusal(2, "diff", PTQ, QAT, "--input", x, "--html", x)
