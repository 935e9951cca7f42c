"""Unmodified ExecuTorch exports real networks for Ethos-U, with tosac in place of Vela."""

import numpy as np
import pytest

from tests import mlia
from tests.harness import arm_reference, convert, load_all, numbered, report
from tests.models import environment
from tests.models.catalogue import ETHOS_U, ETHOS_U_MODELS, Model


@pytest.mark.parametrize("model", ETHOS_U_MODELS, ids=lambda model: model.name)
def test_the_stream_inside_the_pte_is_ours_and_right(tmp_path, model):
    assert environment.export([model])
    partition = model.folder / f"{model.name}_0"
    tosa, stream = partition.with_suffix(".tosa"), partition.with_suffix(".bin")
    assert stream.read_bytes() in (model.folder / f"{model.name}.pte").read_bytes()
    target = ETHOS_U[model.route]
    flags = ["--memory-mode=Sram_Only"] if "u85" in target else []
    ours = convert(tosa, tmp_path / "ours.bin", "--target", target, *flags)
    assert stream.read_bytes() == ours.read_bytes()

    compatibility, performance = mlia.check(model.folder / f"{model.name}.pte", target, *flags)
    # ExecuTorch leaves a U55's bilinear resize to the CPU.
    is_whole = model.network != "upscaler" or "u85" in target
    assert compatibility["status"] == ("ok" if is_whole else "partial")
    assert compatibility["warnings"] == []
    assert mlia.metrics(performance)["total_cycles"] == mlia.cycles(tosa, target, *flags)

    inputs = [f"--input={path}" for path in numbered(partition, "input")]
    report("run", stream, *inputs, "--output-dir", tmp_path)
    (actual,) = load_all(tmp_path, "output")
    (expected,) = arm_reference(tosa, load_all(partition, "input"))
    assert len(np.unique(expected)) > 20
    np.testing.assert_array_equal(actual.reshape(expected.shape), expected)

    # PyTorch imitates int8 in floats, and so rounds a few values in each layer the other way.
    (pytorch,) = load_all(partition, "pytorch")
    error = np.abs(actual.reshape(pytorch.shape).astype(int) - pytorch).max()
    print(f"{model.network}: equal to Arm's reference model, and within {error} of PyTorch")
    assert error <= 6


def test_an_exported_fp32_mobilenet_v2_needs_quantising():
    model = Model("mobilenet_v2", "fp32")
    assert environment.export([model])
    compatibility, _ = mlia.check(model.folder / f"{model.name}_0.tosa", "ethos-u85-256")
    assert compatibility["status"] == "incompatible"
    (advice,) = mlia.advice(compatibility, "quantise")
    print(advice["message"])
    assert advice["details"]["estimated_cycles_after"] > 1e6
