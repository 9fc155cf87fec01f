"""Von Mises emissions, for angles in radians: headings, turns, or the time of day on a circle."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy  # its submodules load on first use

from logmark._core.arrays import Array, ratio
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.families.family import NEGLIGIBLE, MStepSettings
from logmark.hmm.families.univariate import ExponentialFamily, refuse_first

MOST_ANGLE = 6.3  # a whole turn, rounded up; more is probably in degrees
LEAST_RESULTANT, MOST_RESULTANT = 1e-9, 1 - 1e-7


def _resultant(concentrations: Array) -> Array:
    """The length of the mean of the angles as unit vectors."""
    return np.asarray(scipy.special.i1e(concentrations) / scipy.special.i0e(concentrations))


@dataclass(frozen=True, eq=False)
class VonMises(ExponentialFamily):
    """`means` and `concentrations` are (states, 1). Means and variances are circular throughout."""

    means: Array
    concentrations: Array
    signed = ("means",)

    @classmethod
    def blank(cls, states: int, stats: ColumnStats) -> Self:
        return cls(np.zeros((states, 1)), np.ones((states, 1)))

    def check_data(self, X: Array, names: Sequence[str]) -> None:
        refuse_first(X, abs(X) > MOST_ANGLE, names[0], "angles in radians, from -2 pi to 2 pi")

    def features(self, X: Array) -> Array:
        return np.hstack(self._sufficient(X))

    def _sufficient(self, x: Array) -> Sequence[Array]:
        """Cosine and sine from the tangent of half the angle, which NumPy works out several times quicker."""
        half = np.tan(x / 2)
        scale = 2 / (1 + half * half)
        return scale - 1, scale * half

    def _natural(self) -> Sequence[Array]:
        kappa = self.concentrations
        return (
            -kappa - np.log(2 * np.pi * scipy.special.i0e(kappa)),
            kappa * np.cos(self.means),
            kappa * np.sin(self.means),
        )

    def updated(self, statistics: Sequence[Any], settings: MStepSettings) -> Self:
        """The concentration matches the resultant, by Newton steps from Banerjee's approximation."""
        steps, cosines, sines = statistics
        means = np.where(steps > NEGLIGIBLE, np.arctan2(sines, cosines), self.means)
        length = ratio(np.hypot(cosines, sines), steps, _resultant(self.concentrations), above=NEGLIGIBLE)
        length = length.clip(LEAST_RESULTANT, MOST_RESULTANT)
        kappa = length * (2 - length**2) / (1 - length**2)
        for _ in range(3):
            found = _resultant(kappa)
            kappa = kappa - (found - length) / (1 - found**2 - found / kappa)
        floor = np.maximum(settings.floor_at(means), settings.floor_at(means % (2 * np.pi)))
        return type(self)(means, np.minimum(kappa, 1 / floor))

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        return rng.vonmises(self.means[states], self.concentrations[states])

    def moments(self) -> tuple[Array, Array]:
        return self.means, -2 * np.log(_resultant(self.concentrations))

    def predicted(self, probabilities: Array) -> tuple[Array, Array]:
        vector = probabilities @ (_resultant(self.concentrations) * np.exp(1j * self.means))
        return np.angle(vector), -2 * np.log(abs(vector).clip(1e-300, 1))

    def described(self, column: int, names: Sequence[str]) -> dict[str, Array]:
        return super().described(column, names) | {"concentration": self.concentrations[:, 0]}
