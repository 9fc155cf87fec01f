"""Cholesky factors of stacks of small matrices, where calling LAPACK costs more than the arithmetic."""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.jit.decorators import kernel


@kernel(reassoc=True)
def _factorise(matrices: Array, roots: Array) -> bool:
    for k in range(len(matrices)):
        for i in range(matrices.shape[1]):
            for j in range(i + 1):
                rest = matrices[k, i, j]
                for m in range(j):
                    rest -= roots[k, i, m] * roots[k, j, m]
                if i == j and not rest > 0.0:
                    return False
                roots[k, i, j] = math.sqrt(rest) if i == j else rest / roots[k, j, j]
    return True


@kernel
def _invert(roots: Array, whitening: Array, heights: Array) -> None:
    columns = roots.shape[1]
    for state in range(len(heights)):
        k, top = state % len(roots), state * columns
        for i in range(columns):
            whitening[top + i, i] = math.sqrt(0.5)
            for m in range(i):
                for j in range(m + 1):
                    whitening[top + i, j] -= roots[k, i, m] * whitening[top + m, j]
            for j in range(i + 1):
                whitening[top + i, j] /= roots[k, i, i]
            heights[state] -= math.log(roots[k, i, i] * math.sqrt(2 * math.pi))


def cholesky(matrices: Array) -> Array | None:
    """Lower triangles, or None unless all the matrices are positive definite."""
    if matrices.ndim != 3 or matrices.shape[1] != matrices.shape[2] or not matrices.size:
        raise InputError(f"Expected a stack of square matrices, not shape {matrices.shape}.")
    roots = np.zeros(matrices.shape)
    return roots if _factorise(matrices.astype(np.float64, order="C"), roots) else None


def whitened(covariances: Array, states: int) -> tuple[Array, Array]:
    """For each state: the stacked triangles that give half the squared distance, and the peak log-density."""
    if (roots := cholesky(covariances)) is None:
        raise InputError("A covariance matrix is not positive definite.")
    whitening, heights = np.zeros((states * roots.shape[1], roots.shape[1])), np.zeros(states)
    _invert(roots, whitening, heights)
    return whitening, heights
