"""Compiles a workload for IREE's Vulkan driver, and times it with IREE's own tools."""

import functools
import json
import re
import statistics
import tempfile
from pathlib import Path

import numpy as np

from bench import agreement
from bench.cache import cached
from bench.case import Case
from bench.device import Device
from bench.locations import PEERS, PEERS_PINS, package_file
from bench.process import BenchError, call
from bench.race import Runner, Sample

# IREE's tunings, by vendor.
_TARGETS = {
    r"NVIDIA": ("ampere", "pascal"),
    r"AMD|Radeon": ("rdna3", "rdna2"),
    r"Mali": ("valhall4", "valhall1"),
    r"Adreno": ("adreno",),
}
# For any other device. On lavapipe it compiles the most graphs, and no other is clearly faster.
_GENERIC_TARGET = "rdna2"
# A run this long gains nothing from a warm-up, once the shaders are in the driver's cache.
_LONG_MS = 10_000
_TO_MS = {"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3}


def _compile(case: Case, target: str, is_generic: bool) -> Path:
    def make(folder: Path) -> None:
        text = folder / "model.mlir"
        translator = package_file("tosa_tools", "bin/tosa-translate")
        call([translator, "--deserialize", case.tosa(), "-o", text])
        command = [str(PEERS / "iree-compile"), str(text), "--iree-input-type=tosa"]
        command += ["--iree-hal-target-device=vulkan", f"--iree-vulkan-target={target}"]
        if is_generic:
            # Subgroup reductions assume the target's subgroup size, and no option turns them off.
            module = call([*command, "--compile-to=preprocessing"])
            text.write_text(module.replace("subgroup = shuffle|arithmetic", "subgroup = none"))
            command.append("--compile-from=preprocessing")
        call([*command, "-o", folder / "model.vmfb"])
        text.unlink()

    name = f"{case.workload.name}/iree-{'generic' if is_generic else target}"
    return cached(name, [case.tosa(), PEERS_PINS, Path(__file__)], make) / "model.vmfb"


def _device_uri(device: Device) -> str:
    listing = call([PEERS / "iree-run-module", "--dump_devices=vulkan"], device.env)
    found = re.search(rf"^# --device=(\S+)\n#\s+{re.escape(device.name)}", listing, re.MULTILINE)
    if not found:
        raise BenchError(f"IREE does not find the device '{device.name}'")
    return found[1]


def _runner(case: Case, device: Device, uri: str, target: str, is_generic: bool) -> Runner:
    def options() -> list[str]:
        inputs = [f"--input=@{path}" for path in case.inputs]
        module = _compile(case, target, is_generic)
        return [f"--module={module}", f"--device={uri}", "--function=main", *inputs]

    # The benchmark tool keeps no outputs.
    @functools.cache
    def check() -> agreement.Agreement:
        with tempfile.TemporaryDirectory() as scratch:
            files = [Path(scratch) / f"{index}.npy" for index in range(len(case.expected))]
            outputs = [f"--output=@{file}" for file in files]
            call([PEERS / "iree-run-module", *options(), *outputs], device.env)
            return agreement.approximate([np.load(file) for file in files], case.expected)

    def time_runs(count: int) -> list[tuple[float, float]]:
        """The wall time and CPU time of each."""
        timing = ["--benchmark_min_time=1x", f"--benchmark_repetitions={count}"]
        command = [str(PEERS / "iree-benchmark-module"), *options(), *timing]
        rows = json.loads(call([*command, "--benchmark_format=json"], device.env))["benchmarks"]
        runs = [(row, _TO_MS[row["time_unit"]]) for row in rows if row["run_type"] == "iteration"]
        return [(row["real_time"] * unit, row["cpu_time"] * unit) for row, unit in runs]

    def run(iterations: int) -> Sample:
        outputs = check()
        runs = time_runs(1) if iterations == 1 else []
        if not runs or runs[0][0] < _LONG_MS:
            runs = time_runs(iterations + 1)[1:]
        wall_ms, cpu_ms = map(statistics.median, zip(*runs, strict=True))
        return Sample(iterations, wall_ms, outputs, {"cpu_ms": cpu_ms})

    return run


def runners(case: Case, device: Device) -> dict[str, Runner]:
    uri = _device_uri(device)
    for vendor, targets in _TARGETS.items():
        if re.search(vendor, device.name):
            return {target: _runner(case, device, uri, target, False) for target in targets}
    return {"": _runner(case, device, uri, _GENERIC_TARGET, True)}
