"""The logic of ./dev bench. Nothing here needs ncnn or IREE, or judges a time."""

import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest

from bench import agreement, cache, report, usage, workloads
from bench.__main__ import main
from bench.agreement import Agreement
from bench.process import BenchError, call
from bench.race import Result, Sample, Schedule, race
from bench.record import Measurement, Record
from tests.harness import one_operator_model, package_dir, random_int8

RIGHT, WRONG = Agreement(True, "exact"), Agreement(False, "error 1e-01")
AMPLE = Schedule(repeats=3, budget_s=1000)


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "FOLDER", tmp_path / "cache")


def runner(name, ms, log, outputs=RIGHT):
    def run(iterations):
        log.append((name, iterations))
        return Sample(iterations, ms, outputs)

    return run


def refuse(*_):
    raise BenchError("no such kernel")


def test_contenders_take_turns_and_a_slow_trial_counts_as_a_sample():
    log = []
    fast, slow = runner("fast", 100, log), runner("slow", 9000, log)
    results = race("w", {"fast": lambda: {"": fast}, "slow": lambda: {"": slow}}, AMPLE)
    turn = [("fast", 15), ("slow", 1)]
    assert log == [("fast", 1), ("slow", 1), ("fast", 15), *turn, *turn]
    assert [len(result.samples) for result in results.values()] == [3, 3]


def test_a_spent_budget_leaves_one_sample_of_the_fixed_iterations():
    log = []
    results = race("w", {"a": lambda: {"": runner("a", 1, log)}}, Schedule(5, 0, {"a": 7}))
    assert [sample.iterations for sample in results["a"].samples] == [7]


def test_the_fastest_variant_with_right_outputs_is_timed():
    log = []
    variants = {
        "broken": refuse,
        "wrong": runner("wrong", 1, log, WRONG),
        "slow": runner("slow", 30, log),
        "best": runner("best", 20, log),
    }
    result = race("w", {"peer": lambda: variants}, AMPLE)["peer"]
    assert (result.variant, result.median_ms, result.error) == ("best", 20, None)
    text = markdown(tosac=timed(1), ncnn=result)
    assert "no such kernel" in text
    assert "wrong outputs (error 1e-01)" in text


def test_wrong_outputs_in_a_later_turn_void_the_time():
    verdicts = iter([RIGHT, RIGHT, WRONG])
    result = race("w", {"a": lambda: {"": lambda n: Sample(n, 5, next(verdicts))}}, AMPLE)["a"]
    assert result.wrong_outputs
    assert result.median_ms is None


def test_a_contender_that_cannot_be_prepared_stops_no_other():
    results = race("w", {"a": refuse, "b": lambda: {"": runner("b", 2, [])}}, AMPLE)
    assert (results["a"].error, results["b"].median_ms) == ("no such kernel", 2)


@pytest.mark.parametrize(
    ("engine", "wrong_outputs", "fails"),
    [("tosac", False, True), ("layer", False, False), ("layer", True, True), ("ncnn", True, False)],
)
def test_which_errors_fail_the_run(engine, wrong_outputs, fails):
    result = Result(error="x", wrong_outputs=wrong_outputs)
    assert Measurement("w", 5, frames={engine: result}).failed == fails
    if engine != "ncnn":
        assert Measurement("w", 5, studies={"start-up": {engine: result}}).failed == fails


def test_integers_must_be_equal_and_floats_close():
    integers, floats = np.full(9, 100_000, np.int32), np.linspace(1, 2, 9)
    assert agreement.exact([integers, floats + 1e-4], [integers, floats]).passed
    for actual in (
        [integers + 1, floats],
        [integers, floats + 1e-2],
        [integers, np.where(floats > 1, floats, np.nan)],
        [integers, floats.reshape(3, 3)],
        [integers],
    ):
        assert not agreement.exact(actual, [integers, floats]).passed
    assert not agreement.exact([], []).passed


def test_every_output_of_an_inexact_peer_must_correlate():
    right = random_int8((32, 32))
    rounded = right + np.random.default_rng(1).normal(size=right.shape)
    assert agreement.approximate([rounded, rounded], [right, right]).passed
    for wrong in (rounded.T, np.zeros(right.shape), rounded * np.nan):
        assert not agreement.approximate([rounded, wrong], [right, right]).passed


def timed(ms, **figures):
    return Result(samples=[Sample(1, ms, RIGHT, figures)])


def markdown(is_integer=True, studies=None, **frames):
    measurement = Measurement("w", 20, is_integer, frames=frames, studies=studies or {})
    measurement.profile = {"limits": {"int8_gmacs": 40, "fp32_gmacs": 20, "copy_gbytes": 9}}
    return report.markdown(Record("device", "driver", 2, {}, [measurement]))


def rows(text, title):
    lines = text.split(f"## {title}")[1].split("\n\n")[1].splitlines()[2:]
    return [[cell.strip() for cell in line.split("|")[2:-1]] for line in lines]


@pytest.mark.parametrize(("is_integer", "verdict"), [(True, "1.5x: MISSED"), (False, "1x: met")])
def test_the_target_is_against_the_faster_engine(is_integer, verdict):
    text = markdown(is_integer, tosac=timed(10), layer=timed(200), ncnn=timed(90), iree=timed(12))
    assert rows(text, "Milliseconds")[0][4:] == ["20.0x", "20x: met", "1.20x", verdict]


