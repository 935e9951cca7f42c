"""Runs a VGF on the kernels through the C API.

A process spends longer setting glslang up than compiling a small model, so one runs many cases.
"""

import ctypes
import functools
from pathlib import Path
from typing import Any

import numpy as np

from tests.conformance.case import BUILD

BACKEND_COMPUTE = 1
# By tosac_dtype, as Arm's tools store them.
DTYPES = ["", "?", "i1", "i1", "i2", "i4", "i8", "f2", "V2", "f4", "V1", "u1", "i1", "i2"]


class LibraryError(Exception):
    pass


class Port(ctypes.Structure):
    _fields_ = [
        ("struct_size", ctypes.c_size_t),
        ("name", ctypes.c_char_p),
        ("dtype", ctypes.c_int32),
        ("rank", ctypes.c_size_t),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("size_bytes", ctypes.c_size_t),
    ]


class RunnerOptions(ctypes.Structure):
    _fields_ = [
        ("struct_size", ctypes.c_size_t),
        ("backend", ctypes.c_int32),
        ("device", ctypes.c_char_p),
    ]


class Buffer(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("size_bytes", ctypes.c_size_t)]


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(BUILD / "lib/libtosac.so"))
    library.tosac_last_error.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: Any) -> None:
    if getattr(_library(), f"tosac_{name}")(*arguments) != 0:
        raise LibraryError(_library().tosac_last_error().decode())


def _buffers(arrays: list[Any]) -> tuple[Any, ctypes.c_size_t]:
    buffers = [Buffer(array.ctypes.data, array.nbytes) for array in arrays]
    return (Buffer * len(arrays))(*buffers), ctypes.c_size_t(len(arrays))


def _empty_outputs(model: ctypes.c_void_p) -> list[Any]:
    inputs, outputs = ctypes.c_size_t(), ctypes.c_size_t()
    _call("model_port_counts", model, ctypes.byref(inputs), ctypes.byref(outputs))
    arrays = []
    for index in range(outputs.value):
        port = Port(ctypes.sizeof(Port))
        _call("model_output", model, ctypes.c_size_t(index), ctypes.byref(port))
        arrays.append(np.zeros(port.shape[: port.rank], DTYPES[port.dtype]))
    return arrays


def save_for_verifier(path: Path, array: Any) -> None:
    """Arm's verifier wants a byte order even for raw bytes, which np.save() leaves out."""
    descr = array.dtype.str.replace("|V", "<V")
    with path.open("wb") as file:
        header = {"descr": descr, "fortran_order": False, "shape": array.shape}
        np.lib.format.write_array_header_1_0(file, header)  # type: ignore[no-untyped-call]
        file.write(array.tobytes())


def run_kernels(vgf: Path, input_files: list[Path], output_dir: Path) -> None:
    """Writes the files that `tosac run` would."""
    model, runner = ctypes.c_void_p(), ctypes.c_void_p()
    options = RunnerOptions(ctypes.sizeof(RunnerOptions), BACKEND_COMPUTE)
    inputs = [np.asarray(np.load(file), order="C") for file in input_files]
    try:
        _call("model_load_file", bytes(vgf), ctypes.byref(model))
        _call("runner_create", model, ctypes.byref(options), ctypes.byref(runner))
        outputs = _empty_outputs(model)
        _call("runner_run", runner, *_buffers(inputs), *_buffers(outputs))
    finally:
        _library().tosac_runner_destroy(runner)
        _library().tosac_model_destroy(model)
    output_dir.mkdir()
    for position, array in enumerate(outputs):
        save_for_verifier(output_dir / f"output_{position}.npy", array)
