"""Runs tosac and Arm's tools for the end-to-end tests."""

import functools
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(os.environ.get("TOSAC_BUILD_DIR", ROOT / "build")).resolve() / "bin"
TOOLCHAIN = ROOT / ".toolchain/env"
LAVAPIPE = TOOLCHAIN / "share/vulkan/icd.d"
CASES = ROOT / "tests/cases"
CORPUS = ROOT.parent / "shared/corpus"
UPSCALERS = sorted((ROOT / "samples/upscaler/models").glob("*.tosa"))
NO_DRIVER = {"VK_DRIVER_FILES": "/nonexistent.json"}
# For tests that know lavapipe's ways, or need a newer driver than the system may have.
ONLY_LAVAPIPE = {"VK_DRIVER_FILES": str(LAVAPIPE)} if LAVAPIPE.is_dir() else {}
TIMEOUT_S = 600
ARM_SDK = ("model_converter", "vgf_lib", "scenario_runner", "emulation_layer")


def missing(what):
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def cpp_sources():
    tops = [path for path in ROOT.iterdir() if not path.name.startswith((".", "build"))]
    return [path for top in tops for each in ("*.cpp", "*.h") for path in top.rglob(each)]


def library_environment():
    """For a Python that opens libtosac. A sanitized one needs its runtime loaded first."""
    if "TOSAC_PYTHON_PRELOAD" not in os.environ:
        return {}
    options = os.environ["ASAN_OPTIONS"] + ":detect_leaks=0"
    return {"LD_PRELOAD": os.environ["TOSAC_PYTHON_PRELOAD"], "ASAN_OPTIONS": options}


def corpus(name):
    if not CORPUS.is_dir():
        missing("../shared/corpus")
    return CORPUS / name


def package_dir(name):
    spec = importlib.util.find_spec(name)
    return Path(spec.submodule_search_locations[0]) if spec else missing(f"the package {name}")


def judge(name, *arguments, cwd=None):
    folders = [str(Path(sys.executable).parent), str(TOOLCHAIN / "bin"), os.environ["PATH"]]
    program = shutil.which(name, path=os.pathsep.join(folders)) or missing(name)
    done = subprocess.run(
        [program, *arguments], cwd=cwd, capture_output=True, text=True, timeout=TIMEOUT_S
    )
    assert done.returncode == 0, f"{name}: {done.stdout}{done.stderr}"
    return done.stdout


def validation_environment(on_arm_layers):
    layers = TOOLCHAIN / "share/vulkan/explicit_layer.d"
    settings = {
        "VALIDATE_SYNC": "true",
        "SYNCVAL_SHADER_ACCESSES_HEURISTIC": "true",
        "REPORT_FLAGS": "error,warn",
        "DEBUG_ACTION": "VK_DBG_LAYER_ACTION_LOG_MSG",
    }
    if on_arm_layers:
        # The layer reports this of the files of Arm's own converter too.
        settings["MESSAGE_ID_FILTER"] = "VUID-RuntimeSpirv-pNext-09921"
    return {
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        **({"VK_ADD_LAYER_PATH": str(layers)} if layers.is_dir() else {}),
        **(ONLY_LAVAPIPE if on_arm_layers else {}),
        **{f"VK_KHRONOS_VALIDATION_{name}": value for name, value in settings.items()},
    }


