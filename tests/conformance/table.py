"""The operator table of the docs, from the outcomes of a full run."""

import re
from collections import defaultdict
from pathlib import Path

from tests.conformance.judge import Outcome

PAGE = Path(__file__).resolve().parents[2] / "docs/operators.md"
GENERATED = re.compile(r"(<!-- generated -->\n).*(<!-- end -->)", re.DOTALL)
TYPE_ORDER = ["bool", "int4", "int8", "int16", "int32", "int48", "fp8", "fp16", "bf16", "fp32"]


def _order(types: str) -> list[tuple[int, str]]:
    names = re.findall(r"[a-z]+\d+\w*|bool|shape", types)
    return [(next((i for i, t in enumerate(TYPE_ORDER) if n.startswith(t)), 0), n) for n in names]


def _passed(outcomes: list[Outcome], path: str) -> int:
    return sum(path in outcome.passed for outcome in outcomes)


def _row(name: str, types: str, outcomes: list[Outcome]) -> str:
    valid = sum(outcome.case.is_valid for outcome in outcomes)
    rejected = f"{_passed(outcomes, 'rejection'):,} of {len(outcomes) - valid:,}"
    counts = [valid, _passed(outcomes, "reference"), _passed(outcomes, "kernels")]
    return f"| {' | '.join([name, types, *(f'{count:,}' for count in counts), rejected])} |"


def summary(outcomes: list[Outcome]) -> str:
    valid = sum(outcome.case.is_valid for outcome in outcomes)
    return (
        f"{valid:,} valid cases: {_passed(outcomes, 'reference'):,} match on the reference and"
        f" {_passed(outcomes, 'kernels'):,} on the kernels."
        f" {len(outcomes) - valid:,} invalid graphs: {_passed(outcomes, 'rejection'):,} rejected."
    )


def update_page(outcomes: list[Outcome]) -> None:
    by_operator = defaultdict(list)
    for outcome in outcomes:
        by_operator[outcome.case.operator].append(outcome)
    lines = [
        "| Operator | Types | Valid cases | Reference matches | Kernels match | Invalid rejected |",
        "| --- | --- | ---: | ---: | ---: | ---: |",
    ]
    for operator, own in by_operator.items():
        types = sorted({outcome.case.types for outcome in own} - {""}, key=_order)
        lines.append(_row(operator, ", ".join(types).replace("->", "→"), own))
    lines.append(_row("All", "", outcomes))
    table = "\n".join(lines)
    PAGE.write_text(GENERATED.sub(lambda found: f"{found[1]}{table}\n{found[2]}", PAGE.read_text()))
