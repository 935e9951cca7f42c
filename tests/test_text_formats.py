"""MLIR text and JSON, exchanged with Arm's tools and MLIR's own parser and printer."""

import json
import re

import numpy as np
import pytest

from tests.harness import (
    CASES,
    ROOT,
    arm_convert,
    assert_identical,
    convert,
    flatc,
    judge,
    load_all,
    package_dir,
    refusal,
    report,
    run,
    save_all,
    tosac,
)

EVERY_OPERATOR = ROOT / "tests/every_operator.mlir"
CASE = CASES / "conv_padding_and_zero_points"
NAMED = """\
// Größe: 2
func.func @main(%é: tensor<2xi32>) -> tensor<2xi32>
    attributes {tf.entry_function = {inputs = "entrée", outputs = "\\E5\\B1\\A4"}} {
  %0 = tosa.abs %é : (tensor<2xi32>) -> tensor<2xi32> loc("層"("réseau.py":1:2))
  return %0 : tensor<2xi32>
}
"""


def meaning(model):
    """The graph, without the names and locations that other tools change."""
    text = convert(model, model.with_name("meaning.mlir")).read_text()
    return re.sub(r" loc\(.*| attributes \{tf\.entry_function.*", "", text)


@pytest.fixture
def source(tmp_path):
    copy = tmp_path / "source.mlir"
    copy.write_bytes(EVERY_OPERATOR.read_bytes())
    return copy


def test_the_sample_has_every_operator(source):
    assert len(set(re.findall(r"\btosa\.\w+", meaning(source))) - {"tosa.shape"}) == 75 + 4


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--mlir-print-op-generic --mlir-print-debuginfo",
        "--mlir-print-elementsattrs-with-hex-if-larger=0",
    ],
)
def test_mlir_reads_what_we_print_and_we_read_what_it_prints(source, flags, tmp_path):
    theirs = tmp_path / "theirs.mlir"
    judge("tosa-opt", convert(source, tmp_path / "ours.mlir"), *flags.split(), "-o", theirs)
    assert meaning(theirs) == meaning(source)


@pytest.mark.parametrize("flag", ["--serialize", "--serialize-json"])
def test_arms_serialiser_takes_the_text_to_mean_what_we_do(source, flag, tmp_path):
    theirs = tmp_path / "theirs"
    schema = package_dir("tosa_tools") / "bin/tosa.fbs"
    judge("tosa-translate", flag, f"--tosa-flatbuffer-schema={schema}", source, "-o", theirs)
    assert meaning(theirs) == meaning(source)


@pytest.mark.parametrize("flags", ["--strict-json", "--defaults-json"])
def test_json_is_that_of_arms_schema(source, flags, tmp_path):
    flatc("--binary", "-o", tmp_path / "binary", convert(source, tmp_path / "ours.json"))
    assert json.loads((tmp_path / "ours.json").read_text())["version"]["_major"] == 1
    flatc("--json", flags, "-o", tmp_path / "again", tmp_path / "binary/ours.tosa")
    assert meaning(tmp_path / "binary/ours.tosa") == meaning(source)
    assert meaning(tmp_path / "again/ours.json") == meaning(source)


@pytest.mark.parametrize(
    "name",
    ["cast_bool_constant", "clamp_infinity", "nss_shaped_24x40", "resize_nearest_half_pixel"],
)
def test_arms_converter_takes_what_we_print(name, tmp_path):
    case = CASES / name
    vgf = arm_convert(convert(case / "model.tosa", tmp_path / "m.mlir"), tmp_path / "m.vgf")
    assert_identical(run(vgf, load_all(case, "input"), "reference"), load_all(case, "output"))


@pytest.mark.parametrize("form", ["tosa", "json", "mlir"])
def test_every_command_takes_every_form_by_content(form, tmp_path):
    vgf = convert(CASE / "model.tosa", tmp_path / "first.vgf")
    model = convert(vgf, tmp_path / "model.vgf", "--format", form)
    assert model.read_bytes() == convert(vgf, tmp_path / f"named.{form.upper()}").read_bytes()
    assert model.read_bytes() != vgf.read_bytes()
    assert_identical(run(model, load_all(CASE, "input"), "compute"), load_all(CASE, "output"))
    tosac("validate", model, vgf)
    assert report("bench", model, "--iterations", 1)["macs"] == 2 * 3 * 4 * 7 * 3 * 3 * 5


