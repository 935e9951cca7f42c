"""Loading, resizing and converting."""

import ctypes
import inspect
import itertools
import operator
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from tosac import _library
from tosac._errors import UsageError
from tosac._ethos_u import Goal, ethos_u_options, files_read
from tosac._files import Data, FilePath, checked_path, refuse_to_overwrite, write_whole
from tosac._library import Handle, call
from tosac._ports import Port, both_scalar, by_index, read_port, shape_text
from tosac._shaders import PushConstants, Shaders, with_push_constants, with_shaders

InputShapes: TypeAlias = Sequence[Sequence[int]] | Mapping[str, Sequence[int]]
# In the order of tosac_format.
Format: TypeAlias = Literal["vgf", "tosa", "json", "mlir", "npz", "bin"]
_FORMATS: tuple[Format, ...] = get_args(Format)
_BY_SUFFIX: dict[str, Format] = {
    ".tosa": "tosa",
    ".json": "json",
    ".mlir": "mlir",
    ".tosamlir": "mlir",
}
_FOR_ETHOS_U: dict[str, Format] = {".npz": "npz", ".bin": "bin"}


class Model:
    """An immutable, verified model, which threads may share. load() makes one."""

    def __init__(self, handle: Handle) -> None:
        # ctypes would take a path or a number for a pointer.
        if not isinstance(handle, Handle):
            raise TypeError("a Model is made by tosac.load()")
        self._handle = handle
        inputs, outputs = ctypes.c_size_t(), ctypes.c_size_t()
        call("model_port_counts", handle, inputs, outputs)
        self._inputs = tuple(read_port("model_input", handle, i) for i in range(inputs.value))
        self._outputs = tuple(read_port("model_output", handle, i) for i in range(outputs.value))

    @property
    def inputs(self) -> tuple[Port, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        return self._outputs

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(port.tosa_type + shape_text(port.shape) for port in ports)
            for ports in (self.inputs, self.outputs)
        )
        return f"<tosac.Model ({inputs}) -> ({outputs})>"


Source: TypeAlias = Model | FilePath | Data


def _warn_of(model: Handle) -> None:
    """Each warning is attributed to the line that called into this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for index in itertools.count():
        warning = ctypes.c_char_p()
        call("model_warning", model, index, warning)
        if warning.value is None:
            return
        warnings.warn(_library.text(warning.value), stacklevel=level)


def _read(source: Source) -> Model:
    if isinstance(source, Model):
        return source
    if isinstance(source, Data):
        data = bytes(source)
        handle = Handle("model", "model_load_memory", data, len(data))
    else:
        handle = Handle("model", "model_load_file", _library.c_string(checked_path(source)))
    _warn_of(handle)
    return Model(handle)


def _checked_shape(given: Sequence[int | None], port: Port) -> tuple[int, ...]:
    try:
        shape = tuple(operator.index(size) for size in given)  # type: ignore[arg-type]
    except TypeError:
        message = f"the shape of input {port.name!r} is {given!r}; give it in full, as integers"
        raise UsageError(message) from None
    # ctypes would wrap a larger one.
    if not all(0 < size < 2**63 for size in shape):
        raise UsageError(f"input {port.name!r} cannot have the shape {shape_text(shape)}")
    return (1,) * len(port.shape) if both_scalar(shape, port.shape) else shape


def _resized(model: Model, input_shapes: InputShapes) -> Model:
    if any(isinstance(item, int) for item in input_shapes):
        raise UsageError(f"input_shapes takes a shape for each input, as in [{input_shapes}]")
    given = by_index(model.inputs, input_shapes)
    shapes = [_checked_shape(given.get(i, p.shape), p) for i, p in enumerate(model.inputs)]
    if shapes == [port.shape for port in model.inputs]:
        return model
    entries = [_library.Shape(len(s), (ctypes.c_int64 * len(s))(*s)) for s in shapes]
    table = (_library.Shape * len(entries))(*entries)
    return Model(Handle("model", "model_with_input_shapes", model._handle, table, len(table)))


def load(
    source: Source,
    *,
    input_shapes: InputShapes | None = None,
    shaders: Shaders | None = None,
    push_constants: PushConstants | None = None,
) -> Model:
    """Reads a model from a path or from bytes, in any format that the tosac command reads.

    `input_shapes`, by position or by name, fixes unknown dimensions or resizes a fully
    convolutional model. `shaders` gives custom shaders their GLSL or SPIR-V, as paths or bytes, and
    `push_constants` their values, as bytes or arrays. Each is one value, for the only shader, or a
    mapping by name or position. `source` may be a Model, which is left as it was.
    """
    model = _read(source)
    if input_shapes is not None:
        model = _resized(model, input_shapes)
    if shaders is not None:
        model = Model(with_shaders(model._handle, shaders))
    if push_constants is not None:
        model = Model(with_push_constants(model._handle, push_constants))
    return model


def convert(
    model: Source,
    output: FilePath | None = None,
    *,
    format: Format | None = None,
    target: FilePath = "vulkan",
    config: FilePath | Sequence[FilePath] = (),
    system_config: str | None = None,
    memory_mode: str | None = None,
    arena_cache_size: int | None = None,
    optimise: Goal | None = None,
) -> bytes:
    """Returns the model's file in a format, and writes it to `output` if that is given.

    The format is by default that of the output's extension, or else VGF. For a `target` such as
    "ethos-u55-128", or the path of an MLIA profile, it is "npz" (the default without an output) or
    "bin", and the options after `target` are those of the tosac command.
    """
    suffix = Path(output or "").suffix.lower()
    if format is not None and format not in _FORMATS:
        raise UsageError(f"there is no format {format!r}, only {', '.join(_FORMATS)}")
    if target == "vulkan":
        given = (system_config, memory_mode, arena_cache_size, optimise)
        if config or format in _FOR_ETHOS_U.values() or any(item is not None for item in given):
            raise UsageError("these options need an Ethos-U target, such as 'ethos-u55-128'")
        format = format or _BY_SUFFIX.get(suffix, "vgf")
        blob = Handle("blob", "model_convert", load(model)._handle, _FORMATS.index(format))
    else:
        format = format or ("npz" if output is None else _FOR_ETHOS_U.get(suffix))
        if format is None or format not in _FOR_ETHOS_U.values():
            raise UsageError("an Ethos-U output needs the extension or format 'npz' or 'bin'")
        options = ethos_u_options(
            target, config, system_config, memory_mode, arena_cache_size, optimise
        )
        handle = load(model)._handle
        blob = Handle("blob", "model_to_ethos_u", handle, options, _FORMATS.index(format))
    start, size = ctypes.c_void_p(), ctypes.c_size_t()
    call("blob_bytes", blob, start, size)
    # ctypes.string_at() stops at 2 GiB.
    data = bytes((ctypes.c_char * size.value).from_address(start.value or 0))
    if output is not None:
        read = [model] if isinstance(model, str | os.PathLike) else []
        refuse_to_overwrite(output, [*read, *files_read(target, config)])
        write_whole(Path(output), data)
    return data
