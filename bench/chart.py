"""Draws the frame times of a record.json, in `.toolchain/peers`."""

import argparse
import json
import math
import statistics
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from bench.record import PEER_NAMES

_NAMES = {"tosac": "tosac", **PEER_NAMES}
_COLOURS = {"tosac": "#0072b2", "layer": "#999999", "ncnn": "#e69f00", "iree": "#009e73"}


def _times(result: Any) -> list[float]:
    return [] if result["error"] else [sample["median_ms"] for sample in result["samples"]]


def _draw_workload(axes: Any, frames: dict[str, Any]) -> None:
    frames = {engine: frames[engine] for engine in _NAMES if engine in frames}
    ours = _times(frames["tosac"])
    for row, (engine, result) in enumerate(frames.items()):
        end, label = 0.0, "did not run"
        if times := _times(result):
            time, end = statistics.median(times), max(times)
            spread = [[time - min(times)], [end - time]]
            axes.barh(row, time, color=_COLOURS[engine], xerr=spread, error_kw={"linewidth": 0.8})
            label = f"{time:,.0f} ms" if time >= 10 else f"{time:.2f} ms"
            if ours and engine != "tosac":
                label += f", {time / statistics.median(ours):.1f}x"
            if result["variant"]:
                label += f" ({result['variant']})"
        axes.annotate(label, (end, row), (4, 0), textcoords="offset points", va="center")
    longest = max((time for result in frames.values() for time in _times(result)), default=1)
    axes.set(xlim=(0, longest * 1.7), ylim=(len(frames) - 0.5, -0.5), xticks=[])
    axes.set_yticks(range(len(frames)), [_NAMES[engine] for engine in frames])
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def _draw(record: Any) -> Figure:
    measurements = [m for m in record["measurements"] if m["frames"]]
    columns = min(len(measurements), 2)
    rows = math.ceil(len(measurements) / columns)
    figure = Figure(figsize=(1 + 4.5 * columns, 0.7 + 1.35 * rows), layout="constrained")
    title = "Time per inference, and its ratio to tosac's. Each panel has its own scale."
    figure.suptitle(f"{title}\n{record['device']}, {record['cores']} CPU cores", size=10)
    for index, measurement in enumerate(measurements):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.set_title(measurement["workload"], loc="left", size=10, weight="bold")
        _draw_workload(axes, measurement["frames"])
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path)
    parser.add_argument("pictures", type=Path, nargs="+", help=".svg or .png files")
    args = parser.parse_args()
    with rc_context({"font.size": 9, "svg.fonttype": "none", "text.parse_math": False}):
        figure = _draw(json.loads(args.record.read_text()))
        for picture in args.pictures:
            figure.savefig(picture, dpi=120)


if __name__ == "__main__":
    main()
