"""A timeline less its baselines: a standardised residual for every channel and step."""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark._core.parallel import map_ordered
from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import Calendar
from logmark.landmarks.baseline.channel import ChannelBaseline
from logmark.landmarks.baseline.monthly import monthly_effect
from logmark.landmarks.baseline.robust import lower_quantiles, piece_means, robust_scale
from logmark.landmarks.baseline.trend import Trend, winsorised
from logmark.logs.timeline import Channel, Timeline

MANY_STEPS = 2**16  # from which threads pay


@dataclass(frozen=True)
class Residuals:
    """The arrays are float32, baselines by steps, in floored scales. NaN is missing."""

    timeline: Timeline
    calendar: Calendar
    baselines: list[ChannelBaseline]
    rows: list[int]  # each baseline's row in the timeline
    trends: list[Trend]
    values: Array
    despiked: Array  # with each isolated spike drawn in, so that it counts as one step and no more

    @classmethod
    def of(cls, timeline: Timeline, baselines: list[ChannelBaseline], calendar: Calendar) -> "Residuals":
        rows = rows_of(timeline, baselines)
        values, despiked = np.empty((2, len(baselines), len(timeline)), np.float32)

        def subtract(index: int) -> Trend:
            standard = baselines[index].standardised(timeline.values[rows[index]], calendar)
            trend = baselines[index].trend(standard, calendar)
            fill_residuals(standard, baselines[index], trend, calendar, values[index], despiked[index])
            return trend

        trends = list(map_ordered(subtract, range(len(baselines)), jobs_for(timeline)))
        return cls(timeline, calendar, baselines, rows, trends, values, despiked)

    def channel(self, index: int) -> Channel:
        return self.timeline.channels[self.rows[index]]

    def observed(self, index: int) -> Array:
        """One channel's values, in its own units."""
        return np.asarray(self.timeline.values[self.rows[index]])

    def steps_with_values(self, index: int, start: int, stop: int) -> Array:
        own = self.values[index, start:stop]
        return np.asarray(start + (own == own).nonzero()[0])

    def means(self, edges: Array) -> Array:
        """Baselines by pieces: the mean despiked residual between each pair of rising edges, or NaN."""
        return piece_means(self.despiked, edges)

    def sample(self) -> tuple[Array, Array, Array]:
        """Residuals, despiked ones and slots: of all the log, or of evenly spread stretches of it."""
        observed, length = self.timeline.observed, MANY_STEPS // 4
        starts = np.arange(0, len(observed), length)
        held = np.add.reduceat(observed, starts, dtype=np.int64)
        starts = starts[held > 0]
        count = min(len(starts), int(np.ceil(MANY_STEPS / held[held > 0].mean())))
        parts = [slice(at, at + length) for at in starts[np.linspace(0, len(starts) - 1, count).astype(int)]]
        values, despiked, slots = (
            np.hstack([each[..., part] for part in parts])
            for each in (self.values, self.despiked, self.calendar.slot)
        )
        return values, despiked, slots

    def expected(self, index: int, steps: Array) -> Array:
        """One channel's baseline at some steps, in its own units."""
        baseline = self.baselines[index]
        standard = self.trends[index].expected(steps, baseline.profile[self.calendar.slot[steps]])
        if baseline.monthly:
            standard += monthly_effect(baseline.monthly, self.calendar, steps)
        return np.asarray(baseline.origin + baseline.noise * standard)

    def usual(self, index: int, steps: Array) -> Array:
        """As `expected`, for telling: within the range that the channel has had."""
        return self.baselines[index].bounded(self.expected(index, steps))


def fill_residuals(
    standard: Array, baseline: ChannelBaseline, trend: Trend, calendar: Calendar, out: Array, despiked: Array
) -> None:
    profile, low, high, weight = baseline.slot_table
    _subtract(
        standard,
        calendar.slot,
        profile,
        low,
        high,
        weight,
        trend.edges,
        trend.level,
        trend.slope,
        trend.gain,
        out,
    )
    for start, stop in trend.regimes if trend.changes else ():
        out[start:stop] /= _regime_scale(out[start : stop : (stop - start) // 10_007 + 1])
    _despike(out, np.float32(settings.SPIKE), despiked)


def _regime_scale(residuals: Array) -> float:
    """A regime is noisier than the channel only as far as most of it is, and not for one long landmark."""
    most = float(lower_quantiles(np.abs(residuals), np.array([0.68]))[0])
    return max(min(robust_scale(residuals), max(1.0, 1.5 * most)), settings.QUIETEST_REGIME)


def fit_baselines(timeline: Timeline, calendar: Calendar) -> list[ChannelBaseline]:
    """Of the channels that have enough values."""

    def fit(row: int) -> ChannelBaseline | None:
        return ChannelBaseline.fit(timeline.channels[row], timeline.values[row], calendar)

    return list(filter(None, map_ordered(fit, range(len(timeline.channels)), jobs_for(timeline))))


def rows_of(timeline: Timeline, baselines: list[ChannelBaseline]) -> list[int]:
    row = {channel.name: i for i, channel in enumerate(timeline.channels)}
    return [row[baseline.name] for baseline in baselines]


def jobs_for(timeline: Timeline) -> int:
    return -1 if len(timeline) > MANY_STEPS else 1


@kernel
def _subtract(
    values: Array,  # steps
    slot: Array,  # steps
    profile: Array,  # slots
    low_leeway: Array,  # slots
    high_leeway: Array,  # slots
    weight: Array,  # slots
    edges: Array,  # pieces + 1
    level: Array,  # pieces
    slope: Array,  # pieces
    gain: Array,  # pieces
    out: Array,  # steps
) -> None:
    for piece in range(len(edges) - 1):
        first, last = edges[piece], edges[piece + 1]
        own, slots, into = values[first:last], slot[first:last], out[first:last]
        start, height = level[piece] - slope[piece] * (last - first - 1) / 2, gain[piece]
        for t in range(last - first):
            at = slots[t]
            residual = own[t] - start - slope[piece] * t - height * profile[at]
            excused = min(max(residual, -height * low_leeway[at]), height * high_leeway[at])
            into[t] = (residual - excused) * weight[at]


@kernel
def _despike(values: Array, limit: np.float32, out: Array) -> None:
    before, own, after, into = values[:-2], values[1:-1], values[2:], out[1:-1]
    for t in range(len(own)):
        into[t] = winsorised(before[t], own[t], after[t], limit)
    out[0], out[-1] = values[0], values[-1]
