"""Cases of what Arm's generator has none for, written through Arm's serializer."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tosa_tools.tosa_serializer as ts

from tests.conformance.case import Case, cached

TYPES = {"int8": np.int8, "fp16": np.float16, "fp32": np.float32}
SHAPES = [(), (5,), (2, 3), (2, 1, 3, 2)]


class Model:
    """Collects a graph and its inputs, and saves them as a case."""

    def __init__(self, folder: Path, type_name: str, shape: tuple[int, ...]) -> None:
        self.folder = folder
        self.dtype = getattr(ts.DType, type_name.upper())
        self.numpy_type = TYPES[type_name]
        self.shape = shape
        self.random = np.random.default_rng(len(shape))
        self.serializer = ts.TosaSerializer("", ts.ConstMode.EMBED, 1, 0, 2, False)
        self.block = self.serializer.currRegion.currBasicBlock
        self.files: dict[str, list[str]] = {"ifm_name": [], "ofm_name": [], "state_file": []}
        folder.mkdir(parents=True)

    def _save_values(self, name: str) -> Any:
        values = self.random.uniform(-128, 127, self.shape).astype(self.numpy_type)
        np.save(self.folder / f"{name}.npy", values)
        return values

    def input(self, name: str) -> str:
        self._save_values(name)
        self.block.addTensor(name, self.shape, self.dtype)
        self.block.addInput(name)
        self.files["ifm_name"].append(name)
        return name

    def output(self, name: str, shape: tuple[int, ...] | None = None) -> str:
        self.block.addTensor(name, self.shape if shape is None else shape, self.dtype)
        self.block.addOutput(name)
        self.files["ofm_name"].append(name)
        return name

    def variable(self, name: str) -> str:
        values = self._save_values(name).reshape(-1)
        self.block.addTensor(name, self.shape, self.dtype, values, "", False, True, name)
        self.files["state_file"].append(f"{name}.npy")
        return name

    def operator(self, name: str, inputs: list[str], output: str) -> None:
        """Arm's tools spell the access to a variable as IDENTITY, with the access's attribute."""
        attribute = ts.TosaSerializerAttribute()
        attribute.setAttribute(getattr(ts.Op, name))
        op = ts.Op.IDENTITY if name.startswith("VARIABLE") else getattr(ts.Op, name)
        self.serializer.addOperator(op, inputs, [output], attribute)

    def save(self) -> None:
        (self.folder / "test.tosa").write_bytes(self.serializer.serialize())
        description = {
            "tosa_file": "test.tosa",
            "ifm_file": [f"{name}.npy" for name in self.files["ifm_name"]],
            "ofm_file": [f"ref-{name}.npy" for name in self.files["ofm_name"]],
            **self.files,
        }
        (self.folder / "desc.json").write_text(json.dumps(description, indent=1))


def _initial_values(model: Model) -> None:
    first, second = model.variable("first"), model.variable("second")
    model.operator("VARIABLE_READ", [second], model.output("of_second"))
    model.operator("VARIABLE_READ", [first], model.output("of_first"))


def _write_then_read(model: Model) -> None:
    state = model.variable("state")
    model.operator("VARIABLE_WRITE", [model.input("new")], state)
    model.operator("VARIABLE_READ", [state], model.output("after"))


def _read_then_write(model: Model) -> None:
    state = model.variable("state")
    model.operator("VARIABLE_READ", [state], model.output("before"))
    model.operator("VARIABLE_WRITE", [model.input("new")], state)


def _reshape_by_constant(model: Model) -> None:
    shape = model.shape[::-1]
    model.serializer.addConst([len(shape)], ts.DType.SHAPE, np.array(shape, np.int64), "shape")
    model.operator("RESHAPE", [model.input("x"), "shape"], model.output("y", shape))


BUILDERS: dict[str, Callable[[Model], None]] = {
    "VARIABLE": _initial_values,
    "VARIABLE_WRITE": _write_then_read,
    "VARIABLE_READ": _read_then_write,
    "CONST_SHAPE": _reshape_by_constant,
}


def cases_of(operator: str, root: Path, quick: bool) -> list[Case]:
    def generate(folder: Path) -> Iterator[Case]:
        for type_name in TYPES:
            for shape in SHAPES[-1:] if quick else SHAPES:
                name = f"{operator.lower()}_rank{len(shape)}_{type_name}"
                model = Model(folder / name, type_name, shape)
                BUILDERS[operator](model)
                model.save()
                yield Case(operator, type_name, model.folder)

    return cached(root / operator.lower(), __file__, lambda folder: list(generate(folder)))
