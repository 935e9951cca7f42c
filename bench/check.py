"""Times `tosac check` beside PyPI's `mlia check`, in turns, on one file and one profile."""

import argparse
import json
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = {
    "tosac": [str(ROOT / "build/bin/tosac"), "check"],
    "mlia": [str(ROOT / ".toolchain/mlia-peer/bin/mlia"), "check", "--backend", "vela"],
}


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _time(command: list[str]) -> tuple[float, float]:
    """Elapsed and processor seconds. The folder is new, as MLIA would reuse what it finds there."""
    with tempfile.TemporaryDirectory() as folder:
        start, spent = time.perf_counter(), _processor_seconds()
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        seconds = time.perf_counter() - start, _processor_seconds() - spent
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{done.stderr}")
    if [result["status"] for result in json.loads(done.stdout)["results"]] != ["ok", "ok"]:
        raise SystemExit(f"{command[0]} does not find the model compatible")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench-check", description=__doc__)
    parser.add_argument("model", type=Path, help="a .tosa file, such as an int8 MobileNetV2")
    parser.add_argument("--target-profile", default="ethos-u85-256")
    parser.add_argument("--runs", type=int, default=9, help="of each, after one to warm up")
    options = parser.parse_args()
    arguments = [str(options.model.resolve()), "--target-profile", options.target_profile]
    arguments += ["--compatibility", "--performance", "--json"]
    rounds = [
        {name: _time(command + arguments) for name, command in TOOLS.items()}
        for _ in range(max(options.runs, 1) + 1)
    ][1:]
    print(f"| Median of {len(rounds)} | tosac | mlia | Ratio |\n| --- | --- | --- | --- |")
    for column, clock in enumerate(["Elapsed", "Processor"]):
        ours, theirs = (statistics.median(each[name][column] for each in rounds) for name in TOOLS)
        print(f"| {clock} time | {ours:.3f} s | {theirs:.3f} s | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
