"""Models that are large in one way or another, and the benchmark that times them."""

import re
import subprocess
import sys

import pytest

from bench.growth.__main__ import STEPS
from bench.growth.models import write_model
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


def test_the_benchmark_measures_every_step():
    command = [sys.executable, "-m", "bench.growth", "constants", "--operators", "4,8"]
    table = subprocess.check_output(command, cwd=ROOT, text=True, timeout=TIMEOUT_S)
    row = r"^\| (.+?) \|(?: [\d.]+ s, \d+ MB \|){2} [\d.]+, [\d.]+ \|$"
    assert re.findall(row, table, re.MULTILINE) == list(STEPS), table
