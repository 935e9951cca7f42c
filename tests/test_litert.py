"""LiteRT models, through the text that tosa-converter-for-tflite writes."""

import re
import shlex
import subprocess

import numpy as np
import pytest

from tests.harness import (
    ROOT,
    TIMEOUT_S,
    arm_reference,
    assert_identical,
    judge,
    load_all,
    missing,
    random_int8,
    refusal,
    run,
)

LITERT = ROOT / ".toolchain/litert/bin"
# How far TOSA's arithmetic may stray from LiteRT's, in steps of the output.
STEPS = {"int8": 1, "uint8": 1, "int8_with_tables": 1, "int16": 4}


def litert(program, *arguments, cwd=None):
    if not (LITERT / program).exists():
        missing("LiteRT's tools, which ./dev test installs")
    subprocess.run([LITERT / program, *arguments], cwd=cwd, check=True, timeout=TIMEOUT_S)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("litert")
    litert("python", ROOT / "tests/litert_models.py", folder)
    return folder


def to_mlir(folder, name, *flags):
    litert("tosa-converter-for-tflite", "model.tflite", *flags, "-o", name, cwd=folder)
    return folder / name


def arms_results(folder, inputs):
    """By way of bytecode and Arm's tools, so that nothing of ours takes part."""
    model = folder / "arm.tosa"
    judge(
        "model-converter", "-i", to_mlir(folder, "model.mlirbc"), "-o", model, "--tosa-flatbuffer"
    )
    return arm_reference(model, inputs)


@pytest.mark.parametrize("name", STEPS)
def test_a_quantised_model_matches_arms_reference_model_and_litert(models, name):
    folder = models / name
    inputs = load_all(folder, "input")
    outputs = run(to_mlir(folder, "model.mlir", "--text", "--emit-debug-info"), inputs, "compute")
    assert_identical(outputs, arms_results(folder, inputs))
    assert len(np.unique(outputs[0])) > 3
    for ours, theirs in zip(outputs, load_all(folder, "output"), strict=True):
        ours = ours.view(np.uint8) if theirs.dtype == np.uint8 else ours
        np.testing.assert_allclose(ours.astype(int), theirs, rtol=0, atol=STEPS[name])


def test_the_input_fixes_an_unknown_batch(models):
    text = to_mlir(models / "int8_any_batch", "model.mlir", "--text")
    assert "tensor<?x12x12x3xi8>" in text.read_text()
    batch = random_int8((2, 12, 12, 3))
    expected = [arms_results(models / "int8", [one[None]])[0] for one in batch]
    assert_identical(run(text, [batch], "compute"), [np.concatenate(expected)])


def test_a_float_model_matches_litert(models):
    folder = models / "float32"
    (ours,) = run(to_mlir(folder, "model.mlir", "--text"), load_all(folder, "input"), "compute")
    np.testing.assert_allclose(ours, load_all(folder, "output")[0], atol=1e-5)


@pytest.mark.parametrize(("name", "status"), [("model.tflite", 3), ("model.mlirbc", 4)])
def test_the_command_in_the_error_makes_a_file_that_we_read(models, name, status, tmp_path):
    (tmp_path / "model.tflite").write_bytes((models / "int8/model.tflite").read_bytes())
    to_mlir(tmp_path, "model.mlirbc")
    error = refusal(status, "convert", name, "-o", "model.vgf", cwd=tmp_path)
    command = shlex.split(re.search("run: (.*)", error)[1])
    (judge if command[0] == "tosa-opt" else litert)(*command, cwd=tmp_path)
    (ours,) = run(tmp_path / "model.mlir", load_all(models / "int8", "input"), "reference")
    np.testing.assert_allclose(ours, load_all(models / "int8", "output")[0], atol=STEPS["int8"])
