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

# IREE tunes by vendor. For another device, the faster of its two most modest tunings is used.
_TARGETS = {
    r"NVIDIA": ("ampere", "pascal"),
    r"AMD|Radeon": ("rdna3", "rdna2"),
    r"Mali": ("valhall4", "valhall1"),
    r"Adreno": ("adreno",),
    r"Intel.*Arc": ("arc", "valhall4"),
    r"": ("valhall4", "rdna2"),
}
_TO_MS = {"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3}


def _compile(case: Case, target: str) -> Path:
    def make(folder: Path) -> None:
        text = folder / "model.mlir"
        translator = package_file("tosa_tools", "bin/tosa-translate")
        call([translator, "--deserialize", case.tosa(), "-o", text])
        options = ["--iree-input-type=tosa", "--iree-hal-target-device=vulkan"]
        options += [f"--iree-vulkan-target={target}", "--iree-opt-level=O3"]
        call([PEERS / "iree-compile", text, *options, "-o", folder / "model.vmfb"])
        text.unlink()

    sources = [case.tosa(), PEERS_PINS, Path(__file__)]
    return cached(f"{case.workload.name}/iree-{target}", sources, make) / "model.vmfb"


def _device_uri(device: Device) -> str:
    listing = call([PEERS / "iree-run-module", "--dump_devices=vulkan"], device.env)
    found = re.search(rf"^# --device=(\S+)\n#\s+{re.escape(device.name)}", listing, re.MULTILINE)
    if not found:
        raise BenchError(f"IREE does not find the device '{device.name}'")
    return found[1]


def _runner(case: Case, device: Device, uri: str, target: str) -> Runner:
    def options() -> list[str]:
        inputs = [f"--input=@{path}" for path in case.inputs]
        return [f"--module={_compile(case, target)}", f"--device={uri}", "--function=main", *inputs]

    # The benchmark tool keeps no outputs.
    @functools.cache
    def check() -> agreement.Agreement:
        with tempfile.TemporaryDirectory() as scratch:
            files = [Path(scratch) / f"{index}.npy" for index in range(len(case.expected))]
            outputs = [f"--output=@{file}" for file in files]
            call([PEERS / "iree-run-module", *options(), *outputs], device.env)
            return agreement.approximate([np.load(file) for file in files], case.expected)

    def run(iterations: int) -> Sample:
        outputs = check()
        timing = ["--benchmark_min_time=1x", f"--benchmark_repetitions={iterations + 1}"]
        command = [str(PEERS / "iree-benchmark-module"), *options(), *timing]
        rows = json.loads(call([*command, "--benchmark_format=json"], device.env))["benchmarks"]
        _, *runs = (row for row in rows if row["run_type"] == "iteration")

        def median_ms(field: str) -> float:
            return float(statistics.median(r[field] * _TO_MS[r["time_unit"]] for r in runs))

        return Sample(
            iterations, median_ms("real_time"), outputs, {"cpu_ms": median_ms("cpu_time")}
        )

    return run


def runners(case: Case, device: Device) -> dict[str, Runner]:
    uri = _device_uri(device)
    targets = next(t for pattern, t in _TARGETS.items() if re.search(pattern, device.name))
    return {target: _runner(case, device, uri, target) for target in targets}
