"""Reads a .tosa file with Arm's schema, independently of tosac."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bench.locations import package_file
from bench.process import BenchError, call

Array: TypeAlias = NDArray[Any]
Shape = tuple[int, ...]

_DTYPES = {
    "BOOL": "?",
    "INT8": "i1",
    "INT16": "<i2",
    "INT32": "<i4",
    "FP16": "<f2",
    "FP32": "<f4",
}


@dataclass(frozen=True)
class Tensor:
    shape: Shape
    dtype: str
    data: Array | None = None


@dataclass(frozen=True)
class Operator:
    op: str
    inputs: tuple[str, ...]
    output: str
    attribute: dict[str, Any]


@dataclass(frozen=True)
class Graph:
    tensors: dict[str, Tensor]
    # In an order that they can run in, without the constants and what no output needs.
    operators: list[Operator]
    inputs: list[str]
    outputs: list[str]

    def constant(self, name: str) -> Array:
        data = self.tensors[name].data
        if data is None:
            raise BenchError(f"'{name}' is not a constant")
        return data


def _flatc(*arguments: str | Path, source: Path) -> None:
    flatc, schema = (package_file("tosa_tools", f"bin/{name}") for name in ("flatc", "tosa.fbs"))
    call([flatc, *arguments, schema, *(["--"] if "--json" in arguments else []), source])


def read_document(model: Path) -> Any:
    """The file in flatc's JSON form."""
    with tempfile.TemporaryDirectory() as scratch:
        _flatc("--json", "--strict-json", "--raw-binary", "-o", scratch, source=model)
        return json.loads((Path(scratch) / f"{model.stem}.json").read_text())


def write_document(document: Any, model: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch) / f"{model.stem}.json"
        source.write_text(json.dumps(document))
        _flatc("--binary", "-o", model.parent, source=source)


def main_block(document: Any) -> Any:
    return document["regions"][0]["blocks"][0]


def _tensor(fields: Any) -> Tensor:
    if fields["type"] not in _DTYPES:
        raise BenchError(f"tensors of {fields['type']} are not translated")
    shape, dtype = tuple(fields.get("shape", [])), _DTYPES[fields["type"]]
    if not fields.get("data"):
        return Tensor(shape, dtype)
    # Writers may pad the data.
    values = np.frombuffer(bytes(fields["data"]), dtype, count=int(np.prod(shape)))
    return Tensor(shape, dtype, values.reshape(shape))


def needed_in_order(producers: dict[str, Operator], outputs: list[str]) -> list[Operator]:
    ordered: dict[str, Operator] = {}
    stack = outputs[::-1]
    while stack:
        operator = producers.get(stack[-1])
        operands = operator.inputs if operator else ()
        if waiting := [name for name in operands if name in producers and name not in ordered]:
            stack += waiting[::-1]
        elif stack.pop() and operator:
            ordered.setdefault(operator.output, operator)
    return list(ordered.values())


def parse(block: Any) -> Graph:
    tensors = {fields["name"]: _tensor(fields) for fields in block["tensors"]}
    for fields in block.get("shapes", []):
        values = np.frombuffer(bytes(fields.get("data", [])), "<i8")
        tensors[fields["name"]] = Tensor(values.shape, "<i8", values)
    producers = {}
    for fields in block["operators"]:
        if fields["op"] not in ("CONST", "CONST_SHAPE"):
            operands, attribute = tuple(fields.get("inputs", [])), fields.get("attribute", {})
            for output in fields.get("outputs", []):
                producers[output] = Operator(fields["op"], operands, output, attribute)
    outputs = block["outputs"]
    return Graph(tensors, needed_in_order(producers, outputs), block.get("inputs", []), outputs)
