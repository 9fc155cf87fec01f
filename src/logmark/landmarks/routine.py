"""One entity's routine: a habit per channel, and how far the log usually strays from them."""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.threads import map_ordered
from logmark.landmarks.chance import Chance
from logmark.landmarks.habit import Habit
from logmark.landmarks.slots import Calendar
from logmark.landmarks.windows import Windows, ladder
from logmark.logs.timeline import DAY, Timeline

SAMPLE = 2**16  # steps; a longer log is calibrated on evenly spread stretches of it


@dataclass(frozen=True)
class Deviations:
    """A timeline beside a routine. Each array has a row per habit."""

    timeline: Timeline
    calendar: Calendar
    habits: list[Habit]
    rows: list[int]  # each habit's row in the timeline
    values: Array  # float32, by step: signed, in floored spreads; NaN is missing
    levels: Array  # by day
    gains: Array  # by day
    sums: list[Array]  # by day, as `Habit.sums` gives them

    @classmethod
    def of(cls, timeline: Timeline, habits: list[Habit], calendar: Calendar | None = None) -> "Deviations":
        """With the level centred on each day, which takes the whole log."""
        days = calendar or Calendar.of(timeline.clock, timeline.step)
        rows = rows_of(timeline, habits)
        values = np.empty((len(habits), len(timeline)), np.float32)

        def deviate(i: int) -> tuple[Array, Array, Array]:
            signal = habits[i].signal(timeline.values[rows[i]], days)
            sums = habits[i].sums(signal, days)
            level, gain = habits[i].levels(sums, days.dates)
            habits[i].deviate(signal, days, level, gain, values[i])
            return level, gain, sums

        levels, gains, sums = zip(*map_ordered(deviate, range(len(habits)), jobs_for(timeline)), strict=True)
        return cls(timeline, days, habits, rows, values, np.array(levels), np.array(gains), list(sums))


@dataclass(frozen=True)
class Routine:
    habits: list[Habit]
    windows: Windows
    chance: Chance
    usual_score: float

    @classmethod
    def fit(cls, timeline: Timeline) -> "tuple[Routine, Deviations] | None":
        """The routine and the log's deviations from it, or None if no channel has enough values."""
        calendar = Calendar.of(timeline.clock, timeline.step)
        pairs = list(zip(timeline.channels, timeline.values, strict=True))
        fitted = map_ordered(lambda pair: Habit.fit(*pair, calendar), pairs, jobs_for(timeline))
        habits = [habit for habit in fitted if habit]
        if not habits:
            return None
        found = Deviations.of(timeline, habits, calendar)
        widths = ladder(timeline.step, int(timeline.observed.sum()))
        stretches = _stretches(timeline.observed, int(widths[-1]))
        sample = for_kernel(np.hstack([found.values[:, part] for part in stretches]), np.float32)
        slot = np.concatenate([calendar.slot[part] for part in stretches])
        rare = np.array([habit.rarity is not None for habit in habits])
        flags = np.array([timeline.channels[row].kind == "flag" for row in found.rows])
        least = np.array([max(1.0, habit.resolution / habit.noise) for habit in habits])
        day = max(1, DAY // timeline.step)
        windows = Windows.fit(sample, widths, rare)
        every_width = 2 ** np.arange(int(widths[-1]).bit_length())
        chance = Chance.fit(sample * unfloored(habits)[:, slot], every_width, day, least, rare | flags)
        score, _ = windows.score(sample, 0, np.ones((2, len(habits))))
        usual = float(np.median(score[~np.isnan(sample).all(axis=0)]))
        habits = [h.remembering(sums, calendar.dates) for h, sums in zip(habits, found.sums, strict=True)]
        return cls(habits, windows, chance, usual), found


def unfloored(habits: list[Habit]) -> Array:
    """By habit and slot, the factor from a deviation to a residual in about the slot's own spreads."""
    return np.array(
        [h.scales / np.hypot(h.spreads, 0.3 * max(h.noise, h.resolution)) for h in habits], np.float32
    )


def rows_of(timeline: Timeline, habits: list[Habit]) -> list[int]:
    row = {channel.name: i for i, channel in enumerate(timeline.channels)}
    return [row[habit.name] for habit in habits]


def jobs_for(timeline: Timeline) -> int:
    return -1 if len(timeline) > SAMPLE else 1


def _stretches(observed: Array, longest: int) -> list[slice]:
    """The whole log or, if it is long, evenly spread stretches of it that hold data."""
    length = max(SAMPLE // 8, 2 * longest)
    starts = np.arange(0, len(observed), length)
    held = np.add.reduceat(observed, starts, dtype=np.int64)
    starts = starts[held > 0]
    count = min(len(starts), int(np.ceil(8 * length / held[held > 0].mean())))
    chosen = starts[np.linspace(0, len(starts) - 1, count).round().astype(int)]
    return [slice(start, start + length) for start in chosen.tolist()]
