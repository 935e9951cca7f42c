"""The Python package, on this build's library."""

import copy
import gc
import importlib
import json
import os
import pickle
import struct
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

from tests import harness
from tests.harness import (
    BIN,
    CASES,
    ROOT,
    TIMEOUT_S,
    UPSCALERS,
    arm_reference,
    assert_identical,
    load_all,
    one_operator_model,
    random_int8,
    read_block,
    write_block,
)
from tests.shader_models import Builder, buffer, buffers, glsl

os.environ["TOSAC_LIBRARY"] = str(BIN.parent / "lib/libtosac.so")
sys.path.insert(0, str(ROOT / "python"))
tosac = importlib.import_module("tosac")

UPSCALER = UPSCALERS[0]
PICTURE = random_int8((1, 16, 16, 3))
VALUES = np.arange(-12, 12).reshape(2, 3, 4)


def identity(folder, dtype, shape=VALUES.shape):
    return one_operator_model(folder / "identity.tosa", "IDENTITY", dtype, list(shape))


def on_reference(model, inputs):
    return tosac.run(model, inputs, backend="reference")


@pytest.fixture
def dynamic(tmp_path):
    """The upscaler with every height and width unknown."""
    block = read_block(UPSCALER)
    for tensor in block["tensors"]:
        if not tensor.get("data") and tensor["shape"][1:3] in ([16, 16], [32, 32]):
            tensor["shape"][1:3] = [-1, -1]
    return write_block(tmp_path / "dynamic.tosa", block)


def test_version_and_ports(dynamic):
    assert tosac.__version__ in harness.tosac("--version").stdout
    model = tosac.load(dynamic)
    [name] = read_block(UPSCALER)["inputs"]
    assert model.inputs == (tosac.Port(name, np.dtype("int8"), (1, None, None, 3), "int8"),)
    sized = tosac.load(model, input_shapes={name: (1, 5, 7, 3)})
    assert repr(sized) == "<tosac.Model (int8[1,5,7,3]) -> (int8[1,10,14,3])>"
    assert model.outputs[0].shape == (1, None, None, 3)


def test_convert_gives_the_commands_bytes_from_every_source(tmp_path):
    expected = harness.convert(UPSCALER, tmp_path / "command.vgf").read_bytes()
    data = UPSCALER.read_bytes()
    for source in (UPSCALER, str(UPSCALER), data, memoryview(data), tosac.load(bytearray(data))):
        assert tosac.convert(source) == expected
    private = tmp_path / "python.vgf"
    private.touch(0o600)
    tosac.convert(UPSCALER, private)
    assert (private.read_bytes(), private.stat().st_mode & 0o777) == (expected, 0o600)


@pytest.mark.parametrize("name", ["tosa", "json", "mlir"])
def test_other_formats(name, tmp_path):
    expected = harness.convert(UPSCALER, tmp_path / f"command.{name}").read_bytes()
    assert tosac.convert(UPSCALER, format=name) == expected != tosac.convert(UPSCALER)
    assert tosac.convert(UPSCALER, tmp_path / f"python.{name}") == expected
    assert_identical(on_reference(expected, PICTURE), on_reference(UPSCALER, PICTURE))


def test_a_readers_warnings_are_pythons():
    description = json.loads(tosac.convert(UPSCALER, format="json"))
    description["version"].update(_minor=1, _draft=True)
    with pytest.warns(UserWarning, match=r"1\.1") as caught:
        tosac.load(json.dumps(description).encode())
        on_reference(json.dumps(description).encode(), PICTURE)
    assert [warning.filename for warning in caught] == [__file__] * 2


def test_a_failed_conversion_leaves_files_alone(tmp_path):
    model = tmp_path / "model.tosa"
    model.write_bytes(UPSCALER.read_bytes())
    with pytest.raises(tosac.UsageError, match="overwritten"):
        tosac.convert(model, model)
    with pytest.raises(tosac.MalformedError):
        tosac.convert(b"not a model", model)
    with pytest.raises(FileNotFoundError, match="absent/model.vgf"):
        tosac.convert(model, tmp_path / "absent/model.vgf")
    with pytest.raises(NotADirectoryError, match="model.tosa/model.vgf"):
        tosac.convert(model, model / "model.vgf")
    assert list(tmp_path.iterdir()) == [model]
    assert model.read_bytes() == UPSCALER.read_bytes()


def test_the_upscaler_matches_arms_reference_model(backend):
    with tosac.Runner(tosac.convert(UPSCALER), backend=backend) as runner:
        assert (runner.backend, runner.last_run_ms) == (backend, None)
        first = runner.run(PICTURE)
        runner.run(-PICTURE)
        assert runner.device and runner.last_run_ms > 0
    assert_identical(first, arm_reference(UPSCALER, [PICTURE]))
    with pytest.raises(tosac.UsageError, match="closed"):
        runner.run(PICTURE)


