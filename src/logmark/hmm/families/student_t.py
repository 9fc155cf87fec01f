"""Student's t emissions, for measurements with outliers or heavy tails."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy  # its submodules load on first use

from logmark._core.arrays import Array, ratio
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.families.family import NEGLIGIBLE, MStepSettings
from logmark.hmm.families.univariate import Univariate, newton_step

LEAST_DEGREES, MOST_DEGREES = 1.0, 1000.0  # from the Cauchy distribution to nearly the normal


@dataclass(frozen=True, eq=False)
class StudentT(Univariate):
    """`locations`, `scales` and `degrees` of freedom are (states, 1).

    The M-step reweights the rows for the location and scale (Kent, Tyler and Vardi's faster EM), and takes
    a Newton step for the logarithm of the degrees, for which EM would crawl.
    """

    locations: Array
    scales: Array
    degrees: Array
    signed = ("locations",)

    @classmethod
    def blank(cls, states: int, stats: ColumnStats) -> Self:
        # Outliers inflate the variance, but hardly the local scale, which is an eighth of a normal's.
        variance = np.minimum(stats.variance, (16 * stats.local_scale) ** 2) + stats.variance_floor()
        return cls(*(np.full((states, 1), value) for value in (stats.centre, np.sqrt(variance), 8.0)))

    def features(self, X: Array) -> Array:
        """Outliers are drawn in, or they would be clusters of their own."""
        return np.asarray(np.arcsinh((X - self.locations.mean()) / self.scales.mean()))

    def log_likelihoods(self, X: Array) -> Array:
        widths = self.scales * np.sqrt(self.degrees)
        logs = np.log1p(((X.T - self.locations) / widths) ** 2)
        logs = -(self.degrees + 1) / 2 * logs - (np.log(widths) + scipy.special.betaln(0.5, self.degrees / 2))
        logs[:, np.isnan(X[:, 0])] = 0
        return np.asarray(logs.T)

    def statistics(self, X: Array, posteriors: Array) -> Sequence[Any]:
        """Steps; three reweighted moments about the location; the gradient and curvature for the degrees."""
        present, degrees = ~np.isnan(X.T), self.degrees
        weights, deviations = (
            np.multiply(posteriors.T, present, order="C"),
            np.where(present, X.T, 0) - self.locations,
        )
        squares = deviations**2 / (degrees * self.scales**2)
        nearness = 1 / (1 + squares)
        reweighted, farness = weights * nearness, squares * nearness

        def total(*factors: Array) -> Array:
            return np.asarray(np.einsum(",".join(["ij"] * len(factors)) + "->i", *factors)[:, None])

        steps, far, mixed = total(weights), total(weights, farness), total(reweighted, farness)
        first = degrees / 2 * (scipy.special.digamma((degrees + 1) / 2) - scipy.special.digamma(degrees / 2))
        second = (
            degrees**2 / 4 * (scipy.special.zeta(2, (degrees + 1) / 2) - scipy.special.zeta(2, degrees / 2))
        )
        tails = degrees / 2 * total(weights, np.log1p(squares))
        gradient = steps * (first - 0.5) - tails + (degrees + 1) / 2 * far
        curvature = tails - steps * (first + second) - degrees * far + (degrees + 1) / 2 * mixed
        moments = total(reweighted), total(reweighted, deviations), degrees * self.scales**2 * far
        return [steps, *((degrees + 1) / degrees * each for each in moments), gradient, curvature]

    def updated(self, statistics: Sequence[Any], settings: MStepSettings) -> Self:
        _, weight, total, squares, gradient, curvature = statistics
        shift = ratio(total, weight, above=NEGLIGIBLE)
        locations = self.locations + shift
        variances = ratio(squares - shift * total, weight, self.scales**2, above=NEGLIGIBLE)
        degrees = (self.degrees * np.exp(newton_step(gradient, curvature))).clip(LEAST_DEGREES, MOST_DEGREES)
        return type(self)(locations, np.sqrt(np.maximum(variances, settings.floor_at(locations))), degrees)

    def initialised(
        self, statistics: Sequence[Any], settings: MStepSettings, rng: np.random.Generator
    ) -> Self:
        """About another location and scale, the rows say nothing of the tails."""
        return replace(self.updated(statistics, settings), degrees=self.degrees)

    def carried(self, statistics: Sequence[Any], later: Self) -> Sequence[Any]:
        steps, weight, total, squares, gradient, curvature = statistics
        shift = later.locations - self.locations
        moved = total - shift * weight
        gradient = gradient - np.maximum(curvature, abs(gradient)) * np.log(later.degrees / self.degrees)
        return [steps, weight, moved, squares - shift * (total + moved), gradient, curvature]

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        return np.asarray(self.locations[states] + self.scales[states] * rng.standard_t(self.degrees[states]))

    def moments(self) -> tuple[Array, Array]:
        """The variance is infinite up to two degrees of freedom."""
        return self.locations, ratio(self.scales**2 * self.degrees, self.degrees - 2, np.inf)

    def described(self, column: int, names: Sequence[str]) -> dict[str, Array]:
        return {"mean": self.locations[:, 0], "scale": self.scales[:, 0], "degrees": self.degrees[:, 0]}
