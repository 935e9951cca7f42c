"""Writes a record as Markdown, with each ratio beside its target."""

import statistics
from collections.abc import Iterator

from bench.race import Result
from bench.record import PEER_NAMES, Measurement, Record

Row = list[str]

# Each is how many times less than the other side tosac should take.
_ENGINE_TARGETS = {True: 1.5, False: 1.0}
_START_UP_TARGETS = {"cold_ms": 1.0, "warm_ms": 5.0}
_SCRATCH_TARGET = 2.0
_CONVERSION_TIME_TARGET = 10.0
_CONVERSION_MEMORY_TARGET = 4.0
# How much a cost per pixel may grow from the smallest size and still be flat.
_FLAT = 1.25
_NOT_RUN = Result(error="not run")


def _number(value: float | None, unit: float = 1) -> str:
    if value is None:
        return "-"
    value /= unit
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def _verdict(ours: float | None, theirs: float | None, target: float | None) -> Row:
    """The ratio, and whether it meets the target."""
    if not ours or theirs is None:
        return ["-", "not measured" if target else "-"]
    ratio = theirs / ours
    met = f"{target:g}x: {'met' if ratio >= target else 'MISSED'}" if target else "-"
    return [f"{_number(ratio)}x", met]


def _table(title: str, headings: Row, rows: list[Row]) -> Iterator[str]:
    if not rows:
        return
    rows = [[cell.replace("|", "\\|") for cell in row] for row in [headings, *rows]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = ("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)
    yield f"## {title}\n\n" + "\n".join(lines)


def _time(result: Result) -> str:
    if result.error:
        return "-" if result is _NOT_RUN else "failed"
    return _number(result.median_ms) + (f" ({result.variant})" if result.variant else "")


def _frame_row(m: Measurement) -> Row:
    ours, layer, *engines = (m.frames.get(name, _NOT_RUN) for name in ("tosac", *PEER_NAMES))
    fastest = min((e.median_ms for e in engines if e.median_ms is not None), default=None)
    return [
        m.workload,
        *map(_time, (ours, layer, *engines)),
        *_verdict(ours.median_ms, layer.median_ms, m.layer_target),
        *_verdict(ours.median_ms, fastest, _ENGINE_TARGETS[m.is_integer]),
    ]


def _efficiency_row(m: Measurement) -> Row:
    ours, layer = (m.frames.get(name, _NOT_RUN) for name in ("tosac", "layer"))
    macs, rate, share = ours.figure("macs"), None, "-"
    if macs is not None and ours.median_ms:
        rate = macs / ours.median_ms / 1e6
    limit = (
        m.profile["limits"]["int8_gmacs" if m.is_integer else "fp32_gmacs"] if m.profile else None
    )
    if rate is not None and limit:
        share = f"{rate / limit:.0%}"
    scratch = [side.figure("scratch_bytes") for side in (ours, layer)]
    return [
        *(m.workload, _number(macs, 1e6), _number(rate), _number(limit), share),
        *(_number(size, 1e6) for size in scratch),
        # No scratch at all is as good as can be, and must not divide by zero.
        *_verdict(
            None if scratch[0] is None else max(scratch[0], 1),
            scratch[1],
            _SCRATCH_TARGET if m.is_integer else None,
        ),
    ]


def _pair(ours: float | None, theirs: float | None, unit: float, target: float) -> Row:
    return [_number(ours, unit), _number(theirs, unit), *_verdict(ours, theirs, target)]


def _start_up_rows(m: Measurement) -> Iterator[Row]:
    if race := m.studies.get("start-up"):
        for figure, target in _START_UP_TARGETS.items():
            ours, layer = (race.get(name, _NOT_RUN).figure(figure) for name in ("tosac", "layer"))
            yield [m.workload, figure.removesuffix("_ms"), *_pair(ours, layer, 1, target)]


def _conversion_rows(m: Measurement) -> Iterator[Row]:
    if race := m.studies.get("conversion"):
        ours, arms = race["tosac"], race["model-converter"]
        times = _pair(ours.median_ms, arms.median_ms, 1, _CONVERSION_TIME_TARGET)
        yield [m.workload, "time (ms)", *times]
        peaks = ours.figure("peak_bytes"), arms.figure("peak_bytes")
        yield [m.workload, "peak RSS (MB)", *_pair(*peaks, 1e6, _CONVERSION_MEMORY_TARGET)]


def _scaling_rows(m: Measurement) -> Iterator[Row]:
    smallest: dict[str, tuple[float, float] | None] = {}
    for name, result in m.studies.get("scaling", {}).items():
        binding, size = name.split()
        time, scratch, pixels = result.median_ms, *map(result.figure, ("scratch_bytes", "pixels"))
        if time is None or scratch is None or pixels is None:
            smallest.setdefault(binding, None)
            yield [m.workload, binding, size, "failed", "-", "-", "-", "-", "MISSED"]
            continue
        costs = (time * 1e6 / pixels, scratch / pixels)
        growth = ["-", "-"]
        if binding in smallest and (base := smallest[binding]):
            ratios = [cost / (first or 1) for cost, first in zip(costs, base, strict=True)]
            verdict = "met" if max(ratios) <= _FLAT else "MISSED"
            growth = [" / ".join(f"{r:.2f}x" for r in ratios), f"at most {_FLAT}x: {verdict}"]
        smallest.setdefault(binding, costs)
        cells = [_number(time), _number(scratch, 1e6), *map(_number, costs)]
        yield [m.workload, binding, size, *cells, *growth]


def _sample_rows(m: Measurement) -> Iterator[Row]:
    for name, result in m.frames.items():
        if times := result.times_ms:
            count = f"{len(times)} x {result.samples[-1].iterations}"
            spread = f"{_number(min(times))} to {_number(max(times))}"
            fastest: dict[str, float] = {}
            for trial in result.trials:
                if trial.sample and not trial.error and len(result.trials) > 1:
                    kind, time = trial.variant.split()[0], trial.sample.median_ms
                    fastest[kind] = min(time, fastest.get(kind, time))
            trials = ", ".join(f"{kind} {_number(time)}" for kind, time in fastest.items())
            outputs = result.samples[-1].outputs.text
            yield [m.workload, PEER_NAMES.get(name, name), count, spread, outputs, trials or "-"]


def _absence_rows(m: Measurement) -> Iterator[Row]:
    if m.skipped:
        yield [m.workload, "all", m.skipped]
    if m.profile_error:
        yield [m.workload, "tosac --profile", m.profile_error]
    for key, result in m.results():
        name = PEER_NAMES.get(key, key)
        failed = [trial for trial in result.trials if trial.error and trial.variant]
        for trial in failed:
            yield [m.workload, f"{name} ({trial.variant})", str(trial.error)]
        if result.error and all(trial.error != result.error for trial in failed):
            yield [m.workload, name, result.error]


def _heading(record: Record) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in record.versions.items())
    lines = [f"Device: {record.device}; {record.driver}; {record.cores} CPU cores.", f"{versions}."]
    if limits := [m.profile["limits"] for m in record.measurements if m.profile]:
        int8, fp32, copy = (
            _number(statistics.median(measured[key] for measured in limits))
            for key in ("int8_gmacs", "fp32_gmacs", "copy_gbytes")
        )
        lines.append(f"Its limits: {int8} GMAC/s in int8, {fp32} in fp32, and {copy} GB/s copied.")
    return "# Benchmark\n\n" + "\n".join(lines)


def markdown(record: Record) -> str:
    ran = [m for m in record.measurements if not m.skipped]
    verdict = ["Ratio", "Target"]
    sections = [
        *_table(
            "Milliseconds per inference",
            ["Workload", "tosac", *PEER_NAMES.values()]
            + ["To the layer", "Target", "To ncnn or IREE", "Target"],
            list(map(_frame_row, ran)),
        ),
        *_table(
            "Share of the device, and scratch memory",
            ["Workload", "MMAC", "GMAC/s", "Limit", "Share", "tosac (MB)", "Layer (MB)", *verdict],
            list(map(_efficiency_row, ran)),
        ),
        *_table(
            "File to first result",
            ["Workload", "Caches", "tosac (ms)", "Arm's layer (ms)", *verdict],
            [row for m in ran for row in _start_up_rows(m)],
        ),
        *_table(
            "Cost per input pixel",
            ["Workload", "Binding", "Input", "ms", "Scratch (MB)", "ns/pixel", "Bytes/pixel"]
            + ["Growth", "Target"],
            [row for m in ran for row in _scaling_rows(m)],
        ),
        *_table(
            "Conversion to VGF",
            ["Workload", "Figure", "tosac", "model-converter", *verdict],
            [row for m in ran for row in _conversion_rows(m)],
        ),
        *_table(
            "Samples",
            ["Workload", "Engine", "Processes x runs", "Range (ms)", "Outputs", "Trials (ms)"],
            [row for m in ran for row in _sample_rows(m)],
        ),
        *_table(
            "Not run",
            ["Workload", "Engine", "Cause"],
            [row for m in record.measurements for row in _absence_rows(m)],
        ),
    ]
    return "\n\n".join([_heading(record), *sections]) + "\n"
