"""Runs one case on Arm's reference model and on both of our paths, and compares."""

import json
import os
import shlex
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tests.conformance.case import BUILD, Case, arm_package
from tests.conformance.library import LibraryError, run_kernels

TIMEOUT_S = 300
ARM_INVALID = 2
ARM_NOISE = ("WARNING: Different TOSA", "WARNING AT ", "Test results: ")
MALFORMED, UNSUPPORTED = 3, 4
# SPIR-V has no loop, so one whose trip count depends on the data cannot be converted.
REFERENCE_ONLY = {"WHILE_LOOP"}


@dataclass
class Outcome:
    case: Case
    passed: set[str] = field(default_factory=set)  # Of "reference", "kernels" and "rejection".
    failures: dict[str, str] = field(default_factory=dict)  # By one of those, "arm" or a path.


@dataclass(frozen=True)
class Finished:
    status: int
    message: str

    def __str__(self) -> str:
        return f"exit {self.status}: {self.message}"


def _run(*command: str | Path, env: dict[str, str] | None = None) -> Finished:
    try:
        done = subprocess.run(
            command, env=env, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        return Finished(-1, f"timed out: {shlex.join(map(str, command))}")
    lines = (done.stdout + done.stderr).splitlines()
    kept = [line for line in lines if line and not line.startswith(ARM_NOISE)]
    return Finished(done.returncode, " | ".join(kept)[:600])


def _tosac(*arguments: str | Path) -> Finished:
    return _run(BUILD / "bin/tosac", *arguments)


def arm_model(case: Case, description: dict[str, Any]) -> Finished:
    """Its results and error bounds go into the case's folder, where they are kept."""
    record = case.folder / "arm.json"
    if not record.exists():
        precise = "compliance" in description.get("meta", {})
        finished = _run(
            arm_package() / "bin/tosa_reference_model",
            *("--test_desc", case.folder / "desc.json", "--tosa_level", "EIGHTK"),
            f"--precise_mode={int(precise)}",
            # If it finds gdb it spends seconds on a backtrace of each invalid graph.
            env={**os.environ, "PATH": os.devnull, "OMP_NUM_THREADS": "1"},
        )
        record.write_text(json.dumps(vars(finished)))
    return Finished(**json.loads(record.read_text()))


def _exact_difference(expected_file: Path, actual_file: Path) -> str:
    expected, actual = np.load(expected_file), np.load(actual_file)
    if (expected.shape, expected.itemsize) != (actual.shape, actual.itemsize):
        return f"is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    bits = f"u{expected.itemsize}"
    wrong = np.flatnonzero(expected.view(bits) != actual.view(bits))
    if wrong.size == 0:
        return ""
    first = wrong[0]
    return (
        f"{wrong.size} of {expected.size} differ; element {first} is {actual.flat[first]},"
        f" not {expected.flat[first]}"
    )


def difference(case: Case, description: dict[str, Any], results: Path) -> str:
    """Integers must be equal. Arm's verifier judges the rest by the specification's bounds."""
    outputs = zip(description["ofm_name"], description["ofm_file"], strict=True)
    rules = description.get("meta", {}).get("compliance", {}).get("tensors", {})
    for position, (name, file) in enumerate(outputs):
        expected, actual = case.folder / file, results / f"output_{position}.npy"
        rule = rules.get(name)
        if rule is None or (rule["mode"] == "EXACT" and np.load(expected).dtype.kind != "f"):
            problem = _exact_difference(expected, actual)
        else:
            bounds = case.folder / f"bounds_{file}"
            verdict = _run(
                arm_package() / "bin/tosa_verify",
                *("--test_desc", case.folder / "desc.json", "--ofm_name", name),
                *("--imp_result_file", actual, "--ref_result_file", expected),
                *(("--bnd_result_file", bounds) if bounds.exists() else ()),
            )
            problem = f"{rule['mode']}: {verdict.message}" if verdict.status else ""
        if problem:
            return f"output {position}: {problem}"
    return ""


def _judge_paths(
    outcome: Outcome, description: dict[str, Any], vgf: Path, inputs: list[Path]
) -> None:
    scratch = vgf.parent
    raw = [scratch / f"input_{position}.bin" for position in range(len(inputs))]
    for file, source in zip(raw, inputs, strict=True):
        file.write_bytes(np.load(source).tobytes())
    ran = _run(BUILD / "tests/run_on_paths", vgf, scratch, *raw)
    if ran.status != 0:
        outcome.failures["paths"] = str(ran)
        return
    verdicts: dict[tuple[bytes, ...], str] = {}
    for results in sorted((scratch / "paths").iterdir()):
        contents = tuple(file.read_bytes() for file in sorted(results.iterdir()))
        if contents not in verdicts:
            verdicts[contents] = difference(outcome.case, description, results)
        if verdicts[contents]:
            outcome.failures[f"path {results.name}"] = verdicts[contents]
    if verdicts and not any(verdicts.values()):
        outcome.passed.add("kernels")


def _judge_valid(
    outcome: Outcome,
    description: dict[str, Any],
    scratch: Path,
    every_path: bool,
    only_kernels: bool,
) -> None:
    case = outcome.case

    model, vgf = case.folder / "test.tosa", scratch / "test.vgf"
    inputs = [case.folder / file for file in description["ifm_file"]]

    def compare(path: str) -> None:
        if problem := difference(case, description, scratch / path):
            outcome.failures[path] = problem
        else:
            outcome.passed.add(path)

    if not only_kernels:
        options = ["--backend=reference", f"--output-dir={scratch / 'reference'}"]
        ran = _tosac("run", model, *(f"--input={file}" for file in inputs), *options)
        if ran.status == 0:
            compare("reference")
        else:
            outcome.failures["reference"] = str(ran)

    converted = _tosac("convert", model, "-o", vgf)
    if converted.status == 0:
        # In a VGF, each variable is one more input.
        inputs += [case.folder / file for file in description.get("state_file", [])]
        if every_path:
            _judge_paths(outcome, description, vgf, inputs)
            return
        try:
            run_kernels(vgf, inputs, scratch / "kernels")
            compare("kernels")
        except LibraryError as error:
            outcome.failures["kernels"] = str(error)
    elif not (
        converted.status == UNSUPPORTED
        and case.operator in REFERENCE_ONLY
        and case.operator in converted.message
    ):
        outcome.failures["kernels"] = f"convert: {converted}"


def _judge_invalid(outcome: Outcome, scratch: Path) -> None:
    ours = _tosac("convert", outcome.case.folder / "test.tosa", "-o", scratch / "test.vgf")
    # Some of the wrong ranks and types are past a limit or belong to 1.1.
    named = any(reason in ours.message for reason in ("level 8K", "TOSA 1.1"))
    if ours.status == MALFORMED or (ours.status == UNSUPPORTED and named):
        outcome.passed.add("rejection")
    else:
        outcome.failures["rejection"] = f"the invalid graph gave {ours}"


def judge(case: Case, every_path: bool, only_kernels: bool) -> Outcome:
    outcome = Outcome(case)
    description = case.description()
    arm = arm_model(case, description)
    if arm.status != (0 if case.is_valid else ARM_INVALID):
        outcome.failures["arm"] = str(arm)
    with tempfile.TemporaryDirectory() as scratch:
        if not case.is_valid:
            _judge_invalid(outcome, Path(scratch))
        elif arm.status == 0:
            _judge_valid(outcome, description, Path(scratch), every_path, only_kernels)
    return outcome
