"""Subsamples of steps as points to cluster, for any family, and the statistics that labels of them give."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.families.family import Family
from logmark.hmm.fitting.partitions import Partitions
from logmark.hmm.inference.blocked import Statistics
from logmark.hmm.initialisation import kmeans

FEW_ROWS = 10  # for each column; a state with fewer is smoothed more
SEGMENT_STEPS = 16  # samples are runs of steps, so that they show which state follows which
PROJECTIONS = 12  # the number of random directions in which a symbol's neighbours are summed


class FeatureView(NamedTuple):
    """A transformation of the standardised features before k-means."""

    window: int = 1  # averaging neighbouring steps reveals lasting states that overlap
    tightness_power: int = 0  # how much more a column weighs for having tight clusters; 0 weighs all alike
    magnitude: bool = False  # distance from the centre, for states that differ in their variance


@dataclass(frozen=True)
class Subsampler:
    """Draws segments of steps, and turns their rows into standardised features."""

    blank: Family
    embeddings: dict[int, Array] = field(default_factory=dict)  # for each column of symbols, a point for each
    scales: Any = None  # each feature's centre, scale and local scale

    @classmethod
    def of(cls, partitions: Partitions, blank: Family, symbols: dict[int, Sequence[Any]]) -> "Subsampler":
        subsampler = cls(
            blank, {i: _symbol_embeddings(partitions, i, len(each)) for i, each in symbols.items()}
        )
        stats = ColumnStats.merged(partitions.collect(subsampler._feature_stats))
        scale, local_scale = np.sqrt(stats.variance), stats.local_scale.copy()
        for first in range(len(scale) - 2 * PROJECTIONS * len(symbols), len(scale), 2 * PROJECTIONS):
            block = slice(first, first + 2 * PROJECTIONS)  # together these weigh as much as any other column
            scale[block] = np.sqrt(stats.variance[block].sum())
            local_scale[block] = scale[block] / 16
        return replace(
            subsampler, scales=(stats.centre, *(np.where(x > 0, x, 1) for x in (scale, local_scale)))
        )

    @property
    def states(self) -> int:
        return self.blank.shape[0]

    def _feature_stats(self, data: Sequences) -> ColumnStats:
        return ColumnStats.of(self._features(data.X[:: (len(data.X) // 4096) | 1]))

    def _features(self, X: Array) -> Array:
        features = self.blank.features(X)
        if not self.embeddings:
            return features
        codes = {i: np.nan_to_num(X[:, i], nan=-1).astype(np.intp) for i in self.embeddings}
        return np.hstack(
            [np.delete(features, list(codes), axis=1), *(self.embeddings[i][c] for i, c in codes.items())]
        )

    def rows(self, data: Sequences, seed: int) -> Array:
        size = max(4096, 64 * self.states)
        if len(data.X) <= size:
            return np.arange(len(data.X))
        rng = np.random.default_rng(seed)
        firsts = rng.integers(len(data.X), size=size // SEGMENT_STEPS)
        if data.allowed is not None:  # every state that has labels gets some of them
            sure = data.allowed & (data.allowed.sum(axis=1, keepdims=True) == 1)
            firsts = np.hstack([firsts, *(rng.choice(np.flatnonzero(c), 4) for c in sure.T if c.any())])
        return np.asarray((firsts[:, None] + np.arange(SEGMENT_STEPS)).ravel() % len(data.X))

    def points(self, X: Array, view: FeatureView) -> tuple[Array, Array]:
        """The points, and weights that are zero where a cell is missing."""
        centre, scale, local_scale = self.scales
        tightness = (local_scale / scale).min() / (local_scale / scale)
        points = (self._features(X) - centre) * (tightness**view.tightness_power / scale)
        weights = (points == points).astype(float)
        points[weights == 0] = 0
        if view.magnitude and not self.embeddings:
            sizes = abs(points - np.sort(points, axis=0)[len(points) // 2])
            least = np.sort(sizes, axis=0)[len(points) // 50]
            points = np.log(sizes + np.where(least > 0, least, local_scale / scale / 10)) * weights
        if view.window == 1:
            return points, weights
        sums, counts = (_moving_sums(each, view.window // 2) for each in (points, weights))
        return sums / np.maximum(counts, 1), np.minimum(counts, 1)

    def from_labels(self, data: Sequences, rows: Array, labels: Array) -> Statistics:
        weights = np.zeros((len(rows), self.states))
        weights[np.arange(len(rows)), labels] = 1
        if data.allowed is not None:
            weights = (weights + 1e-6) * data.allowed[rows]
            weights /= weights.sum(axis=1, keepdims=True)
        return self.from_weights(data.X[rows], weights, self.blank)

    def from_weights(self, X: Array, weights: Array, family: Family) -> Statistics:
        """Transition counts and the family's statistics, from smoothed `weights` of (steps, states)."""
        # Only a state with few rows gets a row's worth, which would drown a narrow state far from others.
        few = weights.sum(axis=0) < FEW_ROWS * X.shape[1]
        smoothed = weights + np.maximum(few / len(X), family.initial_smoothing / self.states)
        labels = weights.argmax(axis=1)
        transition_counts = np.bincount(labels[:-1] * self.states + labels[1:], minlength=self.states**2)
        return transition_counts.reshape(self.states, -1), family.statistics(X, smoothed)


def _moving_sums(values: Array, reach: int) -> Array:
    padded = np.zeros((len(values) + 2 * reach + 1, values.shape[1]))
    padded[reach + 1 : reach + 1 + len(values)] = values
    sums = padded.cumsum(axis=0)
    return np.asarray(sums[2 * reach + 1 :] - sums[: len(values)])


def _context_sums(data: Sequences, column: int, size: int) -> Statistics:
    """For each symbol, its count and a random projection of the symbols just before and after it."""
    directions = np.random.default_rng(0).standard_normal((size + 1, PROJECTIONS))
    steps = np.arange(0, len(data.X), (len(data.X) // 2**15) | 1)
    before, now, after = (
        np.nan_to_num(data.X[(steps + lag) % len(data.X), column], nan=size).astype(np.intp)
        for lag in (-1, 0, 1)
    )
    around = np.hstack([directions[before], directions[after]])
    return np.bincount(now, minlength=size + 1), kmeans.totals(now, around, size + 1)


def _symbol_embeddings(partitions: Partitions, column: int, size: int) -> Array:
    """Random indexing: each symbol's mean context, which clusters by state. The last row is for missing."""
    counts, sums = partitions.total(_context_sums, column=column, size=size)
    points = (sums + sums.sum(axis=0) / counts.sum()) / (counts[:, None] + 1)
    points[-1] = np.nan
    return np.asarray(points)
