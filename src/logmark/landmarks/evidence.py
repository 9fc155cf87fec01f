"""A timeline weighed against a routine: deviations, and a score for every step."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.routine import Deviations, Routine, unfloored
from logmark.logs.timeline import MINUTE, Timeline

Direction: TypeAlias = Literal["both", "high", "low"]
STAY = 30 * MINUTE  # at a new place or level, to count as more than passing by
NOVEL = 10.0  # the surprise of such a stay: past any threshold
BAND = 2.0  # spreads on each side of the usual value


def allowed_sides(routine: Routine, direction: Direction) -> Array:
    """1 or 0 by side (low, high) and habit. A category has no direction: only its being rare counts."""
    sides = {"both": [1, 1], "high": [0, 1], "low": [1, 0]}[direction]
    return np.array([[0, 1] if habit.rarity else sides for habit in routine.habits], np.float32).T


@dataclass(frozen=True)
class Evidence:
    routine: Routine
    deviations: Deviations
    allowed: Array
    score: Array  # per step; about 1 on an ordinary day
    alone: Array  # per step: how far one channel is past its own tail, if it is

    @classmethod
    def weigh(cls, routine: Routine, deviations: Deviations, direction: Direction) -> "Evidence":
        allowed = allowed_sides(routine, direction)
        traces = routine.windows.score(deviations.values, deviations.timeline.first, allowed)
        return cls(routine, deviations, allowed, *traces)

    @property
    def timeline(self) -> Timeline:
        return self.deviations.timeline

    @cached_property
    def _unfloored(self) -> Array:
        return unfloored(self.routine.habits)

    def liveliness(self, index: int, low: int, high: int) -> Array:
        """Per step, how much one habit usually varies then, against all hours."""
        habit = self.routine.habits[index]
        return np.asarray(habit.spreads[self.deviations.calendar.slot[low:high]] / habit.noise)

    def surprise(self, start: int, stop: int) -> Array:
        """Per habit, as a normal score: how far the stretch goes beyond the channel's own noise."""
        steps = np.arange(start - 1, stop).clip(0)
        residuals = (
            self.deviations.values[:, steps] * self._unfloored[:, self.deviations.calendar.slot[steps]]
        )
        surprise = (self.routine.chance.surprise(residuals) * self.allowed).max(axis=0)
        stay = max(2, STAY // self.timeline.step)
        for index, habit in enumerate(self.routine.habits):
            if habit.rarity and stop - start >= stay:
                held = np.flatnonzero(self.level_counts(index, start, stop) >= stay)
                if any(habit.rarity.is_novel(level, stay) for level in held.tolist()):
                    surprise[index] = max(surprise[index], NOVEL)
        return np.asarray(surprise)

    def level_counts(self, index: int, start: int, stop: int) -> Array:
        """For a category or place, the steps spent at each level."""
        codes = self.timeline.values[self.deviations.rows[index], start:stop]
        return np.bincount(codes[codes == codes].astype(np.int64))

    def strengths(self, sums: Array, length: int) -> Array:
        """Per habit, signed: sums of `length` deviations in their usual spreads, as the score weighs them."""
        windows = self.routine.windows
        sides = windows.sides[windows.widths.searchsorted(length, "right") - 1] * self.allowed
        return np.asarray(sums / windows.spread_at(length) * np.where(sums > 0, sides[1], sides[0]))

    def usual(self, index: int, steps: Array) -> tuple[Array, Array, Array]:
        """One habit's usual value at some steps, and the low and high edge of its band.

        For a category or place all three are the code of the likeliest level.
        """
        found, day = self.deviations, self.deviations.calendar.day_of(steps)
        return self.band(index, found.calendar.slot[steps], found.levels[index, day], found.gains[index, day])

    def band(self, index: int, slots: Array, level: Any, gain: Any) -> tuple[Array, Array, Array]:
        habit = self.routine.habits[index]
        if habit.rarity:
            likeliest = habit.rarity.usual(slots, self.deviations.calendar.per_day)
            return likeliest, likeliest, likeliest
        mean, reach = habit.origin + level + gain * habit.profile[slots], BAND * habit.spreads[slots]
        # A channel that was never negative, or never positive, is not expected to become so.
        lowest, highest = (0 if habit.bounds[0] >= 0 else -np.inf), (0 if habit.bounds[1] < 0 else np.inf)
        if self.timeline.channels[self.deviations.rows[index]].kind == "flag":
            highest = 1
        usual, low, high = np.array([mean, mean - reach, mean + reach]).clip(lowest, highest)
        return usual, low, high
