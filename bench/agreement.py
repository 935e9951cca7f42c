"""Judges a contender's outputs against the reference's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.tosa_graph import Array

# As a share of an output's largest magnitude.
FLOAT_TOLERANCE = 1e-3
# A wrong layout, padding or scale falls far below this, and rounding in int8 does not.
LEAST_CORRELATION = 0.97


@dataclass(frozen=True)
class Agreement:
    passed: bool
    text: str


def _shapes(arrays: Sequence[Array]) -> list[tuple[int, ...]]:
    # A VGF may have [1] for a scalar.
    return [array.shape or (1,) for array in arrays]


def _relative_error(actual: Array, expected: Array) -> float:
    wide = expected.astype(np.float64)
    return float(np.abs(wide - actual).max() / (np.abs(wide).max() or 1))


def _correlation(actual: Array, expected: Array) -> float:
    with np.errstate(all="ignore"):
        return float(np.corrcoef(actual.ravel(), expected.ravel())[0, 1])


def exact(actual: Sequence[Array], expected: Sequence[Array]) -> Agreement:
    """Integers must be equal, and floats close."""
    if not expected or _shapes(actual) != _shapes(expected):
        return Agreement(False, f"shapes {_shapes(actual)}, not {_shapes(expected)}")
    differing = [(a, e) for a, e in zip(actual, expected, strict=True) if (a != e).any()]
    if not differing:
        return Agreement(True, "exact")
    error = float(np.max([_relative_error(a, e) for a, e in differing]))
    floats = all(e.dtype.kind == "f" for _, e in differing)
    return Agreement(floats and error <= FLOAT_TOLERANCE, f"error {error:.0e}")


def approximate(actual: Sequence[Array], expected: Sequence[Array]) -> Agreement:
    """For an engine that rounds differently: the worst output must correlate with the right one."""
    strict = exact(actual, expected)
    if strict.passed or not expected or _shapes(actual) != _shapes(expected):
        return strict
    worst = float(np.min([_correlation(a, e) for a, e in zip(actual, expected, strict=True)]))
    return Agreement(worst >= LEAST_CORRELATION, f"r = {worst:.4f}")
