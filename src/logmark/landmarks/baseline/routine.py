"""One entity's routine: a habit per channel, and how far the log usually strays from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logmark._core.arrays import Array, for_kernel, ratio
from logmark._core.parallel import map_ordered
from logmark.landmarks.baseline.calendar import Calendar
from logmark.landmarks.baseline.channel import Habit
from logmark.landmarks.scoring.null_model import Chance
from logmark.landmarks.scoring.scan_statistic import Windows, ladder
from logmark.logs.timeline import DAY, HOUR, Timeline

BLOCK = 3 * HOUR
HIGH = 1.5  # a score that is high in any log
LAST_BLOCKS = 160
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
    def of(
        cls,
        timeline: Timeline,
        habits: list[Habit],
        calendar: Calendar | None = None,
        *,
        centred: bool = True,
    ) -> "Deviations":
        """The level is centred on each day, which takes the whole log, or else follows from the past."""
        days = calendar or Calendar.of(timeline.clock, timeline.step)
        rows = rows_of(timeline, habits)
        values = np.empty((len(habits), len(timeline)), np.float32)

        def deviate(i: int) -> tuple[Array, Array, Array]:
            signal = habits[i].signal(timeline.values[rows[i]], days)
            sums = habits[i].sums(signal, days)
            level, gain = habits[i].levels(sums, days.dates) if centred else habits[i].past_levels(sums)
            habits[i].deviate(signal, days, level, gain, values[i])
            return level, gain, sums

        levels, gains, sums = zip(*map_ordered(deviate, range(len(habits)), jobs_for(timeline)), strict=True)
        return cls(timeline, days, habits, rows, values, np.array(levels), np.array(gains), list(sums))


@dataclass(frozen=True)
class Routine:
    habits: list[Habit]
    windows: Windows
    chance: Chance
    usual_score: float  # the median
    high_score: float  # one step in fifty scores more, or in an eventful log more do
    last_blocks: Array  # mean deviations of the last weeks, by which a later change of routine shows

    @classmethod
    def fit(cls, timeline: Timeline, kept: Sequence[Habit] = ()) -> "tuple[Routine, Deviations] | None":
        """The routine and the log's deviations from it, or None if no channel has enough values.

        The `kept` habits are not learned again.
        """
        calendar, known = Calendar.of(timeline.clock, timeline.step), {habit.name: habit for habit in kept}

        def habit_of(row: int) -> Habit | None:
            channel = timeline.channels[row]
            return known.get(channel.name) or Habit.fit(channel, timeline.values[row], calendar)

        habits = list(filter(None, map_ordered(habit_of, range(len(timeline.channels)), jobs_for(timeline))))
        if not habits:
            return None
        found = Deviations.of(timeline, habits, calendar)
        windows, chance, scores = _calibrate(found)
        usual, high = np.quantile(scores, [0.5, 0.98]).tolist()
        block = block_steps(timeline.step)
        last = block_means(found.values[:, -min(len(timeline) // block, LAST_BLOCKS) * block :], block)
        pairs = zip(habits, found.sums, strict=True)
        habits = [habit.remembering(sums, calendar.dates) for habit, sums in pairs]
        return cls(habits, windows, chance, usual, min(max(high, 0.1), HIGH), last), found


def _calibrate(found: Deviations) -> tuple[Windows, Chance, Array]:
    """How windows vary, what noise can do, and a sample of scores."""
    timeline, habits = found.timeline, found.habits
    widths = ladder(timeline.step, int(timeline.observed.sum()))
    stretches = _stretches(timeline.observed, int(widths[-1]))
    sample = for_kernel(np.hstack([found.values[:, part] for part in stretches]), np.float32)
    slot = np.concatenate([found.calendar.slot[part] for part in stretches])
    rare = np.array([habit.rarity is not None for habit in habits])

    def fit_windows() -> tuple[Windows, Array]:
        windows = Windows.fit(sample, widths, rare)
        scores, _ = windows.score(sample, 0, np.ones((2, len(habits))))
        return windows, scores[~np.isnan(sample).all(axis=0)]

    def fit_chance() -> Chance:
        lumpy = rare | [timeline.channels[row].kind == "flag" for row in found.rows]
        least = np.array([max(1.0, habit.resolution / habit.noise) for habit in habits])
        every_width, day = 2 ** np.arange(int(widths[-1]).bit_length()), max(1, DAY // timeline.step)
        return Chance.fit(sample * unfloored(habits).take(slot, axis=1), every_width, day, least, lumpy)

    jobs: list[Callable[[], Any]] = [fit_windows, fit_chance]
    (windows, scores), chance = map_ordered(lambda job: job(), jobs, jobs_for(timeline))
    return windows, chance, scores


def block_steps(step: int) -> int:
    return max(1, BLOCK // step)


def block_means(deviations: Array, block: int) -> Array:
    """Habits by blocks: the mean deviation, NaN where there is none."""
    blocks = deviations[:, : deviations.shape[1] // block * block].reshape(len(deviations), -1, block)
    seen = blocks == blocks
    return ratio(np.where(seen, blocks, 0).sum(axis=2, dtype=float), seen.sum(axis=2), np.nan)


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
