"""`tosac inspect` on TOSA. The findings' rules are tested in analysis/inspect."""

import json
import re

import pytest

from tests import harness, mlir_models
from tests.harness import UPSCALERS, corpus, report, tosac

HOSTILE = '</script><img src=x> "q" \x1b[31m\x07\u202e'


@pytest.mark.parametrize("model", UPSCALERS, ids=lambda path: path.stem)
def test_an_upscaler_is_a_bilinear_resize_and_three_rescaled_convolutions(model):
    found = report("inspect", model, "--dump")
    assert found["op_counts"] == {"RESIZE": 1, "CONV2D": 3, "RESCALE": 4}
    assert (found["tosa_version"], found["profiles"], found["extensions"]) == (
        "1.0.0",
        ["PRO-INT"],
        [],
    )
    assert found["macs"] == 32 * 32 * 9 * (3 * 32 + 32 * 32 + 32 * 3)
    assert found["findings"] == []
    exported = json.loads(model.with_suffix(".json").read_text())
    for role in ("input", "output"):
        assert found[f"{role}s"][0]["zero_point"] == exported[role]["zero_point"]

    operators = found["operators"]
    depths = [3, 3, 32, 32, 32, 32, 3, 3]
    assert [each["outputs"][0]["shape"] for each in operators] == [[1, 32, 32, c] for c in depths]
    assert operators[0]["attributes"]["mode"] == "bilinear"
    assert operators[0]["attributes"]["scale"] == [4, 2, 4, 2]
    assert operators[1]["attributes"]["scale"] == 1 / 16
    assert operators[2]["attributes"]["input_zp"] == -128
    assert len(operators[3]["attributes"]["scale"]) == 32

    text = tosac("inspect", model, "--dump").stdout
    assert "8 operators: 4 RESCALE, 3 CONV2D, 1 RESIZE" in text
    assert "(%0) -> %1: int32[1,32,32,3]\n    mode=bilinear" in text
    assert "scale=0.0625" in text


def test_every_format_gives_the_same_figures(tmp_path):
    keys = ("op_counts", "macs", "weights_bytes", "activation_bytes", "profiles")
    expected = report("inspect", UPSCALERS[0])
    for suffix in ("json", "mlir", "vgf"):
        found = report("inspect", harness.convert(UPSCALERS[0], tmp_path / f"model.{suffix}"))
        assert found["format"] == suffix
        assert {key: found[key] for key in keys} == {key: expected[key] for key in keys}


def test_unknown_dimensions_give_no_figures_until_they_are_fixed(tmp_path):
    model = harness.convert(UPSCALERS[0], tmp_path / "any.mlir", "--input-shape", "1x?x?x3")
    found = report("inspect", model)
    assert (found["macs"], found["activation_bytes"]) == (None, None)
    assert "--input-shape" in tosac("inspect", model).stdout
    sized = report("inspect", model, "--input-shape", "1x32x16x3")
    assert sized["macs"] == 2 * report("inspect", UPSCALERS[0])["macs"]


def test_mobilenet_v2_fits_one_screen_and_its_counts_are_the_files():
    model = corpus("tosa/mobilenet_v2_int8.tosa")
    lines = tosac("inspect", model).stdout.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 100
    types = [each["op"] for each in harness.read_block(model)["operators"]]
    counts = {name: types.count(name) for name in types if not name.startswith("CONST")}
    assert report("inspect", model)["op_counts"] == counts


def test_a_finding_that_is_said_to_go_is_not_in_the_converted_model(tmp_path):
    chain = mlir_models.Chain("i8", (1, 4, 8, 16))
    x = chain.conv(chain.input, 8)
    for _ in range(9):
        x = chain.relu(chain.transpose(chain.transpose(x, (0, 3, 1, 2)), (0, 2, 3, 1)))
        x = chain.conv(x, None, 3)
    model = chain.write(tmp_path / "model.mlir", chain.in_floats(x, "exp"))

    findings = report("inspect", model)["findings"]
    summary = [(each["kind"], each["removed"], each["bytes"]) for each in findings]
    assert summary == [("float-island", "no", 256 * 9), *[("chain", "yes", 512)] * 9]
    after = report("inspect", harness.convert(model, tmp_path / "model.vgf"))["findings"]
    assert [each["kind"] for each in after] == ["float-island"]

    assert "and 4 more findings" in tosac("inspect", model).stdout
    assert tosac("inspect", model, "--verbose").stdout.count("chain: ") == 9


