"""The training set: labelled steps and their features, subsampled where neighbours repeat each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.baseline.calendar import weekday_of
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.supervised.cross_validation import stratified_subsample
from logmark.landmarks.supervised.prior import finder_prior
from logmark.landmarks.supervised.step_features import (
    COMMON,
    Feature,
    candidate_features,
    compute_features,
    mean_around,
)
from logmark.logs.timeline import DAY

StepLabels: TypeAlias = Mapping[str | None, Array]
ROWS_PER_EVENT = 16  # at least, and under twice as many, where the usual event is longer
MOST_ROWS = 16_000  # of each class
MOST_CELLS = 8_000_000
BLOCK = 32  # rows that are kept or dropped together, so that smoothing can still be judged


def runs(step_labels: Array) -> tuple[Array, Array]:
    """The starts and stops of the stretches that are true."""
    edges = np.flatnonzero(np.diff(step_labels, prepend=False, append=False))
    return edges[::2], edges[1::2]


@dataclass(frozen=True)
class TrainingSet:
    features: list[Feature]
    values: Array  # by feature and row
    prior: Array  # as `finder_prior` gives it
    labels: Array
    weights: Array  # how many steps each row stands for
    days: Array  # an event belongs wholly to the day on which it starts
    weekdays: Array
    steps: Array  # each row's step, with the entities laid end to end
    events: int
    event_length: int  # of the median event, in steps

    @classmethod
    def draw(cls, evidences: Sequence[Evidence], step_labels: StepLabels) -> "TrainingSet":
        timelines, features = [each.timeline for each in evidences], candidate_features(evidences)
        # One more step after each entity keeps their events apart.
        positive = np.concatenate([np.append(step_labels[t.entity], False) for t in timelines])
        observed = np.concatenate([np.append(t.observed, False) for t in timelines])
        clock = np.concatenate([np.append(t.clock, 0) for t in timelines])
        seen, (starts, stops) = np.flatnonzero(observed), runs(positive)
        first, last = seen.searchsorted(starts), seen.searchsorted(stops)
        starts, stops, first = (each[first < last] for each in (starts, stops, first))
        event_length = int(np.median(stops - starts))
        most = min(MOST_ROWS, max(1000, MOST_CELLS // len(features)))
        stride = max(1, min(event_length // ROWS_PER_EVENT, len(seen) // 2000))
        chosen, weights = _subsample(positive[seen], first, stride, most)
        steps = seen[chosen]
        event = (starts.searchsorted(steps, "right") - 1).clip(0)
        days = clock[np.where(positive[steps], starts[event], steps)] // DAY
        offsets = np.cumsum([0, *(len(t) + 1 for t in timelines)])
        parts = zip(evidences, np.split(steps, steps.searchsorted(offsets[1:-1])), offsets, strict=False)
        values = np.hstack(
            [compute_features(features, evidence, own - offset) for evidence, own, offset in parts]
        )
        prior = np.concatenate([np.append(finder_prior(each), 0) for each in evidences])[steps]
        rows = values, prior, positive[steps], weights, days, weekday_of(clock[steps]), steps
        return cls(features, *rows, len(starts), event_length)

    def take(self, rows: Array) -> "TrainingSet":
        names = "values", "prior", "labels", "weights", "days", "weekdays", "steps"
        return replace(self, **{name: getattr(self, name).take(rows, axis=-1) for name in names})

    @property
    def base_rate(self) -> float:
        return float(self.weights @ self.labels / self.weights.sum())

    def smoothed(self, scores: Array, width: int) -> Array:
        """The moving average of the rows' scores over `width` steps of the log."""
        by_step = np.full(self.steps[-1] + 1, np.nan, np.float32)
        by_step[self.steps] = scores
        return mean_around(by_step, self.steps, width)

    def select_features(self, among: Sequence[int], most: int) -> list[int]:
        """Univariate feature selection: the `most` that best separate the classes. COMMON always stay."""
        if len(among) <= most:
            return list(among)
        rows, _ = stratified_subsample(self.labels, 1000)
        labels, distances = self.labels[rows], []
        for place in among:
            values = self.values[place, rows]
            one, other = (np.sort(values[(labels == side) & ~np.isnan(values)]) for side in (True, False))
            # Kuiper's distance between the distributions, which also sees a class that lies in both tails.
            gap = one.searchsorted(values, "right") / max(len(one), 1)
            gap -= other.searchsorted(values, "right") / max(len(other), 1)
            usable = np.ptp(gap) * len(one) / labels.sum() * bool(len(other))
            distances.append(np.inf if place < len(COMMON) else usable)
        return sorted(among[i] for i in np.argsort(-np.array(distances), kind="stable")[:most])


def _subsample(labels: Array, firsts: Array, stride: int, most: int) -> tuple[Array, Array]:
    """Rows and their weights: every `stride`-th and each event's first, then blocks of those if too many."""
    rows = np.unique(np.concatenate([np.arange(0, len(labels), stride), firsts, [labels.argmin()]]))
    block = np.arange(len(rows)) // BLOCK
    positive = np.bincount(block, labels[rows]) > 0
    kept, weights = stratified_subsample(positive, most // BLOCK)
    by_block = np.zeros(len(positive))
    by_block[kept] = weights
    chosen = by_block[block] > 0
    return rows[chosen], by_block[block[chosen]]
