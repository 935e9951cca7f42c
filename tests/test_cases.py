"""Every folder of tests/cases, by every route to its outputs."""

import pytest

from tests.harness import (
    CASES,
    arm_convert,
    assert_arm_reads,
    assert_identical,
    convert,
    load_all,
    run,
)

pytestmark = pytest.mark.parametrize(
    "case", sorted(path.parent for path in CASES.glob("*/model.tosa")), ids=lambda path: path.name
)


def check(case, model, backend, *options):
    outputs = run(model, load_all(case, "input"), backend, *options)
    assert_identical(outputs, load_all(case, "output"))


def test_reference(case):
    check(case, case / "model.tosa", "reference")


def test_our_vgf(case, backend, tmp_path):
    check(case, convert(case / "model.tosa", tmp_path / "ours.vgf"), backend)


def test_unoptimised_and_unfused(case):
    check(case, case / "model.tosa", "compute", "--no-fuse", "--skip-pass", "all")


def test_arms_vgf_on_our_kernels(case, tmp_path):
    check(case, arm_convert(case / "model.tosa", tmp_path / "arm.vgf"), "compute")


def test_our_vgf_on_arms_layer(case, tmp_path):
    check(case, convert(case / "model.tosa", tmp_path / "ours.vgf"), "data-graph")


def test_our_vgf_is_valid_and_repeatable(case, tmp_path):
    first = convert(case / "model.tosa", tmp_path / "first.vgf")
    assert_arm_reads(first)
    assert first.read_bytes() == convert(case / "model.tosa", tmp_path / "second.vgf").read_bytes()
