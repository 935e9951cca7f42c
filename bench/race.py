"""Times contenders by turns, so that a slow spell of the machine hits them all."""

import statistics
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from bench.agreement import Agreement
from bench.process import BenchError

_SAMPLE_MS = 1500
_MOST_ITERATIONS = 100


@dataclass(frozen=True)
class Sample:
    """What one process measured, after one inference to warm up."""

    iterations: int
    median_ms: float
    outputs: Agreement
    # Whatever else it reported, such as `cpu_ms` or `scratch_bytes`.
    figures: Mapping[str, float] = field(default_factory=dict)


# Takes a number of iterations.
Runner = Callable[[int], Sample]
# Prepares a contender's model, and returns its ways to run it, by name.
Contender = Callable[[], Mapping[str, Runner]]


@dataclass
class Trial:
    variant: str
    sample: Sample | None = None
    error: str | None = None


@dataclass
class Result:
    """A contender's samples, all of its fastest variant, or why it has none."""

    trials: list[Trial] = field(default_factory=list)
    variant: str = ""
    samples: list[Sample] = field(default_factory=list)
    error: str | None = None
    wrong_outputs: bool = False

    @property
    def times_ms(self) -> list[float]:
        return [] if self.error else [sample.median_ms for sample in self.samples]

    @property
    def median_ms(self) -> float | None:
        return statistics.median(self.times_ms) if self.times_ms else None

    def figure(self, name: str) -> float | None:
        values = [sample.figures[name] for sample in self.samples if name in sample.figures]
        return statistics.median(values) if values and not self.error else None


@dataclass(frozen=True)
class Schedule:
    repeats: int
    # A contender takes no more turns once its samples have taken this long.
    budget_s: float
    # By contender, where the user fixed them.
    iterations: Mapping[str, int] = field(default_factory=dict)


class _Entrant:
    def __init__(self, label: str, fixed_iterations: int | None) -> None:
        self.label = label
        self.iterations = fixed_iterations
        self.result = Result()
        self.runner: Runner | None = None
        self.spent_s = 0.0

    def attempt(self, variant: str, runner: Runner, iterations: int) -> Trial:
        trial, start = Trial(variant), time.monotonic()
        try:
            trial.sample = runner(iterations)
            if not trial.sample.outputs.passed:
                trial.error = f"wrong outputs ({trial.sample.outputs.text})"
            outcome = f"{trial.sample.median_ms:.1f} ms, {trial.sample.outputs.text}"
        except BenchError as error:
            outcome = trial.error = str(error)
        self.spent_s += time.monotonic() - start
        print(f"{self.label} {variant}".rstrip() + f": {trial.error or outcome}", file=sys.stderr)
        return trial

    def fail(self, trial: Trial) -> None:
        self.result.error = trial.error
        self.result.wrong_outputs = trial.sample is not None
        self.runner = None

    def qualify(self, contender: Contender) -> None:
        """Tries every variant, which also fills the shader caches and tells how long a run is."""
        try:
            runners = contender()
        except BenchError as error:
            print(f"{self.label}: {error}", file=sys.stderr)
            return self.fail(Trial("", error=str(error)))
        trials = self.result.trials = [self.attempt(v, run, 1) for v, run in runners.items()]
        passed = {t.variant: t.sample for t in trials if t.sample and not t.error}
        if not passed:
            return self.fail(trials[0])
        self.result.variant, best = min(passed.items(), key=lambda item: item[1].median_ms)
        self.runner = runners[self.result.variant]
        fitting = int(_SAMPLE_MS / max(best.median_ms, 1e-3))
        self.iterations = self.iterations or min(max(fitting, 1), _MOST_ITERATIONS)
        # The best of several trials is a lucky one, but an only trial is as good as any sample.
        if len(trials) == 1 and self.iterations == 1:
            self.result.samples.append(best)
        else:
            self.spent_s = 0

    def take_turn(self, turn: int, budget_s: float) -> None:
        taken = len(self.result.samples)
        if not self.runner or taken > turn or (taken and self.spent_s >= budget_s):
            return
        trial = self.attempt(self.result.variant, self.runner, self.iterations or 1)
        if trial.sample:
            self.result.samples.append(trial.sample)
        if trial.error:
            self.fail(trial)


def race(label: str, contenders: Mapping[str, Contender], schedule: Schedule) -> dict[str, Result]:
    entrants = {n: _Entrant(f"{label} {n}", schedule.iterations.get(n)) for n in contenders}
    for name, entrant in entrants.items():
        entrant.qualify(contenders[name])
    for turn in range(schedule.repeats):
        for entrant in entrants.values():
            entrant.take_turn(turn, schedule.budget_s)
    return {name: entrant.result for name, entrant in entrants.items()}
