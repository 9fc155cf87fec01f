"""Gamma and log-normal emissions, for positive amounts such as durations, distances and sizes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy  # its submodules load on first use

from logmark._core.arrays import Array, ratio
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.families.family import NEGLIGIBLE, MStepSettings
from logmark.hmm.families.gaussian import Gaussian
from logmark.hmm.families.univariate import ExponentialFamily, Univariate, refuse_first

MOST_SHAPE = 1e8  # beyond it, the terms of the gamma's log-density cancel to rounding


class _Positive(Univariate):
    def check_data(self, X: Array, names: Sequence[str]) -> None:
        refuse_first(X, X <= 0, names[0], "numbers above 0 (make a zero missing, or add a small amount)")

    def features(self, X: Array) -> Array:
        return np.asarray(np.log(X))


def _rough_mean(states: int, stats: ColumnStats) -> Array:
    """Positive even for data that `check_data` is about to refuse."""
    return np.full((states, 1), abs(stats.centre[0]) or 1.0)


@dataclass(frozen=True, eq=False)
class Gamma(_Positive, ExponentialFamily):
    """`shapes` and `scales` are (states, 1). The mean is their product."""

    shapes: Array
    scales: Array

    @classmethod
    def blank(cls, states: int, stats: ColumnStats) -> Self:
        return cls(np.ones((states, 1)), _rough_mean(states, stats))

    def _sufficient(self, x: Array) -> Sequence[Array]:
        return x, np.log(x)

    def _natural(self) -> Sequence[Array]:
        return (
            -scipy.special.gammaln(self.shapes) - self.shapes * np.log(self.scales),
            -1 / self.scales,
            self.shapes - 1,
        )

    def updated(self, statistics: Sequence[Any], settings: MStepSettings) -> Self:
        """The shape solves log(shape) - digamma(shape) = gap, by Minka's Newton steps on its inverse."""
        steps, total, log_total = statistics
        means = ratio(total, steps, self.shapes * self.scales, above=NEGLIGIBLE)
        gap = np.maximum(np.log(means) - ratio(log_total, steps, above=NEGLIGIBLE), 0.5 / MOST_SHAPE)
        shapes = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
        for _ in range(3):
            error = np.log(shapes) - scipy.special.digamma(shapes) - gap
            shapes = 1 / (1 / shapes + error / (shapes - shapes**2 * scipy.special.zeta(2, shapes)))
        shapes = np.where(
            steps > NEGLIGIBLE, np.minimum(shapes, means**2 / settings.floor_at(means)), self.shapes
        )
        return type(self)(shapes, means / shapes)

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        return np.maximum(rng.gamma(self.shapes[states], self.scales[states]), np.finfo(float).tiny)

    def moments(self) -> tuple[Array, Array]:
        return self.shapes * self.scales, self.shapes * self.scales**2

    def described(self, column: int, names: Sequence[str]) -> dict[str, Array]:
        return super().described(column, names) | {"shape": self.shapes[:, 0]}


@dataclass(frozen=True, eq=False)
class LogNormal(_Positive):
    """`log_means` and `log_variances` are (states, 1): those of the value's logarithm, which is normal."""

    log_means: Array
    log_variances: Array
    signed = ("log_means",)

    @classmethod
    def blank(cls, states: int, stats: ColumnStats) -> Self:
        return cls(np.log(_rough_mean(states, stats)), np.ones((states, 1)))

    @cached_property
    def _normal(self) -> Gaussian:
        return Gaussian(self.log_means, self.log_variances)

    def log_likelihoods(self, X: Array) -> Array:
        logs = np.log(X)
        return self._normal.log_likelihoods(logs) - np.where(logs == logs, logs, 0)

    def statistics(self, X: Array, posteriors: Array) -> Sequence[Any]:
        return self._normal.statistics(np.log(X), posteriors)

    def updated(self, statistics: Sequence[Any], settings: MStepSettings) -> Self:
        normal = self._normal.updated(
            statistics, replace(settings, variance_floor=np.full(1, 1e-24), heaps=())
        )
        medians = np.exp(normal.means)
        floor = np.log1p(np.sqrt(settings.floor_at(medians)) / medians) ** 2
        return type(self)(normal.means, np.maximum(normal.variances, floor))

    def carried(self, statistics: Sequence[Any], later: Self) -> Sequence[Any]:
        return self._normal.carried(statistics, later._normal)

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        return np.asarray(np.exp(self._normal.sample(states, rng)))

    def moments(self) -> tuple[Array, Array]:
        with np.errstate(over="ignore"):
            means = np.exp(self.log_means + self.log_variances / 2)
            return means, means**2 * np.expm1(self.log_variances)

    def described(self, column: int, names: Sequence[str]) -> dict[str, Array]:
        return super().described(column, names) | {"median": np.exp(self.log_means[:, 0])}
