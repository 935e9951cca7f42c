"""Runs libFuzzer on each reader, under the address and undefined-behaviour sanitizers."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.fuzz import seeds
from tests.harness import BIN

PROGRAMS = BIN.parent / "tests"
WORK = BIN.parent / "fuzz"
FINDINGS = Path(__file__).parent / "findings"
# An input of a few kilobytes that takes more than this has found a fault.
LIMITS = ["-timeout=60", "-rss_limit_mb=3072", "-malloc_limit_mb=1024"]


def prepare_seeds(quick: bool) -> Path:
    folder = WORK / ("quick-seeds" if quick else "seeds")
    if not folder.exists():
        draft = folder.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        seeds.write_seeds(draft, PROGRAMS)
        if not quick:
            seeds.add_velas_streams(draft, PROGRAMS)
        draft.rename(folder)
    return folder


def fuzz(target: str, seed_folder: Path, options: argparse.Namespace) -> bool:
    corpus = WORK / ("quick-corpus" if options.quick else "corpus") / target
    if options.quick:
        shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True, exist_ok=True)
    length = ["-seed=1", f"-runs={options.quick}"] if options.quick else []
    folders = [path for path in (seed_folder / target, FINDINGS / target) if path.exists()]
    command = [
        PROGRAMS / "fuzzer",
        f"--target={target}",
        *(length or [f"--cpu-seconds={options.seconds}"]),
        *LIMITS,
        f"-max_len={seeds.MAX_INPUT_BYTES}",
        f"-artifact_prefix={WORK}/{target}-",
        "-print_final_stats=1",
        "-print_funcs=0",
        "-entropic_scale_per_exec_time=1",
        corpus,
        *folders,
    ]
    log = WORK / f"{target}.log"
    with log.open("w") as output:
        status = subprocess.run(command, stdout=output, stderr=output).returncode
    text = log.read_text(errors="replace")
    if status != 0:
        report = re.split(r"^#\d+\t.*\n", text, flags=re.MULTILINE)[-1]
        print(f"{target}: FAILED, and {log} ends:\n{report}", flush=True)
        return False
    inputs = int(re.findall(r"number_of_executed_units: (\d+)", text)[-1])
    edges = int(re.findall(r"cov: (\d+)", text)[-1])
    print(f"{target}: clean after {inputs:,} inputs, which reach {edges:,} edges", flush=True)
    return True


def main() -> int:
    names = subprocess.check_output([PROGRAMS / "replay"], text=True).split()
    parser = argparse.ArgumentParser("./dev fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"some of {', '.join(names)}")
    parser.add_argument("--seconds", type=int, default=600, help="of processor time for each")
    parser.add_argument("--quick", type=int, metavar="RUNS", help="a seeded pass, from the seeds")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if unknown := set(options.targets) - set(names):
        parser.error(f"there is no target {min(unknown)}")
    seed_folder = prepare_seeds(bool(options.quick))
    with ThreadPoolExecutor(options.jobs) as pool:
        clean = list(pool.map(lambda t: fuzz(t, seed_folder, options), options.targets or names))
    return 0 if all(clean) else 1


sys.exit(main())
