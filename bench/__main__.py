"""Times tosac's kernels beside Arm's emulation layer, on the same VGF and driver."""

from __future__ import annotations

import argparse
import os
import statistics
import sys
from pathlib import Path

from bench.measure import ROOT, BenchError, Comparison, Side, measure

MOBILENETS = ["tosa/mobilenet_v2_int8.tosa", "vgf/mobilenet_v2_tflite.vgf"]
HEADINGS = [
    "Workload",
    "tosac (ms)",
    "Arm's layer (ms)",
    "Speed-up (range)",
    "Load (ms)",
    "Scratch (MB)",
    "Outputs",
]


def workloads() -> list[Path]:
    public = [ROOT.parent / "shared/corpus" / name for name in MOBILENETS]
    return sorted((ROOT / "bench/models").glob("*.tosa")) + [p for p in public if p.exists()]


def select(words: list[str]) -> list[Path]:
    chosen: list[Path] = []
    for word in words or [""]:
        matches = (
            [Path(word)] if Path(word).is_file() else [p for p in workloads() if word in p.stem]
        )
        if not matches:
            names = ", ".join(path.stem for path in workloads())
            raise BenchError(f"'{word}' is no file, and no part of any of {names}")
        chosen += [path for path in matches if path not in chosen]
    return chosen


def row(comparison: Comparison) -> list[str]:
    sides = (comparison.ours, comparison.layer)
    ratios = comparison.ratios
    speed_up, outputs = "-", "not compared"
    if ratios:
        speed_up = f"{statistics.median(ratios):.1f}x ({min(ratios):.1f} to {max(ratios):.1f})"
        outputs = "equal" if comparison.outputs_equal else "DIFFERENT"
    return [
        comparison.workload,
        *(f"{side.median_ms:.1f}" if side.samples else "failed" for side in sides),
        speed_up,
        " / ".join(f"{side.load_ms:.0f}" if side.samples else "-" for side in sides),
        " / ".join(f"{s.samples[0].scratch_bytes / 1e6:.1f}" if s.samples else "-" for s in sides),
        outputs,
    ]


def print_report(comparisons: list[Comparison], repeats: int) -> None:
    devices = {s.device for c in comparisons for s in c.ours.samples + c.layer.samples}
    print(f"\nDevice: {', '.join(sorted(devices))}; {len(os.sched_getaffinity(0))} CPU cores")
    print(f"Medians of {repeats} interleaved runs. Pairs are tosac / Arm's layer.\n")
    rows = [HEADINGS, *map(row, comparisons)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    for cells in rows:
        print("| " + " | ".join(map(str.ljust, cells, widths)) + " |")
    for comparison in comparisons:
        for side in (comparison.ours, comparison.layer):
            if side.error:
                print(f"\n{comparison.workload} failed on {side.backend}: {side.error}")


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", help="parts of names, or model files (default: all)"
    )
    parser.add_argument("--repeats", type=count, default=3, help="processes for each side (3)")
    parser.add_argument("--iterations", type=count, default=10, help="in each of tosac's (10)")
    parser.add_argument("--layer-iterations", type=count, default=2, help="in the layer's (2)")
    parser.add_argument("--device", help="an index or part of a name from `tosac devices`")
    args = parser.parse_args()

    # With Mesa's shader cache, only the first load time would include compiling.
    env = {**os.environ, "MESA_SHADER_CACHE_DISABLE": "true"}
    comparisons = []
    try:
        for model in select(args.workloads):
            ours, layer = (
                Side("compute", args.iterations),
                Side("data-graph", args.layer_iterations),
            )
            comparisons.append(Comparison(model.stem, ours, layer))
            measure(model, comparisons[-1], args.repeats, args.device, env)
    except BenchError as error:
        parser.exit(2, f"bench: {error}\n")
    print_report(comparisons, args.repeats)
    return int(any(c.ours.error or not c.outputs_equal for c in comparisons))


if __name__ == "__main__":
    sys.exit(main())
