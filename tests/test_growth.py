"""Models that are large in one way or another, and the benchmark that times them."""

import os
import re
import subprocess
import sys

import pytest

from bench.growth.__main__ import STEPS, faults_of
from bench.growth.models import write_model
from bench.process import BenchError
from bench.usage import Usage
from tests.harness import ROOT, TIMEOUT_S, assert_arm_reads, convert, report


@pytest.mark.parametrize(("graph", "operators"), [("constants", 4200), ("ports", 1200)])
def test_what_the_converter_keeps_from_the_validator_is_valid(tmp_path, graph, operators):
    """It shows 2,048 of these 2,100 graph constants, and 256 of these 300 outputs."""
    model = write_model(tmp_path / "model.mlir", graph, operators)
    vgf = convert(model, tmp_path / "model.vgf")
    assert_arm_reads(vgf)
    assert report("validate", model, vgf, "--backend", "reference")["bit_exact"]


def test_check_prices_every_region_of_a_split_model(tmp_path):
    def layers(regions):
        model = write_model(tmp_path / "model.mlir", "split", 5 * regions)
        results = report("check", model, "-t", "ethos-u85-256", "--performance")["results"]
        return len(results[-1]["breakdowns"])

    assert layers(40) == 40 * layers(1) > 0


def run_benchmark(*options, **env):
    command = [sys.executable, "-m", "bench.growth", "constants", "--operators", "4,8", *options]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | env, capture_output=True, text=True, timeout=TIMEOUT_S
    )


def test_the_benchmark_measures_every_step():
    done = run_benchmark()
    table = done.stdout
    # Only its verdict on times may fail it, as that is no matter for a test.
    faults = done.stderr.splitlines()
    assert all("its time grows too fast" in fault for fault in faults), done.stderr
    assert done.returncode == int(bool(faults))
    row = r"^\| (.+?) \|(?: [\d.]+ s, \d+ MB \|){2} [\d.]+, [\d.]+ \|$"
    assert re.findall(row, table, re.MULTILINE) == list(STEPS), table


def test_the_benchmark_fails_with_a_step():
    done = run_benchmark("--steps", "MLIR to", TOSAC_LIMITS="operators=5")
    assert (done.returncode, done.stderr) == (1, "constants, MLIR to TOSA: it fails at 8\n")


@pytest.mark.parametrize(
    ("large", "faults"),
    [
        (Usage(0, 22_000, 10**9), []),
        (Usage(0, 100_000, 10**9), ["its time grows too fast from 40 to 400"]),
        (Usage(0, 10_000, 2 * 10**9), ["its memory grows too fast from 40 to 400"]),
        (BenchError("the model is past the limit of 200 MiB for JSON"), []),
        (BenchError("no result in 600 s"), ["it fails at 400"]),
    ],
)
def test_the_benchmarks_verdict(large, faults):
    assert list(faults_of([40, 400], [Usage(0, 1000, 10**8), large])) == faults
