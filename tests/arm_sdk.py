"""Reads and runs VGF files with Arm's programs, which are called without their Python launchers."""

import importlib.util
import json
import math
import os
import re
import struct
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_TOOLCHAIN = Path(__file__).resolve().parents[1] / ".toolchain/env"
_TIMEOUT_S = 600
_DDS_HEADER_BYTES = 148
_KINDS = {"SINT": "i", "SNORM": "i", "UINT": "u", "UNORM": "u", "SFLOAT": "f", "BOOL_ARM": "b"}
_ADDRESS_MODES = {"CLAMP_TO_EDGE": "CLAMP_EDGE", "CLAMP_TO_BORDER": "CLAMP_BORDER"}


class ArmError(Exception):
    """One of Arm's programs failed. The text is the end of what it said."""


def _package(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    if spec is None or not spec.submodule_search_locations:
        raise ModuleNotFoundError(f"this needs Arm's package {name}")
    return Path(spec.submodule_search_locations[0])


def _run(package: str, name: str, *arguments: str | Path, env: dict[str, str] | None = None) -> str:
    command = [_package(package) / "binaries/bin" / name, *arguments]
    try:
        done = subprocess.run(
            command, env=env, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        raise ArmError(f"{name} timed out") from None
    if done.returncode != 0:
        said = " | ".join((done.stdout + done.stderr).strip().splitlines())
        raise ArmError(f"{name} exited with {done.returncode}: {said[-500:]}")
    return done.stdout


def convert(model: Path, output: Path, *flags: str | Path) -> Path:
    _run("model_converter", "model-converter", *flags, "-i", model, "-o", output)
    return output


def describe(vgf: Path) -> Any:
    return json.loads(_run("vgf_lib", "vgf_dump", "-i", vgf))


def _dump(vgf: Path, kind: str, index: int) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "dump"
        _run("vgf_lib", "vgf_dump", "-i", vgf, f"--dump-{kind}", str(index), "-o", file)
        return file.read_bytes()


def constant(vgf: Path, index: int) -> bytes:
    return _dump(vgf, "constant", index)


def instructions(vgf: Path, module: int = 0) -> Iterator[tuple[int, tuple[int, ...]]]:
    """The opcode and operands of each. spirv-dis does not know every instruction set."""
    code = _dump(vgf, "spirv", module)
    words = struct.unpack(f"<{len(code) // 4}I", code)
    at = 5
    while at < len(words):
        yield words[at] & 0xFFFF, words[at + 1 : at + (words[at] >> 16)]
        at += words[at] >> 16


def _layer_environment() -> dict[str, str]:
    layers = _package("emulation_layer") / "deploy"
    return {
        "VK_DRIVER_FILES": str(_TOOLCHAIN / "share/vulkan/icd.d"),
        **os.environ,
        "VK_ADD_LAYER_PATH": str(layers / "share/vulkan/explicit_layer.d"),
        "VK_INSTANCE_LAYERS": "VK_LAYER_ML_Graph_Emulation:VK_LAYER_ML_Tensor_Emulation",
        "LD_LIBRARY_PATH": os.pathsep.join([str(layers / "lib"), str(_TOOLCHAIN / "lib")]),
    }


def _dtype(vk_format: str) -> np.dtype[Any]:
    """Of one channel. NumPy has no bf16 or fp8, so those are raw bytes."""
    bits, kind = re.findall(r"^VK_FORMAT_R(\d+)[GBA\d]*_(\w+)", vk_format)[0]
    return np.dtype(f"{_KINDS.get(kind, 'V')}{int(bits) // 8}")


def _sampler(config: dict[str, str]) -> dict[str, str]:
    address = config["address_mode_u"].removeprefix("VK_SAMPLER_ADDRESS_MODE_")
    return {
        "min_filter": config["min_filter"].removeprefix("VK_FILTER_"),
        "mag_filter": config["mag_filter"].removeprefix("VK_FILTER_"),
        "border_address_mode": _ADDRESS_MODES.get(address, address),
        "border_color": config["border_color"].removeprefix("VK_BORDER_COLOR_"),
    }


def _declare(resource: Any, stem: Path, given: NDArray[Any] | None) -> dict[str, Any]:
    """A scenario's entry for an input that is `given`, or else for an output."""
    shape, vk_format = resource["shape"], resource["vk_format"]
    descriptor, file = resource["vk_descriptor_type"], stem.with_suffix(".npy")
    if "TENSOR" in descriptor:
        kind, fields = "tensor", {"dims": shape, "format": vk_format}
    elif "BUFFER" in descriptor:
        kind, fields = "buffer", {"size": math.prod(shape) * _dtype(vk_format).itemsize}
    else:
        shape = [1, *shape[-3:]]
        kind, fields = "image", {"dims": [1, shape[2], shape[1], 1], "format": vk_format}
        if "sampler_config" in resource:
            fields |= _sampler(resource["sampler_config"])
    if given is None:
        place = {"dst": str(file.with_suffix(".dds") if kind == "image" else file)}
    else:
        np.save(file, np.ascontiguousarray(given).view(_dtype(vk_format)).reshape(shape))
        place = {"src": str(file)}
    # The runner takes this to say whether an image is sampled or stored to.
    access = "readonly" if "SAMPLE" in descriptor else "readwrite"
    return {kind: {"uid": stem.name, "shader_access": access, **fields, **place}}


def _result(resource: Any, stem: Path) -> NDArray[Any]:
    if "IMAGE" in resource["vk_descriptor_type"]:
        data = stem.with_suffix(".dds").read_bytes()[_DDS_HEADER_BYTES:]
    else:
        data = np.load(stem.with_suffix(".npy")).tobytes()
    return np.frombuffer(data, _dtype(resource["vk_format"])).reshape(resource["shape"])


def run(
    vgf: Path, inputs: Sequence[NDArray[Any]], push_constants: bytes = b""
) -> list[NDArray[Any]]:
    """Has the scenario runner run a VGF, of any number of segments, on the emulation layer.

    The outputs have the VGF's types and shapes. Every shader that takes push constants gets the
    same ones.
    """
    contents = describe(vgf)
    sequence = contents["model_sequence"]
    slots = [*sequence["inputs"], *sequence["outputs"]]
    ports = [contents["resources"][slot["mrt_index"]] for slot in slots]
    values = [*inputs, *(None for _ in sequence["outputs"])]
    with tempfile.TemporaryDirectory() as scratch:
        stems = [Path(scratch) / f"port_{slot['binding']}" for slot in slots]
        graph: dict[str, Any] = {"uid": "graph", "src": str(vgf.resolve())}
        resources = [{"graph": graph}]
        resources += [_declare(*port) for port in zip(ports, stems, values, strict=True)]
        bindings = [
            {"set": 0, "id": slot["binding"], "resource_ref": stem.name}
            for slot, stem in zip(slots, stems, strict=True)
        ]
        dispatch = {"graph_ref": "graph", "bindings": bindings}
        if push_constants:
            np.save(Path(scratch) / "push.npy", np.frombuffer(push_constants, np.uint8))
            resources.append({"raw_data": {"uid": "push", "src": "push.npy"}})
            graph["push_constants_size"] = len(push_constants)
            dispatch["push_constants"] = [
                {
                    "push_data_ref": "push",
                    "shader_target": contents["modules"][segment["module_index"]]["name"],
                }
                for segment in sequence["segments"]
                if segment["push_constant_ranges"]
            ]
        scenario = Path(scratch) / "scenario.json"
        commands = [{"dispatch_graph": dispatch}]
        scenario.write_text(json.dumps({"resources": resources, "commands": commands}))
        arguments = ("--scenario", scenario, "--log-level", "error")
        _run("scenario_runner", "scenario-runner", *arguments, env=_layer_environment())
        return list(map(_result, ports[len(inputs) :], stems[len(inputs) :]))