def test_names_stay_text(tmp_path):
    block = {
        "operators": [harness.operator("ABS", [HOSTILE], [f"{HOSTILE}{i}"]) for i in range(2)],
        "tensors": [harness.tensor(HOSTILE + end, "INT32", [4]) for end in ("", "0", "1")],
        "inputs": [HOSTILE],
        "outputs": [f"{HOSTILE}0", f"{HOSTILE}1"],
    }
    model = harness.write_block(tmp_path / "model.tosa", block)
    text = tosac("inspect", model, "--dump").stdout
    assert 'duplicate: ABS \'</script><img src=x> "q" \\x1b[31m\\x07' in text
    raw = tosac("inspect", model, "--dump", "--json").stdout
    assert not re.search("[\x1b\x07\u202e]", text + raw)
    assert json.loads(raw)["operators"][0]["name"] == f"{HOSTILE}0"


def write_mlir(path, ports, body):
    path.write_text(f"func.func @main{ports} {{\n{body}\n}}\n")
    return path


def constant(name, value, kind):
    return f'{name} = "tosa.const"() <{{values = dense<{value}> : {kind}}}> : () -> {kind}'


def test_the_dump_has_what_a_loop_carries_and_a_constant_output(tmp_path):
    t = "tensor<1xi32>"
    body = f"""{constant("%zero", 0, t)}
    {constant("%seven", 7, t)}
    %r:2 = "tosa.while_loop"(%zero, %x) ({{
    ^bb0(%i: {t}, %n: {t}):
      %more = tosa.greater %n, %i : ({t}, {t}) -> tensor<1xi1>
      tosa.yield %more : tensor<1xi1>
    }}, {{
    ^bb0(%i: {t}, %n: {t}):
      %next = tosa.add %i, %n : ({t}, {t}) -> {t}
      tosa.yield %next, %n : {t}, {t}
    }}) : ({t}, {t}) -> ({t}, {t})
    return %r#0, %seven : {t}, {t}"""
    model = write_mlir(tmp_path / "loop.mlir", f"(%x: {t}) -> ({t}, {t})", body)
    text = tosac("inspect", model, "--dump").stdout
    assert "body takes (%5: int32[1], %0: int32[1]) and gives (%6: int32[1], %0: int32[1])" in text
    assert "(%5, %0) -> %6: int32[1]" in text
    assert text.endswith("%7 = int32[1]{7}\n")
    loop, _, add = report("inspect", model, "--dump")["operators"]
    assert loop["regions"]["body"] == {
        "inputs": add["inputs"],
        "outputs": [add["outputs"][0], add["inputs"][1]],
    }


def test_a_model_that_the_transforms_refuse_is_still_described(tmp_path):
    t = "tensor<1xi32>"
    body = f"""{constant("%k", 3, t)}
    {constant("%zero", 0, t)}
    %zp = tosa.abs %k : ({t}) -> {t}
    %y = tosa.negate %x, %zp, %zero : ({t}, {t}, {t}) -> {t}
    return %y : {t}"""
    done = tosac("inspect", write_mlir(tmp_path / "bad.mlir", f"(%x: {t}) -> {t}", body))
    assert "2 operators: 1 ABS, 1 NEGATE" in done.stdout
    assert re.search("warning: .*NEGATE '%y' at line 5.*input1_zp is 3", done.stderr)


def test_a_cost_with_an_unknown_dimension_is_null_and_not_zero(tmp_path):
    t = "tensor<?x4xf32>"
    body = f"""%a = tosa.add %x, %x : ({t}, {t}) -> {t}
    %y = tosa.add %a, %x : ({t}, {t}) -> {t}
    return %y : {t}"""
    model = write_mlir(tmp_path / "any.mlir", f"(%x: {t}) -> {t}", body)
    found = report("inspect", model, "--dump")
    assert [(each["bytes"], each["macs"]) for each in found["findings"]] == [(None, None)]
    assert found["operators"][0]["macs"] is None
    assert report("inspect", model, "--input-shape", "3x4")["findings"][0]["bytes"] == 48


def test_a_string_attribute_is_whole_in_json(tmp_path):
    t = "tensor<4xf32>"
    long = "a" * 500
    body = f"""%y = tosa.custom %x {{domain_name = "here", operator_name = "mine",
      implementation_attrs = "{long}"}} : ({t}) -> {t}
    return %y : {t}"""
    model = write_mlir(tmp_path / "custom.mlir", f"(%x: {t}) -> {t}", body)
    assert report("inspect", model, "--dump")["operators"][0]["attributes"] == {
        "operator_name": "mine",
        "domain_name": "here",
        "implementation_attrs": long,
    }
