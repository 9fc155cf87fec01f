"""Emissions that are a mixture of normal components in each state."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel
from logmark._core.jit.simd import LANES
from logmark.hmm.families.family import Family, MStepSettings, draw_rows, rows_of
from logmark.hmm.families.full_gaussian import FullGaussian
from logmark.hmm.families.gaussian import Gaussian
from logmark.hmm.inference.reductions import products
from logmark.hmm.probabilities import logarithm, reestimated


@kernel
def _mix(
    log_densities: Array, log_weights: Array, responsibilities: Array, states: Array, splitting: bool
) -> None:
    """Log-sum-exp over the components, into `states` (steps, states).

    If `splitting`, `states` holds posteriors instead, which are divided into `responsibilities`. Those and
    `log_densities` are (steps * components, states), and `log_weights` is (components, padded states).
    """
    size = len(log_weights)
    for t in range(len(states)):
        for lane in range(0, states.shape[1], LANES):
            peak = v.fill(-math.inf)
            for i in range(size):
                peak = v.maximum(
                    v.load_masked(log_densities, t * size + i, lane) + v.load(log_weights, i, lane), peak
                )
            mass = v.fill(1e-300)
            for i in range(size):
                mass += v.exp(
                    v.load_masked(log_densities, t * size + i, lane) + v.load(log_weights, i, lane) - peak
                )
            if not splitting:
                v.store_masked(states, t, lane, peak + v.log(mass))
                continue
            scale = v.load_masked(states, t, lane) / mass
            for i in range(size):
                responsibility = v.exp(
                    v.load_masked(log_densities, t * size + i, lane) + v.load(log_weights, i, lane) - peak
                )
                v.store_masked(responsibilities, t * size + i, lane, responsibility * scale)


@dataclass(frozen=True, eq=False)
class Mixture(Family):
    """`weights` is (states, size). Component `m` of state `k` is row `m * states + k` of `components`."""

    weights: Array
    components: Gaussian | FullGaussian

    @cached_property
    def _log_weights(self) -> Array:
        return np.asarray(v.by_lanes(logarithm(self.weights))[0])

    def _log_densities(self, X: Array) -> Array:
        return self.components.log_likelihoods(X).reshape(len(X) * self.weights.shape[1], len(self.weights))

    def log_likelihoods(self, X: Array) -> Array:
        out = np.empty((len(X), len(self.weights)))
        _mix(self._log_densities(X), self._log_weights, out, out, False)
        return out

    def statistics(self, X: Array, posteriors: Array) -> Sequence[Any]:
        log_densities = self._log_densities(X)
        responsibilities = np.empty_like(log_densities)
        _mix(
            log_densities,
            self._log_weights,
            responsibilities,
            rows_of(posteriors, len(self.weights), len(X)),
            True,
        )
        responsibilities = responsibilities.reshape(len(X), self.weights.size)
        counts = products(np.ones((len(X), 1)), responsibilities).reshape(-1, len(self.weights)).T
        return counts, self.components.statistics(X, responsibilities)

    def updated(self, statistics: Sequence[Any], settings: MStepSettings) -> Self:
        weights, (counts, moments) = self.weights, statistics
        if "w" not in settings.fixed:
            weights = reestimated(weights, counts, settings.priors.get("weights"))
        return type(self)(weights, self.components.updated(moments, settings))

    def initialised(
        self, statistics: Sequence[Any], settings: MStepSettings, rng: np.random.Generator
    ) -> Self:
        """From a blank, a state's components come out alike, so jitter their means on the state's scale."""
        if (self.components.means != self.components.means[0]).any():
            return self.updated(statistics, settings)
        _, moments = statistics
        components = self.components.updated(moments, settings)
        means, variances = components.moments()
        jitter = rng.standard_normal((self.weights.shape[1], len(self.weights), means.shape[1]))
        jitter -= jitter.mean(axis=0)
        jitter /= np.sqrt((jitter**2).sum(axis=2, keepdims=True).mean(axis=0)) + 1e-300
        moved = means + jitter.reshape(means.shape) * np.sqrt(variances)
        return type(self)(self.weights, replace(components, means=moved))

    def carried(self, statistics: Sequence[Any], later: Self) -> Sequence[Any]:
        return statistics[0], self.components.carried(statistics[1], later.components)  # type: ignore[arg-type]

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        return self.components.sample(draw_rows(self.weights, states, rng) * len(self.weights) + states, rng)

    def moments(self) -> tuple[Array, Array]:
        weights = self.weights.T[:, :, None]
        means, variances = (each.reshape(*weights.shape[:2], -1) for each in self.components.moments())
        mean = (weights * means).sum(axis=0)
        return mean, (weights * (variances + (means - mean) ** 2)).sum(axis=0)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.weights), self.components.means.shape[1]

    @property
    def n_parameters(self) -> int:
        return self.weights.size - len(self.weights) + self.components.n_parameters

    def reordered(self, order: Array) -> Self:
        rows = np.arange(self.weights.size).reshape(-1, len(order))[:, order]
        return type(self)(self.weights[order], self.components.reordered(rows.ravel()))
