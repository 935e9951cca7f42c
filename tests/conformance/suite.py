"""Generates and judges the cases, on every core."""

import functools
import multiprocessing
import os
import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

from tests.conformance import generated, serialized
from tests.conformance.case import Case
from tests.conformance.judge import BUILD, Outcome, judge

FOLDER = BUILD / "conformance"
JOBS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def _cases_of(operator: str, quick: bool) -> list[Case]:
    source = serialized if operator in serialized.BUILDERS else generated
    cases: list[Case] = source.cases_of(operator, FOLDER / ("quick" if quick else "full"), quick)
    return cases


def collect(quick: bool, operator_pattern: str = ".*") -> list[Case]:
    operators = [*generated.operators(), *serialized.BUILDERS]
    chosen = [name for name in operators if re.fullmatch(operator_pattern, name, re.IGNORECASE)]
    with ProcessPoolExecutor(JOBS, multiprocessing.get_context("spawn")) as pool:
        lists = pool.map(functools.partial(_cases_of, quick=quick), chosen)
        return [case for cases in lists for case in cases]


def run(cases: list[Case]) -> Iterator[Outcome]:
    pool = ThreadPoolExecutor(JOBS)
    try:
        yield from pool.map(judge, cases)
    finally:
        pool.shutdown(cancel_futures=True)


def failure_report(outcome: Outcome, quick: bool) -> str:
    case = outcome.case
    rerun = f"./dev conformance{' --quick' * quick} --operator {case.operator} --case {case.name}"
    lines = [f"  {path}: {problem}" for path, problem in outcome.failures.items()]
    return "\n".join([str(case.folder), *lines, f"  rerun: {rerun}"])
