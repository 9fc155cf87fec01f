"""Sums over steps. BLAS would change their last bits with its number of threads."""

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel
from logmark._core.jit.simd import LANES

STRIP = 64  # rows that stay in the cache while every pair of columns is visited


@kernel
def add_products(left: Array, right: Array, out: Array) -> None:
    """Add `left.T @ right` to `out`. They are (steps, a), (steps, b) and (a + 3 spare rows, padded b)."""
    last = left.shape[1] - 1
    for first in range(0, len(left), STRIP):
        end = first + STRIP if first + STRIP < len(left) else len(left)
        for lane in range(0, right.shape[1], LANES):
            for i in range(0, last + 1, 4):
                # Four sums hide each other's latency; past the last column they go to spare rows of `out`.
                j, k, m = i + (i + 1 <= last), i + 2 * (i + 2 <= last), i + 3 * (i + 3 <= last)
                a, b = v.load(out, i, lane), v.load(out, i + 1, lane)
                c, d = v.load(out, i + 2, lane), v.load(out, i + 3, lane)
                for t in range(first, end):
                    row = v.load_masked(right, t, lane)
                    a += v.broadcast(left, t, i) * row
                    b += v.broadcast(left, t, j) * row
                    c += v.broadcast(left, t, k) * row
                    d += v.broadcast(left, t, m) * row
                v.store(out, i, lane, a)
                v.store(out, i + 1, lane, b)
                v.store(out, i + 2, lane, c)
                v.store(out, i + 3, lane, d)


@kernel(reassoc=True)
def sum_by_sequence(log_scales: Array, bounds: Array, scores: Array) -> None:
    """Sum `log_scales` (steps,) into `scores` (sequences,). The last sequence ends where the steps do."""
    for i in range(len(scores)):
        part = log_scales[bounds[i] : bounds[i + 1]]
        total = 0.0
        for t in range(len(part)):
            total += part[t]
        scores[i] = total


def products(left: Array, right: Array) -> Array:
    """`left.T @ right`, for two arrays with a row for each step."""
    if len(left) != len(right):
        raise ValueError(f"{len(left)} rows cannot be paired with {len(right)}.")
    if not (left.flags.carray and right.flags.carray and left.dtype == right.dtype == np.float64):
        left, right = for_kernel(left), for_kernel(right)
    out = np.zeros((left.shape[1] + 3, v.padded(right.shape[1])))
    add_products(left, right, out)
    return out[: left.shape[1], : right.shape[1]]
