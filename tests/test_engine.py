"""The sample engine, which upscales its frames on its own device."""

import json
import os
import re
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests import harness
from tests.drivers.catalogue import DRIVERS

MODEL = harness.ROOT / "samples/upscaler/models/upscaler_qat.tosa"
# Unlike tosac, an engine does not fall back to the toolchain's driver.
DRIVER = {"VK_ADD_DRIVER_FILES": str(harness.LAVAPIPE)}


@pytest.fixture
def engine(tmp_path):
    """Runs in an empty folder, under Vulkan validation, and returns all that was printed."""

    def run(*arguments, status=0, env=DRIVER, arm_layers=False):
        wrapper = []
        if arm_layers:
            harness.package_dir("emulation_layer")
            wrapper = [harness.ROOT / "dev", "with-arm-layers"]
        done = subprocess.run(
            [*wrapper, harness.BIN / "engine", *arguments],
            env={**os.environ, **harness.validation_environment(arm_layers), **env},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=harness.TIMEOUT_S,
        )
        printed = done.stdout + done.stderr
        assert done.returncode == status, printed
        assert not re.search("Validation (Error|Warning)", printed), printed
        return printed

    return run


def pixels(path):
    return np.array(Image.open(path).convert("RGB"))


def upscaled_by_the_reference(picture):
    scales = json.loads(MODEL.with_suffix(".json").read_text())
    given, taken = scales["input"], scales["output"]
    tensor = np.round(picture / 255 / given["scale"]) + given["zero_point"]
    shape = "--input-shape=1x{}x{}x3".format(*picture.shape)
    [result] = harness.run(MODEL, [tensor.astype(np.int8)[None]], "reference", shape)
    values = (result[0].astype(np.float64) - taken["zero_point"]) * taken["scale"]
    return np.round(values * 255).clip(0, 255)


# Validation follows tosac's accesses only without features, when it has no buffer addresses.
@pytest.mark.parametrize(
    ("backend", "flags"), [("compute", []), ("compute", ["--no-features"]), ("data-graph", [])]
)
def test_the_last_frame_matches_the_reference(engine, tmp_path, backend, flags):
    # Each size has more frames than slots, and neither fills whole words or workgroups.
    frames = ["--size=21x9", "--new-size=67x15", "--frames=9", "--rendered=small.png"]
    printed = engine(*frames, f"--backend={backend}", *flags, arm_layers=backend == "data-graph")
    assert f"with the {backend} back end" in printed
    rendered = pixels(tmp_path / "small.png")
    assert rendered.shape == (15, 67, 3)
    assert len(np.unique(rendered.reshape(-1, 3), axis=0)) > 50
    np.testing.assert_array_equal(
        pixels(tmp_path / "engine.png"), upscaled_by_the_reference(rendered)
    )


def test_the_sample_suits_a_discrete_gpu(engine, tmp_path):
    frames = ["--size=7x5", "--new-size=7x5", "--frames=1", "--rendered=small.png"]
    assert "Simulated discrete GPU" in engine(*frames, env=DRIVERS["discrete"].environment)
    np.testing.assert_array_equal(
        pixels(tmp_path / "engine.png"), upscaled_by_the_reference(pixels(tmp_path / "small.png"))
    )


def test_each_frame_is_a_new_one(engine, tmp_path):
    for frames in (3, 6):  # Both end in the same slot.
        engine("--size=21x9", "--new-size=21x9", f"--frames={frames}", f"--output={frames}.png")
    assert (pixels(tmp_path / "3.png") != pixels(tmp_path / "6.png")).mean() > 0.1


def test_failures_are_explained(engine):
    assert "--size" in engine("--size=0x4", status=2)
    assert "cannot find a Vulkan driver" in engine(status=1, env=harness.NO_DRIVER)
    assert "does not run TOSA through VK_ARM_data_graph" in engine("--backend=data-graph", status=1)
