"""What a model's custom shaders leave for its user to give."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from tosac._errors import UsageError
from tosac._files import Data, FilePath, read_file
from tosac._library import Handle, c_string
from tosac._ports import Array

Code: TypeAlias = FilePath | Data
Values: TypeAlias = Data | Array | np.generic
# The keys are names or positions.
Shaders: TypeAlias = Code | Mapping[Any, Code]
PushConstants: TypeAlias = Values | Mapping[Any, Values]


def _by_shader(given: object) -> list[tuple[bytes, Any]]:
    if isinstance(given, Mapping):
        return [(c_string(str(shader)), value) for shader, value in given.items()]
    return [(b"", given)]


def _block(values: Values) -> bytes:
    if isinstance(values, Data):
        return bytes(values)
    # Python's own numbers do not say how wide the shader's are.
    if not isinstance(values, np.ndarray | np.generic) or values.dtype.hasobject:
        raise UsageError("give push constants as bytes, or as an array such as np.float32([1, 2])")
    # NumPy's defaults, which a block that allows padding would take and misread.
    if values.dtype.name in ("float64", "int64"):
        raise UsageError(
            f"the push constants are {values.dtype.name}: use a 32-bit type, or .tobytes() if the "
            "shader's are 64-bit"
        )
    return bytes(np.asarray(values, values.dtype.newbyteorder("<")).tobytes())


def with_shaders(model: Handle, shaders: Shaders) -> Handle:
    for shader, code in _by_shader(shaders):
        data = bytes(code) if isinstance(code, Data) else read_file(code)
        model = Handle("model", "model_with_shader_code", model, shader, data, len(data))
    return model


def with_push_constants(model: Handle, push_constants: PushConstants) -> Handle:
    for shader, values in _by_shader(push_constants):
        data = _block(values)
        model = Handle("model", "model_with_push_constants", model, shader, data, len(data))
    return model
