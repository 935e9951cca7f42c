"""Shows how each command's processor time and peak memory grow with the size of a model."""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from bench.growth.models import GRAPHS, write_model
from bench.growth.programs import write_program
from bench.locations import TOSAC
from bench.process import BenchError
from bench.usage import Usage, measure

_NPU = "ethos-u85-256"
# A word that starts with "@" is a file of the model's. Later steps read what earlier ones write.
STEPS = {
    "MLIR to TOSA": "convert @mlir -o @tosa",
    "TOSA to JSON": "convert @tosa -o @json",
    "JSON to TOSA": "convert @json -o @again.tosa",
    "TOSA to VGF": "convert @tosa -o @vgf",
    "VGF to TOSA": "convert @vgf -o @again.tosa",
    "TOSA to .npz": f"convert @tosa -o @npz --target {_NPU}",
    "TOSA to .bin": f"convert @tosa -o @bin --target {_NPU} --memory-mode Shared_Sram",
    "Reference": "bench @tosa --backend reference --iterations 1",
    "Plan and run": "bench @tosa --backend compute --iterations 1 --no-cache",
    "Simulate": "validate @tosa @npz",
    "inspect TOSA": "inspect @tosa --json",
    "inspect VGF": "inspect @vgf --json",
    "inspect .npz": "inspect @npz --json",
    "inspect .bin": "inspect @bin --json",
    "inspect .pte": "inspect @pte --json",
    "diff, edited": "diff @tosa @edited.tosa --json",
    "diff with VGF": "diff @tosa @vgf --json",
    "check": f"check @tosa --target-profile {_NPU} --compatibility --performance --json",
}
_DIFFERENT = 1
_PAST_JSONS_LIMIT = "MiB for JSON"
# Growth past these multiples of the model's own fails. Caches and paging make linear work look up
# to three times worse; a quadratic step looks ten times worse. Shorter times are mostly noise.
_MOST_TIME_GROWTH = 4
_MOST_MEMORY_GROWTH = 1.5
_LEAST_MS = 100


def _applies(step: str, graph: str) -> bool:
    """A split graph does not compile whole, and a program has no shape but a chain."""
    if graph == "split":
        return step == "check"
    return "@pte" not in STEPS[step] or graph in ("constants", "weights")


class _Files:
    """One model in every format, each made when it is first needed."""

    def __init__(self, folder: Path, graph: str, size: int, timeout_s: float) -> None:
        self._folder, self._graph, self._size, self._timeout_s = folder, graph, size, timeout_s

    def run(self, command: str) -> Usage:
        arguments: list[str | Path] = [TOSAC]
        for word in command.split():
            is_output = arguments[-1] == "-o"
            arguments.append(self._path(word[1:], is_output) if word[0] == "@" else word)
        # The largest model has more weights than an NPU is given by default.
        arguments += ["--limit", "npu-weights=1G"]
        status = _DIFFERENT if command == STEPS["diff, edited"] else 0
        return measure(arguments, self._timeout_s, (status,))

    def _path(self, ending: str, is_output: bool) -> Path:
        path = self._folder / f"model.{ending}"
        if is_output or path.exists():
            return path
        if ending.endswith("mlir"):
            return write_model(path, self._graph, self._size, is_edited=ending != "mlir")
        if ending == "pte":
            return write_program(path, self._size, 10**6 if self._graph == "weights" else 256)
        makers = [*STEPS.values(), "convert @edited.mlir -o @edited.tosa"]
        self.run(next(each for each in makers if f"-o @{ending}" in each))
        return path


def _cell(result: Usage | BenchError) -> str:
    if isinstance(result, BenchError):
        return "Past JSON's limit" if _PAST_JSONS_LIMIT in str(result) else f"failed: {result}"
    return f"{result.cpu_ms / 1e3:.2f} s, {result.peak_bytes / 1e6:,.0f} MB"


def _growth(results: list[Usage | BenchError]) -> str:
    match results[-2:]:
        case [Usage() as small, Usage() as large]:
            return f"{large.cpu_ms / small.cpu_ms:.1f}, {large.peak_bytes / small.peak_bytes:.1f}"
    return ""


def faults_of(sizes: list[int], results: list[Usage | BenchError]) -> Iterator[str]:
    for size, result in zip(sizes, results, strict=True):
        if isinstance(result, BenchError) and _PAST_JSONS_LIMIT not in str(result):
            yield f"it fails at {size:,}"
    for (before, small), (after, large) in pairwise(zip(sizes, results, strict=True)):
        if isinstance(small, BenchError) or isinstance(large, BenchError):
            continue
        growth = max(after / before, 1)
        if large.cpu_ms > _MOST_TIME_GROWTH * growth * max(small.cpu_ms, _LEAST_MS):
            yield f"its time grows too fast from {before:,} to {after:,}"
        if large.peak_bytes > _MOST_MEMORY_GROWTH * growth * small.peak_bytes:
            yield f"its memory grows too fast from {before:,} to {after:,}"


def _table(graph: str, sizes: list[int], steps: list[str], timeout_s: float) -> list[str]:
    """Prints it, and returns its faults."""
    rows: dict[str, list[Usage | BenchError]] = {step: [] for step in steps}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            files = _Files(Path(folder), graph, size, timeout_s)
            for step, results in rows.items():
                try:
                    results.append(files.run(STEPS[step]))
                except BenchError as error:
                    results.append(BenchError(str(error).replace(f"{folder}/", "")))
    unit = "MB" if graph == "weights" else "operators"
    print("|", " | ".join([graph, *(f"{size:,} {unit}" for size in sizes), "Last growth"]), "|")
    print("| --- |" + " ---: |" * (len(sizes) + 1))
    for step, results in rows.items():
        print("|", " | ".join([step, *map(_cell, results), _growth(results)]), "|")
    print(flush=True)
    return [f"{graph}, {step}: {fault}" for step in rows for fault in faults_of(sizes, rows[step])]


def _numbers(text: str) -> list[int]:
    return [int(each) for each in text.split(",")]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench-growth", description=__doc__)
    parser.add_argument("graphs", nargs="*", metavar="GRAPH", help=f"some of {', '.join(GRAPHS)}")
    parser.add_argument("--operators", type=_numbers, default="1000,10000,100000", metavar="LIST")
    parser.add_argument("--megabytes", type=_numbers, default="40,400", metavar="LIST")
    parser.add_argument("--steps", default="", metavar="REGEX", help="only the rows that match")
    parser.add_argument("--timeout", type=float, default=600, metavar="SECONDS", help="of a step")
    options = parser.parse_args()
    if unknown := set(options.graphs) - set(GRAPHS):
        parser.error(f"there is no graph {unknown.pop()}")
    faults = []
    for graph in options.graphs or GRAPHS:
        sizes = options.megabytes if graph == "weights" else options.operators
        steps = [step for step in STEPS if re.search(options.steps, step) and _applies(step, graph)]
        if steps:
            faults += _table(graph, sizes, steps, options.timeout)
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
