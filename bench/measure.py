"""Runs one workload on both back ends, each time in a process of its own."""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOSAC = ROOT / "build/bin/tosac"
TIMEOUT_S = 900


class BenchError(Exception):
    pass


@dataclass(frozen=True)
class Sample:
    device: str
    median_ms: float
    load_ms: float
    scratch_bytes: int
    outputs: tuple[bytes, ...]


@dataclass
class Side:
    """One back end's samples, or why it has none."""

    backend: str
    iterations: int
    samples: list[Sample] = field(default_factory=list)
    error: str | None = None

    @property
    def median_ms(self) -> float:
        return statistics.median(sample.median_ms for sample in self.samples)

    @property
    def load_ms(self) -> float:
        return statistics.median(sample.load_ms for sample in self.samples)


@dataclass
class Comparison:
    workload: str
    ours: Side
    layer: Side

    @property
    def outputs_equal(self) -> bool:
        return len({sample.outputs for sample in self.ours.samples + self.layer.samples}) == 1

    @property
    def ratios(self) -> list[float]:
        """Of neighbouring samples, which saw the same load on the machine."""
        pairs = zip(self.ours.samples, self.layer.samples, strict=False)
        return [layer.median_ms / ours.median_ms for ours, layer in pairs]


def call(command: list[str | Path], env: dict[str, str]) -> str:
    try:
        done = subprocess.run(
            command, env=env, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        raise BenchError(f"no result in {TIMEOUT_S} s") from None
    if done.returncode:
        raise BenchError(f"exit status {done.returncode}: {done.stderr.strip()[-300:]}")
    return done.stdout


def take_sample(vgf: Path, side: Side, device: str | None, env: dict[str, str]) -> Sample:
    with tempfile.TemporaryDirectory() as scratch:
        command: list[str | Path] = [TOSAC, "bench", vgf, "--json", "--output-dir", scratch]
        command += ["--backend", side.backend, "--iterations", str(side.iterations)]
        if device:
            command += ["--device", device]
        if side.backend == "data-graph":
            command = [ROOT / "dev", "with-arm-layers", *command]
        report = json.loads(call(command, env))
        outputs = tuple(path.read_bytes() for path in sorted(Path(scratch).iterdir()))
    return Sample(
        report["device"], report["median_ms"], report["load_ms"], report["scratch_bytes"], outputs
    )


def measure(
    model: Path, comparison: Comparison, repeats: int, device: str | None, env: dict[str, str]
) -> None:
    """Fills in `comparison`. The sides take turns, so that a slow spell hits both."""
    with tempfile.TemporaryDirectory() as scratch:
        vgf = model
        if model.suffix != ".vgf":
            vgf = Path(scratch) / "model.vgf"
            call([TOSAC, "convert", model, "-o", vgf], env)
        for repeat in range(1, repeats + 1):
            for side in (comparison.ours, comparison.layer):
                if side.error:
                    continue
                try:
                    side.samples.append(take_sample(vgf, side, device, env))
                    outcome = f"{side.samples[-1].median_ms:.1f} ms"
                except BenchError as error:
                    outcome = side.error = str(error)
                label = f"{comparison.workload} {repeat}/{repeats} {side.backend}"
                print(f"{label}: {outcome}", file=sys.stderr)
