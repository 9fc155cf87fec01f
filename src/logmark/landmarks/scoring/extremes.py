"""The one null model: Gumbel's law, fitted to the largest value of a statistic in each block of a log.

Block maxima assume nothing about memory, skew or daily habits, since they measure what ordinary days really
reach. The fit uses the middle order statistics alone, so landmarks in up to a quarter of the blocks leave
it alone. Fitted to logarithms it is Frechet's law, which covers power-law tails.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from logmark._core.arrays import Array

BLOCKS = 24  # at least, where the log allows
SHORTEST_BLOCK = 5  # values
MIDDLE = (0.15, 0.75)


@dataclass(frozen=True)
class Gumbel:
    """The law of block maxima, for each of an array of statistics."""

    location: Array
    scale: Array
    block: Array  # its length in steps

    @classmethod
    def fit(cls, maxima: Array, block: float, least_scale: Array | float) -> "Gumbel":
        """By least squares on a probability plot of the last axis. NaN is skipped."""
        ordered = np.sort(maxima, axis=-1).astype(float)
        count = np.maximum(np.sum(~np.isnan(ordered), axis=-1, keepdims=True), 1)
        shares = (np.arange(ordered.shape[-1]) + 0.5) / count
        used = (shares >= MIDDLE[0]) & (shares <= MIDDLE[1])
        weights = used / np.maximum(used.sum(axis=-1, keepdims=True), 1)
        quantiles, ordered = -np.log(-np.log(shares.clip(*MIDDLE))), np.nan_to_num(ordered)
        centred = quantiles - np.vecdot(weights, quantiles)[..., None]
        slope = np.vecdot(weights * centred, ordered) / np.maximum(
            np.vecdot(weights * centred, centred), 1e-9
        )
        location = np.vecdot(weights, ordered - slope[..., None] * quantiles)
        return cls(
            np.asarray(location), np.asarray(np.maximum(slope, least_scale)), np.full(location.shape, block)
        )

    def significance(self, value: Array | float, steps: int, tests: float = 1, at: Any = ...) -> Array:
        """Minus the logarithm of an E-value: how many blocks would reach a value by chance.

        That is in a log of so many `steps`, over so many `tests` like this. `at` indexes the statistics.
        """
        blocks = np.maximum(steps / self.block[at], BLOCKS)
        return np.asarray((value - self.location[at]) / self.scale[at] - np.log(blocks * tests))


def block_length(values: int, per_day: float) -> int:
    """A day, or less in a short log, or more where a day holds few values."""
    return max(min(round(per_day), values // BLOCKS), min(SHORTEST_BLOCK, values // 8), 1)


def block_maxima(values: Array, length: int) -> Array:
    """Along the last axis. NaN is skipped, and stays only for a block without a value."""
    return np.asarray(np.fmax.reduceat(values, np.arange(0, values.shape[-1], length), axis=-1))
