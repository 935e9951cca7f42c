"""Writes a workload as ncnn's files in float and int8, and times each way to run them."""

import json
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench import agreement, tosa_graph
from bench.cache import cached
from bench.case import Case, load_outputs, reference_outputs
from bench.device import Device
from bench.locations import PEERS_PINS, peers_module
from bench.peers import ncnn_net
from bench.peers.ncnn_layout import View
from bench.peers.ncnn_quantise import quantise
from bench.peers.ncnn_translate import Translation, translate
from bench.process import call
from bench.race import Runner, Sample
from bench.tosa_graph import Array, Graph
from bench.workloads import obtain

# Each starts with its precision. Other options are ncnn's own choice: turning off packing, sgemm or
# subgroups, or forcing shared memory, gained nothing on lavapipe.
_VARIANTS = (
    "int8",
    "int8 fp16-storage",
    "int8 no-winograd",
    "fp16",
    "fp16 storage-only",
    "fp32",
)
# lavapipe emulates cooperative matrices, at a third of the speed and minutes to compile.
_GPU_VARIANTS = ("int8 fp16-storage matrices", "fp16 matrices")


def _switches(variant: str) -> dict[str, bool]:
    precision, *words = variant.split()
    half = precision == "fp16" or "fp16-storage" in words
    return {
        "use_fp16_packed": half,
        "use_fp16_storage": half,
        "use_fp16_arithmetic": precision == "fp16" and "storage-only" not in words,
        "use_winograd_convolution": "no-winograd" not in words,
        "use_cooperative_matrix": "matrices" in words,
    }


@dataclass(frozen=True)
class _Output:
    blob: str
    stored_shape: list[int]
    order: list[int]
    scale: float
    zero: float

    def tensor(self, blob: Array) -> Array:
        stored = blob.reshape(self.stored_shape)
        return stored.transpose(np.argsort(self.order)) * self.scale + self.zero


def _blob(view: View, tensor: Array) -> Array:
    stored = (tensor.astype(np.float32) - np.float32(view.zero)).transpose(view.order)
    return np.ascontiguousarray(stored).reshape(view.blob.shape)


def drop_final_tables(block: Any) -> bool:
    """ncnn has no TABLE. It is spared those that end a graph, and judged on what enters them."""
    tables = {op["outputs"][0]: op["inputs"][0] for op in block["operators"] if op["op"] == "TABLE"}
    outputs, block["outputs"] = block["outputs"], [tables.get(n, n) for n in block["outputs"]]
    return bool(outputs != block["outputs"])


def _write(translation: Translation, inputs: list[Path], stem: Path) -> None:
    names = translation.net.blob_names()
    ncnn_net.write(translation.net, stem)
    pairs = zip(translation.inputs, map(np.load, inputs), strict=True)
    blobs: dict[str, Any] = {names[view.blob]: _blob(view, tensor) for view, tensor in pairs}
    np.savez(stem.with_suffix(".npz"), **blobs)
    outputs = [
        _Output(names[v.blob], list(v.stored_shape), list(v.order), v.scale, v.zero)
        for v in translation.outputs
    ]
    stem.with_suffix(".json").write_text(json.dumps([asdict(output) for output in outputs]))


def _worker(stem: Path, options: list[str], device: Device) -> Any:
    command, env = peers_module("bench.peers.ncnn_worker")
    arguments: list[str | Path] = [stem, stem.with_suffix(".npz"), *options]
    return json.loads(call([*command, *arguments], {**device.env, **env}))


def _write_int8(graph: Graph, inputs: list[Path], stem: Path, device: Device) -> None:
    # On Vulkan, ncnn's int8 Gemm is slower than its convolution, or fails to compile.
    translation = translate(graph, use_gemm=False)
    _write(translation, inputs, stem)
    magnitudes = _worker(stem, ["--calibrate"], device)
    names = translation.net.blob_names()
    quantise(translation.net, {layer: magnitudes[name] for layer, name in names.items()})
    ncnn_net.write(translation.net, stem)


def _runner(folder: Path, variant: str, expected: list[Array], device: Device) -> Runner:
    stem = folder / ("int8" if variant.startswith("int8") else "float")
    outputs = [_Output(**fields) for fields in json.loads(stem.with_suffix(".json").read_text())]

    def run(iterations: int) -> Sample:
        with tempfile.TemporaryDirectory() as scratch:
            options = [f"--device={device.name}", f"--switches={json.dumps(_switches(variant))}"]
            options += [f"--iterations={iterations}", f"--output-dir={scratch}"]
            figures = _worker(stem, options + [f"--output={o.blob}" for o in outputs], device)
            tensors = list(map(_Output.tensor, outputs, load_outputs(Path(scratch))))
        verdict = agreement.approximate(tensors, expected)
        return Sample(iterations, figures.pop("median_ms"), verdict, figures)

    return run


def runners(case: Case, device: Device) -> dict[str, Runner]:
    name, model, inputs = f"{case.workload.name}/ncnn", case.tosa(), case.inputs
    if float_form := case.workload.float_form:
        obtain(float_form)
        model, inputs = float_form.model, float_form.real_inputs

    def make(folder: Path) -> None:
        document = tosa_graph.read_document(model)
        block = tosa_graph.main_block(document)
        if drop_final_tables(block):
            tosa_graph.write_document(document, folder / "trimmed.tosa")
        graph = tosa_graph.parse(block)
        _write(translate(graph, use_gemm=True), inputs, folder / "float")
        _write_int8(graph, inputs, folder / "int8", device)

    code = [Path(tosa_graph.__file__), *sorted(Path(__file__).parent.glob("ncnn*.py"))]
    folder = cached(f"{name}/files", [model, *inputs, PEERS_PINS, *code], make)
    trimmed = folder / "trimmed.tosa"
    expected = reference_outputs(name, trimmed, inputs) if trimmed.exists() else case.expected
    variants = _VARIANTS if device.is_software else _VARIANTS + _GPU_VARIANTS
    return {variant: _runner(folder, variant, expected, device) for variant in variants}
