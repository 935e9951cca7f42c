"""Runs `tosac bench`, on tosac's kernels or on Arm's emulation layer."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench import agreement
from bench.case import Case, input_options, load_outputs
from bench.device import Device
from bench.locations import ROOT, TOSAC
from bench.process import Environment, call
from bench.race import Runner, Sample

_FIGURES = ("min_ms", "load_ms", "scratch_bytes", "dispatches", "macs")
KERNELS = (str(TOSAC), "bench", "--backend=compute")
LAYER = (str(ROOT / "dev"), "with-arm-layers", str(TOSAC), "bench", "--backend=data-graph")


def report(command: Sequence[str], case: Case, device: Device, env: Environment) -> Any:
    options = ["--json", f"--device={device.index}", *input_options(case.inputs)]
    return json.loads(call([*command, case.vgf, *options], {**device.env, **env}))


def runner(
    command: Sequence[str], case: Case, device: Device, env: Environment | None = None
) -> Runner:
    def run(iterations: int) -> Sample:
        with tempfile.TemporaryDirectory() as scratch:
            options = [f"--iterations={iterations}", f"--output-dir={scratch}"]
            fields = report([*command, *options], case, device, env or {})
            outputs = agreement.exact(load_outputs(Path(scratch)), case.expected)
        figures = {name: fields[name] for name in _FIGURES}
        return Sample(iterations, fields["median_ms"], outputs, figures)

    return run
