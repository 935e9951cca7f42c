"""A workload made ready to run: its VGF, its inputs and the right outputs."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.cache import cached
from bench.locations import TOSAC
from bench.process import BenchError, call
from bench.tosa_graph import Array, Shape
from bench.workloads import Workload, numbered

_SEED = 0
_DTYPES = {"bool": "?", "int8": "i1", "int16": "i2", "int32": "i4", "fp16": "f2", "fp32": "f4"}


@dataclass(frozen=True)
class Case:
    workload: Workload
    vgf: Path
    inputs: list[Path]
    expected: list[Array]

    @property
    def is_integer(self) -> bool:
        return all(np.load(path, mmap_mode="r").dtype.kind != "f" for path in self.inputs)

    def tosa(self) -> Path:
        if self.vgf == self.workload.model:
            raise BenchError("it needs a .tosa file")
        return self.workload.model


def input_options(inputs: list[Path]) -> list[str]:
    return [f"--input={path}" for path in inputs]


def load_outputs(folder: Path) -> list[Array]:
    return [np.load(path) for path in numbered(folder, "output")]


def reference_outputs(name: str, model: Path, inputs: list[Path]) -> list[Array]:
    def interpret(folder: Path) -> None:
        options = ["--backend=reference", f"--output-dir={folder}", *input_options(inputs)]
        call([TOSAC, "run", model, *options])

    return load_outputs(cached(f"{name}/reference", [model, *inputs], interpret))


def _random(generator: np.random.Generator, type_name: str, shape: Shape) -> Array:
    if type_name not in _DTYPES or -1 in shape:
        raise BenchError(f"no random input is made of type {type_name} and shape {list(shape)}")
    dtype = np.dtype(_DTYPES[type_name])
    values = (
        generator.normal(size=shape) if dtype.kind == "f" else generator.integers(-128, 128, shape)
    )
    return values.astype(dtype)


def prepare(workload: Workload, scratch: Path, input_shape: Shape | None = None) -> Case:
    name, model, vgf = workload.name, workload.model, scratch / "model.vgf"
    command = [str(TOSAC), "convert", str(model), "-o", str(vgf), "--json"]
    if input_shape:
        size = "x".join(map(str, input_shape))
        command.append(f"--input-shape={size}")
        name, model = f"{name}/{size}", vgf
    ports = json.loads(call(command))["inputs"]
    if workload.model.suffix == ".vgf":
        vgf = workload.model
    inputs = [] if input_shape else workload.real_inputs
    if not inputs:
        generator = np.random.default_rng(_SEED)
        inputs = [scratch / f"input_{index}.npy" for index in range(len(ports))]
        for path, port in zip(inputs, ports, strict=True):
            np.save(path, _random(generator, port["dtype"], tuple(port["shape"])))
    return Case(workload, vgf, inputs, reference_outputs(name, model, inputs))
