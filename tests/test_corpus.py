"""Real files that other tools wrote."""

import pytest

from tests.harness import (
    CORPUS,
    arm_reference,
    assert_arm_reads,
    assert_identical,
    convert,
    corpus,
    load_all,
    random_int8,
    refusal,
    report,
    run,
    tosac,
)

# Name pattern: exit codes, and what the error says. Every other model must run.
REFUSED = {
    "legacy_0.21_*.tosa": (3, "identifier"),
    "draft_1.1.0_jan2025_*.tosa": (4, "1.1"),
    "container_*.vgf": (3, "SPIR-V"),
    "*_pre1.0.mlir": (4, "dialect from before 1.0"),
    "*_delegates.pte": (4, "has 11 delegates"),
    "*ethos*.pte": (4, "compiled for an Ethos-U"),
    "*.png": (3, "PNG"),
}


def reason(path):
    return next((why for pattern, why in REFUSED.items() if path.match(pattern)), None)


def files(pattern, refused):
    paths = [path for path in sorted(CORPUS.glob(pattern)) if bool(reason(path)) == refused]
    # With no corpus, one test remains to say so.
    return [str(path.relative_to(CORPUS)) for path in paths if path.is_file()] or ["absent"]


@pytest.mark.parametrize("name", files("*/*", refused=True))
def test_refused_for_the_right_reason(name, tmp_path):
    model = corpus(name)
    status, words = reason(model)
    error = refusal(status, "convert", model, "-o", tmp_path / "out.vgf")
    assert words in error.replace(str(model), "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", files("tosa/*.tosa", refused=False))
def test_tosa_equals_arms_reference_model(name, tmp_path):
    model, vgf = corpus(name), tmp_path / "ours.vgf"
    ports = report("convert", model, "-o", vgf)["inputs"]
    inputs = [random_int8(port["shape"]) for port in ports]
    expected = arm_reference(model, inputs)
    assert_arm_reads(vgf)
    assert_identical(run(model, inputs, "reference"), expected)
    assert_identical(run(vgf, inputs, "compute"), expected)


@pytest.mark.parametrize("name", files("mlir/*", refused=False))
def test_mlir_converts_and_validates(name, tmp_path):
    model = corpus(name)
    vgf = convert(model, tmp_path / "ours.vgf")
    if "tosa.custom" in model.read_text():
        # These describe a shader's bindings, but hold none of its code.
        assert "placeholder" in refusal(4, "validate", model, vgf)
        return
    tosac("validate", model, vgf)


def test_json_is_the_same_model_as_its_flatbuffer(tmp_path):
    forms = [corpus(f"tosa/simple_maxpool2d.{form}") for form in ("json", "tosa")]
    vgfs = [convert(model, tmp_path / f"{model.name}.vgf").read_bytes() for model in forms]
    assert vgfs[0] == vgfs[1]


@pytest.mark.parametrize("name", files("vgf/*", refused=False))
def test_vgf_gives_the_expected_output(name, backend):
    model = corpus(name)
    expected = corpus("expected") / model.stem
    assert_identical(run(model, load_all(expected, "input"), backend), load_all(expected, "output"))


def test_our_mobilenet_matches_arms_and_is_no_larger(tmp_path):
    ours = convert(corpus("tosa/mobilenet_v2_int8.tosa"), tmp_path / "ours.vgf")
    assert ours.stat().st_size <= corpus("vgf/mobilenet_v2_executorch.vgf").stat().st_size
    expected = corpus("expected/mobilenet_v2_executorch")
    outputs = run(ours, load_all(expected, "input"), "data-graph")
    assert_identical(outputs, load_all(expected, "output"))
