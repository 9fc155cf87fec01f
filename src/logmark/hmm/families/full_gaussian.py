"""Gaussian emissions with a full or tied covariance matrix."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark._core.errors import InputError
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.families.cholesky import cholesky, whitened
from logmark.hmm.families.family import NEGLIGIBLE, Family, MStepSettings, rows_of
from logmark.hmm.probabilities import check_array

# The kernels transpose a strip of rows, so that the lanes of a vector are steps.
STRIP = 32
LONG_STRIP = 128


@kernel
def _log_densities(
    X: Array, means: Array, whitening: Array, log_peaks: Array, work: Array, out: Array
) -> None:
    """Fill `out` (steps, states) from `X` (steps, columns) and `means` (states, columns).

    `whitening` and `log_peaks` come from `cholesky.whitened`.
    `work` is (2 * columns + 1, STRIP): deviations, the strip and its result.
    """
    columns = X.shape[1]
    strip, result = columns, 2 * columns
    for first in range(0, len(X), STRIP):
        steps = STRIP if first + STRIP < len(X) else len(X) - first
        for t in range(steps):
            for i in range(columns):
                work[strip + i, t] = X[first + t, i]
        for state in range(len(means)):
            p = q = r = s = v.fill(log_peaks[state])
            for i in range(columns):
                for t in range(0, STRIP, 8):
                    v.store(work, i, t, v.load(work, strip + i, t) - v.broadcast(means, state, i))
                a = b = c = d = v.fill(0.0)
                for j in range(i + 1):
                    weight = v.broadcast(whitening, state * columns + i, j)
                    a += weight * v.load(work, j, 0)
                    b += weight * v.load(work, j, 8)
                    c += weight * v.load(work, j, 16)
                    d += weight * v.load(work, j, 24)
                p, q, r, s = p - a * a, q - b * b, r - c * c, s - d * d
            v.store(work, result, 0, p)
            v.store(work, result, 8, q)
            v.store(work, result, 16, r)
            v.store(work, result, 24, s)
            for t in range(steps):
                out[first + t, state] = work[result, t]


@kernel
def _moments(X: Array, posteriors: Array, means: Array, work: Array, out: Array) -> None:
    """Add to `out` (states, columns + 1, columns + 1) the weighted outer products of (x - mean, 1).

    `X` is (steps, columns), `posteriors` (steps, states) and `means` (states, columns).
    `work` is (2 * columns + 3, LONG_STRIP): deviations, ones, the strip, weights and weighted deviations.
    """
    columns = X.shape[1]
    ones, strip, weights, weighted = columns, columns + 1, 2 * columns + 1, 2 * columns + 2
    for first in range(0, len(X), LONG_STRIP):
        steps = LONG_STRIP if first + LONG_STRIP < len(X) else len(X) - first
        for t in range(LONG_STRIP):
            work[ones, t], work[weights, t] = 1.0, 0.0
        for t in range(steps):
            for i in range(columns):
                work[strip + i, t] = X[first + t, i]
        for state in range(len(means)):
            for t in range(steps):
                work[weights, t] = posteriors[first + t, state]
            for i in range(columns + 1):
                for t in range(0, LONG_STRIP, 8):
                    if i < columns:
                        v.store(work, i, t, v.load(work, strip + i, t) - v.broadcast(means, state, i))
                    v.store(work, weighted, t, v.load(work, i, t) * v.load(work, weights, t))
                for j in range(i + 1):
                    a = b = v.fill(0.0)
                    for t in range(0, LONG_STRIP, 16):
                        a += v.load(work, weighted, t) * v.load(work, j, t)
                        b += v.load(work, weighted, t + 8) * v.load(work, j, t + 8)
                    out[state, i, j] = out[state, j, i] = out[state, i, j] + v.reduce_sum(a + b)


def cross_products(X: Array, posteriors: Array, means: Array) -> Array:
    """For each state, the weighted sum of the outer products of (x - mean, 1). No cell may be missing."""
    states, columns = means.shape
    out, work = np.zeros((states, columns + 1, columns + 1)), v.aligned(2 * columns + 3, LONG_STRIP)
    _moments(rows_of(X, columns), rows_of(posteriors, states, len(X)), rows_of(means, columns), work, out)
    return out


def _missing_patterns(missing: Array) -> Iterator[tuple[Array, Array]]:
    """The rows that share each set of observed columns, and those columns. Empty rows are left out."""
    packed = np.packbits(missing, axis=1)
    order = np.lexsort(packed.T)
    changes = np.flatnonzero((packed[order[1:]] != packed[order[:-1]]).any(axis=1))
    for rows in np.split(order, changes + 1):
        if len(seen := np.flatnonzero(~missing[rows[0]])):
            yield rows, seen


def _outer(a: Array, b: Array) -> Array:
    return np.asarray(a[:, :, None] * b[:, None, :])


def _mean_shift(means: Array, counts: Array, sums: Array, settings: MStepSettings) -> Array:
    """How far the M-step moves each mean, from sums about the old one."""
    no_shift = np.zeros(means.shape)
    if "m" in settings.fixed:
        return no_shift
    if (weight := settings.priors.get("means_weight")) is not None:
        counts, sums = counts + weight, sums + weight * (settings.priors["means"] - means)
    return ratio(sums, counts, no_shift, above=NEGLIGIBLE)


def floored(covariances: Array, floor: Array) -> Array:
    """Eigenvalue clipping: the likeliest matrices with at least the floor's variance in every direction."""
    # The second term keeps collinear columns far enough from singular to be factorised.
    least = np.maximum(floor, 1e-12 * covariances.diagonal(0, 1, 2))
    above = covariances.copy()
    above.reshape(len(above), -1)[:, :: len(floor) + 1] -= least
    if cholesky(above) is not None:
        return covariances
    units = _outer(np.sqrt(least), np.sqrt(least))
    values, axes = np.linalg.eigh(covariances / units)
    lift = (axes * np.maximum(1 - values, 0)[:, None, :]) @ axes.mT
    return np.asarray(covariances + (lift + lift.mT) / 2 * units)


