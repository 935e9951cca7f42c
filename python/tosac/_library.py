"""libtosac, as tosac.h declares it. ctypes releases the interpreter's lock during every call."""

import ctypes
import os
import sys
import weakref
from ctypes import POINTER, c_char_p, c_double, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, ClassVar, NoReturn

from tosac._errors import BY_STATUS, InternalError, UsageError


class Sized(ctypes.Structure):
    """A structure that starts with its own size."""

    _fields_: ClassVar[list[Any]] = [("struct_size", c_size_t)]

    def __init__(self, **members: Any) -> None:
        super().__init__(struct_size=ctypes.sizeof(self), **members)


class Port(Sized):
    _fields_ = [
        ("name", c_char_p),
        ("dtype", c_int32),
        ("rank", c_size_t),
        ("shape", POINTER(c_int64)),
        ("size_bytes", c_size_t),
    ]


class Shape(ctypes.Structure):
    _fields_ = [("rank", c_size_t), ("dimensions", POINTER(c_int64))]


class Buffer(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("size_bytes", c_size_t)]


class EthosUOptions(Sized):
    _fields_ = [
        ("target", c_char_p),
        ("configs", POINTER(c_char_p)),
        ("config_count", c_size_t),
        ("system_config", c_char_p),
        ("memory_mode", c_char_p),
        ("arena_cache_size", POINTER(c_int64)),
        ("optimise", c_int32),
    ]


class RunnerOptions(Sized):
    _fields_ = [("backend", c_int32), ("device", c_char_p), ("cache_dir", c_char_p)]


class RunnerInfo(Sized):
    _fields_ = [("backend", c_int32), ("device_name", c_char_p), ("last_run_ms", c_double)]


class ValidationOptions(Sized):
    _fields_ = [
        ("artifact", c_void_p),
        ("runner", POINTER(RunnerOptions)),
        ("inputs", POINTER(Buffer)),
        ("input_count", c_size_t),
        ("seed", c_uint64),
        ("tolerance", POINTER(c_double)),
    ]


class ValidationInfo(Sized):
    _fields_ = [
        ("passed", c_int32),
        ("backend", c_int32),
        ("device_name", c_char_p),
        ("output_count", c_size_t),
        ("culprit", c_char_p),
        ("explanation", c_char_p),
        ("custom_shader_count", c_size_t),
    ]


class Comparison(Sized):
    _fields_ = [
        ("name", c_char_p),
        ("summary", c_char_p),
        ("passed", c_int32),
        ("bit_exact", c_int32),
        ("constant", c_int32),
        ("mismatches", c_int64),
        ("max_error", c_double),
    ]


_RESULT = POINTER(c_void_p)
_PARAMETERS: dict[str, list[Any]] = {
    "set_limits": [c_char_p],
    "model_load_file": [c_char_p, _RESULT],
    "model_load_memory": [c_char_p, c_size_t, _RESULT],
    "model_warning": [c_void_p, c_size_t, POINTER(c_char_p)],
    "model_port_counts": [c_void_p, POINTER(c_size_t), POINTER(c_size_t)],
    "model_input": [c_void_p, c_size_t, POINTER(Port)],
    "model_output": [c_void_p, c_size_t, POINTER(Port)],
    "model_with_input_shapes": [c_void_p, POINTER(Shape), c_size_t, _RESULT],
    "model_with_shader_code": [c_void_p, c_char_p, c_char_p, c_size_t, _RESULT],
    "model_with_push_constants": [c_void_p, c_char_p, c_char_p, c_size_t, _RESULT],
    "model_convert": [c_void_p, c_int32, _RESULT],
    "model_to_ethos_u": [c_void_p, POINTER(EthosUOptions), c_int32, _RESULT],
    "model_validate": [c_void_p, POINTER(ValidationOptions), _RESULT],
    "blob_bytes": [c_void_p, _RESULT, POINTER(c_size_t)],
    "runner_create": [c_void_p, POINTER(RunnerOptions), _RESULT],
    "runner_run": [c_void_p, POINTER(Buffer), c_size_t, POINTER(Buffer), c_size_t],
    "runner_get_info": [c_void_p, POINTER(RunnerInfo)],
    "validation_get_info": [c_void_p, POINTER(ValidationInfo)],
    "validation_output": [c_void_p, c_size_t, POINTER(Comparison)],
}


def _library_path() -> str:
    if chosen := os.environ.get("TOSAC_LIBRARY"):
        return chosen
    # The wheel's libraries are under the prefix, where its commands find them whatever Python's
    # version. We are in PREFIX/lib/python3.N/site-packages, in PREFIX after pip's --target, or in
    # the checkout after its --editable.
    site = Path(__file__).absolute().parents[1]
    own = site.parent.parent.parent if site.name.endswith("-packages") else site
    for prefix in (site, own, Path(sys.prefix)):
        path = prefix / "libexec/tosac/libtosac.so"
        if path.is_file():
            return str(path)
    raise ImportError(f"{path} is missing: install tosac again, or set TOSAC_LIBRARY to a libtosac")


def _open() -> ctypes.CDLL:
    path = _library_path()
    try:
        library = ctypes.CDLL(path)
        for name, parameters in _PARAMETERS.items():
            getattr(library, f"tosac_{name}").argtypes = parameters
    except (OSError, AttributeError) as error:
        raise ImportError(f"cannot use {path}: {error}") from None
    for kind in ("model", "blob", "runner", "validation"):
        destroy = getattr(library, f"tosac_{kind}_destroy")
        destroy.argtypes, destroy.restype = [c_void_p], None
    library.tosac_last_error.restype = library.tosac_version.restype = c_char_p
    return library


_LIBRARY = _open()


def text(string: bytes) -> str:
    """Names from a model need not be UTF-8."""
    return string.decode(errors="backslashreplace")


def c_string(string: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(string)
    if b"\0" in encoded:
        raise UsageError(f"{string!r} has a null character")
    return encoded


def version() -> str:
    return text(_LIBRARY.tosac_version())


def call(name: str, *arguments: Any) -> None:
    if status := getattr(_LIBRARY, f"tosac_{name}")(*arguments):
        raise BY_STATUS.get(status, InternalError)(text(_LIBRARY.tosac_last_error()))


def _destroy(kind: str, pointer: c_void_p, process: int) -> None:
    # After a fork, the driver would wait for threads that only the parent has.
    if kind != "runner" or os.getpid() == process:
        getattr(_LIBRARY, f"tosac_{kind}_destroy")(pointer)


class Handle:
    """Owns what a function returns in its last parameter. A call keeps its arguments alive."""

    def __init__(self, kind: str, function: str, *arguments: Any) -> None:
        pointer = c_void_p()
        call(function, *arguments, ctypes.byref(pointer))
        self._as_parameter_ = pointer
        self.destroy = weakref.finalize(self, _destroy, kind, pointer, os.getpid())
        # A daemon thread may still be using the object when the interpreter exits.
        self.destroy.atexit = False  # type: ignore[misc]

    def __reduce__(self) -> NoReturn:
        raise TypeError("tosac's objects cannot be pickled; pass on the bytes of tosac.convert()")
