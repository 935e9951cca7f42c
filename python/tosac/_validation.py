"""Comparing an artifact with the reference interpreter."""

import ctypes
from dataclasses import dataclass

from tosac import _library
from tosac._errors import UsageError
from tosac._files import FilePath
from tosac._library import Handle, call, text
from tosac._model import Source, load
from tosac._ports import Inputs, buffers, input_arrays, shape_text
from tosac._runner import BACKENDS, Backend, runner_options


@dataclass(frozen=True)
class Comparison:
    """How one output compares with the reference's."""

    name: str
    passed: bool
    bit_exact: bool
    mismatches: int
    max_error: float
    constant: bool  # The reference's elements are all equal, so passing shows little.
    summary: str


@dataclass(frozen=True)
class Validation:
    """True if it passed. str() gives a report."""

    passed: bool
    backend: Backend
    device: str
    outputs: tuple[Comparison, ...]
    culprit: str | None  # The first operator to differ.
    explanation: str | None
    custom_shaders: int  # Each is its own reference, so its arithmetic is unchecked.

    @property
    def bit_exact(self) -> bool:
        return all(output.bit_exact for output in self.outputs)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        lines = [f"back end: {self.backend} on {self.device}"]
        for index, output in enumerate(self.outputs):
            lines.append(f"output {index} {output.name!r}: {output.summary}")
            if output.constant:
                lines.append("  warning: the reference's elements are equal, so this shows little")
        if self.custom_shaders:
            lines.append("note: a custom shader's reference is itself, run alone")
        if self.culprit:
            lines.append(f"first operator to differ: {self.culprit}")
        if self.explanation:
            lines.append(self.explanation)
        return "\n".join([*lines, "passed" if self.passed else "FAILED"])


def _read_comparison(validation: Handle, index: int) -> Comparison:
    output = _library.Comparison()
    call("validation_output", validation, index, output)
    return Comparison(
        name=text(output.name),
        passed=bool(output.passed),
        bit_exact=bool(output.bit_exact),
        mismatches=output.mismatches,
        max_error=output.max_error,
        constant=bool(output.constant),
        summary=text(output.summary),
    )


def _read_validation(validation: Handle) -> Validation:
    info = _library.ValidationInfo()
    call("validation_get_info", validation, info)
    return Validation(
        passed=bool(info.passed),
        backend=BACKENDS[info.backend],
        device=text(info.device_name),
        outputs=tuple(_read_comparison(validation, i) for i in range(info.output_count)),
        culprit=text(info.culprit) if info.culprit else None,
        explanation=text(info.explanation) if info.explanation else None,
        custom_shaders=info.custom_shader_count,
    )


def validate(
    model: Source,
    artifact: Source | None = None,
    *,
    inputs: Inputs | None = None,
    seed: int = 0,
    tolerance: float | None = None,
    backend: Backend = "auto",
    device: int | str | None = None,
    cache: bool | FilePath = True,
) -> Validation:
    """Runs the artifact, converted on the spot if absent, beside the model on the reference.

    Without `inputs`, the data is random and follows from `seed`. `tolerance` is the error allowed
    in a float output, as a share of its magnitude. A mismatch raises nothing: test the result.
    """
    if not 0 <= seed < 2**64:
        raise UsageError(f"the seed is {seed}, but must be from 0 to 2**64 - 1")
    runner = runner_options(backend, device, cache)
    options = _library.ValidationOptions(runner=ctypes.pointer(runner), seed=seed)
    if tolerance is not None:
        options.tolerance = ctypes.pointer(ctypes.c_double(tolerance))
    sized = load(model)
    if inputs is not None:
        arrays = input_arrays(sized.inputs, inputs)
        sized = load(sized, input_shapes=[array.shape for array in arrays])
        options.inputs, options.input_count = buffers(arrays), len(arrays)
    for port in sized.inputs:
        if None in port.shape:
            raise UsageError(
                f"input {port.name!r} is {shape_text(port.shape)}: give inputs, or load the model "
                "with input_shapes"
            )
    if artifact is not None:
        artifact = load(artifact)
        options.artifact = artifact._handle._as_parameter_
    return _read_validation(Handle("validation", "model_validate", sized._handle, options))
