"""Judges one partition on tosac's kernels, against tosac's reference and against Arm's."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tests.conformance.case import BUILD, arm_package

# As a share of an output's largest magnitude.
FLOAT_TOLERANCE = 1e-3
_MISMATCH = 1


class Failure(Exception):
    """A check that did not pass. The text says why."""


@dataclass(frozen=True)
class Partition:
    tosa: Path

    @property
    def folder(self) -> Path:
        return self.tosa.with_suffix("")

    @property
    def inputs(self) -> list[Path]:
        count = len(list(self.folder.glob("input_*.npy")))
        return [self.folder / f"input_{index}.npy" for index in range(count)]

    @property
    def input_options(self) -> list[str]:
        return [f"--input={path}" for path in self.inputs]


def _tosac(*arguments: str | Path) -> Any:
    command = [BUILD / "bin/tosac", *arguments, "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, _MISMATCH):
        raise Failure(f"tosac {arguments[0]} exited with {done.returncode}: {done.stderr.strip()}")
    return json.loads(done.stdout)


def validate(partition: Partition, *artifact: Path, random: bool) -> str:
    """Runs `tosac validate`, and describes how close the outputs are."""
    reproducer = partition.folder / ("fault_random" if random else "fault")
    report = _tosac(
        *("validate", partition.tosa, *artifact, "--backend=compute"),
        f"--save-reproducer={reproducer}",
        *([] if random else partition.input_options),
    )
    if not report["passed"]:
        raise Failure(json.dumps(report, indent=2))
    if report["bit_exact"]:
        return "exact"
    return f"{max(output['max_error'] for output in report['outputs']):.1e}"


def convert(partition: Partition) -> Any:
    """Returns the converter's report."""
    return _tosac("convert", partition.tosa, "-o", partition.folder / "model.vgf")


def run(partition: Partition, vgf: Path) -> list[NDArray[Any]]:
    with tempfile.TemporaryDirectory() as scratch:
        report = _tosac(
            "run", vgf, "--backend=compute", f"--output-dir={scratch}", *partition.input_options
        )
        return [np.load(output["file"]) for output in report["outputs"]]


def _arm_outputs(partition: Partition, ports: Any) -> list[NDArray[Any]]:
    """They are kept beside the inputs, since Arm's model is the slowest part of a run."""
    files = [partition.folder / f"arm_{index}.npy" for index in range(len(ports["outputs"]))]
    if not all(file.exists() for file in files):
        description = partition.folder / "desc.json"
        fields = {
            "tosa_file": f"../{partition.tosa.name}",
            "ifm_name": [port["name"] for port in ports["inputs"]],
            "ifm_file": [file.name for file in partition.inputs],
            "ofm_name": [port["name"] for port in ports["outputs"]],
            "ofm_file": [file.name for file in files],
        }
        description.write_text(json.dumps(fields))
        done = subprocess.run(
            [arm_package() / "bin/tosa_reference_model", "--test_desc", description],
            env={**os.environ, "OMP_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            for file in files:
                file.unlink(missing_ok=True)
            raise Failure(f"Arm's model exited with {done.returncode}: {done.stdout}{done.stderr}")
    return [np.load(file) for file in files]


def _error(expected: NDArray[Any], actual: NDArray[Any], tolerance: float) -> float:
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        raise Failure(f"got {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}")
    if expected.size > 1 and expected.min() == expected.max():
        raise Failure("an output is constant, so agreeing on it proves nothing")
    error = float(np.abs(expected.astype(np.float64) - actual).max())
    allowed = tolerance * np.abs(expected).max() if expected.dtype.kind == "f" else 0
    if not error <= allowed:
        raise Failure(f"an output is off by {error:g}, where {allowed:g} is allowed")
    return error


def compare(
    expected: list[NDArray[Any]], actual: list[NDArray[Any]], tolerance: float = FLOAT_TOLERANCE
) -> str:
    """Describes how close the outputs are."""
    error = max(_error(*pair, tolerance) for pair in zip(expected, actual, strict=True))
    return f"{error:.1e}" if error else "exact"


def compare_with_arm(partition: Partition, ports: Any, outputs: list[NDArray[Any]]) -> str:
    return compare(_arm_outputs(partition, ports), outputs)


def check_label(outputs: list[NDArray[Any]], labels: range) -> str:
    (scores,) = outputs
    label = int(scores.argmax())
    if label not in labels:
        raise Failure(f"the top class is {label}, not {labels[0]} to {labels[-1]}")
    return str(label)
