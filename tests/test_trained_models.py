"""The upscalers that ExecuTorch exported, on every implementation."""

import pytest

from tests.harness import (
    UPSCALERS,
    arm_convert,
    arm_reference,
    assert_arm_reads,
    assert_identical,
    convert,
    random_int8,
    run,
)

pytestmark = pytest.mark.parametrize("model", UPSCALERS, ids=lambda path: path.stem)


def test_five_results_are_identical(model, tmp_path):
    inputs = [random_int8((1, 16, 16, 3))]
    ours = convert(model, tmp_path / "ours.vgf")
    arms = arm_convert(model, tmp_path / "arm.vgf")
    expected = arm_reference(model, inputs)
    assert expected[0].shape == (1, 32, 32, 3)
    assert len(set(expected[0].flat)) > 100
    assert_identical(run(model, inputs, "reference"), expected)
    assert_identical(run(ours, inputs, "compute"), expected)
    assert_identical(run(ours, inputs, "data-graph"), expected)
    assert_identical(run(arms, inputs, "compute"), expected)


def test_our_vgf_is_valid_and_repeatable(model, tmp_path):
    first = convert(model, tmp_path / "first.vgf")
    assert_arm_reads(first)
    assert first.read_bytes() == convert(model, tmp_path / "second.vgf").read_bytes()
