"""Exports the named models to TOSA with ExecuTorch's Arm flow."""

import argparse
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from executorch.backends.arm.quantizer import (
    TOSAQuantizer,
    get_symmetric_a16w8_quantization_config,
    get_symmetric_quantization_config,
)
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from executorch.exir.delegate import executorch_call_delegate
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from tests.models.catalogue import MODELS, Model, Precision
from tests.models.networks import NETWORKS, Network

_SEED = 1
_PROFILES = {"fp32": "TOSA-1.0+FP", "int8": "TOSA-1.0+INT", "int16": "TOSA-1.0+INT+int16"}
_QUANTISATIONS = {
    "int8": get_symmetric_quantization_config,
    "int16": get_symmetric_a16w8_quantization_config,
}


def _lower(network: Network, precision: Precision) -> torch.export.ExportedProgram:
    spec = TosaCompileSpec(_PROFILES[precision])
    program = torch.export.export(network.module, (network.example,), strict=True)
    if precision in _QUANTISATIONS:
        quantiser = TOSAQuantizer(spec)
        quantiser.set_global(_QUANTISATIONS[precision]())
        prepared = prepare_pt2e(program.module(check_guards=False), quantiser)
        with torch.no_grad():
            for sample in network.calibration.split(1):
                prepared(sample)
        program = torch.export.export(convert_pt2e(prepared), (network.example,), strict=True)
    return to_edge_transform_and_lower(
        program,
        partitioner=[TOSAPartitioner(spec)],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    ).exported_program()


def _write_partitions(
    program: torch.export.ExportedProgram, example: torch.Tensor, folder: Path, name: str
) -> None:
    """Runs the program in PyTorch, and saves each partition with the tensors that reach it."""
    stems = (folder / f"{name}_{index}" for index in range(len(program.graph.nodes)))

    def save_and_run(partition: Any, *inputs: torch.Tensor) -> Any:
        stem = next(stems)
        stem.with_suffix(".tosa").write_bytes(partition.processed_bytes)
        stem.mkdir()
        for index, tensor in enumerate(inputs):
            np.save(stem / f"input_{index}.npy", tensor.contiguous().numpy())
        return partition.original_module.module()(*inputs)

    module = program.module(check_guards=False)
    for node in module.graph.nodes:
        if node.target is executorch_call_delegate:
            node.target = save_and_run
    with torch.no_grad():
        torch.fx.Interpreter(module).run(example)


def _export(model: Model) -> None:
    torch.manual_seed(_SEED)
    network = NETWORKS[model.network]()
    # An interrupted export must not look like a finished one.
    partial = model.folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    _write_partitions(_lower(network, model.precision), network.example, partial, model.name)
    shutil.rmtree(model.folder, ignore_errors=True)
    partial.rename(model.folder)


def main() -> None:
    models = {model.name: model for model in MODELS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=models)
    # The thread count changes how sums round, and so the exported files.
    torch.set_num_threads(1)
    for name in parser.parse_args().names:
        print(f"Exporting {name}", flush=True)
        _export(models[name])


if __name__ == "__main__":
    main()
