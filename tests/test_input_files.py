"""Inputs as .npz archives and raw files, and what is said of a wrong layout or type."""

import io
import zipfile

import numpy as np
import pytest

from tests.harness import (
    UPSCALERS,
    assert_identical,
    convert,
    load_all,
    one_operator_model,
    random_int8,
    refusal,
    report,
    run,
    tosac,
)
from tests.test_python import tosac as package

A = np.arange(6, dtype=np.int32).reshape(2, 3) * 1000
B = np.int32([[7, 5, 3], [2, 9, 4]])
PICTURE = random_int8((1, 16, 16, 3))
NCHW = PICTURE.transpose(0, 3, 1, 2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """sub.tosa gives a - b, where b's name is 'net/b:0'."""
    folder = tmp_path_factory.mktemp("inputs")
    one_operator_model(folder / "sub.tosa", "SUB", "INT32", [2, 3], inputs=["a", "net/b:0"])
    one_operator_model(folder / "any.tosa", "ABS", "INT32", [-1, 3])
    convert(UPSCALERS[0], folder / "npu.bin", "--target=ethos-u55-128")
    np.savez(folder / "named.npz", **{"net/b:0": B, "labels": np.array(["cat"]), "a": A})
    np.savez_compressed(folder / "packed.npz", A.astype(">i4"), np.asfortranarray(B))
    np.savez(folder / "mixed.npz", B, a=A)
    np.savez(folder / "others.npz", left=A, right=B)
    np.savez(folder / "backwards.npz", arr_10=B, arr_2=A)
    np.savez(folder / "stale.npz", a=A, **{"net/b:0": A})
    np.savez(folder / "lone.npz", anything=B)
    np.savez(folder / "three.npz", A, B, B)
    np.savez(folder / "empty.npz")
    np.savez(folder / "pickled.npz", A, np.array([None]))
    np.save(folder / "b.npy", B)
    for name in ("a.bin", "A.RAW", "a.dat", "#1=a.bin"):
        A.tofile(folder / name)
    A.astype(np.int64).tofile(folder / "wide.bin")
    (folder / "npy.bin").write_bytes((folder / "b.npy").read_bytes())
    named = (folder / "named.npz").read_bytes()
    (folder / "no extension").write_bytes(named)
    (folder / "cut.npz").write_bytes(named[:-30])
    (folder / "flipped.npz").write_bytes(named.replace(A.tobytes(), B.tobytes()))
    with zipfile.ZipFile(folder / "finder.zip", "w") as archive:
        archive.write(folder / "b.npy", "b.npy")
        archive.writestr("__MACOSX/._b.npy", "shadow")
    return folder


def arguments(model, inputs, out):
    return ["run", model, *(f"--input={each}" for each in inputs), "--output-dir", out]


@pytest.mark.parametrize(
    "inputs",
    [
        ["named.npz"],
        ["no extension"],
        ["packed.npz"],
        ["mixed.npz"],
        ["backwards.npz"],
        ["others.npz#left", "others.npz#right"],
        ["net/b:0=others.npz#right", "packed.npz#arr_0"],
        ["a=named.npz", "net/b:0=lone.npz"],
        ["stale.npz", "net/b:0=b.npy"],
        ["a.bin", "lone.npz"],
        ["A.RAW", "npy.bin"],
        ["#1=a.bin", "finder.zip"],
    ],
    ids=" ".join,
)
def test_each_way_to_give_the_same_inputs(folder, tmp_path, inputs):
    tosac(*arguments("sub.tosa", inputs, tmp_path), "--backend=reference", cwd=folder)
    assert_identical(load_all(tmp_path, "output"), [A - B])


@pytest.mark.parametrize(
    ("status", "inputs", "words"),
    [
        (2, ["others.npz"], "are 'left', 'right'; choose one as in --input others.npz#left"),
        (2, ["a=others.npz", "b.npy"], "others.npz has no array 'a'"),
        (2, ["others.npz#middle", "b.npy"], "others.npz has no array 'middle'"),
        (2, ["b.npy#a", "b.npy"], "this is no .npz"),
        (2, ["named.npz", "stale.npz"], "named.npz and stale.npz both hold 'a'"),
        (2, ["three.npz"], "three.npz#arr_2: the model has no further input"),
        (2, ["lone.npz"], "no --input was given for 'net/b:0'"),
        (3, ["empty.npz"], "empty.npz: this zip archive holds no .npy array"),
        (3, ["cut.npz"], "cut.npz: the zip archive has no directory at its end"),
        (3, ["flipped.npz"], "flipped.npz#a for input 'a': its checksum is wrong"),
        (3, ["pickled.npz"], "pickled.npz#arr_1 for input 'net/b:0': the array's dtype is '|O'"),
        (3, ["a.dat", "b.npy"], "name it *.bin"),
        (3, ["wide.bin", "b.npy"], "has 48 bytes, but the model takes int32[2,3], which has 24"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_what_is_unclear_or_damaged_is_named(folder, tmp_path, status, inputs, words):
    assert words in refusal(status, *arguments("sub.tosa", inputs, tmp_path), cwd=folder)


def test_a_raw_file_needs_a_known_shape(folder, tmp_path):
    given = [*arguments("any.tosa", ["a.bin"], tmp_path), "--backend=reference"]
    assert "give --input-shape" in refusal(2, *given, cwd=folder)
    tosac(*given, "--input-shape=2x3", cwd=folder)
    assert_identical(load_all(tmp_path, "output"), [A])


@pytest.mark.parametrize(
    ("dtype", "data", "expected"),
    [
        ("INT8", b"PK\3\4", np.int8([80, 75, 3, 4])),
        ("BOOL", b"\0\1\2\xff", np.array([False, True, True, True])),
        ("FP8E5M2", b"\0\1\x80\xff", np.uint8([0, 1, 128, 255])),
        ("INT48", np.int64([-1, 2**46, 0, 5]).tobytes(), np.int64([-1, 2**46, 0, 5])),
        ("INT4", b"\0\1\x10\0", "element 2 is 16, outside the range of int4"),
    ],
    ids=range(5),
)
def test_raw_elements_are_as_in_the_c_api(tmp_path, dtype, data, expected):
    model = one_operator_model(tmp_path / "m.tosa", "IDENTITY", dtype, [4])
    (tmp_path / "x.bin").write_bytes(data)
    given = [*arguments(model, [tmp_path / "x.bin"], tmp_path), "--backend=reference"]
    if isinstance(expected, str):
        assert expected in refusal(3, *given)
    else:
        tosac(*given)
        assert_identical(load_all(tmp_path, "output"), [expected])


def test_the_other_commands_and_the_simulator_take_them(folder, tmp_path):
    PICTURE.tofile(tmp_path / "x.bin")
    np.savez_compressed(tmp_path / "x.npz", image=PICTURE)
    [expected] = run(UPSCALERS[0], [PICTURE], "reference")
    for name in ("x.bin", "x.npz"):
        tosac(*arguments(folder / "npu.bin", [tmp_path / name], tmp_path))
        assert np.load(tmp_path / "output_0.npy").tobytes() == expected.tobytes()
    options = ["--input=named.npz", "--backend=reference"]
    assert report("validate", "sub.tosa", *options, cwd=folder)["seed"] is None
    assert (
        "Run on the given inputs"
        in tosac("diff", "sub.tosa", "sub.tosa", options[0], cwd=folder).stdout
    )


@pytest.mark.parametrize("name", ["mixed order", "by position"])
def test_python_takes_what_np_load_gives(folder, name):
    stream = io.BytesIO()
    if name == "by position":
        np.savez_compressed(stream, A.astype(">i4"), np.asfortranarray(B))
    else:
        np.savez(stream, **{"net/b:0": B, "a": A})
    arrays = np.load(io.BytesIO(stream.getvalue()))
    assert_identical(package.run(folder / "sub.tosa", arrays, backend="reference"), [A - B])


@pytest.mark.parametrize("inputs", ["x.npy", b"raw", ["x.npy"], [UPSCALERS[0]]], ids=range(4))
def test_python_says_how_to_read_a_file(inputs):
    with pytest.raises(package.Error, match="read a file with np.load"):
        package.run(UPSCALERS[0], inputs)


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (NCHW, ["looks like NCHW and the model like NHWC", "x.transpose(0, 2, 3, 1)"]),
        (NCHW[0], ["looks like CHW", "x.transpose(1, 2, 0)[None]"]),
        (PICTURE.astype(np.float32), ["float32", "quantise it first", ".astype('int8')"]),
        (NCHW.astype(np.float32), ["x.transpose(0, 2, 3, 1)", "quantise it first"]),
    ],
    ids=["NCHW", "CHW", "float", "as PyTorch has it"],
)
def test_a_wrong_layout_or_type_says_what_to_do(folder, tmp_path, array, words):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(package.MalformedError) as raised:
        package.run(UPSCALERS[0], array)
    messages = [str(raised.value)]
    for model in (UPSCALERS[0], folder / "npu.bin"):
        messages.append(refusal(3, *arguments(model, [tmp_path / "x.npy"], tmp_path)))
    for message in messages:
        assert [each for each in words if each not in message] == [], message


def test_raw_floats_for_int8_are_recognised_by_their_size(folder, tmp_path):
    PICTURE.astype(np.float32).tofile(tmp_path / "x.bin")
    for model in (UPSCALERS[0], folder / "npu.bin"):
        error = refusal(3, *arguments(model, [tmp_path / "x.bin"], tmp_path))
        assert "it may hold float32 or int32: quantise it first" in error
