"""ExecuTorch programs of a given size, written with flatc and tosac's own schema."""

import json
import struct
from pathlib import Path

from bench.locations import ROOT, TOOLCHAIN
from bench.process import call

_INT8 = 1
_HEADER_BYTES = 32


def write_program(path: Path, calls: int, constant_bytes: int) -> Path:
    """A chain of calls on the CPU, each with a constant of its own in one segment."""

    def tensor(**fields: int) -> object:
        content = {"type": _INT8, "shape": [constant_bytes], **fields}
        return {"content_type": "Tensor", "content": content}

    values = [tensor()]
    instructions = []
    for i in range(calls):
        values += [tensor(constant=i + 1), tensor()]
        arguments = [2 * i, 2 * i + 1, 2 * i + 2, 2 * i + 2]
        instructions.append({"action_type": "Kernel", "action": {"arguments": arguments}})
    method = {
        "name": "forward",
        "values": values,
        "inputs": [0],
        "outputs": [2 * calls],
        "chains": [{"instructions": instructions}],
        "kernels": [{"name": "aten::mul", "overload": "out"}],
    }
    segment_bytes = calls * constant_bytes
    program = {
        "methods": [method],
        "segments": [{"size": segment_bytes}],
        "constants": {"offsets": [0, *range(0, segment_bytes, constant_bytes)]},
    }
    source, schema = path.with_suffix(".program"), path.with_suffix(".fbs")
    source.write_text(json.dumps(program))
    ending = 'root_type Program; file_identifier "ET12"; file_extension "pte";'
    schema.write_text((ROOT / "pte/schema.fbs").read_text() + ending)
    call([TOOLCHAIN / "env/bin/flatc", "--binary", "-o", path.parent, schema, source])
    data = path.read_bytes()
    root, end = struct.unpack_from("<I", data)[0] + _HEADER_BYTES, len(data) + _HEADER_BYTES
    header = struct.pack("<I4s4sIQQ8x", root, data[4:8], b"eh00", 24, end, end)
    path.write_bytes(header + data[8:] + b"\x01" * segment_bytes)
    return path
