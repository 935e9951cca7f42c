"""Quantise the trained upscaler by PTQ and by QAT, and lower both to TOSA with ExecuTorch."""

import argparse
import json
from pathlib import Path

import torch
from executorch.backends.arm.quantizer import (
    TOSAQuantizer,
    get_symmetric_quantization_config,
)
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from executorch.exir.lowered_backend_module import get_lowered_submodules
from executorch.exir.passes.quantize_io_pass import extract_io_quant_params
from network import build_network, fit
from pictures import PATCH, Patches
from torch import fx, nn
from torchao.quantization.pt2e import disable_observer
from torchao.quantization.pt2e.quantize_pt2e import (
    convert_pt2e,
    prepare_pt2e,
    prepare_qat_pt2e,
)

_PROFILE = "TOSA-1.0+INT"
_CALIBRATION_PATCHES = 1024
_WEIGHT_LIMIT = 127


def _example(batch: int) -> tuple[torch.Tensor]:
    return (torch.zeros(batch, 3, PATCH, PATCH).contiguous(memory_format=torch.channels_last),)


def _round_kernels(weight: torch.Tensor) -> torch.Tensor:
    """Round to the quantiser's per-channel grid, keeping the sum of each 3x3 kernel."""
    scale = weight.abs().amax(dim=(1, 2, 3), keepdim=True) / _WEIGHT_LIMIT
    exact = (weight / scale).flatten(2)
    codes = exact.round()
    shortfall = (exact - codes).sum(dim=2, keepdim=True).round()
    # Re-round the closest calls. The largest weight is exact, so it stays and keeps the scale.
    rank = ((codes - exact) * shortfall.sign()).argsort(dim=2).argsort(dim=2)
    codes += shortfall.sign() * (rank < shortfall.abs())
    return codes.reshape(weight.shape) * scale


def _round_weights(network: nn.Sequential, calibration: torch.Tensor) -> None:
    """Round the weights in place, and cancel each channel's mean error in its bias.

    The quantiser's own round-to-nearest changes the response to flat colour, which tints pictures.
    """
    exact = rounded = calibration
    with torch.no_grad():
        for layer in network:
            exact = layer(exact)
            if isinstance(layer, nn.Conv2d):
                layer.weight.copy_(_round_kernels(layer.weight))
                layer.bias += (exact - layer(rounded)).mean(dim=(0, 2, 3))
            rounded = layer(rounded)


def _prepare(network: nn.Module, calibration: torch.Tensor, *, qat: bool) -> fx.GraphModule:
    """Insert Arm's observers and set their ranges from the calibration batch."""
    quantiser = TOSAQuantizer(TosaCompileSpec(_PROFILE))
    quantiser.set_global(get_symmetric_quantization_config(is_qat=qat))
    any_batch = ({0: torch.export.Dim.DYNAMIC},)
    graph = torch.export.export(network, _example(2), dynamic_shapes=any_batch, strict=True)
    prepare = prepare_qat_pt2e if qat else prepare_pt2e
    prepared = prepare(graph.module(check_guards=False), quantiser)
    with torch.no_grad():
        prepared(calibration)
    return prepared


def _export(prepared: fx.GraphModule, stem: Path) -> None:
    """Write the TOSA graph, and beside it the quantisation of its input and output."""
    edge = to_edge_transform_and_lower(
        torch.export.export(convert_pt2e(prepared), _example(1), strict=True),
        partitioner=[TOSAPartitioner(TosaCompileSpec(_PROFILE))],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    )
    ((_, delegate, _),) = get_lowered_submodules(edge.exported_program().graph_module)
    stem.with_suffix(".tosa").write_bytes(delegate.processed_bytes)

    parameters = extract_io_quant_params(edge)
    description = {}
    for side in ("input", "output"):
        (tensor,) = parameters[f"{side}s"].values()
        description[side] = {"scale": tensor["scale"], "zero_point": tensor["zero_point"]}
    stem.with_suffix(".json").write_text(json.dumps(description, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="weights written by train.py")
    parser.add_argument("models", type=Path, help="folder to write the models to")
    parser.add_argument("--qat-steps", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()

    args.models.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(args.threads)
    network = build_network()
    network.load_state_dict(torch.load(args.checkpoint))
    patches = Patches(args.seed)
    calibration, _ = patches.batch(_CALIBRATION_PATCHES)
    _round_weights(network, calibration)

    _export(_prepare(network, calibration, qat=False), args.models / "upscaler_ptq")

    prepared = _prepare(network, calibration, qat=True)
    # Moving averages over small batches would shrink the ranges until black and white clip.
    prepared.apply(disable_observer)
    fit(prepared, patches, args.qat_steps, learning_rate=1e-4)
    _export(prepared, args.models / "upscaler_qat")


if __name__ == "__main__":
    main()
