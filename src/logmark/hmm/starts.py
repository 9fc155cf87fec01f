"""Starting points for EM, for any family: label a sample of steps, and take one M-step from the labels.

Labels come from k-means, each time on another view of the data, or for a left-to-right chain from cutting
each sequence into stretches. Parts of the data exchange centres and sums, and no rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark.hmm import kmeans
from logmark.hmm.families.base import Family, Settings, ratio
from logmark.hmm.parts import Parts
from logmark.hmm.passes import Statistics
from logmark.hmm.sequences import Sequences
from logmark.hmm.survey import Survey

RUN = 16  # samples are runs of steps, so that they show which state follows which
CONTEXT = 12  # the number of random directions in which a symbol's neighbours are summed


class View(NamedTuple):
    window: int = 1  # averaging neighbouring steps reveals lasting states that overlap
    by_grain: bool = False  # weigh a column by the spread within its clusters, and not by its whole spread
    size_only: bool = False  # distance from the centre, for states that differ in their variance


VIEWS = [
    View(),
    View(5),
    View(1, True),
    View(9, size_only=True),
    View(),
    View(3, True),
    View(11),
    View(1, True),
]


@dataclass(frozen=True)
class Starter:
    blank: Family
    states: int
    seeds: list[int]
    contexts: dict[int, Array]  # for each column of symbols, a point for each symbol
    scales: Any = None

    def _rows(self, data: Sequences, seed: int) -> Array:
        size = max(4096, 64 * self.states)
        if len(data.X) <= size:
            return np.arange(len(data.X))
        rng = np.random.default_rng(seed)
        firsts = rng.integers(len(data.X), size=size // RUN)
        if data.allowed is not None:  # every state that has labels gets some of them
            sure = data.allowed & (data.allowed.sum(axis=1, keepdims=True) == 1)
            firsts = np.hstack([firsts, *(rng.choice(np.flatnonzero(c), 4) for c in sure.T if c.any())])
        return np.asarray((firsts[:, None] + np.arange(RUN)).ravel() % len(data.X))

    def _features(self, X: Array) -> Array:
        features = self.blank.features(X)
        columns = [np.delete(features, list(self.contexts), axis=1)] if self.contexts else [features]
        for i, points in self.contexts.items():
            columns.append(points[np.nan_to_num(X[:, i], nan=-1).astype(np.intp)])
        return np.hstack(columns)

    def _points(self, X: Array, view: View) -> tuple[Array, Array]:
        centre, spread, grain = self.scales
        points = (self._features(X) - centre) / (grain if view.by_grain else spread)
        weights = (points == points).astype(float)
        points[weights == 0] = 0
        if view.size_only and not self.contexts:
            points = abs(points)
        if view.window == 1:
            return points, weights
        sums, counts = (_moving_sums(each, view.window // 2) for each in (points, weights))
        return sums / np.maximum(counts, 1), np.minimum(counts, 1)

    def _samples(self, data: Sequences) -> list[tuple[Array, View]]:
        return [(self._rows(data, seed), VIEWS[i % len(VIEWS)]) for i, seed in enumerate(self.seeds)]

    def scaled(self, surveys: Sequence[Survey]) -> "Starter":
        survey = Survey.merged(surveys)
        spread, grain = np.sqrt(survey.variance), survey.grain.copy()
        plain = len(spread) - 2 * CONTEXT * len(self.contexts)
        for first in range(
            plain, len(spread), 2 * CONTEXT
        ):  # a column of symbols weighs as much as any other
            block = slice(first, first + 2 * CONTEXT)
            spread[block] = np.sqrt(survey.variance[block].sum())
            grain[block] = spread[block] / 16
        return replace(self, scales=(survey.centre, *(np.where(x > 0, x, 1) for x in (spread, grain))))

    def softened(self, data: Sequences, rows: Array, labels: Array) -> Statistics:
        """Counts of moves, and the family's statistics, from labels."""
        weights = np.zeros((len(rows), self.states))
        weights[np.arange(len(rows)), labels] = 1
        if data.allowed is not None:
            weights = (weights + 1e-6) * data.allowed[rows]
            weights /= weights.sum(axis=1, keepdims=True)
            labels = weights.argmax(axis=1)
        moves = np.bincount(labels[:-1] * self.states + labels[1:], minlength=self.states**2)
        weights += max(1 / len(rows), self.blank.blur / self.states)
        return moves.reshape(self.states, -1), self.blank.statistics(data.X[rows], weights)


def _moving_sums(values: Array, reach: int) -> Array:
    sums = np.vstack([np.zeros_like(values[:1]), values.cumsum(axis=0)])
    steps = np.arange(len(values))
    return np.asarray(sums[np.minimum(steps + reach + 1, len(values))] - sums[np.maximum(steps - reach, 0)])


