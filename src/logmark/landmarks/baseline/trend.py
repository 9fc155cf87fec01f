"""The slow level and gain of a channel: what moves with the seasons rather than with events."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from logmark._core.arrays import Array, ratio
from logmark._core.jit.decorators import kernel
from logmark.landmarks.baseline.robust import median

LONGEST = 29  # days in the running median
STEADY = 14  # days; a shorter log has one level and no gain
PAST = 17  # days in the median that looks only backwards; it holds still through a holiday week
GAINS = (0.2, 5.0)


def level_window(days: int) -> int:
    """A quarter of the log, from 7 to 29 days. Under two weeks the level is constant."""
    return LONGEST if days < STEADY else min(LONGEST, max(7, days // 4)) | 1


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
    count, x, p = sums.T[:3]
    if not count.any():
        return np.zeros(len(sums)), np.ones(len(sums))
    full, gain = count >= np.median(count[count > 0]) / 4, np.ones(len(sums))
    if full.sum() >= STEADY:
        gain = running_median(_daily_gains(sums, noise), full, window).clip(*GAINS)
    return running_median((x - gain * p) / np.maximum(count, 1), full, window), gain


def follow_past(sums: Array, noise: float, full_day: float) -> tuple[Array, Array]:
    """As `follow`, from the days before each day alone. `full_day` is the usual count of values in one."""
    full = np.flatnonzero(sums[:, 0] >= full_day / 4)
    count, x, p = sums[full].T[:3]
    days = full.searchsorted(np.arange(len(sums)))[:, None] - np.arange(1, PAST + 1)
    days[days < 0] = len(full)  # the NaN that is appended
    gain = median(np.append(_daily_gains(sums[full], noise), np.nan)[days], axis=1).clip(*GAINS)
    gain[(days == len(full)).any(axis=1)] = 1
    level = np.append(x / count, np.nan)[days] - gain[:, None] * np.append(p / count, 0)[days]
    return np.nan_to_num(median(level, axis=1)), gain


def _daily_gains(sums: Array, noise: float) -> Array:
    """The height of each day's shape, held near one where the shape is faint beside the noise."""
    count, x, p, xp, pp = sums.T
    steps = np.maximum(count, 1)
    prior = 0.1 * steps * noise**2
    return ratio(xp - x * p / steps + prior, pp - p * p / steps + prior, 1.0)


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
