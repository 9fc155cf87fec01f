"""Gaussian emissions with a diagonal or spherical covariance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel
from logmark._core.jit.simd import LANES
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.families.family import NEGLIGIBLE, Family, MStepSettings, rows_of
from logmark.hmm.probabilities import check_array

FULL_VECTOR = (0,) * LANES
# A mean to pull towards and its weight in steps; and what is added to a sum of squares and to its steps.
PRIORS = ("means", "means_weight", "scatter", "count")
PRIOR_MEAN, PRIOR_WEIGHT, PRIOR_SCATTER, PRIOR_COUNT = range(4)
# The first axis of `tables` and of `moments`, which are (3, columns, padded states).
MEAN, SCALE, LOG_PEAK = range(3)  # the log-density is log_peak - ((x - mean) * scale) ** 2
COUNT, SUM, SQUARES = range(3)


@kernel(inline=True)
def _log_density(X: Array, t: int, means: Array, scales: Array, log_peaks: Array, lane: int, n: Any) -> Any:
    density = v.fill(0.0, n)
    for column in range(X.shape[1]):
        x = X[t, column]
        if x == x:
            z = (v.fill(x, n) - v.load(means, column, lane, n)) * v.load(scales, column, lane, n)
            density += v.load(log_peaks, column, lane, n) - z * z
    return density


@kernel
def _log_densities(X: Array, tables: Array, out: Array) -> None:
    """Fill `out` (steps, states) from `X` (steps, columns)."""
    means, scales, log_peaks = tables[MEAN], tables[SCALE], tables[LOG_PEAK]
    if out.shape[1] == 2:  # the commonest model, for which a partial store would cost more than the sums
        for t in range(len(X)):
            v.store(out, t, 0, _log_density(X, t, means, scales, log_peaks, 0, (0, 0)))
        return
    for t in range(len(X)):
        for lane in range(0, out.shape[1], LANES):
            v.store_masked(out, t, lane, _log_density(X, t, means, scales, log_peaks, lane, FULL_VECTOR))


@kernel
def _moments(X: Array, posteriors: Array, tables: Array, out: Array) -> None:
    """Add to `out` the moments of `X` (steps, columns), weighted by `posteriors` (steps, states).

    They are taken about each state's own mean, which loses no digits to an offset.
    """
    means, counts, sums, squares = tables[MEAN], out[COUNT], out[SUM], out[SQUARES]
    for first in range(0, len(X), 64):
        for column in range(X.shape[1]):
            for lane in range(0, posteriors.shape[1], LANES):
                mean = v.load(means, column, lane)
                count = total = square = v.fill(0.0)
                for t in range(first, first + 64 if first + 64 < len(X) else len(X)):
                    x = v.broadcast(X, t, column)
                    if v.first_equal(x, x) == 0:
                        weight = v.load_masked(posteriors, t, lane)
                        weighted = weight * (x - mean)
                        count += weight
                        total += weighted
                        square += weighted * (x - mean)
                v.store(counts, column, lane, v.load(counts, column, lane) + count)
                v.store(sums, column, lane, v.load(sums, column, lane) + total)
                v.store(squares, column, lane, v.load(squares, column, lane) + square)


@kernel
def _fill_tables(means: Array, variances: Array, tables: Array) -> None:
    """From `means` and `variances` of (states, columns)."""
    for state in range(len(means)):
        for column in range(means.shape[1]):
            scale = 1 / math.sqrt(2 * variances[state, column])
            tables[MEAN, column, state], tables[SCALE, column, state] = means[state, column], scale
            tables[LOG_PEAK, column, state] = math.log(scale / math.sqrt(math.pi))


@kernel
def _m_step(
    moments: Array,
    prior: Array,
    floor: Array,
    learn_means: bool,
    spherical: bool,
    means: Array,
    variances: Array,
) -> None:
    """The MAP update of `means` and `variances` (states, columns), in place.

    `prior` is (4, states, columns) and `floor` is (columns,).
    """
    columns = means.shape[1]
    for k in range(len(means)):
        scatter = steps = 0.0
        least = math.inf
        for i in range(columns):
            count = moments[COUNT, i, k]
            total = moments[SUM, i, k]
            weight = prior[PRIOR_WEIGHT, k, i]
            shift = 0.0
            to_prior = prior[PRIOR_MEAN, k, i] - means[k, i]
            if learn_means and count + weight > NEGLIGIBLE:
                shift = (total + weight * to_prior) / (count + weight)
            means[k, i] += shift
            scatter += moments[SQUARES, i, k] + shift * (shift * count - 2 * total)
            scatter += weight * (to_prior - shift) * (to_prior - shift) + prior[PRIOR_SCATTER, k, i]
            steps += count + prior[PRIOR_COUNT, k, i]
            least = floor[i] if floor[i] < least else least
            if not spherical or i == columns - 1:
                variance = scatter / steps if steps > NEGLIGIBLE else variances[k, i]
                for j in range(0 if spherical else i, i + 1):
                    variances[k, j] = variance if variance > least else least
                scatter, steps, least = 0.0, 0.0, math.inf


@dataclass(frozen=True, eq=False)
class Gaussian(Family):
    """`means` and `variances` are (states, columns). A spherical state has one variance for all columns."""

    means: Array
    variances: Array
    spherical: bool = False

    @classmethod
    def blank(cls, states: int, stats: ColumnStats) -> Self:
        return cls(
            np.tile(stats.centre, (states, 1)), np.tile(stats.variance + stats.variance_floor(), (states, 1))
        )

    def checked(self, states: int, name: str) -> Self:
        means = check_array(f"The means of {name}", self.means, states, None)
        variances = check_array(f"The variances of {name}", self.variances, *means.shape, positive=True)
        return replace(self, means=means, variances=variances)

    @cached_property
    def _tables(self) -> Array:
        states, columns = self.means.shape
        tables = v.aligned(3, columns, v.padded(states))
        _fill_tables(rows_of(self.means, columns), rows_of(self.variances, columns, states), tables)
        return tables

    def log_likelihoods(self, X: Array) -> Array:
        out = np.empty((len(X), len(self.means)))
        _log_densities(rows_of(X, self.means.shape[1]), self._tables, out)
        return out

    def statistics(self, X: Array, posteriors: Array) -> Sequence[Any]:
        states, columns = self.means.shape
        out = np.zeros(self._tables.shape)
        _moments(rows_of(X, columns), rows_of(posteriors, states, len(X)), self._tables, out)
        return [out]

    def updated(self, statistics: Sequence[Any], settings: MStepSettings) -> Self:
        means, variances, prior = self.means.copy(), self.variances.copy(), np.zeros((4, *self.means.shape))
        (moments,) = statistics
        if moments.shape != self._tables.shape or len(settings.variance_floor) != means.shape[1]:
            raise InputError("The statistics or settings belong to another model.")
        for name, value in settings.priors.items():
            if name in PRIORS:
                prior[PRIORS.index(name)] = value
        _m_step(
            moments,
            prior,
            settings.variance_floor,
            "m" not in settings.fixed,
            self.spherical,
            means,
            variances,
        )
        if settings.heaps:
            floor = settings.floor_at(means)
            variances = np.maximum(variances, floor.min(axis=1, keepdims=True) if self.spherical else floor)
        return type(self)(means, self.variances if "c" in settings.fixed else variances, self.spherical)

    def carried(self, statistics: Sequence[Any], later: Self) -> Sequence[Any]:
        moments, shift = statistics[0].copy(), (later.means - self.means).T
        count, total, squares = moments[..., : len(self.means)]
        moved = total - shift * count
        squares -= shift * (total + moved)
        total[:] = moved
        return [moments]

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        drawn = rng.standard_normal((len(states), self.means.shape[1]))
        drawn *= np.sqrt(self.variances).take(states, axis=0)
        drawn += self.means.take(states, axis=0)
        return drawn

    def moments(self) -> tuple[Array, Array]:
        return self.means, self.variances

    @property
    def n_parameters(self) -> int:
        return self.means.size + (len(self.means) if self.spherical else self.means.size)
