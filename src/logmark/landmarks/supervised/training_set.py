"""The labelled steps that the default model learns from, thinned where they repeat each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.baseline.calendar import weekday_of
from logmark.landmarks.scoring.scores import Evidence
from logmark.landmarks.supervised.cross_validation import thinned
from logmark.landmarks.supervised.features import COMMON, Feature, candidates, mean_around, measure
from logmark.logs.timeline import DAY

Marks: TypeAlias = Mapping[str | None, Array]
ROWS_PER_EVENT = 16  # at least, and under twice as many, where the usual event is longer
MOST_ROWS = 16_000  # of each class
MOST_CELLS = 8_000_000
BLOCK = 32  # rows that are kept or dropped together, so that smoothing can still be judged


def runs(marks: Array) -> tuple[Array, Array]:
    """The starts and stops of the stretches that are true."""
    edges = np.flatnonzero(np.diff(marks, prepend=False, append=False))
    return edges[::2], edges[1::2]


@dataclass(frozen=True)
class Sample:
    features: list[Feature]
    values: Array  # by feature and row
    labels: Array
    weights: Array  # how many steps each row stands for
    days: Array  # an event belongs wholly to the day on which it starts
    weekdays: Array
    places: Array  # each row's step, with the entities laid end to end
    events: int
    length: int  # of the median event, in steps

    @classmethod
    def draw(cls, evidences: Sequence[Evidence], marks: Marks) -> "Sample":
        timelines, features = [each.timeline for each in evidences], candidates(evidences)
        # One more step after each entity keeps their events apart.
        marked = np.concatenate([np.append(marks[t.entity], False) for t in timelines])
        observed = np.concatenate([np.append(t.observed, False) for t in timelines])
        clock = np.concatenate([np.append(t.clock, 0) for t in timelines])
        seen, (starts, stops) = np.flatnonzero(observed), runs(marked)
        first, last = seen.searchsorted(starts), seen.searchsorted(stops)
        starts, stops, first = (each[first < last] for each in (starts, stops, first))
        length = int(np.median(stops - starts))
        most = min(MOST_ROWS, max(1000, MOST_CELLS // len(features)))
        stride = max(1, min(length // ROWS_PER_EVENT, len(seen) // 2000))
        chosen, weights = _choose(marked[seen], first, stride, most)
        places = seen[chosen]
        event = (starts.searchsorted(places, "right") - 1).clip(0)
        days = clock[np.where(marked[places], starts[event], places)] // DAY
        offsets = np.cumsum([0, *(len(t) + 1 for t in timelines)])
        parts = zip(evidences, np.split(places, places.searchsorted(offsets[1:-1])), offsets, strict=False)
        values = np.hstack([measure(features, evidence, own - offset) for evidence, own, offset in parts])
        weekdays = weekday_of(clock[places])
        return cls(features, values, marked[places], weights, days, weekdays, places, len(starts), length)

    def take(self, rows: Array) -> "Sample":
        names = "values", "labels", "weights", "days", "weekdays", "places"
        return replace(self, **{name: getattr(self, name).take(rows, axis=-1) for name in names})

    @property
    def base_rate(self) -> float:
        return float(self.weights @ self.labels / self.weights.sum())

    def smoothed(self, scores: Array, width: int) -> Array:
        spread = np.full(self.places[-1] + 1, np.nan, np.float32)
        spread[self.places] = scores
        return mean_around(spread, self.places, width)

    def telling(self, among: Sequence[int], most: int) -> list[int]:
        """The `most` of some features that best part the classes, each by itself. Common ones always stay."""
        if len(among) <= most:
            return list(among)
        rows, _ = thinned(self.labels, 1000)
        labels, gaps = self.labels[rows], []
        for place in among:
            values = self.values[place, rows]
            one, other = (np.sort(values[(labels == side) & (values == values)]) for side in (True, False))
            # Kuiper's distance between the distributions, which also sees a class that lies in both tails.
            gap = one.searchsorted(values, "right") / max(len(one), 1)
            gap -= other.searchsorted(values, "right") / max(len(other), 1)
            usable = np.ptp(gap) * len(one) / labels.sum() * bool(len(other))
            gaps.append(np.inf if place < len(COMMON) else usable)
        return sorted(among[i] for i in np.argsort(-np.array(gaps), kind="stable")[:most])


def _choose(labels: Array, firsts: Array, stride: int, most: int) -> tuple[Array, Array]:
    """Rows and their weights: every `stride`-th and each event's first, then blocks of those if too many."""
    rows = np.unique(np.concatenate([np.arange(0, len(labels), stride), firsts, [labels.argmin()]]))
    block = np.arange(len(rows)) // BLOCK
    marked = np.bincount(block, labels[rows]) > 0
    kept, weights = thinned(marked, most // BLOCK)
    by_block = np.zeros(len(marked))
    by_block[kept] = weights
    chosen = by_block[block] > 0
    return rows[chosen], by_block[block[chosen]]
