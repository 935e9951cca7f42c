"""Unmodified ExecuTorch exports real networks for Ethos-U, with tosac in place of Vela."""

from pathlib import Path

import numpy as np
import pytest

from tests import mlia
from tests.ethosu import networks
from tests.harness import arm_reference, convert, load_all, report
from tests.models import environment
from tests.models.catalogue import ETHOS_U_MODELS, UNQUANTISED_FOR_ETHOS_U, Model


@pytest.mark.parametrize("model", ETHOS_U_MODELS, ids=lambda model: model.name)
def test_the_streams_inside_the_pte_are_ours_and_right(tmp_path, model):
    assert environment.export([model])
    partitions = sorted(model.folder.glob("*.tosa"))
    assert len(partitions) == (2 if model.network == "lrn_net" else 1)
    # ExecuTorch's default for a U85 is not MLIA's.
    mode = ["--memory-mode=Sram_Only"] if "u85" in model.npu else []
    flags = ["--target", model.npu, *mode]
    for tosa in partitions:
        stream = tosa.with_suffix(".bin").read_bytes()
        assert stream in (model.folder / f"{model.name}.pte").read_bytes()
        assert stream == convert(tosa, tmp_path / "ours.bin", *flags).read_bytes()

        inputs = load_all(tosa.with_suffix(""), "input")
        expected = arm_reference(tosa, inputs)
        assert all(len(np.unique(output)) > 20 for output in expected)
        folder = tmp_path / tosa.stem
        folder.mkdir()
        networks.assert_stream_exact(tosa.with_suffix(".bin"), inputs, expected, folder)
        for target in networks.TARGETS:
            networks.assert_exact(tosa, inputs, expected, folder, target)

        # PyTorch imitates int8 in floats, and so rounds a few values in each layer the other way.
        pairs = zip(expected, load_all(tosa.with_suffix(""), "pytorch"), strict=True)
        error = max(np.abs(ours.astype(int) - theirs).max() for ours, theirs in pairs)
        print(f"{tosa.stem}: equal to Arm's reference model, and within {error} of PyTorch")
        assert error <= 6

    program = model.folder / f"{model.name}.pte"
    inspected = report("inspect", program, "--extract", tmp_path / "payloads")
    for delegate, tosa in zip(inspected["delegates"], partitions, strict=True):
        assert Path(delegate["file"]).read_bytes() == tosa.with_suffix(".bin").read_bytes()
    splits = [each["message"] for each in inspected["findings"] if each["kind"] == "fragmentation"]
    assert len(splits) == len(partitions) - 1
    assert all("aten::avg_pool3d" in each and "LocalResponseNorm" in each for each in splits)

    compatibility, performance = mlia.check(program, model.npu, *mode)
    # ExecuTorch leaves a U55's bilinear resize to the CPU.
    is_whole = len(partitions) == 1 and (model.network != "upscaler" or "u85" in model.npu)
    assert compatibility["status"] == ("ok" if is_whole else "partial")
    assert compatibility["warnings"] == []
    cycles = sum(mlia.cycles(tosa, model.npu, *mode) for tosa in partitions)
    assert mlia.metrics(performance)["total_cycles"] == pytest.approx(cycles, abs=1)


def test_an_exported_fp32_mobilenet_v2_needs_quantising():
    model = Model("mobilenet_v2", "fp32")
    assert environment.export([model])
    compatibility, _ = mlia.check(model.folder / f"{model.name}_0.tosa", "ethos-u85-256")
    assert compatibility["status"] == "incompatible"
    (advice,) = mlia.advice(compatibility, "quantise")
    print(advice["message"])
    assert advice["details"]["estimated_cycles_after"] > 1e6


def test_an_export_in_floats_has_no_region():
    model = UNQUANTISED_FOR_ETHOS_U
    assert environment.export([model])
    done = report("inspect", model.folder / f"{model.name}.pte")
    assert (done["delegates"], done["op_counts"]["aten::convolution.out"]) == ([], 3)
    assert done["macs"] == 32 * 32 * 9 * 16 * (3 + 24) + 16 * 16 * 9 * 24 * 32 + 32 * 100
    assert "in floats" in done["findings"][0]["message"]
