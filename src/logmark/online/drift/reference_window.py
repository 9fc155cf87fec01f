"""What a drift monitor remembers of the rows since the last change."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark.online.drift import change_point as shifts


class Test(NamedTuple):
    """When a change counts. `step` is in rows, and the three lengths are in steps."""

    step: int
    window: int
    warmup: int
    persist: int
    false_alarm_rate: float

    def lengths(self) -> Array:
        """How far back to look for the start of a change."""
        lengths = [self.persist]
        while (longer := math.ceil(1.4 * lengths[-1])) <= self.window - self.warmup:
            lengths.append(longer)
        return np.array(lengths)


@dataclass(frozen=True)
class Regime:
    """Each array has an entry per column. Methods return a new regime, so a failed call leaves no trace."""

    marks: Array  # the edges or levels of the bins
    samples: Array  # the first values of a column that has no marks yet
    totals: Array  # see `shifts`

    @classmethod
    def begin(cls, values: Array, kinds: Array) -> "Regime":
        marks = np.array([shifts.marks_of(*column) for column in zip(values, kinds, strict=True)])
        samples = np.full((len(kinds), shifts.SAMPLE), np.nan)
        return cls(marks, samples, np.zeros((1, len(kinds), shifts.FIELDS)))

    def widened(self, new: int) -> "Regime":
        marks, samples = (
            np.pad(a, [(0, new), (0, 0)], constant_values=np.nan) for a in (self.marks, self.samples)
        )
        return replace(
            self, marks=marks, samples=samples, totals=np.pad(self.totals, [(0, 0), (0, new), (0, 0)])
        )

    def advanced(self, values: Array, start: int, kinds: Array, test: Test) -> tuple["Regime", int, int]:
        """Count and test some blocks. Also returns the next row, and the blocks since a shift, or 0."""
        lengths, held = test.lengths(), len(self.totals)
        # Each comparison passes the bar by chance with probability at most about 2 exp(-bar).
        bar = math.log(
            2 * len(lengths) * len(kinds) * shifts.BINS / min(test.false_alarm_rate * test.step, 1)
        )
        coming = min((values.shape[1] - start) // test.step, 4 * test.window)
        totals = np.empty((held + coming, *self.totals.shape[1:]))
        totals[:held] = self.totals
        marks, samples = self.marks.copy(), self.samples.copy()
        start, blocks, split = shifts.scan(
            values, start, kinds, marks, samples, totals, held - 1, *test[:3], lengths, bar
        )
        for column in np.flatnonzero(~np.isnan(samples[:, -1])):
            marks[column], samples[column] = shifts.marks_of(samples[column], kinds[column]), np.nan
        regime = Regime(marks, samples, totals[max(blocks - test.window, 0) : blocks + 1])
        return regime, start, split and blocks - split

    def describe(self, length: int, kinds: Array, step: int) -> tuple[int, dict[int, str]]:
        """For a shift found `length` blocks back: its likeliest age in blocks, and how each column moved."""
        totals, last = self.totals, len(self.totals) - 1
        found, fits = shifts.survey(totals, last - length, kinds, step)
        split = int(fits.argmax())
        again, _ = shifts.survey(totals, split, kinds, step)
        found = np.where(np.abs(again) > np.abs(found), again, found)
        peaks = np.abs(found).max(axis=1)
        # Given that something changed, a lower bar serves to say what: one innocent column in 100 alarms.
        bar = min(math.log(100 * found.size), peaks.max())
        moved = [column for column in np.argsort(-peaks, kind="stable").tolist() if peaks[column] >= bar]
        return last - split, {column: _how(found[column], kinds[column]) for column in moved}


def _how(strengths: Array, kind: int) -> str:
    if np.abs(strengths).argmax() == 0:
        return "less missing" if strengths[0] > 0 else "more missing"
    if kind == shifts.LEVELS:
        return "other levels"
    rise, fall = strengths[1:].max(), -strengths[1:].min()
    if min(rise, fall) > 0.2 * max(rise, fall):
        return "wider" if strengths[1:].argmax() > strengths[1:].argmin() else "narrower"
    return "higher" if rise > fall else "lower"