def test_only_a_vgf_is_optimised_but_any_form_is_resized(tmp_path):
    identity = convert(CASES / "identity_only/model.tosa", tmp_path / "identity.tosamlir")
    assert "tosa.identity" in identity.read_text()
    resized = convert(CASE / "model.tosa", tmp_path / "m.mlir", "--input-shape", "?x11x11x5")
    assert "-> (tensor<?x4x4x7xi8>)" in resized.read_text()


@pytest.mark.parametrize("form", ["mlir", "json"])
@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: "\ufeff\r\n" + text.replace("\n", " \t\r\n").rstrip(),
        lambda text: text.replace("  ", "\t").replace(": ", ":\t"),
    ],
    ids=["crlf", "cr", "bom", "all", "tabs"],
)
def test_text_reads_the_same_however_it_was_saved(form, retype, tmp_path):
    clean, saved = tmp_path / "clean.mlir", tmp_path / "modèle enregistré"
    clean.write_text(NAMED, encoding="utf-8")
    if form == "json":
        text = json.loads(convert(clean, tmp_path / "clean.json").read_text())
        clean.write_text(json.dumps(text, ensure_ascii=False, indent=2), encoding="utf-8")
    saved.write_bytes(retype(clean.read_text(encoding="utf-8")).encode())
    ports = report("convert", saved, "-o", tmp_path / "saved.tosa")
    assert [port["name"] for port in ports["inputs"] + ports["outputs"]] == ["entrée", "層"]
    expected = convert(clean, tmp_path / "clean.tosa")
    assert (tmp_path / "saved.tosa").read_bytes() == expected.read_bytes()


def test_an_input_goes_by_a_name_that_is_not_ascii(tmp_path):
    model = tmp_path / "m.mlir"
    model.write_text(NAMED, encoding="utf-8")
    (path,) = save_all(tmp_path, [np.int32([-3, 4])])
    tosac("run", model, f"--input=entrée={path}", "--output-dir", tmp_path)
    assert_identical(load_all(tmp_path, "output"), [np.int32([3, 4])])


def test_an_error_names_the_file_line_and_column_and_writes_nothing(tmp_path):
    model = tmp_path / "m.mlir"
    model.write_text(NAMED.replace("return %0", "return \x1b[2J"), encoding="utf-8")
    error = refusal(3, "convert", model, "-o", tmp_path / "m.tosa")
    assert f"{model}: line 5, column 10: expected an operation, but found '\\x1b'" in error
    assert list(tmp_path.iterdir()) == [model]


def test_many_variables_keep_their_own_types_and_names(tmp_path):
    count = 2000
    types = {f"v{i}": f"tensor<{i % 7 + 1}xi32>" for i in range(count)}
    lines = [f"tosa.variable @{name} = dense<1> : {kind}" for name, kind in types.items()]
    lines += [
        "func.func @main(%x: tensor<1xi32>) -> tensor<1xi32>",
        '    attributes {tf.entry_function = {inputs = "v0", outputs = "v1_next"}} {',
    ]
    for name, kind in types.items():
        lines += [f"%{name} = tosa.variable_read @{name} : {kind}"]
        lines += [f"tosa.variable_write @{name}, %{name} : {kind}"]
    lines += ["%y = tosa.abs %x : (tensor<1xi32>) -> tensor<1xi32>", "return %y : tensor<1xi32> }"]
    model = tmp_path / "model.mlir"
    model.write_text("\n".join(lines))
    done = report("convert", convert(model, tmp_path / "model.tosa"), "-o", tmp_path / "model.vgf")
    assert [port["name"] for port in done["inputs"][:3]] == ["v0", "v0_", "v1"]
    assert [port["name"] for port in done["outputs"][:3]] == ["v1_next", "v0_next", "v1_next_"]
    assert [port["shape"] for port in done["outputs"][1:]] == [[i % 7 + 1] for i in range(count)]
