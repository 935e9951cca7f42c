"""Writes ExecuTorch programs by ExecuTorch's own schema, without PyTorch."""

import json
import struct

from tests.harness import ROOT, judge, missing

SCHEMA = ROOT / ".toolchain/older-exporter/executorch/exir/_serialize/program.fbs"


def tensor(sizes, dtype="CHAR", offset=None, **fields):
    if offset is not None:
        fields["allocation_info"] = {"memory_id": 1, "memory_offset_low": offset}
    return {"val_type": "Tensor", "val": {"scalar_type": dtype, "sizes": sizes, **fields}}


def call(kind, **fields):
    return {"instr_args_type": kind, "instr_args": fields}


class Method:
    """Its values go by their indices, and delegate N has the program's payload `payload`."""

    def __init__(self, name="forward"):
        self.instructions = []
        lists = {key: [] for key in ("values", "inputs", "outputs", "operators", "delegates")}
        self.plan = {"name": name, "chains": [{"instructions": self.instructions}], **lists}

    def _add(self, key, item):
        self.plan[key].append(item)
        return len(self.plan[key]) - 1

    def tensor(self, sizes, dtype="CHAR", **fields):
        return self._add("values", tensor(sizes, dtype, **fields))

    def literal(self, value):
        if isinstance(value, list):
            kind, fields = "IntList", {"items": [self.literal(each) for each in value]}
        else:
            kind = {bool: "Bool", int: "Int", float: "Double", str: "String"}[type(value)]
            fields = {f"{kind.lower()}_val": value}
        return self._add("values", {"val_type": kind, "val": fields})

    def input(self, *type_, **fields):
        self._add("inputs", self.tensor(*type_, **fields))
        return self.plan["inputs"][-1]

    def kernel(self, name, inputs, literals, result):
        index = self._add("operators", {"name": name, "overload": "out"})
        arguments = [*inputs, *map(self.literal, literals), result, result]
        self.instructions.append(call("KernelCall", op_index=index, args=arguments))
        return result

    def delegate(self, backend, payload, inputs, result, location="INLINE", specs=()):
        place = {"location": location, "index": payload}
        specs = [{"key": key, "value": list(value)} for key, value in specs]
        index = self._add("delegates", {"id": backend, "processed": place, "compile_specs": specs})
        self.instructions.append(call("DelegateCall", delegate_index=index, args=[*inputs, result]))
        return result

    def returning(self, *values):
        return {**self.plan, "outputs": values}


def save_program(path, plans, inline=(), segments=(), **fields):
    program = {"execution_plan": plans, "segments": [], **fields}
    program["backend_delegate_data"] = [{"data": list(payload)} for payload in inline]
    tail = b""
    for segment in segments:
        program["segments"].append({"offset": len(tail) + 16, "size": len(segment)})
        tail += bytes(16) + segment
    path.with_suffix(".json").write_text(json.dumps(program))
    schema = SCHEMA if SCHEMA.exists() else missing("ExecuTorch, which ./dev test installs")
    judge("flatc", "--binary", "-o", path.parent, schema, path.with_suffix(".json"))
    if segments:
        data = path.read_bytes()
        root, end = struct.unpack_from("<I", data)[0] + 32, len(data) + 32
        header = struct.pack("<I4s4sIQQ8x", root, data[4:8], b"eh00", 24, end, end)
        path.write_bytes(header + data[8:] + tail)
    return path


def write_program(path, payload, in_segment=False, backend="EthosUBackend", edit=lambda plan: None):
    """A delegate, an operator on the CPU, and the delegate again.

    The last reads a view of the operator's result, which has a value but no instruction.
    """
    flags = {"key": "compile_flags", "value": list(b"--memory-mode=Sram_Only --verbose-all")}
    place = {"location": "SEGMENT" if in_segment else "INLINE"}
    instructions = [
        call("DelegateCall", args=[0, 1]),
        call("KernelCall", args=[1, 2, 3, 3]),
        call("DelegateCall", args=[4, 5]),
    ]
    plan = {
        "name": "forward",
        "values": [
            *(tensor([10], offset=0), tensor([40], offset=100)),
            {"val_type": "Int", "val": {"int_val": 2}},
            *(tensor([10], offset=200), tensor([10], offset=200), tensor([40], offset=100)),
        ],
        "inputs": [0],
        "outputs": [5],
        "chains": [{"instructions": instructions}],
        "operators": [{"name": "aten::topk", "overload": "values"}],
        "delegates": [{"id": backend, "processed": place, "compile_specs": [flags]}],
    }
    edit(plan)
    return save_program(path, [plan], **{"segments" if in_segment else "inline": [payload]})
