"""Input and output files, against NumPy's own reader and writer."""

import io

import numpy as np
import pytest

from tests.harness import (
    CASES,
    arm_reference,
    assert_identical,
    convert,
    load_all,
    one_operator_model,
    refusal,
    run,
    tosac,
)

VALUES = np.arange(-12, 12).reshape(2, 3, 4)


def identity(folder, dtype):
    return one_operator_model(folder / "identity.tosa", "IDENTITY", dtype, [2, 3, 4])


def encode(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def run_arguments(folder, dtype, contents):
    (folder / "x.npy").write_bytes(contents)
    options = ["--input", folder / "x.npy", "--output-dir", folder, "--backend", "reference"]
    return ["run", identity(folder, dtype), *options]


@pytest.mark.parametrize(
    ("dtype", "array"),
    [
        ("BOOL", VALUES > 0),
        ("INT4", VALUES.clip(-7, 7).astype(np.int8)),
        ("INT8", VALUES.astype(np.int8)),
        ("INT16", VALUES.astype(np.int16) << 9),
        ("INT32", VALUES.astype(np.int32) << 20),
        ("INT48", VALUES.astype(np.int64) << 40),
        ("FP16", VALUES.astype(np.float16)),
        ("FP32", VALUES.astype(np.float32)),
        ("BF16", (VALUES + 0x4000).astype(np.uint16).view("V2")),
        ("FP8E4M3", (VALUES + 60).astype(np.uint8).view("V1")),
        ("FP8E5M2", (VALUES + 60).astype(np.uint8)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_type_is_written_as_arms_reference_model_does(dtype, array, tmp_path):
    model = identity(tmp_path, dtype)
    assert_identical(run(model, [array], "reference"), [array])
    assert_identical(run(convert(model, tmp_path / "m.vgf"), [array], "reference"), [array])
    if array.dtype.kind != "V":  # It reads only '<V', which NumPy alone cannot write.
        assert_identical(arm_reference(model, [array]), [array])


@pytest.mark.parametrize(
    "contents",
    [
        pytest.param(encode(VALUES.astype("<i4"), (2, 0)), id="format 2"),
        pytest.param(encode(VALUES.astype("<i4"), (3, 0)), id="format 3"),
        pytest.param(encode(VALUES.astype(">i4")), id="big-endian"),
        pytest.param(encode(np.asfortranarray(VALUES.astype("<i4"))), id="Fortran"),
        pytest.param(encode(np.asfortranarray(VALUES.astype(">i4"))), id="both"),
    ],
)
def test_other_encodings(contents, tmp_path):
    tosac(*run_arguments(tmp_path, "INT32", contents))
    assert (tmp_path / "output_0.npy").read_bytes() == encode(VALUES.astype("<i4"))


def test_unsigned_files_for_unsigned_ports(backend, tmp_path):
    case = CASES / "rescale_unsigned_zero_point"
    inputs = [array.view(np.uint8) for array in load_all(case, "input")]
    assert inputs[0].max() > 127
    for model in (case / "model.tosa", convert(case / "model.tosa", tmp_path / "m.vgf")):
        assert_identical(run(model, inputs, backend), load_all(case, "output"))


def test_unsigned_values_that_fit_a_signed_port(tmp_path):
    array = (VALUES + 100).astype(np.uint16)
    outputs = run(identity(tmp_path, "INT16"), [array], "reference")
    assert_identical(outputs, [array.astype(np.int16)])


GOOD = encode(VALUES.astype(np.int8))


@pytest.mark.parametrize(
    ("dtype", "contents", "words"),
    [
        ("INT8", b"", "empty"),
        ("INT8", b"1,2,3\n", "not a .npy file"),
        ("INT8", GOOD[:9], "ends inside"),
        ("INT8", GOOD[:40], "ends inside"),
        ("INT8", GOOD[:-1], "takes 24 bytes, but the file has 23"),
        ("INT8", GOOD + b"\0", "takes 24 bytes, but the file has 25"),
        ("INT8", GOOD.replace(b"(2, 3, 4)", b"(2,-3, 4)"), "header is damaged"),
        ("INT8", GOOD.replace(b"'shape'", b"'shope'"), "header is damaged"),
        ("INT8", GOOD.replace(b"4), }" + b" " * 18, b"4" + b"0" * 18 + b"), }"), "the file has 24"),
        ("INT8", encode(np.array(["a"])), "not a number"),
        ("INT8", encode(np.array([None])), "not a number"),
        ("INT8", encode(np.zeros(2, [("a", "i1")])), "records"),
        ("INT8", encode(VALUES.astype(np.float32)), "quantise"),
        ("INT8", encode((VALUES + 200).astype(np.uint8)), "element 0 is 188"),
        ("INT32", encode(VALUES.astype(np.int64)), "astype('int32')"),
        ("FP32", encode(VALUES.astype(np.float64)), "astype('float32')"),
        ("BF16", encode(VALUES.astype(np.float16)), "raw bits"),
        ("INT4", GOOD, "outside the range of int4"),
        ("INT48", encode(VALUES.astype(np.int64) << 50), "outside the range of int48"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(dtype, contents, words, tmp_path):
    error = refusal(3, *run_arguments(tmp_path, dtype, contents))
    assert words in error
    assert "x.npy for input 'x'" in error
    assert not (tmp_path / "output_0.npy").exists()
