"""The slow level and gain of a channel, as running medians over days that start anew at each change point."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array, for_kernel, ratio
from logmark._core.jit.decorators import kernel
from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import Calendar, union
from logmark.landmarks.baseline.change_points import ChangePoint, find_change_points, lasting_blocks, locate
from logmark.landmarks.baseline.robust import filled, median, quantile
from logmark.logs.timeline import DAY

SHORTEST_WINDOW, LONGEST_WINDOW = 15, 29  # days in the running median
PAST = 17  # days in the median that looks only backwards; it holds still through a holiday week
GAINS = (0.0, 5.0)


class Sums(NamedTuple):
    """By piece of a log, with x a value and p the weekly profile at its step."""

    n: Array
    x: Array
    p: Array
    xp: Array
    pp: Array


@dataclass(frozen=True)
class Trend:
    """A channel is expected at `level + gain * profile`. The pieces are days, split at change points."""

    edges: Array  # piece i holds the steps edges[i]:edges[i + 1]
    level: Array  # per piece, at its middle
    slope: Array  # per piece: of the level, per step
    gain: Array  # per piece
    sums: Array  # pieces by the fields of `Sums`
    changes: list[ChangePoint]

    def piece_of(self, steps: Array) -> Array:
        return self.edges[1:].searchsorted(steps, "right")

    @property
    def regimes(self) -> list[tuple[int, int]]:
        """The start and stop of each stretch between change points, in steps."""
        return list(pairwise([0, *(change.at for change in self.changes), int(self.edges[-1])]))

    def expected(self, steps: Array, profile: Array) -> Array:
        """At some steps, given the profile's values there."""
        piece = self.piece_of(steps)
        return np.asarray(self._intercepts[piece] + self.slope[piece] * steps + self.gain[piece] * profile)

    @cached_property
    def _intercepts(self) -> Array:
        return np.asarray(self.level - self.slope * (self.edges[:-1] + self.edges[1:] - 1) / 2)


