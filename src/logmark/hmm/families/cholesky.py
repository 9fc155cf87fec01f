"""Cholesky factors of stacks of small matrices, where calling LAPACK costs more than the arithmetic."""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.jit.decorators import kernel


@kernel(reassoc=True)
def _factorise(matrices: Array, factors: Array) -> bool:
    """Fill the zeroed `factors` from `matrices` (count, columns, columns), if all are positive definite."""
    for k in range(len(matrices)):
        for i in range(matrices.shape[1]):
            for j in range(i + 1):
                rest = matrices[k, i, j]
                for m in range(j):
                    rest -= factors[k, i, m] * factors[k, j, m]
                if i == j and not rest > 0.0:
                    return False
                factors[k, i, j] = math.sqrt(rest) if i == j else rest / factors[k, j, j]
    return True


@kernel
def _invert(factors: Array, whitening: Array, log_peaks: Array) -> None:
    """Forward substitution, from `factors` (distinct, columns, columns) into the results of `whitened`."""
    columns = factors.shape[1]
    for state in range(len(log_peaks)):
        k, top = state % len(factors), state * columns
        for i in range(columns):
            whitening[top + i, i] = math.sqrt(0.5)
            for m in range(i):
                for j in range(m + 1):
                    whitening[top + i, j] -= factors[k, i, m] * whitening[top + m, j]
            for j in range(i + 1):
                whitening[top + i, j] /= factors[k, i, i]
            log_peaks[state] -= math.log(factors[k, i, i] * math.sqrt(2 * math.pi))


def cholesky(matrices: Array) -> Array | None:
    """Lower triangles, or None unless all the matrices are positive definite."""
    if matrices.ndim != 3 or matrices.shape[1] != matrices.shape[2] or not matrices.size:
        raise InputError(f"Expected a stack of square matrices, not shape {matrices.shape}.")
    factors = np.zeros(matrices.shape)
    return factors if _factorise(matrices.astype(np.float64, order="C"), factors) else None


def whitened(covariances: Array, states: int) -> tuple[Array, Array]:
    """Each state's inverse Cholesky factor over the root of two, and its log-density at the mean.

    The first are stacked as (states * columns, columns); the second is (states,).
    """
    if (factors := cholesky(covariances)) is None:
        raise InputError("A covariance matrix is not positive definite.")
    whitening, log_peaks = np.zeros((states * factors.shape[1], factors.shape[1])), np.zeros(states)
    _invert(factors, whitening, log_peaks)
    return whitening, log_peaks
