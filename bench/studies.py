"""The measurements beside the frame time. Each study gives the contenders of a race."""

import functools
import statistics
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench import agreement, tosac_runs, usage
from bench.case import Case, input_options, load_outputs, prepare
from bench.device import Device, cache_environment
from bench.locations import TOSAC, package_file
from bench.process import Command, call
from bench.race import Contender, Runner, Sample

_SIZE_FACTORS = (1, 2, 4)
_BINDINGS = {"default": (), "descriptors": ("--kernel-path=descriptors",)}


def start_up(case: Case, device: Device, scratch: Path) -> dict[str, Contender]:
    """A sample is a process with empty caches, and then one with what that left in them."""

    def runner(command: Sequence[str]) -> Runner:
        def run(_: int) -> Sample:
            with tempfile.TemporaryDirectory(dir=scratch) as caches:
                once = tosac_runs.runner(command, case, device, cache_environment(Path(caches)))
                cold, warm = once(1), once(1)
            figures = {"cold_ms": cold.figures["load_ms"], "warm_ms": warm.figures["load_ms"]}
            outputs = warm.outputs if cold.outputs.passed else cold.outputs
            return Sample(1, figures["cold_ms"], outputs, figures)

        return run

    return {
        "tosac": lambda: {"": runner(tosac_runs.KERNELS)},
        "layer": lambda: {"": runner(tosac_runs.LAYER)},
    }


def scaling(case: Case, device: Device, scratch: Path) -> dict[str, Contender]:
    """Runs a fully convolutional model at larger sizes, with each way to bind buffers."""
    batch, height, width, channels = np.load(case.inputs[0]).shape

    @functools.cache
    def resized(factor: int) -> Case:
        shape = (batch, height * factor, width * factor, channels)
        return prepare(case.workload, Path(tempfile.mkdtemp(dir=scratch)), shape)

    def contender(factor: int, options: Sequence[str]) -> dict[str, Runner]:
        runner = tosac_runs.runner([*tosac_runs.KERNELS, *options], resized(factor), device)

        def run(iterations: int) -> Sample:
            sample = runner(iterations)
            return replace(sample, figures={**sample.figures, "pixels": height * width * factor**2})

        return {"": run}

    return {
        f"{binding} {height * factor}x{width * factor}": functools.partial(
            contender, factor, options
        )
        for binding, options in _BINDINGS.items()
        for factor in _SIZE_FACTORS
    }


def conversion(case: Case, device: Device, scratch: Path) -> dict[str, Contender]:
    """Times whole processes, and checks each converter's VGF on the reference."""
    vgf = scratch / "converted.vgf"

    def runner(command: Command) -> Runner:
        def convert() -> usage.Usage:
            vgf.unlink(missing_ok=True)
            return usage.measure([*command, case.tosa(), "-o", vgf])

        def run(iterations: int) -> Sample:
            _, *runs = (convert() for _ in range(iterations + 1))
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                options = ["--backend=reference", f"--output-dir={folder}"]
                call([TOSAC, "run", vgf, *options, *input_options(case.inputs)])
                outputs = agreement.exact(load_outputs(Path(folder)), case.expected)
            figures = {
                "cpu_ms": statistics.median(run.cpu_ms for run in runs),
                "peak_bytes": statistics.median(run.peak_bytes for run in runs),
            }
            return Sample(iterations, statistics.median(r.wall_ms for r in runs), outputs, figures)

        return run

    # The program itself: the command of that name is a Python launcher.
    arm = ("model_converter", "binaries/bin/model-converter")
    return {
        "tosac": lambda: {"": runner([TOSAC, "convert"])},
        "model-converter": lambda: {"": runner([package_file(*arm), "-i"])},
    }


STUDIES: dict[str, Callable[[Case, Device, Path], dict[str, Contender]]] = {
    "start-up": start_up,
    "scaling": scaling,
    "conversion": conversion,
}
