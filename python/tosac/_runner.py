"""Running on a back end."""

import os
import threading
from typing import Literal, NoReturn, TypeAlias, cast, get_args

import numpy as np

from tosac import _library
from tosac._errors import UsageError
from tosac._files import FilePath
from tosac._library import Handle, c_string, call
from tosac._model import Model, Source, load
from tosac._ports import Array, Inputs, both_scalar, buffers, input_arrays

# In the order of tosac_backend.
Backend: TypeAlias = Literal["auto", "compute", "data-graph", "reference"]
BACKENDS: tuple[Backend, ...] = get_args(Backend)


def _commands_cache_folder() -> str:
    if own := os.environ.get("TOSAC_CACHE_DIR"):
        return own
    for variable, folder in (("XDG_CACHE_HOME", "tosac"), ("HOME", ".cache/tosac")):
        if (parent := os.environ.get(variable, "")).startswith("/"):
            return f"{parent}/{folder}"
    return ""


def runner_options(
    backend: Backend, device: int | str | None, cache: bool | FilePath
) -> _library.RunnerOptions:
    if backend not in BACKENDS:
        raise UsageError(f"there is no back end {backend!r}, only {', '.join(BACKENDS)}")
    if isinstance(cache, bool):
        cache = _commands_cache_folder() if cache else ""
    return _library.RunnerOptions(
        backend=BACKENDS.index(backend),
        device=None if device is None else c_string(str(device)),
        cache_dir=c_string(cache),
    )


class Runner:
    """A model compiled once, to run many times. Threads that share one take turns.

    A model with unknown dimensions is compiled by its first run, and again when they change.
    `device` is an index or part of a name, as `tosac devices` lists. `cache` is a folder for
    compiled shaders, True for that of the tosac command, or False.
    """

    def __init__(
        self,
        model: Source,
        *,
        backend: Backend = "auto",
        device: int | str | None = None,
        cache: bool | FilePath = True,
    ) -> None:
        self._options = runner_options(backend, device, cache)
        self._model = self._sized = load(model)
        self._lock = threading.Lock()
        self._process = os.getpid()
        self._handle: Handle | None = None
        self._closed = False
        self._backend: Backend | None = None
        self._device: str | None = None
        self._last_run_ms: float | None = None
        if not any(None in port.shape for port in self._model.inputs):
            self._compile(self._model)

    @property
    def model(self) -> Model:
        return self._model

    @property
    def backend(self) -> Backend | None:
        """Never "auto". None until the model is compiled."""
        return self._backend

    @property
    def device(self) -> str | None:
        """The device's name. None until the model is compiled."""
        return self._device

    @property
    def last_run_ms(self) -> float | None:
        """From submission to completion, without the copies. None before the first run."""
        return self._last_run_ms

    def run(self, inputs: Inputs = ()) -> list[Array]:
        """Takes one array, a sequence or a mapping by name. Returns new arrays, in order."""
        if os.getpid() != self._process:
            raise UsageError("a runner does not survive a fork: make one in each process")
        arrays = input_arrays(self._model.inputs, inputs)
        with self._lock:
            handle = self._compiled_for([array.shape for array in arrays])
            ports = self._sized.outputs
            outputs = [np.empty(cast(tuple[int, ...], port.shape), port.dtype) for port in ports]
            call("runner_run", handle, buffers(arrays), len(arrays), buffers(outputs), len(outputs))
            self._last_run_ms = _info(handle).last_run_ms
        return outputs

    def close(self) -> None:
        """Frees the device now, rather than when the runner is collected."""
        if os.getpid() != self._process:
            return
        with self._lock:
            self._closed = True
            self._release()

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _compiled_for(self, shapes: list[tuple[int, ...]]) -> Handle:
        if self._closed:
            raise UsageError("the runner is closed")
        pairs = zip(shapes, self._sized.inputs, strict=True)
        if self._handle and all(s == p.shape or both_scalar(s, p.shape) for s, p in pairs):
            return self._handle
        return self._compile(load(self._model, input_shapes=shapes))

    def _compile(self, sized: Model) -> Handle:
        self._release()  # First, as the device may not have room for both.
        handle = Handle("runner", "runner_create", sized._handle, self._options)
        info = _info(handle)
        self._backend, self._device = BACKENDS[info.backend], _library.text(info.device_name)
        self._handle, self._sized = handle, sized
        return handle

    def _release(self) -> None:
        handle, self._handle = self._handle, None
        if handle:
            handle.destroy()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Runner cannot be copied or pickled; make another from its model")


def _info(runner: Handle) -> _library.RunnerInfo:
    info = _library.RunnerInfo()
    call("runner_get_info", runner, info)
    return info


def run(
    model: Source,
    inputs: Inputs = (),
    *,
    backend: Backend = "auto",
    device: int | str | None = None,
    cache: bool | FilePath = True,
) -> list[Array]:
    """Compiles the model and runs it once. See Runner."""
    loaded = load(model)
    arrays = input_arrays(loaded.inputs, inputs)  # A wrong array fails without a wait.
    with Runner(loaded, backend=backend, device=device, cache=cache) as runner:
        return runner.run(arrays)
