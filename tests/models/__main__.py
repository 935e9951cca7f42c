"""Exports models with ExecuTorch, and validates each of their partitions on tosac's kernels."""

import argparse
import functools
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from tests.models import judge
from tests.models.catalogue import MODELS, Model

_ROOT = Path(__file__).resolve().parents[2]
_EXPORTER = _ROOT / ".toolchain/exporter/bin/python"
_COLUMNS = ("Random data", "Real data", "Arm's model", "Top class")


def _print_row(name: str, cells: list[str]) -> None:
    print((f"{name:<26}" + "".join(f"{cell:<13}" for cell in cells)).rstrip(), flush=True)


def _judge(model: Model, partition: judge.Partition) -> list[str]:
    """Prints the partition's row, and returns its failures."""
    run_vgf = functools.cache(lambda: judge.run_vgf(partition))
    checks: list[Callable[[], str]] = [
        lambda: judge.validate(partition, random=True),
        lambda: judge.validate(partition, random=False),
        lambda: judge.compare_with_arm(partition, *run_vgf()),
        lambda: judge.check_label(run_vgf()[1], model.labels) if model.labels else "",
    ]
    cells, failures = [], []
    for column, check in zip(_COLUMNS, checks, strict=True):
        try:
            cells.append(check())
        except judge.Failure as failure:
            cells.append("FAILED")
            failures.append(f"{partition.tosa.stem}, {column}: {failure}")
    _print_row(partition.tosa.stem, cells)
    return failures


def main() -> int:
    names = ", ".join(model.name for model in MODELS)
    parser = argparse.ArgumentParser(prog="./dev models", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", metavar="REGEX", help=f"among {names}")
    parser.add_argument("--export", action="store_true", help="export again, even if cached")
    parser.add_argument("--no-check", action="store_true", help="only export what is missing")
    options = parser.parse_args()
    models = [model for model in MODELS if re.search(options.filter, model.name)]
    if not models:
        parser.error(f"no model matches; there are {names}")

    if wanted := [model.name for model in models if options.export or not model.folder.exists()]:
        command = [str(_EXPORTER), "-m", "tests.models.export", *wanted]
        if subprocess.run(command, cwd=_ROOT, stdout=sys.stderr).returncode != 0:
            sys.exit("The export failed.")
    if options.no_check:
        return 0

    _print_row("Partition", list(_COLUMNS))
    failures = []
    for model in models:
        files = sorted(model.folder.glob("*.tosa"))
        if not files:
            failures.append(f"{model.name}: ExecuTorch lowered no part of it to TOSA")
        for file in files:
            failures += _judge(model, judge.Partition(file))
    print("\n".join(failures) or "None failed. A number is the largest absolute error.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