def test_inputs_by_position_or_name():
    case = CASES / "io_order_and_unused_input"
    model, inputs = tosac.load(case / "model.tosa"), load_all(case, "input")
    named = dict(reversed([(port.name, x) for port, x in zip(model.inputs, inputs, strict=True)]))
    assert_identical(on_reference(model, inputs), load_all(case, "output"))
    assert_identical(on_reference(model, named), load_all(case, "output"))
    with pytest.raises(tosac.UsageError, match="1 inputs were given"):
        on_reference(model, inputs[0])
    with pytest.raises(tosac.UsageError, match="no input named 'typo'"):
        on_reference(model, {**named, "typo": inputs[0]})
    name, _ = named.popitem()
    with pytest.raises(tosac.UsageError, match=f"no array was given for input '{name}'"):
        on_reference(model, named)


def test_unknown_dimensions_follow_the_arrays(dynamic):
    runner = tosac.Runner(dynamic, backend="reference")
    assert runner.backend is None
    for picture in (random_int8((1, 5, 7, 3)), PICTURE, random_int8((1, 5, 7, 3), seed=1)):
        sized = tosac.load(UPSCALER, input_shapes=[picture.shape])
        assert_identical(runner.run(picture), on_reference(sized, picture))
    assert tosac.validate(dynamic, inputs=PICTURE, backend="reference")
    with pytest.raises(tosac.UsageError, match="input_shapes"):
        tosac.validate(dynamic)


@pytest.mark.parametrize(
    ("dtype", "given", "returned"),
    [
        ("BOOL", VALUES > 0, "?"),
        ("INT4", VALUES.clip(-7, 7).astype("i1"), "i1"),
        ("INT16", (VALUES + 12).astype("u2"), "i2"),
        ("INT48", VALUES.astype("i8") << 40, "i8"),
        ("FP16", VALUES.astype("f2"), "f2"),
        ("BF16", VALUES.astype(ml_dtypes.bfloat16), "V2"),
        ("BF16", (VALUES + 0x4000).astype("u2"), "V2"),
        ("BF16", (VALUES + 0x4000).astype("u2").view("V2"), "V2"),
        ("FP8E4M3", VALUES.astype(ml_dtypes.float8_e4m3fn), "V1"),
        ("FP8E5M2", VALUES.astype(ml_dtypes.float8_e5m2), "u1"),
    ],
)
def test_types_are_those_of_the_commands_files(dtype, given, returned, tmp_path):
    assert_identical(on_reference(identity(tmp_path, dtype), given), [given.view(returned)])


def test_unsigned_ports():
    case = CASES / "rescale_unsigned_zero_point"
    model, [signed] = tosac.load(case / "model.tosa"), load_all(case, "input")
    assert model.inputs[0].dtype == np.uint8 and signed.min() < 0
    files = zip(load_all(case, "output"), model.outputs, strict=True)
    expected = [array.view(port.dtype) for array, port in files]
    assert_identical(on_reference(model, signed.view(np.uint8)), expected)
    assert_identical(on_reference(model, signed), expected)


@pytest.mark.parametrize(
    "given",
    [
        pytest.param(VALUES.astype(">i4"), id="big-endian"),
        pytest.param(np.asfortranarray(VALUES.astype(">i4")), id="Fortran too"),
        pytest.param(VALUES.astype("i4").repeat(2, 2)[::-1, :, ::2], id="strided"),
        pytest.param(np.broadcast_to(np.int32([1, 2, 3, 4]), VALUES.shape), id="broadcast"),
    ],
)
def test_other_layouts(given, tmp_path):
    before = given.copy()
    assert_identical(on_reference(identity(tmp_path, "INT32"), given), [before.astype("<i4")])
    assert_identical([given], [before])


def test_scalars(tmp_path):
    model = identity(tmp_path, "FP32", ())
    for given in (np.float32(2.5), np.array(2.5, "f4"), np.float32([2.5])):
        assert_identical(on_reference(model, given), [np.array(2.5, "f4")])


@pytest.mark.parametrize(
    ("dtype", "given", "words"),
    [
        ("INT8", VALUES.astype("f4"), "takes int8, but the array holds float32: quantise"),
        ("INT8", (VALUES + 200).astype("u1"), "holds 211, but the model reads signed int8"),
        ("INT8", VALUES > 0, "holds bool"),
        ("INT32", VALUES.astype("u4"), r"astype\('int32'\)"),
        ("FP32", VALUES.astype("f8"), r"astype\('float32'\)"),
        ("FP16", VALUES.astype(ml_dtypes.bfloat16), "holds bfloat16"),
        ("BF16", VALUES.astype("f2"), "raw bits"),
        ("FP8E4M3", VALUES.astype(ml_dtypes.float8_e4m3fnuz), "use ml_dtypes.float8_e4m3fn"),
        ("INT48", VALUES.astype(object), "holds object"),
        ("INT4", VALUES.astype("i1"), "holds -12"),
        ("INT8", VALUES[0].astype("i1"), r"is \[2,3,4\], but the array is \[3,4\]: the batch"),
        ("INT8", VALUES.astype("i1").reshape(4, 3, 2), "input_shapes"),
    ],
)
def test_wrong_arrays(dtype, given, words, tmp_path):
    with pytest.raises(tosac.MalformedError, match=words):
        on_reference(identity(tmp_path, dtype), given)


