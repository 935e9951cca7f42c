"""What each command reports."""

import re
import subprocess

import numpy as np
import pytest

from tests.harness import (
    BIN,
    CASES,
    NO_DRIVER,
    UPSCALERS,
    assert_identical,
    convert,
    load_all,
    one_operator_model,
    operator,
    read_block,
    report,
    run,
    save_all,
    tensor,
    tosac,
    write_block,
)

UPSCALER = UPSCALERS[0]


@pytest.mark.parametrize("command", ["", "convert", "run", "validate", "bench", "tune", "devices"])
def test_help_shows_examples(command):
    assert f"Examples:\n  tosac {command}" in tosac(*command.split(), "--help").stdout


def test_version():
    assert re.fullmatch(r"tosac \d+\.\d+\.\d+\n", tosac("--version").stdout)


def test_vulkan_validation_is_really_on():
    printed = tosac("devices", env={"VK_KHRONOS_VALIDATION_REPORT_FLAGS": "info"}).stdout
    assert "Validation Information" in printed
    assert "synchronization" in printed.lower()


def test_devices_and_choosing_one():
    best = report("devices")["devices"][0]
    assert best["index"] == 0
    assert best["name"] in tosac("devices").stdout
    for selector in ("0", best["name"][:6].upper()):
        chosen = report("bench", UPSCALER, "--iterations", 1, "--device", selector)
        assert (chosen["device"], chosen["backend"]) == (best["name"], best["backend"])


def test_auto_says_what_it_chose_and_passes_over_emulation():
    assert "compute (chosen by auto)" in tosac("validate", UPSCALER, arm_layers=True).stdout
    assert report("devices", arm_layers=True)["devices"][0]["data_graph"] == "emulated"


def test_convert_and_the_reference_need_no_driver(tmp_path):
    tosac("convert", UPSCALER, "-o", "m.vgf", "--target", "vulkan", env=NO_DRIVER, cwd=tmp_path)
    tosac("validate", UPSCALER, "m.vgf", "--backend", "reference", env=NO_DRIVER, cwd=tmp_path)


def test_models_are_recognised_by_content(tmp_path):
    vgf = convert(UPSCALER, tmp_path / "named.tosa")
    assert report("validate", vgf, "--backend", "reference")["bit_exact"]


def test_convert_through_pipes(tmp_path):
    command = [BIN / "tosac", "convert", "/dev/stdin", "-o", "/dev/stdout"]
    piped = subprocess.run(command, input=UPSCALER.read_bytes(), capture_output=True, check=True)
    assert piped.stdout == convert(UPSCALER, tmp_path / "m.vgf").read_bytes()


def test_passes_can_be_printed_and_skipped(tmp_path):
    arguments = ["convert", CASES / "cast_bool_constant/model.tosa", "-o", tmp_path / "m.vgf"]
    printed = tosac(*arguments, "--print-after", "all").stderr
    name = re.match(r"after (\S+):\ngraph\(", printed)[1]
    assert name not in tosac(*arguments, "--print-after", "all", "--skip-pass", name).stderr


def test_inputs_by_name_and_position(tmp_path):
    model = one_operator_model(tmp_path / "sub.tosa", "SUB", "INT32", [1], inputs=["a", "a=b/é"])
    folder = tmp_path / "lr=1"
    folder.mkdir()
    five, three = save_all(folder, [np.int32([5]), np.int32([3])])
    for first, second in [(five, three), (f"a=b/é={three}", five), (three, f"a={five}")]:
        inputs = ["--input", first, "--input", second]
        out = tmp_path / "new/folder"
        result = report("run", *inputs, model, "--output-dir", out, "--backend", "reference")
        file = str(out / "output_0.npy")
        assert result["outputs"] == [{"name": "y", "dtype": "int32", "shape": [1], "file": file}]
        assert np.load(file).tolist() == [2]


@pytest.mark.parametrize("backend", ["reference", "compute", "data-graph"])
def test_variables_start_from_their_initial_values(backend, tmp_path):
    initial = list(np.int32([10, 20]).tobytes())
    block = {
        "tensors": [
            tensor("sum", "INT32", [2], variable=True, variable_name="sum", data=initial),
            *(tensor(name, "INT32", [2]) for name in ("x", "old", "y")),
        ],
        "operators": [
            operator("VARIABLE_READ", ["sum"], ["old"]),
            operator("ADD", ["old", "x"], ["y"]),
            operator("VARIABLE_WRITE", ["y"], ["sum"]),
        ],
        "inputs": ["x"],
        "outputs": ["y"],
    }
    model = write_block(tmp_path / "sum.tosa", block)
    assert_identical(run(model, [np.int32([1, 2])], backend), [np.int32([11, 22])])
    converted = report("convert", model, "-o", tmp_path / "sum.vgf")
    assert [port["name"] for port in converted["outputs"]] == ["y", "sum_next"]
    assert report("validate", model, tmp_path / "sum.vgf", "--backend", "reference")["bit_exact"]


def test_bench_fields_and_profile():
    fused = report("bench", UPSCALER, "--iterations", 3, "--profile", "--backend", "compute")
    assert (fused["backend"], fused["iterations"]) == ("compute", 3)
    assert fused["device"]
    assert 0 < fused["min_ms"] <= fused["median_ms"]
    assert fused["load_ms"] > 0
    assert fused["scratch_bytes"] > 0
    assert fused["dispatches"] == len(fused["profile"])
    assert sum(kernel["macs"] for kernel in fused["profile"]) == 32 * 32 * 9 * (96 + 1024 + 96)
    assert fused["macs"] == 32 * 32 * 9 * (96 + 1024 + 96)
    limits = fused["limits"]
    for kernel in fused["profile"]:
        assert kernel["bytes"] > 0
        at_limit = max(
            kernel["macs"] / limits["int8_gmacs"], kernel["bytes"] / limits["copy_gbytes"]
        )
        assert kernel["share"] == pytest.approx(at_limit / 1e6 / kernel["ms"])
    unfused = report("bench", UPSCALER, "--iterations", 1, "--no-fuse", "--backend", "compute")
    assert unfused["dispatches"] > fused["dispatches"]
    assert unfused["macs"] == fused["macs"]
    assert "CONV2D" in tosac("bench", UPSCALER, "--profile", "--backend", "compute").stdout


