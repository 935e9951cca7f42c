"""Chooses the device, and makes the peers use the driver that tosac uses."""

import json
import os
from dataclasses import dataclass
from typing import Any

from bench import cache
from bench.locations import TOOLCHAIN, TOSAC
from bench.process import BenchError, Environment, call

_LOADER = "libvulkan.so.1"


@dataclass(frozen=True)
class Device:
    name: str
    driver: str
    is_software: bool
    # Among tosac's devices.
    index: int
    env: Environment


def _devices(env: Environment) -> list[Any]:
    return list(json.loads(call([TOSAC, "devices", "--json"], env))["devices"])


def _system_has(name: str, env: Environment) -> bool:
    # Any choice of drivers, even one that excludes none, keeps tosac from its bundled one.
    choice = os.environ.get("VK_LOADER_DRIVERS_DISABLE", "no-such-driver")
    try:
        devices = _devices({**env, "VK_LOADER_DRIVERS_DISABLE": choice})
    except BenchError:
        return False
    return any(device["name"] == name for device in devices)


def _loader_environment() -> Environment:
    """Gives every engine the toolchain's loader, as the system may have none."""
    # A folder of its own, as the toolchain's other libraries must not replace the peers'.
    link = cache.FOLDER / "loader" / _LOADER
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(TOOLCHAIN / "env/lib" / _LOADER)
    folders = [str(link.parent), os.environ.get("LD_LIBRARY_PATH")]
    return {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}


def cache_environment(folder: os.PathLike[str]) -> Environment:
    """Moves the caches of Mesa, NVIDIA's driver and tosac into `folder`."""
    places = {"MESA_SHADER_CACHE_DIR": "mesa", "__GL_SHADER_DISK_CACHE_PATH": "nvidia"}
    places["TOSAC_CACHE_DIR"] = "tosac"
    env = {name: os.path.join(folder, place) for name, place in places.items()}
    for path in env.values():
        os.makedirs(path, exist_ok=True)
    return env | {"MESA_SHADER_CACHE_DISABLE": "false"}


def choose(wanted: str | None) -> Device:
    env = {**_loader_environment(), **cache_environment(cache.FOLDER / "shaders")}
    # Or `./dev with-arm-layers` would add a driver, and so renumber the devices.
    env["VK_ADD_DRIVER_FILES"] = os.environ.get("VK_ADD_DRIVER_FILES", "")
    devices = _devices(env)
    word = (wanted or "").lower()
    matches = [
        d
        for d in devices
        if (word == str(d["index"]) if word.isdigit() else word in d["name"].lower())
    ]
    if not matches:
        names = ", ".join(device["name"] for device in devices) or "none"
        raise BenchError(f"no Vulkan device matches '{word}'; there are: {names}")
    device = matches[0]
    if not _system_has(device["name"], env):
        manifests = (TOOLCHAIN / "env/share/vulkan/icd.d").glob("lvp_icd*.json")
        env["VK_DRIVER_FILES"] = ":".join(map(str, manifests))
    return Device(
        device["name"], device["driver"], device["kind"].lower() == "cpu", device["index"], env
    )