@pytest.mark.parametrize(
    ("error", "words", "action"),
    [
        ("Malformed", "absent.tosa", lambda: tosac.load("absent.tosa")),
        ("Malformed", "empty", lambda: tosac.load(b"")),
        ("Malformed", "transpose", lambda: tosac.run(UPSCALER, PICTURE.transpose(0, 3, 1, 2))),
        ("Malformed", "line 2", lambda: tosac.load(b"func.func @main() {\n%0 = tosa.abs !}")),
        ("Usage", r"text\.encode", lambda: tosac.load("module {\n}")),
        ("Usage", "null character", lambda: tosac.load(f"{UPSCALER}\0.bak")),
        ("Usage", "for each input", lambda: tosac.load(UPSCALER, input_shapes=(1, 2, 2, 3))),
        ("Usage", "integers", lambda: tosac.load(UPSCALER, input_shapes=[(1, 2.5, 2, 3)])),
        ("Usage", "cannot have", lambda: tosac.load(UPSCALER, input_shapes=[(1, 2**64 + 2, 2, 3)])),
        ("Usage", "no back end 'gpu'", lambda: tosac.Runner(UPSCALER, backend="gpu")),
        ("Usage", "no format 'onnx'", lambda: tosac.convert(UPSCALER, format="onnx")),
        ("Usage", "seed", lambda: tosac.validate(UPSCALER, seed=-1)),
        ("Usage", "tolerance", lambda: tosac.validate(UPSCALER, tolerance=float("nan"))),
        ("Device", "no device '99'", lambda: tosac.Runner(UPSCALER, device=99)),
    ],
)
def test_errors(error, words, action):
    with pytest.raises(getattr(tosac, f"{error}Error"), match=words) as raised:
        action()
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), tosac.Error)


def test_a_model_is_not_made_from_a_path():
    with pytest.raises(TypeError, match="tosac.load"):
        tosac.Model(str(UPSCALER))


def test_undefined_results(tmp_path):
    model = one_operator_model(tmp_path / "m.tosa", "ADD", "INT32", [1], inputs=("a", "b"))
    with pytest.raises(tosac.UndefinedError, match="ADD"):
        on_reference(model, {"a": np.int32([1]), "b": np.int32([2**31 - 1])})


def test_validate_agrees_with_the_command(tmp_path):
    good = tosac.validate(UPSCALER)
    assert good and good.bit_exact and good.backend == "compute" and good.culprit is None
    other = harness.convert(UPSCALERS[1], tmp_path / "other.vgf")
    bad = tosac.validate(UPSCALER, other, seed=7)
    expected = harness.report("validate", UPSCALER, other, "--seed", 7, status=1)
    assert not bad and not bad.bit_exact and bad.device == expected["device"]
    assert (bad.culprit, bad.explanation) == (
        expected["culprit"]["operator"],
        expected["explanation"],
    )
    for field in ("name", "mismatches", "max_error", "bit_exact"):
        assert getattr(bad.outputs[0], field) == expected["outputs"][0][field]
    assert bad.culprit in str(bad) and str(bad).endswith("FAILED")


def test_validate_on_given_inputs(tmp_path):
    model = one_operator_model(tmp_path / "model.tosa", "ABS", "FP32", [2])
    other = identity(tmp_path, "FP32", [2])
    same = tosac.validate(model, other, inputs=np.float32([3, 3]), backend="reference")
    assert same and same.outputs[0].constant and "shows little" in str(same)
    [output] = tosac.validate(model, other, inputs=np.float32([3, -2]), backend="reference").outputs
    assert (output.passed, output.mismatches, output.max_error) == (False, 1, 4)


AFFINE = glsl(
    buffers("int", "a", "b") + "layout(push_constant) uniform P { int scale, bias; };",
    "b[x] = a[x] * scale + bias;",
)
TERMS = np.int32([5, -3, 2])


def placeholders(folder, *names):
    build = Builder(folder)
    value = build.op("ABS", build.input(TERMS))
    for name in names:
        value = build.shader(None, [buffer(value)], [buffer(build.like(value))], (3, 1), name)
    return tosac.load(build.save(value))