def _neighbours(data: Sequences, column: int, size: int) -> Statistics:
    """For each symbol, its count and a random projection of the symbols just before and after it."""
    directions = np.random.default_rng(0).standard_normal((size + 1, CONTEXT))
    codes = np.nan_to_num(data.X[:, column], nan=size).astype(np.intp)
    steps = np.arange(0, len(codes), (len(codes) // 2**15) | 1)
    around = np.hstack([directions[codes[steps - 1]], directions[codes[(steps + 1) % len(codes)]]])
    return np.bincount(codes[steps], minlength=size + 1), kmeans.totals(codes[steps], around, size + 1)


def _contexts(parts: Parts, column: int, size: int) -> Array:
    """Symbols of one state keep the same company, so these points cluster by state. The last is for missing."""
    counts, sums = parts.total(_neighbours, column=column, size=size)
    points = (sums + sums.sum(axis=0) / counts.sum()) / (counts[:, None] + 1)
    points[-1] = np.nan
    return np.asarray(points)


def _survey(data: Sequences, starter: Starter) -> Survey:
    return Survey.of(starter._features(data.X[:: (len(data.X) // 4096) | 1]))


def _centres(data: Sequences, starter: Starter) -> list[tuple[Array, ...]]:
    """For each start: centres, their weights, and the sums and weights of the steps known to be in each state."""
    found = []
    for (rows, view), seed in zip(starter._samples(data), starter.seeds, strict=True):
        points, weights = starter._points(data.X[rows], view)
        centres, masses = kmeans.cluster(points, weights, starter.states, np.random.default_rng(seed))
        known = np.zeros((2, *centres.shape))
        if data.allowed is not None:
            shares = data.allowed[rows] / data.allowed[rows].sum(axis=1, keepdims=True)
            shares[shares.min(axis=1) > 0] = 0
            known[:] = shares.T @ points, shares.T @ weights
        found.append((centres, masses * len(data.X) / len(rows), known))
    return found


def _pooled(found: Sequence[tuple[Array, ...]], rng: np.random.Generator) -> Array:
    centres, masses, known = zip(*found, strict=True)
    pooled = centres[0]
    if len(found) > 1:
        pooled = kmeans.cluster(np.vstack(centres), np.vstack(masses), len(pooled), rng)[0]
    sums, weights = sum(known)
    if not weights.any():
        return np.asarray(pooled)
    from scipy.optimize import linear_sum_assignment

    anchors = ratio(sums, weights, np.zeros(sums.shape))
    costs = (((anchors[:, None] - pooled) ** 2) * (weights > 0)[:, None]).sum(axis=2)
    return ratio(sums, weights, pooled[linear_sum_assignment(costs)[1]])


def _by_centres(data: Sequences, starter: Starter, centres: list[Array]) -> Statistics:
    return [
        starter.softened(data, rows, kmeans.nearest(*starter._points(data.X[rows], view), own))
        for (rows, view), own in zip(starter._samples(data), centres, strict=True)
    ]


def _by_stretches(data: Sequences, starter: Starter, cuts: list[Array]) -> Statistics:
    found = []
    for (rows, _), own in zip(starter._samples(data), cuts, strict=True):
        sequence = data.bounds.searchsorted(rows, "right") - 1
        position = (rows + 0.5 - data.bounds[sequence]) / np.diff(data.bounds)[sequence]
        found.append(starter.softened(data, rows, own.searchsorted(position)))
    return found


def propose(
    parts: Parts,
    blank: Family,
    symbols: dict[int, Sequence[Any]],
    settings: Settings,
    count: int,
    left_to_right: bool,
    rng: np.random.Generator,
) -> list[tuple[Array, Family]]:
    """`count` pairs of transitions and emissions."""
    states = blank.shape[0]
    starter = Starter(blank, states, rng.integers(2**62, size=count).tolist(), {})
    if left_to_right:
        shares = [np.ones(states) / states, *rng.dirichlet(np.full(states, 8), count - 1)]
        statistics = parts.total(_by_stretches, starter=starter, cuts=[s.cumsum()[:-1] for s in shares])
    else:
        starter = replace(starter, contexts={i: _contexts(parts, i, len(s)) for i, s in symbols.items()})
        starter = starter.scaled(parts.ask(_survey, starter=starter))
        centres = [_pooled(found, rng) for found in zip(*parts.ask(_centres, starter=starter), strict=True)]
        statistics = parts.total(_by_centres, starter=starter, centres=centres)
    proposals = []
    for moves, emitted in statistics:
        seen = (moves + 1 / states) / (moves.sum(axis=1, keepdims=True) + 1)
        proposals.append((0.5 * seen + 0.5 / states, blank.started(emitted, settings, rng)))
    return proposals