def test_a_seed_decides_the_random_inputs(tmp_path):
    def output(seed):
        options = ["--iterations", 1, "--backend", "reference", "--output-dir", tmp_path]
        tosac("bench", UPSCALER, "--seed", seed, *options)
        return load_all(tmp_path, "output")[0].tobytes()

    assert output(1) == output(1) != output(2)


def test_validate_passes(backend):
    result = report("validate", UPSCALER, "--seed", 7, "--backend", backend)
    assert (result["passed"], result["bit_exact"], result["culprit"]) == (True, True, None)
    assert result["seed"] == 7
    text = tosac("validate", UPSCALER, "--seed", 7, "--backend", backend).stdout
    assert result["inputs"][0]["data"] in text
    assert text.endswith("bit-exact\n")


def test_validate_takes_int4_ports_as_the_int8_of_a_vgf(tmp_path):
    model = one_operator_model(tmp_path / "model.tosa", "IDENTITY", "INT4", [5])
    assert report("validate", model)["bit_exact"]


def test_validate_finds_an_artifact_of_other_weights(tmp_path):
    other = convert(UPSCALERS[1], tmp_path / "other.vgf")
    result = report("validate", UPSCALER, other, status=1)
    assert not result["passed"]
    first = result["outputs"][0]["first_mismatch"]
    assert len(first["index"]) == 4
    assert first["expected"] != first["actual"]
    assert result["explanation"]
    assert result["culprit"]["operator"].startswith("CONV2D")
    text = tosac("validate", UPSCALER, other, "--save-reproducer", tmp_path / "d", status=1).stdout
    assert "no reproducer was saved" in text
    assert not (tmp_path / "d").exists()


def test_validate_warns_of_a_constant_output(tmp_path):
    model = one_operator_model(tmp_path / "model.tosa", "ABS", "FP32", [2])
    [x] = save_all(tmp_path, [np.float32([np.nan, np.nan])])
    arguments = ["validate", model, "--input", x, "--backend", "reference"]
    assert report(*arguments)["outputs"][0]["constant"] == "nan"
    assert tosac(*arguments).stdout.endswith("but an output is constant\n")


@pytest.mark.parametrize(("dtype", "shape"), [("FP16", [9]), ("FP32", [8])])
def test_validate_refuses_an_artifact_of_other_inputs(tmp_path, dtype, shape):
    model = one_operator_model(tmp_path / "model.tosa", "ABS", "FP32", [9])
    other = one_operator_model(tmp_path / "other.tosa", "ABS", dtype, shape)
    vgf = convert(other, tmp_path / "other.vgf")
    error = tosac("validate", model, vgf, "--backend", "reference", status=3).stderr
    assert f"differs from the model's: it is {dtype.lower()}{shape}, not fp32[9]" in error


def test_validate_tolerance(tmp_path):
    def chain(name, factor):
        shift = tensor("shift", "INT8", [1], data=[0])
        scale = tensor("k", "FP32", [1], data=list(np.float32(factor).tobytes()))
        block = {
            "tensors": [shift, scale, *(tensor(name, "FP32", [64]) for name in "xty")],
            "operators": [
                operator("CONST", [], ["shift"]),
                operator("CONST", [], ["k"]),
                operator("TANH", ["x"], ["t"]),
                operator("MUL", ["t", "k", "shift"], ["y"]),
            ],
            "inputs": ["x"],
            "outputs": ["y"],
        }
        return write_block(tmp_path / name, block)

    near = convert(chain("near.tosa", 2.02), tmp_path / "near.vgf")
    arguments = ["validate", chain("model.tosa", 2), near, "--backend", "reference"]
    assert "FAILED" in tosac(*arguments, status=1).stdout
    assert "within tolerance" in tosac(*arguments, "--tolerance", 0.02).stdout


def test_validate_names_the_culprit_and_saves_a_reproducer(tmp_path):
    # Arm's layer gives the lowest finite number as the maximum of nothing but -inf.
    block = {
        "tensors": [tensor("x", "FP32", [2]), tensor("r", "FP32", [2]), tensor("y", "FP32", [1])],
        "operators": [
            operator("REVERSE", ["x"], ["r"], axis=0),
            operator("REDUCE_MAX", ["r"], ["y"], axis=0, nan_mode="PROPAGATE"),
        ],
        "inputs": ["x"],
        "outputs": ["y"],
    }
    model = write_block(tmp_path / "max.tosa", block)
    [x] = save_all(tmp_path, [np.float32([-np.inf, -np.inf])])
    saved = tmp_path / "fault"
    options = ["--input", x, "--backend", "data-graph", "--save-reproducer", saved]
    result = report("validate", model, *options, status=1, arm_layers=True)
    assert result["culprit"]["operator"].startswith("REDUCE_MAX")
    assert result["culprit"]["result"]["first_mismatch"]["expected"] == "-inf"
    assert [op["op"] for op in read_block(saved / "model.tosa")["operators"]] == ["REDUCE_MAX"]
    outputs = run(saved / "model.tosa", load_all(saved, "input"), "reference")
    assert_identical(outputs, load_all(saved, "output"))