def test_a_peer_that_did_not_run_meets_no_target():
    text = markdown(tosac=timed(10), layer=Result(error="it aborted"))
    assert rows(text, "Milliseconds")[0][1:] == ["failed", "-", "-", *["-", "not measured"] * 2]
    assert rows(text, "Not run") == [["Arm's layer", "it aborted"]]


def test_share_and_scratch():
    ours = timed(100, macs=1e9, scratch_bytes=6e6)
    (row,) = rows(markdown(tosac=ours, layer=timed(1, scratch_bytes=9e6)), "Share")
    assert row == ["1,000", "10.0", "40.0", "25%", "6.00", "9.00", "1.50x", "2x: MISSED"]


def test_studies_have_their_targets():
    studies = {
        "start-up": {
            "tosac": timed(1, cold_ms=100, warm_ms=10),
            "layer": timed(1, cold_ms=100, warm_ms=40),
        },
        "conversion": {"tosac": timed(2, peak_bytes=1), "model-converter": timed(18, peak_bytes=4)},
        "scaling": {
            "default 1x1": timed(1, pixels=1, scratch_bytes=8),
            "default 2x2": timed(4.4, pixels=4, scratch_bytes=32),
            "default 3x3": timed(9, pixels=9, scratch_bytes=144),
            "default 4x4": Result(error="past the range"),
        },
    }
    text = markdown(studies=studies, tosac=timed(1))
    assert [row[-1] for row in rows(text, "File to first")] == ["1x: met", "5x: MISSED"]
    assert [row[-1] for row in rows(text, "Conversion")] == ["10x: MISSED", "4x: met"]
    assert [row[-1].split()[-1] for row in rows(text, "Cost")] == ["-", "met", "MISSED", "MISSED"]


def test_peak_memory_is_the_programs_alone():
    ballast = np.ones(200_000_000, np.uint8)
    assert usage.measure(["true"]).peak_bytes < ballast.nbytes / 10
    assert usage.measure([sys.executable, "-c", "b'x' * 100_000_000"]).peak_bytes > 100_000_000
    with pytest.raises(BenchError, match="^bad model$"):
        usage.measure([sys.executable, "-c", "raise SystemExit('bad model')"])


def test_a_failure_is_told_by_its_first_error():
    script = "echo 'a.mlir:1: error: no such op' >&2; echo 'note: here' >&2; exit 1"
    with pytest.raises(BenchError, match="^no such op$"):
        call(["sh", "-c", script])
    with pytest.raises(BenchError, match="no result in"):
        call(["sleep", "60"], timeout_s=0.01)


def test_the_cache_follows_contents_and_forgets_failures(tmp_path):
    source, made = tmp_path / "source", []
    source.write_text("one")
    with pytest.raises(BenchError):
        cache.cached("entry", [source], refuse)
    for text in ("one", "one", "two"):
        source.write_text(text)
        folder = cache.cached("entry", [source], made.append)
    assert len(made) == 2
    assert list(folder.parent.iterdir()) == [folder]


def test_workloads_are_chosen_by_parts_of_names():
    chosen = workloads.select(["540x", "upscaler"])
    assert [workload.name for workload in chosen] == ["upscaler_540x960", "upscaler_270x480"]
    with pytest.raises(BenchError, match="no part of any of upscaler"):
        workloads.select(["alexnet"])


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        # The chart needs the peers' environment.
        monkeypatch.setattr("bench.__main__.peers_module", lambda _: ([shutil.which("true")], {}))
        monkeypatch.setattr(sys, "argv", ["bench", f"--output-dir={tmp_path}", *arguments])
        return main(), capsys.readouterr().out

    return run


def test_a_missing_corpus_is_a_skip_with_its_reason(bench, monkeypatch):
    (mobilenet,) = workloads.select(["mobilenet_v2_int8"])
    absent = replace(mobilenet, model=mobilenet.model.with_name("absent.tosa"))
    monkeypatch.setattr(workloads, "WORKLOADS", [absent])
    status, text = bench()
    assert status == 1
    assert rows(text, "Not run") == [["all", "it needs ../shared/corpus"]]


@pytest.mark.usefixtures("only_lavapipe")
def test_a_run_beside_arms_tools(bench, tmp_path, monkeypatch):
    package_dir("emulation_layer")
    model = one_operator_model(tmp_path / "not.tosa", "BITWISE_NOT", "INT8", [1, 4, 4, 4])
    workload = workloads.Workload("not", model, studies=("start-up", "conversion"))
    monkeypatch.setattr(workloads, "WORKLOADS", [workload])
    monkeypatch.setattr("bench.race._MOST_ITERATIONS", 1)
    status, text = bench("--peers=layer", "--repeats=1")
    assert status == 0
    assert [(row[0], row[3]) for row in rows(text, "Samples")] == [
        ("tosac", "exact"),
        ("Arm's layer", "exact"),
    ]
    assert len(rows(text, "File to first") + rows(text, "Conversion")) == 4
    assert "Not run" not in text
    assert (tmp_path / "report.md").read_text() == text

    (expected,) = cache.FOLDER.glob("not/reference/*/output_0.npy")
    np.save(expected, np.load(expected) ^ 1)
    status, text = bench("--peers=none")
    assert status == 1
    assert "wrong outputs" in text
