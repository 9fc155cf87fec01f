"""What a report draws: a channel beside its usual band, around an episode and over the week."""

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.baseline.calendar import run_edges
from logmark.landmarks.baseline.channel import ChannelBaseline
from logmark.landmarks.baseline.residuals import Residuals
from logmark.landmarks.baseline.robust import quantile
from logmark.landmarks.results import Curve, UsualWeek
from logmark.logs.timeline import HOUR

POINTS = 120
BAND = np.array([[0], [-2.0], [2.0]])  # in scales: the usual value, and the low and high edge of its band


def curve_around(found: Residuals, index: int, start: int, stop: int) -> Curve:
    """With some time on each side. A long curve keeps the most unusual step of each stretch."""
    timeline, baseline = found.timeline, found.baselines[index]
    margin = max(stop - start, 6, min(6 * HOUR // timeline.step, POINTS // 3))
    low, high = max(0, start - margin), min(len(timeline), stop + margin)
    every = -((low - high) // POINTS)
    steps = np.arange(low, high, every)
    if every > 1:
        distance = np.full(len(steps) * every, -2, np.float32)
        distance[: high - low] = np.fmax(np.abs(found.values[index, low:high]), -1)
        steps += distance.reshape(-1, every).argmax(axis=1)
    slots = found.calendar.slot[steps]
    if baseline.rarity:
        band = np.tile(baseline.rarity.usual(slots, found.calendar.per_day), (3, 1))
    else:
        band = _band(baseline, found.expected(index, steps), baseline.scales[slots])
    return Curve(timeline.clock[steps], found.observed(index)[steps], *band)


def usual_weeks(found: Residuals) -> list[UsualWeek]:
    """Each channel's routine at its median level, as means over slots of an hour or more."""
    per_day, weeks = found.calendar.per_day, []
    edges = run_edges(np.arange(7 * per_day) * min(per_day, 24) // per_day)
    for index, (baseline, trend) in enumerate(zip(found.baselines, found.trends, strict=True)):
        if baseline.rarity:
            band = np.tile(baseline.rarity.usual((edges[:-1] + edges[1:]) // 2, per_day), (3, 1))
        else:
            standard = quantile(trend.level) + quantile(trend.gain) * baseline.profile
            slots = _band(baseline, baseline.origin + baseline.noise * standard, baseline.scales)
            band = np.add.reduceat(slots, edges[:-1], axis=1) / np.diff(edges)
        weeks.append(UsualWeek(found.timeline.entity, found.channel(index), *band))
    return weeks


def _band(baseline: ChannelBaseline, usual: Array, scales: Array) -> Array:
    """The usual value and the low and high edge of its band, within the range that the channel has had."""
    return baseline.bounded(usual + BAND * (baseline.noise * scales))
