"""The peaks of a score, each worth what it adds to its surroundings."""

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel


def ranked_peaks(score: Array, usual: float) -> tuple[Array, Array]:
    """Steps and heights, best first. On the shoulder of a higher peak, the shoulder's height is taken off."""
    padded = np.pad(score, 1, constant_values=-np.inf)
    steps = np.flatnonzero((score > padded[:-2]) & (score >= padded[2:]) & (score > usual))
    if not len(steps):
        return steps, score[steps]
    heights = score[steps].astype(float)
    valleys = np.minimum.reduceat(score, steps)[:-1].astype(float)
    left = _saddles(heights, valleys, True)
    right = _saddles(for_kernel(heights[::-1]), for_kernel(valleys[::-1]), False)[::-1]
    worth = heights - np.maximum(np.maximum(left, right) - usual, 0)
    order = np.argsort(-worth, kind="stable")
    return steps[order], worth[order]


@kernel
def _saddles(heights: Array, valleys: Array, ties: bool) -> Array:
    """For each peak, the lowest point back to the last higher one (or equal one, with `ties`)."""
    saddles, stack = np.empty(len(heights)), np.empty(len(heights), np.int64)
    depth = 0
    for i in range(len(heights)):
        lowest = valleys[i - 1] if i else -np.inf
        while depth and not (
            heights[stack[depth - 1]] > heights[i] or (ties and heights[stack[depth - 1]] == heights[i])
        ):
            depth -= 1
            lowest = min(lowest, saddles[stack[depth]])
        saddles[i] = lowest
        stack[depth] = i
        depth += 1
    return saddles
