"""Unknown dimensions, other sizes, and scalars."""

import numpy as np
import pytest

from tests.harness import (
    CASES,
    UPSCALERS,
    arm_convert,
    assert_arm_reads,
    assert_identical,
    convert,
    load_all,
    one_operator_model,
    random_int8,
    read_block,
    refusal,
    report,
    run,
    tosac,
    write_block,
)

UPSCALER = UPSCALERS[0]


@pytest.fixture
def dynamic_tosa(tmp_path):
    """The upscaler with every height and width unknown."""
    block = read_block(UPSCALER)
    for tensor in block["tensors"]:
        if not tensor.get("data") and tensor["shape"][1:3] in ([16, 16], [32, 32]):
            tensor["shape"][1:3] = [-1, -1]
    return write_block(tmp_path / "dynamic.tosa", block)


def at_size(picture):
    shape = "x".join(map(str, picture.shape))
    outputs = run(UPSCALER, [picture], "reference", "--input-shape", shape)
    assert outputs[0].shape == (len(picture), 2 * picture.shape[1], 2 * picture.shape[2], 3)
    return outputs


@pytest.mark.parametrize("backend", ["compute", "data-graph"])
def test_static_vgf_runs_at_another_size(backend, tmp_path):
    picture = random_int8((2, 5, 11, 3))
    vgf = convert(UPSCALER, tmp_path / "model.vgf")
    assert_identical(run(vgf, [picture], backend, "--input-shape", "2x5x11x3"), at_size(picture))


@pytest.mark.parametrize("backend", ["reference", "compute", "data-graph"])
def test_unknown_dimensions_survive_conversion(dynamic_tosa, backend, tmp_path):
    vgf = tmp_path / "dynamic.vgf"
    converted = report("convert", dynamic_tosa, "-o", vgf)
    assert converted["inputs"][0]["shape"] == [1, -1, -1, 3]
    assert_arm_reads(vgf)
    picture = random_int8((1, 7, 9, 3))
    assert_identical(run(vgf, [picture], backend), at_size(picture))


def test_arms_vgf_with_unknown_dimensions(tmp_path):
    source = tmp_path / "add.mlir"
    source.write_text("""
        func.func @main(%a: tensor<1x?x3xi32>, %b: tensor<1x?x3xi32>) -> tensor<1x?x3xi32> {
          %0 = tosa.add %a, %b : (tensor<1x?x3xi32>, tensor<1x?x3xi32>) -> tensor<1x?x3xi32>
          return %0 : tensor<1x?x3xi32>
        }""")
    vgf = arm_convert(source, tmp_path / "add.vgf")
    a, b = (random_int8((1, 5, 3), seed).astype(np.int32) for seed in (1, 2))
    assert_identical(run(vgf, [a, b], "compute"), [a + b])


def test_question_marks_make_dimensions_unknown(tmp_path):
    converted = report("convert", UPSCALER, "-o", tmp_path / "m.vgf", "--input-shape", "1x?x?x3")
    assert converted["outputs"][0]["shape"] == [1, -1, -1, 3]


@pytest.mark.parametrize("command", ["validate", "bench"])
def test_random_inputs_need_known_dimensions(dynamic_tosa, command):
    arguments = [command, dynamic_tosa, "--backend", "reference"]
    assert "--input-shape" in refusal(2, *arguments)
    tosac(*arguments, "--input-shape", "1x4x6x3")


def test_validate_resizes_the_artifact_too(tmp_path):
    vgf = convert(UPSCALER, tmp_path / "model.vgf")
    result = report("validate", UPSCALER, vgf, "--input-shape", "1x3x5x3", "--backend", "reference")
    assert result["outputs"][0]["shape"] == [1, 6, 10, 3]


def test_a_size_that_the_weights_rule_out(tmp_path):
    error = refusal(3, "convert", UPSCALER, "-o", tmp_path / "m.vgf", "--input-shape", "1x8x8x4")
    assert "CONV2D" in error


@pytest.mark.parametrize("shape", ["1x0x4x3", "1x-1x4x3", "1xx3", "big", "16x16x3", "q=1x4x4x3"])
def test_bad_input_shape(shape, tmp_path):
    error = refusal(2, "convert", UPSCALER, "-o", tmp_path / "m.vgf", "--input-shape", shape)
    assert "--input-shape" in error


def test_a_size_past_the_level_limit():
    assert "limit" in refusal(4, "bench", UPSCALER, "--input-shape", "1000000x9000x4000x3")


@pytest.mark.parametrize("backend", ["reference", "compute", "data-graph"])
def test_scalars(backend, tmp_path):
    model = one_operator_model(tmp_path / "abs.tosa", "ABS", "INT32", [])
    ours, arms = convert(model, tmp_path / "ours.vgf"), arm_convert(model, tmp_path / "arm.vgf")
    assert_identical(run(model, [np.int32([-5])], backend), [np.array(5, np.int32)])
    assert_identical(run(ours, [np.int32(-5)], backend), [np.array(5, np.int32)])
    assert_identical(run(arms, [np.int32(-5)], backend), [np.int32([5])])
    assert report("validate", model, arms, "--backend", "reference")["bit_exact"]


def test_giving_the_models_own_shape_changes_nothing():
    case = CASES / "rank5_reshape"
    inputs = load_all(case, "input")
    shape = "x".join(map(str, inputs[0].shape))
    outputs = run(case / "model.tosa", inputs, "reference", "--input-shape", shape)
    assert_identical(outputs, load_all(case, "output"))
