"""The one null model: Gumbel's law, fitted to the largest value of a statistic in each block of a log.

Block maxima assume nothing about memory, skew or daily habits, since they measure what ordinary days really
reach. The fit uses the middle order statistics alone, so landmarks in up to a third of the blocks leave
it alone. Fitted to logarithms it is Frechet's law, which covers power-law tails.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from logmark._core.arrays import Array

BLOCKS = 24  # at least, where the log allows
SHORTEST_BLOCK = 5  # values
MIDDLE, LOWER = (0.15, 0.75), (0.1, 0.6)  # of the order statistics


@dataclass(frozen=True)
class Gumbel:
    """The law of block maxima, for each of an array of statistics."""

    location: Array
    scale: Array
    block: Array  # its length in steps

    @classmethod
    def fit(cls, maxima: Array, block: float, least_scale: Array | float) -> "Gumbel":
        """By least squares on a probability plot of the last axis. NaN is skipped."""
        ordered = np.sort(maxima).reshape(-1, maxima.shape[-1])
        counts, lines = (ordered == ordered).sum(axis=1), np.empty((len(ordered), 4))
        for count in set(counts.tolist()):
            rows = counts == count
            lines[rows] = ordered[rows, :count] @ _line_weights(count)
        location, scale, lower_location, lower_scale = lines.T.reshape(4, *maxima.shape[:-1])
        # Where landmarks are so many that they reach the middle, the line through it is far too steep.
        steepest = 2 * np.maximum(lower_scale, least_scale)
        location = np.where(scale > steepest, lower_location, location)
        scale = np.maximum(np.minimum(scale, steepest), least_scale)
        return cls(location, np.asarray(scale), np.full(location.shape, block))

    def significance(self, value: Array | float, steps: int, tests: float = 1, at: Any = ...) -> Array:
        """Minus the logarithm of an E-value: how many blocks would reach a value by chance.

        That is in a log of so many `steps`, over so many `tests` like this. `at` indexes the statistics.
        """
        blocks = np.maximum(steps / self.block[at], BLOCKS)
        return np.asarray((value - self.location[at]) / self.scale[at] - np.log(blocks * tests))

    def normal_excess(self, value: Array, count: Array) -> Array:
        """What a value's significance gains if the tail is normal, in blocks of `count` independent values.

        With u the reduced value and m the location in standard deviations, that is u^2 / 2m^2. m^2 is about
        2 log(count), and is taken 4 larger for safety.
        """
        reduced = ((value - self.location) / self.scale).clip(0)
        return np.asarray(reduced**2 / (4 * np.log(np.maximum(count, 3)) + 8))


@lru_cache
def _line_weights(count: int) -> Array:
    """What so many order statistics each add to the intercept and the slope of a line on Gumbel's quantiles:
    two columns for the line through the middle ones, and two for that through the lower ones."""
    shares, columns = (np.arange(count) + 0.5) / max(count, 1), []
    quantiles = -np.log(-np.log(shares))
    for low, high in MIDDLE, LOWER:
        used = (shares >= low) & (shares <= high)
        weights = used / max(int(used.sum()), 1)
        centred = quantiles - weights @ quantiles
        slope = weights * centred / max(float(weights @ centred**2), 1e-9)
        columns += [weights - slope * (weights @ quantiles), slope]
    return np.column_stack(columns)


def block_length(values: int, per_day: float) -> int:
    """A day, or less in a short log, or more where a day holds few values."""
    return max(min(round(per_day), values // BLOCKS), min(SHORTEST_BLOCK, values // 8), 1)


def block_maxima(values: Array, length: int) -> Array:
    """Along the last axis. NaN is skipped, and stays only for a block without a value."""
    return np.asarray(np.fmax.reduceat(values, np.arange(0, values.shape[-1], length), axis=-1))


def declustered(values: Array, reach: int) -> Array:
    """NaN for each value with a higher one within `reach` along the last axis, so that an excursion that
    lies across two blocks counts in only one."""
    beaten = np.zeros(values.shape, bool)
    for lag in range(1, reach + 1):
        beaten[..., lag:] |= values[..., :-lag] >= values[..., lag:]
        beaten[..., :-lag] |= values[..., lag:] > values[..., :-lag]
    return np.where(beaten, np.nan, values) if reach else values
