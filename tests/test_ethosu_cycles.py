"""The cycle and memory model on whole streams. tests/ethosu/long_cycles.py has all the profiles."""

import json

import numpy as np
import pytest

from tests import harness
from tests.ethosu import benchmark_models, cycles


@pytest.fixture(scope="module", params=["ethos-u55-128", "ethos-u65-512", "ethos-u85-256"])
def velas(request, tmp_path_factory):
    """Vela's stream for the U-Net, and Vela's total."""
    folder = tmp_path_factory.mktemp("cycles")
    model = benchmark_models.obtain("unet", request.param, folder)
    return folder / "vela.npz", cycles.velas_total(model, folder / "vela.npz", request.param)


def test_our_total_is_near_velas(velas):
    stream, total = velas
    assert cycles.estimate(stream)["total_cycles"] == pytest.approx(total, rel=cycles.TOLERANCE)


@pytest.mark.parametrize(
    ("name", "target"),
    [("unet", "ethos-u55-256"), ("resnet", "ethos-u55-256"), ("upscaler", "ethos-u85-1024")],
)
def test_our_stream_is_no_worse_than_velas(name, target, tmp_path):
    cycles.assert_no_worse(*cycles.beside_vela(name, target, tmp_path))


def test_live_bytes_come_near_the_size_that_vela_gave_the_area(velas):
    report = cycles.estimate(velas[0])
    for area, size in report["size"].items():
        assert size / 2 <= report["peak_live"][area] <= size
        assert report["mean_live"][area] <= report["peak_live"][area]


def test_damaged_commands_give_figures_or_an_error(velas, tmp_path):
    with np.load(velas[0], allow_pickle=True) as file:
        members = dict(file)
    commands = np.frombuffer(members["cmd_data"].tobytes(), np.uint8)
    random, outcomes = np.random.default_rng(0), set()
    for _ in range(40):
        damaged = commands.copy()
        # The upper halves of words, which are seldom opcodes.
        places = 4 * random.integers(8, commands.size // 4, 2) + random.integers(2, 4, 2)
        damaged[places] = random.choice([0, 1, 127, 255], 2)
        np.savez(tmp_path / "damaged.npz", **{**members, "cmd_data": damaged})
        done = cycles.print_estimate(tmp_path / "damaged.npz")
        outcomes.add(done.returncode)
        if done.returncode == 0:
            assert json.loads(done.stdout)["total_cycles"] > 0
    assert outcomes == {0, 1}


def test_fully_connected_layers_wait_for_flash_in_either_container(tmp_path):
    target = "ethos-u55-128"
    model = benchmark_models.obtain("autoencoder", target, tmp_path)
    report, from_bin = (
        cycles.estimate(harness.convert(model, tmp_path / name, "--target", target))
        for name in ("model.npz", "model.bin")
    )
    assert from_bin == report
    assert report["macs"] == 2 * (640 * 128 + 3 * 128 * 128 + 128 * 8)
    # The flash gives a byte a cycle.
    assert report["total_cycles"] == pytest.approx(report["constant_bytes"], rel=0.05)
    assert report["npu_cycles"] < report["total_cycles"] / 4
    slowest = max(report["operations"], key=lambda operation: operation["cycles"])
    assert slowest["bound"] == "OffChipFlash"
    shares = [operation["cycles"] for operation in report["operations"]]
    assert sum(shares) == pytest.approx(report["total_cycles"], abs=len(shares))
