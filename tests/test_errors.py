"""Each failure has its exit code and a message, and leaves earlier outputs as they were."""

import shutil

import numpy as np
import pytest

from tests.harness import (
    CASES,
    NO_DRIVER,
    UPSCALERS,
    convert,
    numbered,
    one_operator_model,
    random_int8,
    refusal,
    report,
    save_all,
)

UPSCALER = UPSCALERS[0]
PICTURE = random_int8((1, 16, 16, 3))


@pytest.fixture
def out(tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    earlier = {"model.vgf": b"earlier", "output_0.npy": b"earlier"}
    for name, contents in earlier.items():
        (folder / name).write_bytes(contents)
    yield folder
    assert {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()} == earlier


def convert_error(status, model, out, *options):
    return refusal(status, "convert", model, "-o", out / "model.vgf", *options)


def run_error(status, model, inputs, out, *options, **keywords):
    files = [f"--input={path}" for path in save_all(out.parent, inputs)]
    return refusal(status, "run", model, *files, "--output-dir", out, *options, **keywords)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "convert, run, validate"),
        ("frobnicate", "no command 'frobnicate'"),
        ("convert m.tosa", "--output"),
        ("convert -o m.vgf", "MODEL"),
        ("convert m.tosa -o m.vgf --fast", "--fast"),
        ("convert m.tosa -o m.vgf --target cuda", "no target 'cuda'"),
        ("convert m.tosa -o m.vgf --skip-pass nothing", "nothing"),
        ("run m.tosa", "--output-dir"),
        ("run m.tosa --output-dir d --backend gpu", "data-graph"),
        ("bench m.tosa --iterations 0", "--iterations"),
        ("validate m.tosa --seed 1 --input x.npy", "excludes"),
        ("validate m.tosa --tolerance nan", "--tolerance"),
    ],
)
def test_wrong_usage(arguments, words):
    assert words in refusal(2, *arguments.split())


def test_ethos_u_is_refused_by_name(out):
    assert "ethos-u55-64" in convert_error(4, UPSCALER, out, "--target", "ethos-u55-64")


def test_missing_model_or_a_folder(out):
    assert "absent.tosa: cannot read: No such file" in convert_error(3, "absent.tosa", out)
    assert "Is a directory" in convert_error(3, out, out)


