"""Exports models with ExecuTorch, and validates each of their partitions on tosac's kernels."""

import argparse
import functools
import re
import sys
from collections.abc import Callable, Sequence

from tests.arm_sdk import ArmError
from tests.models import environment, judge, pte
from tests.models.catalogue import MODELS, Model

Checks = Callable[[Model, judge.Partition], list[Callable[[], str]]]
_TOSA_COLUMNS = ("Random data", "Real data", "Arm's model", "Top class")


def _tosa_checks(model: Model, partition: judge.Partition) -> list[Callable[[], str]]:
    ports = functools.cache(lambda: judge.convert(partition))
    outputs = functools.cache(lambda: judge.run(partition, ports()["file"]))
    return [
        lambda: judge.validate(partition, random=True),
        lambda: judge.validate(partition, random=False),
        lambda: judge.compare_with_arm(partition, ports(), outputs()),
        lambda: judge.check_label(outputs(), model.labels) if model.labels else "",
    ]


def _print_row(name: str, cells: Sequence[str]) -> None:
    print((f"{name:<34}" + "".join(f"{cell:<13}" for cell in cells)).rstrip(), flush=True)


def _print_table(models: list[Model], columns: Sequence[str], checks: Checks) -> list[str]:
    """Returns the failures."""
    if models:
        _print_row("Partition", columns)
    failures = []
    for model in models:
        files = sorted(model.folder.glob("*.tosa"))
        if not files:
            failures.append(f"{model.name}: ExecuTorch lowered no part of it to TOSA")
        for file in files:
            cells = []
            for column, check in zip(columns, checks(model, judge.Partition(file)), strict=True):
                try:
                    cells.append(check())
                except (judge.Failure, ArmError) as failure:
                    cells.append("FAILED")
                    failures.append(f"{file.stem}, {column}: {failure}")
            _print_row(file.stem, cells)
    return failures


def _is_exported(model: Model) -> bool:
    return model.folder.exists() and (model.route == "tosa" or pte.is_current(model))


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

    if not environment.export([m for m in models if options.export or not _is_exported(m)]):
        sys.exit("The export failed.")
    if options.no_check:
        return 0

    failures = _print_table([m for m in models if m.route == "tosa"], _TOSA_COLUMNS, _tosa_checks)
    failures += _print_table([m for m in models if m.route != "tosa"], pte.COLUMNS, pte.checks)
    print("\n".join(failures) or "None failed. A number is the largest absolute error.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