def tosac(*arguments, status=0, env=None, arm_layers=False, cwd=None):
    """Runs under Vulkan validation, and fails on any message or another exit code."""
    command = [BIN / "tosac", *map(str, arguments)]
    if arm_layers:
        package_dir("emulation_layer")
        command = [ROOT / "dev", "with-arm-layers", *command]
    env = {**os.environ, **validation_environment(arm_layers), **(env or {})}
    done = subprocess.run(
        command, env=env, cwd=cwd, capture_output=True, text=True, timeout=TIMEOUT_S
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert not re.search("Validation (Error|Warning)", done.stdout + done.stderr), done.stdout
    return done


def model_converter(*arguments, status=0, **options):
    """Runs ours. Standard output stays bytes."""
    command = [BIN / "model-converter", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, timeout=TIMEOUT_S, **options)
    done.stderr = done.stderr.decode()
    assert done.returncode == status, done.stderr
    return done


def report(*arguments, **options):
    return json.loads(tosac(*arguments, "--json", **options).stdout)


def refusal(status, *arguments, **options):
    done = tosac(*arguments, status=status, **options)
    assert done.stdout == ""
    assert "tosac: error: " in done.stderr
    return done.stderr


def numbered(folder, stem):
    return sorted(folder.glob(f"{stem}_*.npy"), key=lambda path: int(path.stem.split("_")[-1]))


def load_all(folder, stem):
    return [np.load(path) for path in numbered(folder, stem)]


def save_all(folder, arrays):
    paths = [folder / f"input_{i}.npy" for i in range(len(arrays))]
    for path, array in zip(paths, arrays, strict=True):
        np.save(path, array)
    return paths


def random_int8(shape, seed=0):
    return np.random.default_rng(seed).integers(-128, 128, shape, dtype=np.int8)


def assert_identical(actual, expected):
    assert expected
    assert [(a.dtype, a.shape) for a in actual] == [(e.dtype, e.shape) for e in expected]
    for a, e in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(a, e)
        same_bits = a.tobytes() == e.tobytes()
        assert same_bits


def convert(model, output, *options):
    tosac("convert", model, "-o", output, *options)
    return output


def run(model, inputs, backend, *options):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        files = [f"--input={path}" for path in save_all(folder, inputs)]
        arguments = [model, *files, "--output-dir", folder, "--backend", backend, *options]
        assert report("run", *arguments, arm_layers=backend == "data-graph")["backend"] == backend
        return load_all(folder, "output")


def flatc(*arguments):
    *flags, path = arguments
    schema = package_dir("tosa_tools") / "bin/tosa.fbs"
    binary = [] if "--binary" in flags else ["--"]
    judge("flatc", *flags, schema, *binary, path)


@functools.cache
def _json_text(model):
    with tempfile.TemporaryDirectory() as scratch:
        flatc("--json", "--strict-json", "--raw-binary", "-o", scratch, model)
        return (Path(scratch) / f"{model.stem}.json").read_text()


def read_block(model):
    """The main block of a .tosa file in flatc's JSON form, as Arm's schema reads it."""
    return json.loads(_json_text(model))["regions"][0]["blocks"][0]


def write_block(path, block, **others):
    """The other blocks, by name, are those that control flow refers to."""
    source = path.with_suffix(".json")
    version = {"_major": 1, "_minor": 0, "_patch": 0, "_draft": False}
    regions = [
        {"name": name, "blocks": [{"name": name, "shapes": [], **each}]}
        for name, each in {"main": block, **others}.items()
    ]
    source.write_text(json.dumps({"version": version, "regions": regions}))
    flatc("--binary", "-o", path.parent, source)
    return path


def tensor(name, dtype, shape, **fields):
    return {"name": name, "type": dtype, "shape": shape, **fields}


def operator(op, inputs, outputs, **attribute):
    kind = op.title().replace("_", "") + "Attribute"
    fields = {"attribute_type": kind, "attribute": attribute, "inputs": inputs, "outputs": outputs}
    return {"op": op, **fields}


def one_operator_model(path, op, dtype, shape, inputs=("x",), **attribute):
    block = {
        "operators": [operator(op, inputs, ["y"], **attribute)],
        "tensors": [tensor(name, dtype, shape) for name in [*inputs, "y"]],
        "inputs": inputs,
        "outputs": ["y"],
    }
    return write_block(path, block)


def arm_convert(model, output):
    judge("model-converter", "-i", model, "-o", output)
    return output


def arm_reference(model, inputs):
    block = read_block(model)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(model, folder / "model.tosa")
        description = {
            "tosa_file": "model.tosa",
            "ifm_name": block.get("inputs", []),
            "ifm_file": [path.name for path in save_all(folder, inputs)],
            "ofm_name": block["outputs"],
            "ofm_file": [f"output_{i}.npy" for i in range(len(block["outputs"]))],
        }
        (folder / "desc.json").write_text(json.dumps(description))
        judge("tosa_reference_model", "--test_desc", "desc.json", cwd=folder)
        return load_all(folder, "output")


def assert_arm_reads(vgf):
    """Has vgf_dump read the container and spirv-val check its module."""
    contents = json.loads(judge("vgf_dump", "-i", vgf))
    assert len(contents["modules"]) == 1
    module = vgf.with_suffix(".spv")
    judge("vgf_dump", "-i", vgf, "--dump-spirv", "0", "-o", module)
    judge("spirv-val", "--target-env", "vulkan1.3", module)