def test_the_only_shader_takes_code_and_push_constants(tmp_path):
    empty = placeholders(tmp_path, "affine")
    coded = tosac.load(empty, shaders=AFFINE.encode())
    for source in (coded, tosac.convert(coded), tosac.convert(coded, format="mlir")):
        model = tosac.load(source, push_constants=struct.pack("<2i", 7, -2))
        assert_identical(tosac.run(model, TERMS), [abs(TERMS) * 7 - 2])
    with pytest.raises(tosac.Error, match=r"load\(push_constants="):
        tosac.run(coded, TERMS)
    with pytest.raises(tosac.Error, match=r"(?s)no code.*load\(shaders="):
        tosac.run(empty, TERMS)
    with pytest.raises(tosac.Error, match="takes 8 bytes"):
        tosac.run(tosac.load(coded, push_constants=np.int32(7)), TERMS)


def test_shaders_go_by_name_or_position(tmp_path):
    empty, source = placeholders(tmp_path, "first", "second"), tmp_path / "affine.comp"
    source.write_text(AFFINE)
    values = {"first": np.array([2, 9, 1], ">i4")[::2], 1: np.int32([10, 3])}
    model = tosac.load(empty, shaders={0: source, "second": str(source)}, push_constants=values)
    assert_identical(tosac.run(model, TERMS), [abs(TERMS) * 20 + 13])
    for artifact in (None, tosac.convert(empty)):
        report = tosac.validate(model, artifact, inputs=TERMS)
        assert report and report.custom_shaders == 2 and "itself" in str(report)
    for error, words, options in [
        (tosac.UsageError, "must be named", {"shaders": source}),
        (tosac.UsageError, "no shader 'third'", {"push_constants": {"third": b"1234"}}),
        (tosac.UsageError, "np.float32", {"push_constants": {0: [2, 1]}}),
        (tosac.UsageError, "are int64", {"push_constants": {0: np.array([2, 1])}}),
        (tosac.UsageError, r"text\.encode", {"shaders": {0: AFFINE}}),
        (tosac.MalformedError, "absent.comp", {"shaders": {0: "absent.comp"}}),
    ]:
        with pytest.raises(error, match=words):
            tosac.load(empty, **options)


def test_the_cache_folder(tmp_path, monkeypatch):
    model = one_operator_model(tmp_path / "model.tosa", "ABS", "FP32", [2])
    monkeypatch.setenv("TOSAC_CACHE_DIR", str(tmp_path / "default"))
    for cache, folders in ((False, []), (tmp_path / "own", ["own"]), (True, ["default", "own"])):
        tosac.run(model, np.float32([1, -1]), cache=cache)
        assert sorted(path.name for path in tmp_path.iterdir() if path.is_dir()) == folders


def test_threads_share_a_model_and_a_runner(dynamic):
    pictures = [random_int8((1, 4 + seed % 2, 4, 3), seed) for seed in range(12)]
    expected = [on_reference(dynamic, picture)[0] for picture in pictures]
    model = tosac.load(dynamic)
    shared = tosac.Runner(model, backend="reference")
    with ThreadPoolExecutor(4) as pool:
        assert_identical([y for [y] in pool.map(shared.run, pictures)], expected)
        own = pool.map(lambda picture: tosac.run(model, picture)[0], pictures[:4])
        assert_identical(list(own), expected[:4])


def test_objects_are_freed_and_need_no_other():
    model = tosac.load(UPSCALER)
    twin, runner = copy.copy(model), tosac.Runner(model, backend="reference")
    handles = [weakref.ref(model._handle), weakref.ref(runner._handle)]
    outputs = runner.run(PICTURE)
    for unique in (model, runner):
        with pytest.raises(TypeError, match="pickled"):
            pickle.dumps(unique)
    del model, runner, unique
    gc.collect()
    assert_identical(outputs, on_reference(twin, PICTURE))
    del twin
    assert [handle() for handle in handles] == [None, None]


FORK = """
import os, sys, numpy as np, tosac
model, x = tosac.load(sys.argv[1]), np.float32([1, -2])
runner = tosac.Runner(model)
runner.run(x)
if os.fork() == 0:
    try:
        runner.run(x)
    except tosac.UsageError as error:
        print(error)
    runner.close()
    del runner
    print(tosac.run(model, x, backend="reference")[0], flush=True)
    os._exit(0)
os.wait()
print(runner.run(x)[0])
"""


def test_a_forked_child_keeps_models_but_not_runners(tmp_path):
    model = one_operator_model(tmp_path / "model.tosa", "ABS", "FP32", [2])
    env = {**os.environ, **harness.library_environment(), "PYTHONPATH": str(ROOT / "python")}
    command = [sys.executable, "-c", FORK, model]
    error, *outputs = subprocess.check_output(command, env=env, timeout=TIMEOUT_S).splitlines()
    assert b"does not survive a fork" in error and outputs == [b"[1. 2.]"] * 2
