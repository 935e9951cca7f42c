"""Generates and judges the cases, on every core."""

import functools
import multiprocessing
import os
import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from tests.conformance import generated, layer, serialized
from tests.conformance.case import BUILD, Case
from tests.conformance.judge import Outcome, judge

FOLDER = BUILD / "conformance"
JOBS = len(os.sched_getaffinity(0))


def _pool(jobs: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"))


def _cases_of(operator: str, quick: bool) -> list[Case]:
    source = serialized if operator in serialized.BUILDERS else generated
    cases: list[Case] = source.cases_of(operator, FOLDER / ("quick" if quick else "full"), quick)
    return cases


def collect(quick: bool, operator_pattern: str = ".*") -> list[Case]:
    operators = [*generated.operators(), *serialized.BUILDERS]
    chosen = [name for name in operators if re.fullmatch(operator_pattern, name, re.IGNORECASE)]
    with _pool(JOBS) as pool:
        lists = pool.map(functools.partial(_cases_of, quick=quick), chosen)
        return [case for cases in lists for case in cases]


def run(
    cases: list[Case], every_path: bool = False, only_kernels: bool = False
) -> Iterator[Outcome]:
    done = 0
    alone = False  # After a crash, cases run one at a time until it is clear whose it was.
    while done < len(cases):
        pool = _pool(1 if alone else JOBS)
        try:
            batch = cases[done : done + 2 * JOBS if alone else None]
            how = functools.partial(judge, every_path=every_path, only_kernels=only_kernels)
            for outcome in pool.map(how, batch):
                done += 1
                yield outcome
            alone = False
        except BrokenProcessPool:
            if alone:
                yield Outcome(cases[done], failures={"kernels": "the process crashed"})
                done += 1
            alone = not alone
        finally:
            pool.shutdown(cancel_futures=True)


def run_on_layer(cases: list[Case]) -> Iterator[layer.Verdict]:
    with _pool(JOBS) as pool:
        yield from pool.map(layer.judge, [case for case in cases if case.is_valid])


def failure_report(outcome: Outcome, quick: bool) -> str:
    case = outcome.case
    rerun = f"./dev conformance{' --quick' * quick} --operator {case.operator} --case {case.name}"
    lines = [f"  {path}: {problem}" for path, problem in outcome.failures.items()]
    return "\n".join([str(case.folder), *lines, f"  rerun: {rerun}"])