def check_covariances(name: str, matrices: Array) -> Array:
    if cholesky(matrices) is None:
        raise InputError(f"{name} must be positive definite.")
    scales = np.sqrt(matrices.diagonal(0, 1, 2))
    if (abs(matrices - matrices.mT) > 1e-6 * _outer(scales, scales)).any():
        raise InputError(f"{name} must be symmetric.")
    return matrices


@dataclass(frozen=True, eq=False)
class FullGaussian(Family):
    """`covariances` is (distinct, columns, columns), and state `k` uses number `k % distinct`."""

    means: Array
    covariances: Array

    @classmethod
    def blank(cls, states: int, stats: ColumnStats) -> Self:
        matrix = np.diag(stats.variance + stats.variance_floor())
        return cls(np.tile(stats.centre, (states, 1)), np.tile(matrix, (states, 1, 1)))

    def checked(self, states: int, name: str) -> Self:
        means = check_array(f"The means of {name}", self.means, states, None)
        distinct, columns = states if np.shape(self.covariances)[:1] != (1,) else 1, means.shape[1]
        matrices = check_array(f"The covariances of {name}", self.covariances, distinct, columns, columns)
        return type(self)(means, check_covariances(f"The covariances of {name}", matrices))

    def _for_each_state(self, values: Array) -> Array:
        return values.take(np.arange(len(self.means)), axis=0, mode="wrap")

    @cached_property
    def _tables(self) -> tuple[Array, Array, Array]:
        whitening, log_peaks = whitened(self.covariances, len(self.means))
        return rows_of(self.means, whitening.shape[1]), whitening, log_peaks

    def _marginal(self, seen: Array) -> "FullGaussian":
        return FullGaussian(self.means[:, seen], self.covariances[:, seen[:, None], seen])

    def log_likelihoods(self, X: Array) -> Array:
        states, columns = self.means.shape
        if (missing := np.isnan(X)).any():
            out = np.zeros((len(X), states))
            for rows, seen in _missing_patterns(missing):
                out[rows] = self._marginal(seen).log_likelihoods(X[rows[:, None], seen])
            return out
        out = np.empty((len(X), states))
        _log_densities(rows_of(X, columns), *self._tables, v.aligned(2 * columns + 1, STRIP), out)
        return out

    def statistics(self, X: Array, posteriors: Array) -> Sequence[Any]:
        if (missing := np.isnan(X)).any():
            states, columns = self.means.shape
            out = np.zeros((states, columns + 1, columns + 1))
            for rows, seen in _missing_patterns(missing):
                out += self._conditional_statistics(seen, X[rows[:, None], seen], posteriors[rows])
            return [out]
        return [cross_products(X, posteriors, self.means)]

    def _conditional_statistics(self, seen: Array, X: Array, posteriors: Array) -> Array:
        """The expected statistics of whole rows, given their observed columns."""
        states, columns = self.means.shape
        marginal = self._marginal(seen)
        (observed,) = marginal.statistics(X, posteriors)
        if len(seen) == columns:
            return np.asarray(observed)
        cross = self.covariances[:, seen]
        scales = np.sqrt(marginal.covariances.diagonal(axis1=1, axis2=2))[:, :, None]
        slopes = (np.linalg.solve(marginal.covariances / (scales * scales.mT), cross / scales) / scales).mT
        regression = np.zeros((states, columns + 1, len(seen) + 1))
        regression[:, :-1, :-1], regression[:, -1, -1] = self._for_each_state(slopes), 1
        out = regression @ observed @ regression.mT
        out[:, :-1, :-1] += observed[:, -1:, -1:] * self._for_each_state(self.covariances - slopes @ cross)
        return np.asarray((out + out.mT) / 2)

    def updated(self, statistics: Sequence[Any], settings: MStepSettings) -> Self:
        (products,) = statistics
        counts, sums, priors = products[:, -1, -1:], products[:, -1, :-1], settings.priors
        shift = _mean_shift(self.means, counts, sums, settings)
        means = self.means + shift
        if "c" in settings.fixed:
            return replace(self, means=means)
        half = _outer(shift, shift * counts / 2 - sums)
        scatter = products[:, :-1, :-1] + (half + half.mT)
        if "means_weight" in priors:
            from_prior = means - priors["means"]
            scatter += _outer(from_prior * priors["means_weight"], from_prior)
        counts = counts[:, None]
        if len(self.covariances) < len(means):
            scatter = scatter.reshape(-1, *self.covariances.shape).sum(axis=0)
            counts = counts.reshape(-1, len(scatter), 1, 1).sum(axis=0)
        if "scatter" in priors:
            scatter, counts = scatter + priors["scatter"], counts + priors["count"]
        covariances = ratio(scatter, counts, self.covariances, above=NEGLIGIBLE)
        if settings.heaps:  # a shared matrix need only be as wide as the narrowest of its states
            floor = settings.floor_at(means).reshape(-1, *covariances.shape[:2]).min(axis=0)
            diagonal = np.arange(means.shape[1])
            covariances[:, diagonal, diagonal] = np.maximum(covariances[:, diagonal, diagonal], floor)
        return type(self)(means, floored(covariances, settings.variance_floor))

    def carried(self, statistics: Sequence[Any], later: Self) -> Sequence[Any]:
        (products,), shift = statistics, np.zeros(statistics[0].shape[:2])
        shift[:, :-1] = later.means - self.means
        half = _outer(shift, shift * products[:, -1, -1:] / 2 - products[:, -1])
        return [products + (half + half.mT)]

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        drawn = rng.standard_normal((len(states), self.means.shape[1]))
        for i, root in enumerate(np.linalg.cholesky(self.covariances)):
            rows = np.flatnonzero(states % len(self.covariances) == i)
            drawn[rows] = drawn[rows] @ root.T
        return np.asarray(drawn + self.means.take(states, axis=0))

    def moments(self) -> tuple[Array, Array]:
        return self.means, self._for_each_state(self.covariances.diagonal(axis1=1, axis2=2))

    @property
    def n_parameters(self) -> int:
        return self.means.size + len(self.covariances) * math.comb(self.means.shape[1] + 1, 2)

    def reordered(self, order: Array) -> Self:
        distinct = len(self.covariances)
        return type(self)(self.means[order], self.covariances[order[:distinct] % distinct])
