"""Converts TOSA models to VGF, runs them on Vulkan and validates them, with NumPy arrays.

>>> model = tosac.load("upscaler.tosa")
>>> tosac.convert(model, "upscaler.vgf")
>>> (large,) = tosac.run("upscaler.vgf", small)
>>> assert tosac.validate(model, "upscaler.vgf").passed
>>> tosac.convert(model, "upscaler.npz", target="ethos-u55-128")
"""

from tosac import executorch as executorch
from tosac._errors import (
    DeviceError,
    Error,
    InternalError,
    MalformedError,
    OutOfMemoryError,
    UndefinedError,
    UnsupportedError,
    UsageError,
)
from tosac._library import version as _version
from tosac._limits import set_limits
from tosac._model import Model, convert, load
from tosac._ports import Port
from tosac._runner import Runner, run
from tosac._validation import Comparison, Validation, validate

__version__: str = _version()

__all__ = [
    "Comparison",
    "DeviceError",
    "Error",
    "InternalError",
    "MalformedError",
    "Model",
    "OutOfMemoryError",
    "Port",
    "Runner",
    "UndefinedError",
    "UnsupportedError",
    "UsageError",
    "Validation",
    "convert",
    "load",
    "run",
    "set_limits",
    "validate",
]

# Tracebacks and pickles then use the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
