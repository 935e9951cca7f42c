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
