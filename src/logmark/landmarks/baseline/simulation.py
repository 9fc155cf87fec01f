"""A parametric bootstrap: weeks of simulated data that keep to some baselines."""

from dataclasses import replace

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.baseline.calendar import DAY_TYPE, Calendar
from logmark.landmarks.baseline.channel import ChannelBaseline
from logmark.landmarks.baseline.residuals import MANY_STEPS, rows_of
from logmark.logs.timeline import DAY, HOUR, Timeline


def simulated_before(timeline: Timeline, baselines: list[ChannelBaseline]) -> Timeline:
    """Four weeks or so that end where a timeline starts, with normal noise that has an hour's memory."""
    rng, steps = np.random.default_rng(0), int(np.clip(28 * DAY // timeline.step, 200, MANY_STEPS))
    clock = timeline.clock[0] + np.arange(-steps, 0) * timeline.step
    calendar, memory = Calendar.of(clock, timeline.step), HOUR // timeline.step + 1
    values = np.full((len(timeline.channels), steps), np.nan)
    for row, baseline in zip(rows_of(timeline, baselines), baselines, strict=True):
        values[row] = _draw(baseline, calendar, memory, rng)
    return replace(
        timeline, first=timeline.first - steps, clock=clock, observed=np.ones(steps, bool), values=values
    )


def _draw(baseline: ChannelBaseline, calendar: Calendar, memory: int, rng: np.random.Generator) -> Array:
    slot, steps = calendar.slot.astype(np.int64), len(calendar.slot)
    if baseline.rarity:
        weekday, part = np.divmod(slot, calendar.per_day)
        totals = baseline.rarity.shares.cumsum(axis=2)[DAY_TYPE[weekday], part * 24 // calendar.per_day]
        draws = rng.random(steps).repeat(memory)[:steps] * totals[:, -1]
        return np.asarray((totals < draws[:, None]).sum(axis=1))
    running = rng.normal(size=steps + memory).cumsum()
    noise = (running[memory:] - running[:-memory]) / np.sqrt(memory) * np.maximum(baseline.scales[slot], 0.3)
    return np.asarray(baseline.origin + baseline.noise * (baseline.profile[slot] + noise))
