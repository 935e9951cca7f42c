"""The quick part of ./dev drivers."""

import signal

import numpy as np
import pytest

from tests import harness
from tests.drivers.catalogue import DRIVERS


def environment_of(name):
    driver = DRIVERS[name]
    if not driver.needs.exists():
        harness.missing(driver.description)
    return driver.environment


def mesa_version(device):
    return tuple(map(int, device["driver"].split()[2].split(".")[:2]))


@pytest.mark.parametrize("name", DRIVERS)
def test_the_upscaler_is_exact(name):
    arguments = [harness.UPSCALERS[0], "--input-shape=1x7x9x3", "--no-cache"]
    printed = harness.tosac("validate", *arguments, env=environment_of(name)).stdout
    assert DRIVERS[name].device_name in printed
    assert "passed: bit-exact" in printed


def test_a_complaint_of_the_simulation_ends_the_process():
    env = environment_of("minimum") | {"TOSAC_SIMULATED_DEVICE": "neither"}
    assert "Simulation Error" in harness.tosac("devices", env=env, status=-signal.SIGABRT).stderr


def test_a_driver_that_is_too_old_for_arms_layers_is_told_what_it_lacks():
    env = environment_of("debian-lavapipe")
    [device] = harness.report("devices", env=env)["devices"]
    if mesa_version(device) >= (23, 3):
        pytest.skip("this lavapipe has VK_KHR_maintenance5")
    arguments = ["validate", harness.UPSCALERS[0], "--input-shape=1x2x2x3", "--backend=data-graph"]
    assert "VK_KHR_maintenance5" in harness.refusal(5, *arguments, env=env, arm_layers=True)


def pool_of_one_window(path, rows, columns):
    """Its kernel has a loop over rows, around one over columns."""
    window = {"kernel": [rows, columns], "stride": [1, 1], "pad": [0] * 4, "nan_mode": "PROPAGATE"}
    pool = harness.operator("MAX_POOL2D", ["x"], ["y"], **window)
    block = {
        "operators": [{**pool, "attribute_type": "MaxPool2dAttribute"}],
        "tensors": [
            harness.tensor("x", "INT8", [1, rows, columns, 32]),
            harness.tensor("y", "INT8", [1, 1, 1, 32]),
        ],
        "inputs": ["x"],
        "outputs": ["y"],
    }
    return harness.write_block(path, block)


def test_an_older_lavapipe_runs_every_trip_of_a_loop_or_the_model_is_refused(tmp_path):
    env = environment_of("debian-lavapipe")
    [device] = harness.report("devices", env=env)["devices"]
    if mesa_version(device) >= (26, 2):
        pytest.skip("this lavapipe does not cut loops short")

    def run(rows, columns, status):
        model = pool_of_one_window(tmp_path / "pool.tosa", rows, columns)
        x = np.zeros((1, rows, columns, 32), np.int8)
        x[0, -1, -1] = 7  # Only the last trip finds it.
        [file] = harness.save_all(tmp_path, [x])
        arguments = [model, "--input", file, "--output-dir", tmp_path, "--no-cache"]
        return harness.tosac("run", *arguments, env=env, status=status)

    # The driver counts columns + 2 for each row. With 1,873 rows it would never reach the last.
    for most_rows, columns in [(1872, 33), (255, 254)]:
        run(most_rows, columns, status=0)
        assert (np.load(tmp_path / "output_0.npy") == 7).all()
        assert "this driver stops after 65535" in run(most_rows + 1, columns, status=4).stderr