def level_window(days: int, step: int) -> int:
    """A quarter of the log, but long enough that what is too short for a regime cannot move its median."""
    window = lasting_blocks(days, step) if step >= DAY else min(LONGEST_WINDOW, days // 4)
    return max(window, SHORTEST_WINDOW) | 1


def fit_trend(
    values: Array, profile: Array, calendar: Calendar, noise: float, window: int, earlier: Array
) -> Trend:
    """`noise` is the channel's scale, and `earlier` holds the sums of some days before these, to lean on."""
    limit = settings.SPIKE * noise or np.inf
    blocks = piece_sums(values, profile, calendar.slot, calendar.blocks, limit)
    # Beside the earlier days, nothing in a log of a few days can be seen to last.
    brief = len(earlier) and len(values) * calendar.step < settings.SHORTEST_REGIME
    changes = _changes(values, profile, calendar, Sums(*blocks.T), noise) if noise and not brief else []
    if changes:
        edges = union(calendar.edges, np.array([change.at for change in changes]))
        sums = piece_sums(values, profile, calendar.slot, edges, limit)
    else:
        edges, sums = (
            calendar.edges,
            np.add.reduceat(blocks, calendar.blocks.searchsorted(calendar.edges[:-1])),
        )
    middles, parts = (edges[:-1] + edges[1:] - 1) / 2, []
    for first, last in pairwise([0, *edges.searchsorted([change.at for change in changes]), len(sums)]):
        past = earlier[: 0 if first else None]
        level, gain = _follow(np.concatenate([past, sums[first:last]]), window, noise, bool(changes))
        level, gain = level[len(past) :], gain[len(past) :]
        parts.append([level, _slopes(level, middles[first:last]), gain])
    level, slope, gain = np.concatenate(parts, axis=1)
    return Trend(edges, level, slope, gain, sums, changes)


def _slopes(level: Array, at: Array) -> Array:
    """As `np.gradient`: the slopes between neighbours, interpolated."""
    if len(level) < 2:
        return np.zeros(1)
    return np.asarray(np.interp(at, (at[:-1] + at[1:]) / 2, (level[1:] - level[:-1]) / (at[1:] - at[:-1])))


def _changes(
    values: Array, profile: Array, calendar: Calendar, blocks: Sums, noise: float
) -> list[ChangePoint]:
    """Change points, found among the blocks and then placed to the step."""
    held = np.flatnonzero(blocks.n)
    if not len(held):
        return []
    means, starts = (blocks.x - blocks.p)[held] / blocks.n[held], calendar.blocks[held]
    length = len(values) / len(blocks.n)
    changes = []
    for point in find_change_points(means, length * calendar.step, noise / np.sqrt(16 * length)):
        low, high = starts[max(point.at - 2, 0)], calendar.blocks[held[min(point.at + 1, len(held) - 1)] + 1]
        steps = low + np.flatnonzero(~np.isnan(values[low:high]))
        split = locate(values[steps] - profile[calendar.slot[steps]], point.before, point.after)
        changes.append(replace(point, at=int(steps[np.clip(split, 1, len(steps) - 1)])))
    return changes


def piece_sums(values: Array, profile: Array, slot: Array, edges: Array, limit: float) -> Array:
    """Pieces by the fields of `Sums`. A value counts as at most `limit` further out than its neighbours."""
    longest = (edges[1:] - edges[:-1]).max(initial=0)
    return _piece_sums(values, for_kernel(profile, np.float32), slot, edges, longest, np.float32(limit))


@kernel(reassoc=True)
def _piece_sums(
    values: Array, profile: Array, slot: Array, edges: Array, longest: int, limit: np.float32
) -> Array:
    sums = np.empty((len(edges) - 1, 5))
    profiles, near = np.empty(longest + 2, np.float32), np.empty(longest + 2, np.float32)
    for piece in range(len(edges) - 1):
        first, last = edges[piece], edges[piece + 1]
        low, high = max(first - 1, 0), min(last + 1, len(values))  # with a neighbour on each side
        own, skipped = profiles[1 : last - first + 1], low - first + 1
        near[0] = near[last - first + 1] = np.nan
        steps, slots, usual, into = values[low:high], slot[low:high], profiles[skipped:], near[skipped:]
        for t in range(high - low):
            usual[t] = profile[slots[t]]
            into[t] = steps[t] - usual[t]
        n = sx = sp = sxp = spp = 0.0
        for t in range(len(own)):
            seen = near[t + 1] == near[t + 1]
            p = np.float64(own[t]) if seen else 0.0
            x = p + np.float64(winsorised(near[t], near[t + 1], near[t + 2], limit)) if seen else 0.0
            n += 1.0 if seen else 0.0
            sx += x
            sp += p
            sxp += x * p
            spp += p * p
        sums[piece, 0], sums[piece, 1], sums[piece, 2], sums[piece, 3], sums[piece, 4] = n, sx, sp, sxp, spp
    return sums


@kernel(inline=True)
def winsorised(before: np.float32, value: np.float32, after: np.float32, limit: np.float32) -> np.float32:
    """A value, drawn in to within `limit` of its nearer neighbour. A missing neighbour has no say."""
    high = before if before > after or after != after else after
    low = before if before < after or after != after else after
    value = high + limit if value > high + limit else value
    return low - limit if value < low - limit else value


def _follow(table: Array, window: int, noise: float, own_gain: bool) -> tuple[Array, Array]:
    """Each day's level and gain within one regime. A short one has a gain only with `own_gain`."""
    sums = Sums(*table.T)
    if not sums.n.any():
        return np.zeros(len(table)), np.ones(len(table))
    full, gain = sums.n >= quantile(sums.n[sums.n > 0]) / 4, np.ones(len(table))
    if own_gain or full.sum() >= SHORTEST_WINDOW - 1:
        gain = running_median(_daily_gains(sums, noise), full, window).clip(*GAINS)
    return running_median((sums.x - gain * sums.p) / np.maximum(sums.n, 1), full, window), gain


def follow_past(table: Array, noise: float, full_day: float) -> tuple[Array, Array]:
    """Each day's level and gain from the days before it alone. `full_day` is the usual count of values."""
    full = np.flatnonzero(Sums(*table.T).n >= full_day / 4)
    sums = Sums(*table[full].T)
    days = full.searchsorted(np.arange(len(table)))[:, None] - np.arange(1, PAST + 1)
    days[days < 0] = len(full)  # the NaN that is appended
    gain = median(np.append(_daily_gains(sums, noise), np.nan)[days], axis=1).clip(*GAINS)
    gain[(days == len(full)).any(axis=1)] = 1
    level = np.append(sums.x / sums.n, np.nan)[days] - gain[:, None] * np.append(sums.p / sums.n, 0)[days]
    return filled(median(level, axis=1)), gain


def _daily_gains(sums: Sums, noise: float) -> Array:
    """Each day's least-squares slope on the profile, with a ridge toward one for a faint profile.

    A day of one or two steps shows no profile, so the week that ends with it stands in.
    """
    if len(sums.n) and sums.n.max() <= 2:
        sums = Sums(*(np.convolve(each, np.ones(7))[np.arange(len(each)).clip(6)] for each in sums))
    steps = np.maximum(sums.n, 1)
    ridge = 0.1 * steps * noise**2
    return ratio(sums.xp - sums.x * sums.p / steps + ridge, sums.pp - sums.p**2 / steps + ridge, 1.0)


def running_median(daily: Array, usable: Array, window: int) -> Array:
    """Over the usable days, and interpolated between them."""
    values, half = daily[usable], window // 2
    if len(values) <= window:
        return np.full(len(daily), quantile(values))
    padded = np.full(len(values) + 2 * half, np.nan)
    padded[half:-half] = values
    smooth = median(padded[np.arange(len(values))[:, None] + np.arange(window)], axis=1)
    if len(values) >= window + half:
        _follow_trend_to_the_end(smooth, values, half)
        _follow_trend_to_the_end(smooth[::-1], values[::-1], half)
    if len(smooth) == len(daily):
        return smooth
    return np.interp(np.arange(len(daily)), np.flatnonzero(usable), smooth)


def _follow_trend_to_the_end(smooth: Array, values: Array, half: int) -> None:
    """A cut-off window lags a trend. Tukey's end rule: the middle of it, the trend's line and the value."""
    inner = min(3 * half, len(values) - 1 - half)
    slope = (smooth[half] - smooth[inner]) / (inner - half)
    line = smooth[half] + slope * np.arange(half, 0, -1)
    smooth[:half] = np.clip(values[:half], np.minimum(smooth[:half], line), np.maximum(smooth[:half], line))
