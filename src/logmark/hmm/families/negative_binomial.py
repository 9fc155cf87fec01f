"""Negative binomial emissions, for counts that vary more than Poisson counts do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy  # its submodules load on first use

from logmark._core.arrays import Array, ratio
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.families.counts import CountFamily
from logmark.hmm.families.family import NEGLIGIBLE, MStepSettings
from logmark.hmm.families.univariate import Univariate, newton_step

LEAST_MEAN, LEAST_SIZE = 1e-12, 1e-4
MOST_SIZE = 1e4  # times one plus the mean: as good as Poisson


def _distinct(X: Array) -> tuple[Array, Array]:
    """Counts at which to evaluate the special functions, and each row's place among them. NaN is last."""
    x, missing = X[:, 0], np.isnan(X[:, 0])
    if (most := np.fmax.reduce(x, initial=0)) < len(x) / 8:
        return np.arange(most + 1), np.where(missing, most + 1, x).astype(np.intp)
    values, places = np.unique(x, return_inverse=True)
    return values[values == values], places


def _trigamma(z: Array) -> Array:
    """From 50 on, by the asymptotic series (Abramowitz and Stegun 6.4.12), since SciPy's is slow."""
    if z.size < 100:
        return np.asarray(scipy.special.zeta(2, z))
    inverse = 1 / z
    square = inverse * inverse
    found: Array = inverse + square * (1 / 2 + inverse * (1 / 6 - square * (1 / 30 - square / 42)))
    found[z < 50] = scipy.special.zeta(2, z[z < 50])
    return found


def _bounded(means: Array, sizes: Array) -> tuple[Array, Array]:
    return np.maximum(means, LEAST_MEAN), sizes.clip(LEAST_SIZE, MOST_SIZE * (1 + means))


@dataclass(frozen=True, eq=False)
class NegativeBinomial(Univariate, CountFamily):
    """`means` and `sizes` are (states, 1). The variance is `mean + mean ** 2 / size`.

    The M-step is exact for the mean, and takes a Newton step for the logarithm of the size.
    """

    means: Array
    sizes: Array

    @classmethod
    def blank(cls, states: int, stats: ColumnStats) -> Self:
        return cls(np.full((states, 1), max(stats.centre[0], LEAST_MEAN)), np.ones((states, 1)))

    def features(self, X: Array) -> Array:
        return np.asarray(np.log1p(X))

    def log_likelihoods(self, X: Array) -> Array:
        (x, places), means, sizes = _distinct(X), self.means, self.sizes
        table = np.zeros((len(x) + 1, len(means)))
        ways = -scipy.special.betaln(sizes, x + 1) - np.log(sizes + x)
        table[:-1] = (ways - sizes * np.log1p(means / sizes) - x * np.log1p(sizes / means)).T
        return table.take(places, axis=0)

    def statistics(self, X: Array, posteriors: Array) -> Sequence[Any]:
        """Steps, the sums of the counts and of their squares, and the gradient and curvature for the size."""
        (x, places), means, sizes = _distinct(X), self.means, self.sizes
        weights = np.array([np.bincount(places, each, len(x) + 1)[:-1] for each in posteriors.T])
        shortfall = (means - x) / (means + sizes)
        gradient = sizes * (
            scipy.special.digamma(x + sizes)
            - scipy.special.digamma(sizes)
            - np.log1p(means / sizes)
            + shortfall
        )
        second = _trigamma(x + sizes) - _trigamma(sizes) + (means / sizes - shortfall) / (means + sizes)
        terms = 1, x, x**2, gradient, -gradient - sizes**2 * second
        return [(weights * term).sum(axis=1, keepdims=True) for term in terms]

    def updated(self, statistics: Sequence[Any], settings: MStepSettings) -> Self:
        steps, total, _, gradient, curvature = statistics
        means = ratio(total, steps, self.means, above=NEGLIGIBLE)
        return type(self)(*_bounded(means, self.sizes * np.exp(newton_step(gradient, curvature))))

    def initialised(
        self, statistics: Sequence[Any], settings: MStepSettings, rng: np.random.Generator
    ) -> Self:
        """By the method of moments. A cluster is narrower than its state, so it gets some excess anyway."""
        steps, total, squares, *_ = statistics
        means = ratio(total + 0.1, steps, self.means, above=NEGLIGIBLE)
        excess = ratio(squares, steps, above=NEGLIGIBLE) - means**2 - means
        return type(self)(*_bounded(means, means**2 / np.maximum(excess, means / 2)))

    def carried(self, statistics: Sequence[Any], later: Self) -> Sequence[Any]:
        *sums, gradient, curvature = statistics
        gradient = gradient - np.maximum(curvature, abs(gradient)) * np.log(later.sizes / self.sizes)
        return [*sums, gradient, curvature]

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        return rng.poisson(rng.gamma(self.sizes[states], (self.means / self.sizes)[states]))

    def moments(self) -> tuple[Array, Array]:
        return self.means, self.means + self.means**2 / self.sizes

    def described(self, column: int, names: Sequence[str]) -> dict[str, Array]:
        return super().described(column, names) | {"size": self.sizes[:, 0]}
