"""Unusual but valid models, from the file to the kernels."""

import numpy as np
import pytest

from tests.harness import (
    arm_convert,
    assert_identical,
    convert,
    load_all,
    one_operator_model,
    operator,
    random_int8,
    run,
    save_all,
    tensor,
    tosac,
    write_block,
)


def constant(name, dtype, values):
    return tensor(name, dtype, list(values.shape), data=list(values.tobytes()))


def model(path, operators, tensors):
    constants = [operator("CONST", [], [t["name"]]) for t in tensors if "data" in t]
    block = {"operators": constants + operators, "tensors": tensors}
    return write_block(path / "model.tosa", {**block, "inputs": ["x"], "outputs": ["y"]})


def with_constant(path, op, values):
    shape = list(values.shape)
    tensors = [tensor("x", "INT32", shape), tensor("y", "INT32", shape)]
    return model(
        path, [operator(op, ["x", "c"], ["y"])], [*tensors, constant("c", "INT32", values)]
    )


def test_arms_converter_replicates_a_scalar_into_a_matrix(tmp_path):
    source = with_constant(tmp_path, "ADD", np.full((3, 3), 5, np.int32))
    x = random_int8((3, 3)).astype(np.int32)
    assert_identical(run(arm_convert(source, tmp_path / "arm.vgf"), [x], "compute"), [x + 5])


def test_a_constant_longer_than_an_instruction_can_be(tmp_path):
    values = np.arange(65_533, dtype=np.int32)
    vgf = convert(with_constant(tmp_path, "ADD", values), tmp_path / "model.vgf")
    assert_identical(run(vgf, [values], "compute"), [2 * values])


def test_a_constant_that_is_undefined_for_any_data_gets_a_warning(tmp_path):
    source = with_constant(tmp_path, "LOGICAL_LEFT_SHIFT", np.array([3, 32], np.int32))
    messages = tosac("convert", source, "-o", tmp_path / "model.vgf").stderr
    assert "SHIFT 'y': the result is undefined: input2 holds 32" in messages


@pytest.mark.parametrize("backend", ["compute", "data-graph"])
def test_a_zero_point_that_arrives_through_identity(backend, tmp_path):
    operators = [operator("IDENTITY", ["c"], ["zp"]), operator("NEGATE", ["x", "zp", "zp"], ["y"])]
    tensors = [tensor("x", "INT8", [3]), tensor("y", "INT8", [3]), tensor("zp", "INT8", [1])]
    source = model(tmp_path, operators, [*tensors, constant("c", "INT8", np.array([5], np.int8))])
    vgf = convert(source, tmp_path / "model.vgf")
    outputs = run(vgf, [np.array([0, 10, -128], np.int8)], backend)
    assert_identical(outputs, [np.array([10, 0, 127], np.int8)])


def test_a_vgf_keeps_what_does_nothing_only_at_its_first_size(tmp_path):
    source = one_operator_model(tmp_path / "sum.tosa", "REDUCE_SUM", "INT32", [1, 3], axis=0)
    vgf = convert(source, tmp_path / "sum.vgf")
    x = random_int8((2, 3)).astype(np.int32)
    outputs = run(vgf, [x], "compute", "--input-shape", "2x3")
    assert_identical(outputs, [x[:1] + x[1:]])


def test_names_are_never_paths(tmp_path):
    names = ["../a; b:0", "größe, 入力"]
    source = one_operator_model(tmp_path / "sub.tosa", "SUB", "INT32", [2], inputs=names)
    vgf = convert(source, tmp_path / "sub.vgf")
    a, b = save_all(tmp_path, [np.array([5, 7], np.int32), np.array([1, 2], np.int32)])
    out = tmp_path / "out"
    tosac("run", vgf, f"--input={names[1]}={b}", f"--input={names[0]}={a}", "--output-dir", out)
    assert [path.name for path in out.iterdir()] == ["output_0.npy"]
    assert_identical(load_all(out, "output"), [np.array([4, 5], np.int32)])
