"""Exchanges a case with Arm's tools: our VGF runs on its emulation layer, and its on our kernels.

A failure is the layer's only if FAULTS lists it, and the VGF from Arm's converter shows it too.
"""

import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tests import arm_sdk
from tests.conformance.case import BUILD, Case
from tests.conformance.judge import REFERENCE_ONLY, UNSUPPORTED, arm_model, difference
from tests.conformance.library import LibraryError, run_kernels, save_for_verifier


@dataclass(frozen=True)
class Fault:
    cases: str  # A regular expression for the names of the cases that it may spoil.
    symptom: str  # And one for what is seen.
    cause: str


FAULTS = (
    Fault(
        ".*_dyn",
        "Missing declared constant",
        "it needs zero points and MUL's shift to be constants",
    ),
)


@dataclass
class Verdict:
    """What went wrong on each path, or nothing."""

    case: Case
    is_refused: bool = False
    ours_on_layer: str = ""
    arms_on_layer: str = ""  # Tried only if ours fails.
    arms_on_kernels: str | None = None  # None if Arm's converter makes no VGF.

    @property
    def fault(self) -> Fault | None:
        for fault in FAULTS:
            seen = (self.ours_on_layer, self.arms_on_layer)
            if re.match(fault.cases, self.case.name) and all(
                re.search(fault.symptom, text) for text in seen
            ):
                return fault
        return None


def _input_files(case: Case, vgf: Path) -> list[Path]:
    """Arm's converter leaves out the slot of an input that it finds no use for."""
    description = case.description()
    files = [*description["ifm_file"], *description.get("state_file", [])]
    slots = arm_sdk.describe(vgf)["model_sequence"]["inputs"]
    return [case.folder / files[slot["binding"]] for slot in slots]


def _difference(case: Case, outputs: list[NDArray[Any]]) -> str:
    description = case.description()
    with tempfile.TemporaryDirectory() as scratch:
        # Any further outputs are the variables' next values.
        for index, file in enumerate(description["ofm_file"]):
            # As Arm's reference model stores them.
            output, shape = outputs[index], np.load(case.folder / file).shape
            is_e5m2 = output.dtype in ("V1", "u1") and "fp8e5m2" in case.types
            dtype = "u1" if is_e5m2 else output.dtype.str.replace("u", "i")
            stored = output.view(dtype).reshape(output.shape if shape else ())
            save_for_verifier(Path(scratch) / f"output_{index}.npy", stored)
        return difference(case, description, Path(scratch))


def _on_layer(case: Case, vgf: Path) -> str:
    try:
        return _difference(
            case, arm_sdk.run(vgf, [np.load(file) for file in _input_files(case, vgf)])
        )
    except arm_sdk.ArmError as error:
        return str(error)


def _on_kernels(case: Case, vgf: Path) -> str:
    results = vgf.with_suffix("")
    try:
        run_kernels(vgf, _input_files(case, vgf), results)
    except LibraryError as error:
        return str(error)
    count = len(list(results.iterdir()))
    return _difference(case, [np.load(results / f"output_{i}.npy") for i in range(count)])


def _arms_vgf(model: Path, vgf: Path) -> Path:
    """Arm's converter reads some models, such as those with dynamic zero points, only as text."""
    try:
        return arm_sdk.convert(model, vgf)
    except arm_sdk.ArmError:
        text = vgf.with_suffix(".mlir")
        command = [BUILD / "bin/tosac", "convert", model, "-o", text]
        subprocess.run(command, capture_output=True, check=True)
        return arm_sdk.convert(text, vgf)


def judge(case: Case) -> Verdict:
    if (arm := arm_model(case, case.description())).status != 0:
        return Verdict(case, ours_on_layer=f"Arm's reference model: {arm}")
    model = case.folder / "test.tosa"
    with tempfile.TemporaryDirectory() as scratch:
        ours = Path(scratch) / "ours.vgf"
        command = [BUILD / "bin/model-converter", "-i", model, "-o", ours]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode == UNSUPPORTED and case.operator in REFERENCE_ONLY:
            return Verdict(case, is_refused=True)
        if done.returncode != 0:
            return Verdict(case, ours_on_layer=f"exit {done.returncode}: {done.stderr}")
        verdict = Verdict(case, ours_on_layer=_on_layer(case, ours))
        try:
            arms = _arms_vgf(model, ours.with_stem("arms"))
        except arm_sdk.ArmError as error:
            verdict.arms_on_layer = str(error)
            return verdict
        verdict.arms_on_kernels = _on_kernels(case, arms)
        if verdict.ours_on_layer:
            verdict.arms_on_layer = _on_layer(case, arms)
        return verdict


def report(verdicts: Iterable[Verdict], is_whole: bool) -> int:
    """Prints the failures and a summary, and returns the exit code.

    A run of every operator must also show every listed fault.
    """
    counts: Counter[str | Fault] = Counter()
    for verdict in verdicts:
        problems = {}
        if verdict.is_refused:
            counts["refused"] += 1
        elif not verdict.ours_on_layer:
            counts["ours"] += 1
        elif verdict.fault:
            counts[verdict.fault] += 1
        else:
            problems["our VGF on the layer"] = verdict.ours_on_layer
            problems["Arm's VGF on the layer"] = verdict.arms_on_layer or "right"
        if verdict.arms_on_kernels:
            problems["Arm's VGF on our kernels"] = verdict.arms_on_kernels
        counts["arms"] += verdict.arms_on_kernels == ""
        if problems:
            counts["failed"] += 1
            lines = (f"  {path}: {problem}" for path, problem in problems.items())
            print(verdict.case.folder, *lines, sep="\n", flush=True)

    print(f"{counts['ours']:5} of our VGFs are right on Arm's layer")
    for fault in FAULTS:
        print(f"{counts[fault]:5} of ours and of Arm's are not, since {fault.cause}")
        counts["failed"] += is_whole and not counts[fault]
    print(f"{counts['refused']:5} cases are loops that no VGF can hold")
    print(f"{counts['arms']:5} of Arm's VGFs are right on our kernels")
    print(f"{counts['failed']:5} failed")
    return 1 if counts["failed"] else 0
