"""Times tosac beside Arm's emulation layer, ncnn and IREE, on one Vulkan driver."""

import argparse
import dataclasses
import json
import os
import sys
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

from bench import report, tosac_runs
from bench.case import Case, prepare
from bench.device import Device, choose
from bench.locations import BUILD, PEERS_PINS, ROOT, peers_module
from bench.peers import iree, ncnn
from bench.process import BenchError, call
from bench.race import Contender, Result, Schedule, race
from bench.record import PEER_NAMES, Measurement, Record
from bench.studies import STUDIES
from bench.workloads import WORKLOADS, Workload, obtain, select

_PACKAGES = {
    "ai-ml-emulation-layer-for-vulkan": "Arm's layer",
    "ai-ml-sdk-model-converter": "model-converter",
    "ncnn": "ncnn",
    "iree-base-compiler": "IREE",
}


def _versions() -> dict[str, str]:
    files = (ROOT / "third_party/test-requirements.txt", PEERS_PINS)
    pins = dict(word.split("==") for f in files for word in f.read_text().split() if "==" in word)
    return {name: pins[package] for package, name in _PACKAGES.items()}


def _engines(case: Case, device: Device) -> dict[str, Contender]:
    """The slow ones come last, as their trials count as samples and should be near the turns."""
    return {
        "tosac": lambda: {"": tosac_runs.runner(tosac_runs.KERNELS, case, device)},
        "ncnn": lambda: ncnn.runners(case, device),
        "iree": lambda: iree.runners(case, device),
        "layer": lambda: {"": tosac_runs.runner(tosac_runs.LAYER, case, device)},
    }


def _measure(workload: Workload, device: Device, args: argparse.Namespace) -> Measurement:
    def chosen(contenders: dict[str, Contender]) -> dict[str, Contender]:
        return {n: c for n, c in contenders.items() if n not in PEER_NAMES or n in args.peers}

    measurement = Measurement(workload.name, workload.layer_target)
    fixed = {"tosac": args.iterations, "layer": args.layer_iterations}
    schedule = Schedule(args.repeats, args.budget, {n: i for n, i in fixed.items() if i})
    with tempfile.TemporaryDirectory() as scratch:
        try:
            obtain(workload)
        except BenchError as error:
            measurement.skipped = str(error)
            return measurement
        try:
            case = prepare(workload, Path(scratch))
        except BenchError as error:
            measurement.frames = {"tosac": Result(error=str(error))}
            return measurement
        measurement.is_integer = case.is_integer
        measurement.frames = race(workload.name, chosen(_engines(case, device)), schedule)
        if measurement.frames["tosac"].error:
            return measurement
        try:
            profile = [*tosac_runs.KERNELS, "--profile", "--iterations=3"]
            measurement.profile = tosac_runs.report(profile, case, device, {})
        except BenchError as error:
            measurement.profile_error = str(error)
        for study in (name for name in workload.studies if name in args.studies):
            contenders = chosen(STUDIES[study](case, device, Path(scratch)))
            # Starting up takes one inference, however short.
            counts = dict.fromkeys(contenders, 1) if study == "start-up" else {}
            turns = dataclasses.replace(schedule, iterations=counts)
            measurement.studies[study] = race(f"{workload.name} {study}", contenders, turns)
    return measurement


def _save(record: Record, folder: Path) -> None:
    (folder / "record.json").write_text(json.dumps(dataclasses.asdict(record), indent=1) + "\n")
    (folder / "report.md").write_text(report.markdown(record))
    pictures = [folder / "chart.svg", folder / "chart.png"]
    for picture in pictures:
        picture.unlink(missing_ok=True)
    if any(measurement.frames for measurement in record.measurements):
        command, env = peers_module("bench.chart")
        call([*command, folder / "record.json", *pictures], env)


def _count(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of at least 1")
    return int(text)


def _among(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        words = [] if text == "none" else text.split(",")
        if unknown := [word for word in words if word not in choices]:
            raise argparse.ArgumentTypeError(f"'{unknown[0]}' is none of {', '.join(choices)}")
        return words

    return parse


def _parser() -> argparse.ArgumentParser:
    names = ", ".join(workload.name for workload in WORKLOADS)
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=__doc__, epilog=f"The workloads are {names}."
    )
    add = parser.add_argument
    add("workloads", nargs="*", help="parts of names, or model files (default: all)")
    for option, choices in (("--peers", PEER_NAMES), ("--studies", STUDIES)):
        text = f"some of {','.join(choices)}, or none (default: all)"
        add(option, type=_among(choices), default=list(choices), metavar="LIST", help=text)
    add("--repeats", type=_count, default=3, metavar="N", help="processes for each engine (3)")
    add(
        "--budget",
        type=_count,
        default=100,
        metavar="SECONDS",
        help="repeat an engine on a workload no more once it has taken this long (100)",
    )
    text = "in each of {} processes (default: as many as fit 1.5 s)"
    add("--iterations", type=_count, metavar="N", help=text.format("tosac's"))
    add("--layer-iterations", type=_count, metavar="N", help=text.format("the layer's"))
    add("--device", help="an index or part of a name from `tosac devices`")
    add(
        "--output-dir",
        type=Path,
        default=BUILD / "bench",
        metavar="DIR",
        help="for report.md, record.json, chart.svg and chart.png (build/bench)",
    )
    return parser


def main() -> int:
    parser = _parser()
    args = parser.parse_args()
    try:
        workloads = select(args.workloads)
        device = choose(args.device)
        args.output_dir.mkdir(parents=True, exist_ok=True)
        record = Record(device.name, device.driver, len(os.sched_getaffinity(0)), _versions())
        for workload in workloads:
            record.measurements.append(_measure(workload, device, args))
            # A run is long, so an interrupted one keeps what it has.
            _save(record, args.output_dir)
    except (BenchError, OSError) as error:
        parser.exit(2, f"bench: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "bench: interrupted\n")
    print(report.markdown(record), end="")
    print(f"The report, the samples and the chart are in {args.output_dir}", file=sys.stderr)
    nothing_ran = all(measurement.skipped for measurement in record.measurements)
    return int(nothing_ran or any(measurement.failed for measurement in record.measurements))


if __name__ == "__main__":
    sys.exit(main())
