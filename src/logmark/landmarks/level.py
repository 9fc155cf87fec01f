"""The slow level and gain of a channel: what moves with the seasons rather than with events."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from logmark._core.arrays import Array
from logmark._core.jit import kernel
from logmark.landmarks.robust import median, ratio

LONGEST = 29  # days in the running median
GAINS = (0.2, 5.0)


def level_window(days: int) -> int:
    """A quarter of the log, from 7 to 29 days. Under two weeks the level is constant."""
    return LONGEST if days < 14 else min(LONGEST, max(7, days // 4)) | 1


@kernel(reassoc=True)
def day_sums(values: Array, origin: float, profile: Array, slot: Array, edges: Array) -> Array:
    """For each day, with x the value less `origin` and p the profile: the count and sums of x, p, xp, pp."""
    sums = np.empty((len(edges) - 1, 5))
    for day in range(len(edges) - 1):
        today, slots = values[edges[day] : edges[day + 1]], slot[edges[day] : edges[day + 1]]
        n = sx = sp = sxp = spp = 0.0
        for t in range(len(today)):
            seen = today[t] == today[t]
            usual = np.float64(profile[slots[t]])
            x = today[t] - origin if seen else 0.0
            p = usual if seen else 0.0
            n += 1.0 if seen else 0.0
            sx += x
            sp += p
            sxp += x * p
            spp += p * p
        sums[day, 0], sums[day, 1], sums[day, 2], sums[day, 3], sums[day, 4] = n, sx, sp, sxp, spp
    return sums


def follow(sums: Array, window: int, noise: float) -> tuple[Array, Array]:
    """Each day's level and gain, as centred running medians. `noise` is the channel's spread."""
    count, x, p, xp, pp = sums.T
    if not count.any():
        return np.zeros(len(sums)), np.ones(len(sums))
    full = count >= np.median(count[count > 0]) / 4
    steps = np.maximum(count, 1)
    # The prior holds the gain at one where the day's shape is faint beside the noise.
    prior = 0.1 * steps * noise**2
    daily_gain = ratio(xp - x * p / steps + prior, pp - p * p / steps + prior, 1.0)
    gain = np.clip(running_median(daily_gain, full, window), *GAINS) if full.sum() >= 14 else np.ones(len(x))
    return running_median((x - gain * p) / steps, full, window), gain


def running_median(daily: Array, usable: Array, window: int) -> Array:
    """Over the usable days, and interpolated between them."""
    values, half = daily[usable], window // 2
    if len(values) <= window:
        return np.full(len(daily), np.median(values))
    padding = np.full(half, np.nan)
    smooth = median(sliding_window_view(np.concatenate([padding, values, padding]), window), axis=1)
    if len(values) >= 2 * window:
        _follow_trend_to_the_end(smooth, values, half)
        _follow_trend_to_the_end(smooth[::-1], values[::-1], half)
    return np.interp(np.arange(len(daily)), np.flatnonzero(usable), smooth)


def _follow_trend_to_the_end(smooth: Array, values: Array, half: int) -> None:
    """A cut-off window lags a trend. Tukey's end rule: the middle of it, the trend's line and the value."""
    slope = (smooth[half] - smooth[3 * half]) / (2 * half)
    line = smooth[half] + slope * np.arange(half, 0, -1)
    smooth[:half] = np.clip(values[:half], np.minimum(smooth[:half], line), np.maximum(smooth[:half], line))
