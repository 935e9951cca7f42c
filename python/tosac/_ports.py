"""A model's inputs and outputs, and the arrays that suit them."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from tosac import _library
from tosac._errors import MalformedError, UsageError

Array: TypeAlias = NDArray[Any]
Inputs: TypeAlias = Array | np.generic | Sequence[Array] | Mapping[str, Array]
Shape: TypeAlias = tuple[int | None, ...]
_Value = TypeVar("_Value")

# By tosac_dtype. The types that NumPy lacks are as in the command's .npy files.
_TYPES = {
    1: ("bool", "?"),
    2: ("int4", "i1"),
    3: ("int8", "i1"),
    4: ("int16", "<i2"),
    5: ("int32", "<i4"),
    6: ("int48", "<i8"),
    7: ("fp16", "<f2"),
    8: ("bf16", "V2"),
    9: ("fp32", "<f4"),
    10: ("fp8e4m3", "V1"),
    11: ("fp8e5m2", "u1"),
    12: ("uint8", "u1"),
    13: ("uint16", "<u2"),
}
_ML_DTYPES = {"bf16": "bfloat16", "fp8e4m3": "float8_e4m3fn", "fp8e5m2": "float8_e5m2"}
_TAKES_AN_ARRAY = "takes an array: read a file with np.load, or raw bytes with np.fromfile"
# The transpose that takes the first to the second.
_LAYOUTS = {
    (0, 2, 3, 1): ("NCHW", "NHWC"),
    (0, 3, 1, 2): ("NHWC", "NCHW"),
    (1, 2, 0): ("CHW", "NHWC"),
    (2, 0, 1): ("HWC", "NCHW"),
}


@dataclass(frozen=True)
class Port:
    """An input or output. An unknown dimension is None."""

    name: str
    dtype: np.dtype[Any]
    shape: Shape
    tosa_type: str


def read_port(function: str, model: _library.Handle, index: int) -> Port:
    port = _library.Port()
    _library.call(function, model, index, port)
    tosa_type, dtype = _TYPES[port.dtype]
    shape = tuple(None if size < 0 else size for size in port.shape[: port.rank])
    return Port(_library.text(port.name), np.dtype(dtype), shape, tosa_type)


def shape_text(shape: Sequence[int | None]) -> str:
    return f"[{','.join('?' if size is None else str(size) for size in shape)}]"


def both_scalar(a: Shape, b: Shape) -> bool:
    """SPIR-V has no rank 0, so () and (1,) stand for each other."""
    return a in ((), (1,)) and b in ((), (1,))


def _listing(ports: Sequence[Port]) -> str:
    return ", ".join(f"{p.name!r} {p.tosa_type}{shape_text(p.shape)}" for p in ports) or "none"


def by_index(
    ports: Sequence[Port], given: Sequence[_Value] | Mapping[str, _Value]
) -> dict[int, _Value]:
    """A sequence has a value for every port; a mapping may leave some out."""
    if not isinstance(given, Mapping):
        if len(given) != len(ports):
            raise UsageError(
                f"{len(given)} inputs were given, but the model's are {_listing(ports)}"
            )
        return dict(enumerate(given))
    names = [port.name for port in ports]
    for name in given:
        if name not in names:
            raise UsageError(f"the model has no input named {name!r}, only {_listing(ports)}")
        if names.count(name) > 1:
            raise UsageError(f"several inputs are named {name!r}; give them by position")
    return {names.index(name): value for name, value in given.items()}


def _holds(dtype: np.dtype[Any], port: Port) -> bool:
    if dtype.itemsize != port.dtype.itemsize:
        return False
    if port.tosa_type in _ML_DTYPES:
        is_raw = dtype.kind == "u" or (dtype.type is np.void and dtype.names is None)
        return is_raw or dtype.name == _ML_DTYPES[port.tosa_type]
    if port.tosa_type in ("int8", "int16", "uint8", "uint16"):
        return dtype.kind in "iu"
    return bool(dtype.kind == port.dtype.kind)


def _wrong_dtype(dtype: np.dtype[Any], port: Port) -> str:
    remedy = f"convert it with .astype('{port.dtype.name}')"
    if port.tosa_type in _ML_DTYPES:
        bits = 8 * port.dtype.itemsize
        remedy = f"give the raw bits as uint{bits}, or use ml_dtypes.{_ML_DTYPES[port.tosa_type]}"
    elif port.dtype.kind in "iu" and dtype.kind == "f":
        remedy = f"quantise it first: round(x / scale) + zero_point, clipped, then {remedy}"
    return f"input {port.name!r} takes {port.tosa_type}, but the array holds {dtype.name}: {remedy}"


def _fits(given: Sequence[int], wanted: Shape) -> bool:
    return len(given) == len(wanted) and all(
        size in (None, actual) for actual, size in zip(given, wanted, strict=True)
    )


def _layout_remedy(given: tuple[int, ...], wanted: Shape) -> str | None:
    for order, layouts in _LAYOUTS.items():
        sizes = wanted[4 - len(order) :]
        if (len(given), len(wanted)) == (len(order), 4) and _fits([given[i] for i in order], sizes):
            use = f"x.transpose{order}" + ("[None]" if len(order) == 3 else "")
            return "the array looks like {} and the model like {}; use {}".format(*layouts, use)
    return None


def _wrong_shape(given: tuple[int, ...], port: Port) -> str:
    message = (
        f"input {port.name!r} is {shape_text(port.shape)}, but the array is {shape_text(given)}"
    )
    if port.shape and _fits(given, port.shape[1:]):
        message += ": the batch dimension is missing; use x[None]"
    elif remedy := _layout_remedy(given, port.shape):
        message += f": {remedy}"
    elif len(given) == len(port.shape):
        message += f": to resize a fully convolutional model, load it with input_shapes=[{given}]"
    return message


def _dense(given: object, port: Port) -> Array:
    """Row-major and little-endian. No number is ever converted."""
    if isinstance(given, str | bytes | os.PathLike):
        raise MalformedError(f"input {port.name!r} {_TAKES_AN_ARRAY}")
    array = np.asarray(given)
    faults = [] if _holds(array.dtype, port) else [_wrong_dtype(array.dtype, port)]
    if not both_scalar(array.shape, port.shape) and not _fits(array.shape, port.shape):
        faults.append(_wrong_shape(array.shape, port))
    if faults:
        raise MalformedError("\n  ".join(faults))
    if array.size == 0:
        raise MalformedError(f"input {port.name!r} is {shape_text(array.shape)}, which is empty")
    if array.dtype.kind == "u" and port.dtype.kind == "i":
        largest, limit = int(array.max()), int(np.iinfo(port.dtype).max)
        if largest > limit:
            raise MalformedError(
                f"input {port.name!r} holds {largest}, but the model reads signed "
                f"{port.tosa_type}: apply its zero point, such as -{limit + 1}"
            )
    if array.dtype.byteorder == ">":
        array = array.byteswap().view(array.dtype.newbyteorder("<"))
    if port.tosa_type == "bool":
        array = array.view(np.uint8) != 0
    return np.asarray(array, order="C")


def input_arrays(ports: Sequence[Port], inputs: Inputs) -> list[Array]:
    if isinstance(inputs, str | bytes):
        raise UsageError(f"an input {_TAKES_AN_ARRAY}")
    if isinstance(inputs, Mapping):
        # As numpy.savez names the arrays that it was given by position.
        numbered = [f"arr_{index}" for index in range(len(inputs))]
        if set(inputs) == set(numbered) and not any(port.name in numbered for port in ports):
            inputs = [inputs[name] for name in numbered]
    given = by_index(ports, inputs if isinstance(inputs, Sequence | Mapping) else [inputs])
    for index, port in enumerate(ports):
        if index not in given:
            raise UsageError(f"no array was given for input {port.name!r}")
    return [_dense(given[index], port) for index, port in enumerate(ports)]


def buffers(arrays: Sequence[Array]) -> "ctypes.Array[_library.Buffer]":
    """The caller keeps the arrays alive."""
    entries = [_library.Buffer(array.ctypes.data, array.nbytes) for array in arrays]
    return (_library.Buffer * len(entries))(*entries)
