"""Normal emissions with independent columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import kernel
from logmark.hmm import vectors as v
from logmark.hmm.chain import check_array
from logmark.hmm.families.base import Family, Settings, ratio, rows_of
from logmark.hmm.survey import Survey
from logmark.hmm.vectors import LANES


@kernel
def _densities(X: Array, means: Array, scales: Array, heights: Array, out: Array) -> None:
    for t in range(len(X)):
        for lane in range(0, out.shape[1], LANES):
            density = v.fill(0.0)
            for column in range(X.shape[1]):
                x = X[t, column]
                if x == x:
                    z = (v.fill(x) - v.load(means, column, lane)) * v.load(scales, column, lane)
                    density += v.load(heights, column, lane) - z * z
            v.store_part(out, t, lane, density)


@kernel
def _moments(X: Array, posteriors: Array, means: Array, counts: Array, sums: Array, squares: Array) -> None:
    """Sums about each state's own mean, which lose no digits to an offset."""
    for first in range(0, len(X), 64):
        for column in range(X.shape[1]):
            for lane in range(0, posteriors.shape[1], LANES):
                mean = v.load(means, column, lane)
                count = total = square = v.fill(0.0)
                for t in range(first, first + 64 if first + 64 < len(X) else len(X)):
                    x = v.spread(X, t, column)
                    if v.first_equal(x, x) == 0:
                        weight = v.load_part(posteriors, t, lane)
                        moved = weight * (x - mean)
                        count += weight
                        total += moved
                        square += moved * (x - mean)
                v.store(counts, column, lane, v.load(counts, column, lane) + count)
                v.store(sums, column, lane, v.load(sums, column, lane) + total)
                v.store(squares, column, lane, v.load(squares, column, lane) + square)


def mean_shift(means: Array, counts: Array, sums: Array, settings: Settings) -> Array:
    """How far the M-step moves each mean, from sums about the old one."""
    still = np.zeros(means.shape)
    if "m" in settings.fixed:
        return still
    if (weight := settings.priors.get("means_weight")) is not None:
        counts, sums = counts + weight, sums + weight * (settings.priors["means"] - means)
    return ratio(sums, counts, still)


@dataclass(frozen=True, eq=False)
class Gaussian(Family):
    """`means` and `variances` are (states, columns). A spherical state has one variance for all columns."""

    means: Array
    variances: Array
    spherical: bool = False

    @classmethod
    def blank(cls, states: int, survey: Survey) -> Self:
        return cls(
            np.tile(survey.centre, (states, 1)), np.tile(survey.variance + survey.floor(), (states, 1))
        )

    def checked(self, states: int, name: str) -> Self:
        means = check_array(f"The means of {name}", self.means, states, None)
        variances = check_array(f"The variances of {name}", self.variances, *means.shape, positive=True)
        return replace(self, means=means, variances=variances)

    @cached_property
    def _tables(self) -> tuple[Array, Array, Array]:
        scales = (2 * self.variances) ** -0.5
        tables = v.by_lanes(self.means, scales, np.log(scales) - math.log(math.pi) / 2)
        return tables[0], tables[1], tables[2]

    def log_likelihoods(self, X: Array) -> Array:
        out = np.empty((len(X), len(self.means)))
        _densities(rows_of(X, self.means.shape[1]), *self._tables, out)
        return out

    def statistics(self, X: Array, posteriors: Array) -> Sequence[Any]:
        states, columns = self.means.shape
        means = self._tables[0]
        out = np.zeros((3, *means.shape))
        _moments(rows_of(X, columns), rows_of(posteriors, states, len(X)), means, out[0], out[1], out[2])
        return [out[:, :, :states].swapaxes(1, 2)]

    def updated(self, statistics: Sequence[Any], settings: Settings) -> Self:
        counts, sums, squares = statistics[0][0], statistics[0][1], statistics[0][2]
        shift = mean_shift(self.means, counts, sums, settings)
        means, priors = self.means + shift, settings.priors
        if "c" in settings.fixed:
            return type(self)(means, self.variances, self.spherical)
        scatter, floor = squares + shift * (shift * counts - 2 * sums), settings.floor
        if "means_weight" in priors:
            scatter += priors["means_weight"] * (means - priors["means"]) ** 2
        if "scatter" in priors:
            scatter, counts = scatter + priors["scatter"], counts + priors["count"]
        if self.spherical:
            scatter, counts = scatter.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True)
            floor = floor.min()
        return type(self)(means, np.maximum(ratio(scatter, counts, self.variances), floor), self.spherical)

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
