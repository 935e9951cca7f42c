"""Exports the named models to TOSA, or on to a .pte, with ExecuTorch's Arm flow."""

import argparse
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from executorch.backends.arm.ethosu import EthosUCompileSpec, EthosUPartitioner
from executorch.backends.arm.quantizer import (
    EthosUQuantizer,
    TOSAQuantizer,
    VgfQuantizer,
    get_symmetric_a16w8_quantization_config,
    get_symmetric_quantization_config,
)
from executorch.backends.arm.tosa.backend import arm_get_first_delegation_tag
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
from executorch.backends.arm.vgf import VgfCompileSpec, VgfPartitioner
from executorch.exir import EdgeCompileConfig, EdgeProgramManager, to_edge_transform_and_lower
from executorch.exir._serialize._program import deserialize_pte_binary
from executorch.exir.delegate import executorch_call_delegate
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from tests.models.catalogue import ETHOS_U_MODELS, MODELS, UNQUANTISED_FOR_ETHOS_U, Model, Precision
from tests.models.networks import NETWORKS, Network

_SEED = 1
_PROFILES = {"fp32": "TOSA-1.0+FP", "int8": "TOSA-1.0+INT", "int16": "TOSA-1.0+INT+int16"}
_QUANTISATIONS = {
    "int8": get_symmetric_quantization_config,
    "int16": get_symmetric_a16w8_quantization_config,
}


def _lower(
    network: Network, precision: Precision, quantiser: Any, partitioner: Any
) -> EdgeProgramManager:
    program = torch.export.export(network.module, network.inputs, strict=True)
    if precision in _QUANTISATIONS:
        quantiser.set_global(_QUANTISATIONS[precision]())
        prepared = prepare_pt2e(program.module(check_guards=False), quantiser)
        with torch.no_grad():
            for sample in network.calibration.split(1):
                prepared(sample, *network.further_inputs)
        program = torch.export.export(convert_pt2e(prepared), network.inputs, strict=True)
    return to_edge_transform_and_lower(
        program,
        partitioner=[partitioner],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    )


def _run_partitions(edge: EdgeProgramManager, network: Network, stem: Path) -> list[Any]:
    """Runs the program in PyTorch, saves each partition's tensors, and returns the partitions."""
    partitions: list[Any] = []

    def save_and_run(partition: Any, *inputs: torch.Tensor) -> Any:
        folder = Path(f"{stem}_{len(partitions)}")
        folder.mkdir()
        partitions.append(partition)
        outputs = partition.original_module.module()(*inputs)
        for kind, tensors in (("input", inputs), ("pytorch", outputs)):
            for index, tensor in enumerate(tensors):
                np.save(folder / f"{kind}_{index}.npy", tensor.contiguous().numpy())
        return outputs

    module = edge.exported_program().module(check_guards=False)
    for node in module.graph.nodes:
        if node.target is executorch_call_delegate:
            node.target = save_and_run
    with torch.no_grad():
        torch.fx.Interpreter(module).run(*network.inputs)
    return partitions


def _write_tosa(network: Network, model: Model, stem: Path) -> None:
    spec = TosaCompileSpec(_PROFILES[model.precision])
    edge = _lower(network, model.precision, TOSAQuantizer(spec), TOSAPartitioner(spec))
    for index, partition in enumerate(_run_partitions(edge, network, stem)):
        Path(f"{stem}_{index}.tosa").write_bytes(partition.processed_bytes)


def _write_ethos_u(network: Network, model: Model, stem: Path) -> None:
    # Only this route has the package on its path.
    import tosac

    with tempfile.TemporaryDirectory() as scratch, tosac.executorch.replace_vela():
        spec = EthosUCompileSpec(model.npu).dump_intermediate_artifacts_to(scratch)
        edge = _lower(network, model.precision, EthosUQuantizer(spec), EthosUPartitioner(spec))
        for index, partition in enumerate(_run_partitions(edge, network, stem)):
            tag = arm_get_first_delegation_tag(partition.original_module.graph_module)
            (tosa,) = Path(scratch).glob(f"output_{tag}_*.tosa")
            shutil.copy(tosa, f"{stem}_{index}.tosa")
    _save_program(edge, stem, "bin")


def _save_program(edge: EdgeProgramManager, stem: Path, suffix: str) -> None:
    """The .pte, and the data of each delegate."""
    pte = stem.with_suffix(".pte")
    pte.write_bytes(edge.to_executorch().buffer)

    program = deserialize_pte_binary(pte.read_bytes()).program
    for index, delegate in enumerate(program.execution_plan[0].delegates):
        data = program.backend_delegate_data[delegate.processed.index].data
        Path(f"{stem}_{index}.{suffix}").write_bytes(data)


def _write_pte(network: Network, model: Model, stem: Path) -> None:
    VgfCompileSpec().validate_environment()
    with tempfile.TemporaryDirectory() as scratch:
        spec = VgfCompileSpec().dump_intermediate_artifacts_to(scratch)
        edge = _lower(network, model.precision, VgfQuantizer(spec), VgfPartitioner(spec))
        (tosa,) = Path(scratch).glob("*.tosa")
        shutil.copy(tosa, f"{stem}_0.tosa")
    _run_partitions(edge, network, stem)
    _save_program(edge, stem, "vgf")


def _export(model: Model) -> None:
    torch.manual_seed(_SEED)
    network = NETWORKS[model.network]()
    # An interrupted export must not look like a finished one.
    partial = model.folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    write = {"tosa": _write_tosa, "ethos_u": _write_ethos_u}.get(model.route, _write_pte)
    write(network, model, partial / model.name)
    shutil.rmtree(model.folder, ignore_errors=True)
    partial.rename(model.folder)


def main() -> None:
    models = {model.name: model for model in (*MODELS, *ETHOS_U_MODELS, UNQUANTISED_FOR_ETHOS_U)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=models)
    # The thread count changes how sums round, and so the exported files.
    torch.set_num_threads(1)
    for name in parser.parse_args().names:
        print(f"Exporting {name}", flush=True)
        _export(models[name])


if __name__ == "__main__":
    main()
