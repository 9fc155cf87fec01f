"""A timeline weighed against a routine: deviations, and a score for every step."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.baseline.routine import Deviations, Routine, unfloored
from logmark.logs.timeline import DAY, MINUTE, Timeline

Direction: TypeAlias = Literal["both", "high", "low"]
LATE = 30 * MINUTE  # by which a routine may run early or late
STAY = 30 * MINUTE  # at a new place or level, to count as more than passing by
NOVEL = 10.0  # the surprise of such a stay: past any threshold
BAND = 2.0  # spreads on each side of the usual value


def allowed_sides(routine: Routine, direction: Direction) -> Array:
    """1 or 0 by side (low, high) and habit. A category has no direction: only its being rare counts."""
    sides = {"both": [1, 1], "high": [0, 1], "low": [1, 0]}[direction]
    return np.array([[0, 1] if habit.rarity else sides for habit in routine.habits], np.float32).T


@dataclass(frozen=True)
class Allowances:
    """Tables by habit and slot, for the test of what stands out."""

    unfloored: Array
    leeway: Array  # also by side: the deviation of a routine that only runs a little early or late

    @classmethod
    def of(cls, routine: Routine) -> "Allowances":
        profiles = np.array([habit.profile for habit in routine.habits])
        lowest = highest = profiles
        for shift in range(1, LATE * profiles.shape[1] // (7 * DAY) + 1):
            for moved in np.roll(profiles, shift, axis=1), np.roll(profiles, -shift, axis=1):
                lowest, highest = np.minimum(lowest, moved), np.maximum(highest, moved)
        # With some to spare, as the profile is a mean over days that are early and late.
        leeway = 1.3 * (np.array([lowest, highest]) - profiles) / [habit.scales for habit in routine.habits]
        return cls(unfloored(routine.habits), leeway.astype(np.float32))


@dataclass(frozen=True)
class Evidence:
    routine: Routine
    deviations: Deviations
    allowed: Array
    allowances: Allowances
    score: Array  # per step; about 1 on an ordinary day
    alone: Array  # per step: how far one channel is past its own tail, if it is
    met: dict[str, list[int]] = field(default_factory=dict)  # by channel: levels seen before the timeline

    @classmethod
    def weigh(cls, routine: Routine, deviations: Deviations, direction: Direction) -> "Evidence":
        allowed = allowed_sides(routine, direction)
        traces = routine.windows.score(deviations.values, deviations.timeline.first, allowed)
        return cls(routine, deviations, allowed, Allowances.of(routine), *traces)

    @property
    def timeline(self) -> Timeline:
        return self.deviations.timeline

    def liveliness(self, index: int, low: int, high: int, every: int) -> Array:
        """At every so many steps, how much one habit usually varies then, against all hours."""
        habit = self.routine.habits[index]
        return np.asarray(
            habit.spreads[self.deviations.calendar.slot[low:high:every]] / np.sqrt(np.mean(habit.spreads**2))
        )

    def surprise(self, start: int, stop: int) -> Array:
        """Per habit, as a normal score: how far the stretch goes beyond the channel's own noise."""
        rows, before = self._suspects(start, stop), max(0, start - 1)
        values, slots = self.deviations.values[rows, before:stop], self.deviations.calendar.slot[before:stop]
        # Its first and last half hour may be only the routine running early or late.
        steps, late = np.arange(before, stop), LATE // self.timeline.step
        ends = np.flatnonzero((steps < start + late) | (steps >= stop - late))
        gains = self.deviations.gains[rows[:, None], self.deviations.calendar.day_of(ends + before)]
        values[:, ends] -= np.clip(
            values[:, ends], *(gains * self.allowances.leeway[:, rows[:, None], slots[ends]])
        )
        residuals = values * self.allowances.unfloored[rows].take(slots, axis=1)
        residuals = residuals if start else np.hstack([residuals[:, :1], residuals])
        surprise = np.zeros(len(self.routine.habits))
        surprise[rows] = (self.routine.chance.surprise(residuals, rows) * self.allowed[:, rows]).max(axis=0)
        novel = self.novel(start, stop)
        surprise[novel] = np.maximum(surprise[novel], NOVEL)
        return surprise

    def novel(self, start: int, stop: int) -> list[int]:
        """The categories and places that stay at an all but unseen level for a while in this stretch."""
        stay, found = max(2, STAY // self.timeline.step), []
        for index, habit in enumerate(self.routine.habits):
            if habit.rarity and stop - start >= stay:
                codes = self.timeline.values[self.deviations.rows[index], start:stop]
                held = np.flatnonzero(np.bincount(codes[codes == codes].astype(np.int64)) >= stay)
                if any(habit.rarity.is_novel(level, stay) for level in held.tolist()):
                    found.append(index)
        return found

    def _suspects(self, start: int, stop: int) -> Array:
        """The habits worth testing: all, or in a large stretch those that stray most at three scales."""
        values, length = self.deviations.values[:, start:stop], stop - start
        if values.size < 4000 or length < 16:
            return np.arange(len(values))
        blocks = self.sums(np.linspace(start, stop, 17).astype(np.int64))
        windows = self.routine.windows
        sizes = [
            np.maximum(-np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1))
            / (windows.spreads[0] * windows.reaches[0]),
            np.abs(blocks).max(axis=1) / windows.spread_at(length // 16),
            np.abs(self.strengths(blocks.sum(axis=1), length)),
        ]
        return np.unique(np.argsort(-np.array(sizes), axis=1)[:, :2])

    def sums(self, edges: Array) -> Array:
        """By habit, the sum of deviations between each pair of rising edges; missing counts as none."""
        values, starts = self.deviations.values[:, edges[0] : edges[-1]], edges[:-1] - edges[0]
        sums = np.add.reduceat(values, starts, axis=1)
        if len(rows := np.flatnonzero(np.isnan(sums).any(axis=1))):
            sums[rows] = np.add.reduceat(np.where(np.isnan(values[rows]), 0, values[rows]), starts, axis=1)
        return sums.astype(float)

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
