"""Arrays of parameters: their checks, and the M-step of a table of probabilities."""

import math
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.jit.decorators import kernel


@kernel(allocates=False)
def _scan(values: Array, size: int) -> tuple[bool, float, float]:
    """Of flat rows of `size` values: whether all are finite, the least, and the sum furthest from one."""
    finite, least, worst_sum = True, math.inf, 1.0
    for first in range(0, len(values), size):
        total = 0.0
        for i in range(first, first + size):
            finite &= values[i] - values[i] == 0.0
            least = values[i] if values[i] < least else least
            total += values[i]
        worst_sum = total if (total - 1) * (total - 1) > (worst_sum - 1) * (worst_sum - 1) else worst_sum
    return finite, least, worst_sum


def _checked_copy(name: str, values: Any, shape: tuple[int | None, ...]) -> tuple[Array, float, float]:
    try:
        array = np.array(values, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    fits = shape == array.shape or (array.ndim and shape == (*array.shape[:-1], None))
    if not (fits and array.size):
        wanted = ", ".join("any" if size is None else str(size) for size in shape) + "," * (len(shape) == 1)
        raise InputError(f"{name} must have shape ({wanted}), not {array.shape}.")
    finite, least, worst_sum = _scan(array.ravel(), array.shape[-1])
    if not finite:
        raise InputError(f"{name} holds NaN or infinity.")
    return array, least, worst_sum


def check_array(name: str, values: Any, *shape: int | None, positive: bool = False) -> Array:
    """A copy as finite floats of the given shape, whose last size may be None for any but zero."""
    array, least, _ = _checked_copy(name, values, shape)
    if positive and least <= 0:
        raise InputError(f"{name} must be positive.")
    return array


def check_probabilities(name: str, values: Any, *shape: int | None) -> Array:
    array, least, worst_sum = _checked_copy(name, values, shape)
    if least < 0:
        raise InputError(f"{name} holds a negative probability.")
    if abs(worst_sum - 1) > 1e-5:
        raise InputError(
            f"{name} must sum to 1{' in each row' if array.ndim > 1 else ''}, not {worst_sum:.6g}."
        )
    return array


@kernel(allocates=False)
def _normalise(counts: Array, old: Array) -> None:
    """Divide each row of `counts` by its sum. A row that sums to zero is copied from `old`."""
    size = counts.shape[-1]
    for first in range(0, counts.size, size):
        total = 0.0
        for i in range(first, first + size):
            total += counts.flat[i]
        for i in range(first, first + size):
            counts.flat[i] = counts.flat[i] / total if total > 0.0 else old.flat[i]


def reestimated(old: Array, counts: Array, prior: Any = None) -> Array:
    """The MAP estimate of each row under a Dirichlet prior. A row without counts stays as it was."""
    if prior is not None:
        counts = np.maximum(counts + (prior - 1), 0)
    out = counts.astype(np.float64, order="C")
    if out.shape != old.shape:
        raise InputError(f"Counts of shape {out.shape} cannot update probabilities of shape {old.shape}.")
    _normalise(out, old)
    return out


def logarithm(values: Array) -> Array:
    """Minus infinity at zero, without a warning."""
    return np.asarray(np.log(values, out=np.full(values.shape, -np.inf), where=values > 0))
