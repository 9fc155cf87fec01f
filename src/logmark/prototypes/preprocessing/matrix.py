"""Checking the plain arrays that the array functions take."""

import numpy as np
from numpy.typing import ArrayLike

from logmark._core.arrays import Array, for_kernel
from logmark._core.errors import InputError


def as_rows(values: Array) -> Array:
    """As `for_kernel`, which would take a fifth of the time of predicting one row."""
    return values if values.dtype == np.float64 and values.flags.carray else for_kernel(values)


def as_matrix(name: str, values: ArrayLike, *, missing: bool = False) -> Array:
    """Rows of float64 in the kernels' layout. NaN is allowed only with `missing`."""
    try:
        matrix = for_kernel(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a matrix of numbers: {error}") from None
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise InputError(f"{name} must have rows and at least one column, but its shape is {matrix.shape}.")
    bad = np.isinf(matrix) if missing else ~np.isfinite(matrix)
    if bad.any():
        row, column = np.argwhere(bad)[0]
        raise InputError(f"{name} holds {matrix[row, column]} at row {row}, column {column}.")
    return matrix
