"""The one null model: Gumbel's law, fitted to the largest value of a statistic in each block of a log.

Block maxima assume nothing about memory, skew or daily habits, since they measure what ordinary days really
reach. The fit uses the middle order statistics alone, so landmarks in up to a third of the blocks leave
it alone. Fitted to logarithms it is Frechet's law, which covers power-law tails.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel, subroutine
from logmark.landmarks.baseline.robust import count_before_nan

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
        ordered = np.array(maxima, np.float64, order="C").reshape(-1, maxima.shape[-1])
        ordered.sort()
        fitted = np.empty((3, *maxima.shape[:-1]))
        fitted[1], fitted[2] = least_scale, block
        _fit_lines(ordered, fitted.reshape(3, -1))
        return cls(fitted[0, ...], fitted[1, ...], fitted[2, ...])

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


@kernel(allocates=False)
def _fit_lines(ordered: Array, out: Array) -> None:
    """The location and the scale of each sorted row. The scales come in as the least that they may be."""
    for row in range(len(ordered)):
        own, least, count = ordered[row], out[1, row], count_before_nan(ordered[row])
        location, scale = _line(own, count, MIDDLE[0], MIDDLE[1])
        lower_location, lower_scale = _line(own, count, LOWER[0], LOWER[1])
        # Where landmarks are so many that they reach the middle, the line through it is far too steep.
        steepest = 2 * max(lower_scale, least)
        out[0, row] = lower_location if scale > steepest else location
        out[1, row] = max(min(scale, steepest), least)


@subroutine
def _line(ordered: Array, count: int, low: float, high: float) -> tuple[float, float]:
    """The intercept and slope of the order statistics between two shares, on Gumbel's quantiles."""
    n = x = y = xx = xy = 0.0
    for rank in range(count):
        if low <= (rank + 0.5) / count <= high:
            at = -math.log(-math.log((rank + 0.5) / count))
            n, x, y, xx, xy = n + 1, x + at, y + ordered[rank], xx + at * at, xy + at * ordered[rank]
    slope = (xy - x * y / n) / (xx - x * x / n) if n > 1 else 0.0
    return (y - slope * x) / n if n else 0.0, slope


def block_length(values: int, per_day: float) -> int:
    """A day, or less in a short log, or more where a day holds few values."""
    return max(min(round(per_day), values // BLOCKS), min(SHORTEST_BLOCK, values // 8), 1)


def block_maxima(values: Array, length: int) -> Array:
    """Along the last axis. NaN is skipped, and stays only for a block without a value."""
    return np.asarray(np.fmax.reduceat(values, np.arange(0, values.shape[-1], length), axis=-1))


def declustered(values: Array, reach: int) -> Array:
    """NaN for each value with a higher one within `reach` along the last axis, so that an excursion that
    lies across two blocks counts in only one."""
    if not reach:
        return values
    beaten = np.zeros(values.shape, bool)
    for lag in range(1, reach + 1):
        beaten[..., lag:] |= values[..., :-lag] >= values[..., lag:]
        beaten[..., :-lag] |= values[..., lag:] > values[..., :-lag]
    return np.where(beaten, np.nan, values)