@pytest.mark.parametrize(
    ("contents", "status", "words"),
    [
        (b"", 3, "empty"),
        (b"x", 3, "neither a TOSA flatbuffer nor a VGF"),
        (bytes(4096), 3, "neither a TOSA flatbuffer nor a VGF"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", 3, "git lfs pull"),
        (b"<!DOCTYPE html>", 3, "HTML"),
        (b'{"input": 1}', 3, "JSON"),
        (b'\xef\xbb\xbf{"version": {}, "regions": []}', 4, "only TOSA 1.0"),
        (b"// A comment\nfunc.func @main() {}", 3, "defines no function"),
        (b"module {\0\0\0", 3, "line 1, column 9: expected an operation, but found '\\x00'"),
        ("module {}".encode("utf-16"), 3, "save it as UTF-8"),
        (b"ML\xefR\x0dMLIR22", 4, "MLIR bytecode"),
        (b"\x1c\0\0\0TFL3\0\0", 3, "TensorFlow Lite"),
        (b"\x1c\0\0\0ET12\0\0", 3, "ExecuTorch program is corrupt"),
        (b"\x08\x09\x12\x07pytorch", 3, "torch-mlir-import-onnx model.onnx"),
        (b"PK\x03\x04\0\0model/archive_format", 3, "torch.export.load('model.pt2')"),
        (b"PK\x03\x04\0\0", 3, "zip"),
        (b"\x93NUMPY\x01\0", 3, "NumPy"),
        (b"\x03\x02\x23\x07\0\x05\x01\0", 3, "SPIR-V"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_error_says_what_a_wrong_file_is(contents, status, words, out):
    model = out.parent / "m.tosa"
    model.write_bytes(contents)
    assert words in convert_error(status, model, out).split("m.tosa: ")[1]


@pytest.mark.parametrize("share", [0.001, 0.01, 0.5, 0.99])
def test_truncated_models(share, out):
    cut = out.parent / "cut"
    for whole in (UPSCALER, convert(UPSCALER, out.parent / "whole.vgf")):
        cut.write_bytes(whole.read_bytes()[: int(whole.stat().st_size * share)])
        assert f"{cut}: " in convert_error(3, cut, out)
        assert f"{cut}: " in run_error(3, cut, [PICTURE], out)


def test_unsupported_operator(out):
    names = {"operator_name": "blur", "domain_name": "org.example", "implementation_attrs": []}
    model = one_operator_model(out.parent / "m.tosa", "CUSTOM", "INT8", [4], **names)
    assert "CUSTOM" in convert_error(4, model, out)
    assert "CUSTOM" in run_error(4, model, [random_int8(4)], out)


def test_invalid_graph(out):
    model = one_operator_model(out.parent / "m.tosa", "REVERSE", "INT8", [4], axis=3)
    assert "REVERSE 'y': axis" in convert_error(3, model, out)


def test_undefined_result(out):
    model = one_operator_model(out.parent / "m.tosa", "ADD", "INT32", [1], inputs=["a", "b"])
    largest = np.int32([2**31 - 1])
    assert "ADD 'y'" in run_error(3, model, [largest, largest], out, "--backend", "reference")


@pytest.mark.parametrize(
    ("array", "remedy"),
    [
        (random_int8((1, 20, 24, 3)), "--input-shape 1x20x24x3"),
        (PICTURE.transpose(0, 3, 1, 2), "transpose(0, 2, 3, 1)"),
        (PICTURE[0], "batch dimension"),
        (PICTURE.ravel(), "int8[768], but the model takes int8[1,16,16,3]"),
        (PICTURE.astype(np.float32), "quantise"),
    ],
    ids=["size", "layout", "batch", "flat", "type"],
)
def test_wrong_input(array, remedy, out):
    assert remedy in run_error(3, UPSCALER, [array], out)


def test_wrong_number_or_name_of_inputs(out):
    assert "int8[1,16,16,3]" in run_error(2, UPSCALER, [], out)
    assert "no further input" in run_error(2, UPSCALER, [PICTURE, PICTURE], out)
    assert "no input named 'z'" in run_error(2, UPSCALER, [], out, "--input", "z=x.npy")
    assert "absent.npy: cannot read" in run_error(3, UPSCALER, [], out, "--input", "absent.npy")


def test_no_driver(out):
    assert "driver" in run_error(5, UPSCALER, [PICTURE], out, env=NO_DRIVER)
    assert "driver" in refusal(5, "devices", "--json", env=NO_DRIVER)


def test_a_driver_with_no_device(out):
    hide_all = {"VK_LOADER_VENDOR_ID_FILTER": "0x1"}
    assert "no device" in run_error(5, UPSCALER, [PICTURE], out, env=hide_all)


@pytest.mark.parametrize("selector", ["99", "abacus"])
def test_no_such_device(selector, out):
    assert selector in run_error(5, UPSCALER, [PICTURE], out, "--device", selector)


def test_a_forced_back_end_does_not_fall_back(out):
    if any(device["data_graph"] != "none" for device in report("devices")["devices"]):
        pytest.skip("a device has VK_ARM_data_graph")
    assert "VK_ARM_data_graph" in run_error(5, UPSCALER, [PICTURE], out, "--backend", "data-graph")


def test_artifact_of_another_model(out):
    other = convert(CASES / "rank5_reshape/model.tosa", out.parent / "other.vgf")
    assert "other.vgf" in refusal(3, "validate", UPSCALER, other, "--backend", "reference")


def test_unwritable_output(out):
    assert "cannot write" in refusal(5, "convert", UPSCALER, "-o", out / "absent/model.vgf")
    assert "No space" in refusal(5, "convert", UPSCALER, "-o", "/dev/full")
    [x] = save_all(out.parent, [PICTURE])
    options = ["--input", x, "--output-dir", out / "model.vgf", "--backend", "reference"]
    assert "cannot make the folder" in refusal(5, "run", UPSCALER, *options)


def test_all_outputs_are_written_or_none(out):
    case = CASES / "rescale_unsigned_zero_point"
    (out / "output_1.npy").mkdir()
    inputs = [np.load(path) for path in numbered(case, "input")]
    assert "output_1" in run_error(5, case / "model.tosa", inputs, out, "--backend", "reference")


def test_an_input_is_never_overwritten(tmp_path):
    model = shutil.copy(UPSCALER, tmp_path / "model.tosa")
    (tmp_path / "link").symlink_to(model)
    assert "is an input" in refusal(2, "convert", model, "-o", tmp_path / "link")
    assert model.read_bytes() == UPSCALER.read_bytes()

    np.save(tmp_path / "output_0.npy", PICTURE)
    options = ["--input", "output_0.npy", "--output-dir", ".", "--backend", "reference"]
    assert "is an input" in refusal(2, "run", model, *options, cwd=tmp_path)
    assert np.array_equal(np.load(tmp_path / "output_0.npy"), PICTURE)
