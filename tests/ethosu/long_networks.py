"""Our streams for 500 random networks and for the real ones, on every configuration."""

import functools

import pytest

from tests import harness
from tests.ethosu import networks
from tests.ethosu.awkward_networks import VAST_NETWORKS, VAST_U85_NETWORKS

BENCH_MODELS = harness.ROOT / "bench/models"
MODELS = [
    *harness.UPSCALERS,
    BENCH_MODELS / "upscaler_270x480.tosa",
    BENCH_MODELS / "nss_shaped_544x960.tosa",
]
each_target = pytest.mark.parametrize("target", networks.TARGETS)
each_goal = pytest.mark.parametrize("goal", ["performance", "size"])


@pytest.mark.parametrize("first", range(0, 500, 20))
def test_random_networks(first):
    assert networks.try_networks(first, 20) == 20


@pytest.mark.parametrize("name", VAST_NETWORKS)
def test_vast_networks(name):
    assert networks.try_networks("--text", VAST_NETWORKS[name])


@pytest.mark.parametrize("name", VAST_U85_NETWORKS)
def test_vast_u85_networks(name):
    assert networks.try_networks("--text", VAST_U85_NETWORKS[name], "ethos-u85")


@functools.cache
def reference(model):
    inputs = networks.random_inputs(model)
    return inputs, harness.run(model, inputs, "reference")


@each_goal
@each_target
@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_image_networks(model, target, goal, tmp_path):
    networks.assert_exact(model, *reference(model), tmp_path, target, "--optimise", goal)


@each_goal
@each_target
def test_mobilenet(target, goal, tmp_path):
    model = harness.corpus("tosa/mobilenet_v2_int8.tosa")
    data = harness.corpus("expected/mobilenet_v2_executorch")
    networks.assert_folder_exact(model, data, tmp_path, target, "--optimise", goal)
