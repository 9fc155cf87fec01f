"""What a drift monitor remembers of the rows since the last change."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark.online.drift import change_point


class ChangeTest(NamedTuple):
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
class ReferenceWindow:
    """Each array has an entry per column. Methods return a new window, so a failed call leaves no trace."""

    edges: Array  # the edges or levels of the bins
    samples: Array  # the first values of a column that has no edges yet
    totals: Array  # [block, column, bin]; see `change_point`

    @classmethod
    def begin(cls, values: Array, kinds: Array) -> "ReferenceWindow":
        edges = np.array([change_point.bin_edges(*column) for column in zip(values, kinds, strict=True)])
        samples = np.full((len(kinds), change_point.SAMPLE), np.nan)
        return cls(edges, samples, np.zeros((1, len(kinds), change_point.FIELDS)))

    def widened(self, new: int) -> "ReferenceWindow":
        edges, samples = (
            np.pad(a, [(0, new), (0, 0)], constant_values=np.nan) for a in (self.edges, self.samples)
        )
        return replace(
            self, edges=edges, samples=samples, totals=np.pad(self.totals, [(0, 0), (0, new), (0, 0)])
        )

    def advanced(
        self, values: Array, start: int, kinds: Array, test: ChangeTest
    ) -> tuple["ReferenceWindow", int, int]:
        """Count and test some blocks. Also returns the next row, and the blocks since a shift, or 0."""
        lengths, held = test.lengths(), len(self.totals)
        # Each comparison passes the threshold by chance with probability at most about 2 exp(-threshold).
        threshold = math.log(
            2 * len(lengths) * len(kinds) * change_point.BINS / min(test.false_alarm_rate * test.step, 1)
        )
        coming = min((values.shape[1] - start) // test.step, 4 * test.window)
        totals = np.empty((held + coming, *self.totals.shape[1:]))
        totals[:held] = self.totals
        edges, samples = self.edges.copy(), self.samples.copy()
        start, blocks, split = change_point.scan(
            values,
            start,
            kinds,
            edges,
            samples,
            totals,
            held - 1,
            test.step,
            test.window,
            test.warmup,
            lengths,
            threshold,
        )
        for column in np.flatnonzero(~np.isnan(samples[:, -1])):
            edges[column], samples[column] = change_point.bin_edges(samples[column], kinds[column]), np.nan
        window = ReferenceWindow(edges, samples, totals[max(blocks - test.window, 0) : blocks + 1])
        return window, start, split and blocks - split

    def describe(self, length: int, kinds: Array, step: int) -> tuple[int, dict[int, str]]:
        """For a shift found `length` blocks back: its likeliest age in blocks, and how each column moved."""
        totals, last = self.totals, len(self.totals) - 1
        found, ratios = change_point.profile(totals, last - length, kinds, step)
        split = int(ratios.argmax())
        again, _ = change_point.profile(totals, split, kinds, step)
        found = np.where(np.abs(again) > np.abs(found), again, found)
        peaks = np.abs(found).max(axis=1)
        # Once something changed, a lower threshold says what. It names an unchanged column in 1 alarm of 100.
        threshold = min(math.log(100 * found.size), peaks.max())
        moved = [
            column for column in np.argsort(-peaks, kind="stable").tolist() if peaks[column] >= threshold
        ]
        return last - split, {column: _direction(found[column], kinds[column]) for column in moved}


def _direction(statistics: Array, kind: int) -> str:
    if np.abs(statistics).argmax() == change_point.PRESENT:
        return "less missing" if statistics[change_point.PRESENT] > 0 else "more missing"
    if kind == change_point.LEVELS:
        return "other levels"
    rise, fall = statistics[1:].max(), -statistics[1:].min()
    if min(rise, fall) > 0.2 * max(rise, fall):
        return "wider" if statistics[1:].argmax() > statistics[1:].argmin() else "narrower"
    return "higher" if rise > fall else "lower"
