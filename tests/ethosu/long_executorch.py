"""Unmodified ExecuTorch exports real networks for Ethos-U, with tosac in place of Vela."""

import numpy as np
import pytest

from tests.harness import arm_reference, convert, load_all, numbered, report
from tests.models import environment
from tests.models.catalogue import ETHOS_U, ETHOS_U_MODELS


@pytest.mark.parametrize("model", ETHOS_U_MODELS, ids=lambda model: model.network)
def test_the_stream_inside_the_pte_is_ours_and_right(tmp_path, model):
    assert environment.export([model])
    partition = model.folder / f"{model.name}_0"
    tosa, stream = partition.with_suffix(".tosa"), partition.with_suffix(".bin")
    assert stream.read_bytes() in (model.folder / f"{model.name}.pte").read_bytes()
    ours = convert(tosa, tmp_path / "ours.bin", "--target", ETHOS_U)
    assert stream.read_bytes() == ours.read_bytes()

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
