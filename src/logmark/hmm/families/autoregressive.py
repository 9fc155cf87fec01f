"""Autoregressive emissions: in each state, a linear function of the steps before, plus normal noise.

A row of `X` is a step followed by the `order` steps before it. A row with any cell missing adds nothing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from logmark._core.arrays import Array, for_kernel, ratio
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel
from logmark._core.jit.simd import LANES
from logmark.hmm.families.cholesky import whitened
from logmark.hmm.families.family import NEGLIGIBLE, Family, MStepSettings, rows_of
from logmark.hmm.families.full_gaussian import cross_products, floored


@kernel
def _log_densities(X: Array, weights: Array, out: Array) -> None:
    """Fill `out` (steps, states). `weights` is (columns * (cells + 1) + 1, padded states).

    For each column it holds the constant and the weights of a whitened residual. Its last row is the peak.
    """
    cells = X.shape[1]
    for t in range(len(X)):
        total = 0.0
        for cell in range(cells):
            total += X[t, cell]
        for lane in range(0, out.shape[1], LANES):
            density = v.load(weights, len(weights) - 1, lane)
            for top in range(0, len(weights) - 1, cells + 1):
                residual = v.load(weights, top, lane)
                for cell in range(cells):
                    residual += v.broadcast(X, t, cell) * v.load(weights, top + 1 + cell, lane)
                density -= residual * residual
            v.store_masked(out, t, lane, density if total == total else v.fill(0.0))


@kernel
def _add_lags(coefficients: Array, states: Array, series: Array) -> None:
    """Turn innovations into a series, in place. Its first `order` rows come before the first state."""
    order, columns = coefficients.shape[1], series.shape[1]
    for t in range(len(states)):
        for lag in range(order):
            for i in range(columns):
                for j in range(columns):
                    series[order + t, i] += (
                        coefficients[states[t], lag, i, j] * series[order + t - 1 - lag, j]
                    )


@dataclass(frozen=True, eq=False)
class Autoregressive(Family):
    """`intercepts` is (states, columns) and `covariances` (states, columns, columns).

    coefficients: (states, order, columns, columns); `[state, lag - 1]` multiplies the step `lag` before.
    kind: "full", "diag" or "tied".
    centre: (columns,), about which the statistics are taken so that an offset costs no digits.
    """

    intercepts: Array
    coefficients: Array
    covariances: Array
    kind: str
    centre: Array

    @property
    def order(self) -> int:
        return int(self.coefficients.shape[1])

    @cached_property
    def slopes(self) -> Array:
        """The coefficients as (states, columns, order * columns), to multiply a row's lags."""
        return self.coefficients.swapaxes(1, 2).reshape(*self.intercepts.shape, -1)

    @cached_property
    def _weights(self) -> Array:
        states, columns = self.intercepts.shape
        whitening, log_peaks = whitened(self.covariances, states)
        own = np.broadcast_to(np.eye(columns), (states, columns, columns))
        residuals = np.dstack([-self.intercepts, own, -self.slopes])
        weights = (whitening.reshape(own.shape) @ residuals).reshape(states, -1)
        return np.asarray(v.by_lanes(np.column_stack([weights, log_peaks]))[0])

    def log_likelihoods(self, X: Array) -> Array:
        out = np.empty((len(X), len(self.intercepts)))
        _log_densities(rows_of(X, len(self.centre) * (self.order + 1)), self._weights, out)
        return out

    def statistics(self, X: Array, posteriors: Array) -> Sequence[Any]:
        if len(gaps := np.flatnonzero(np.isnan(X)) // X.shape[1]):
            X, posteriors = X.copy(), posteriors.copy()
            X[gaps] = posteriors[gaps] = 0
        return [cross_products(X, posteriors, np.tile(self.centre, (len(self.intercepts), self.order + 1)))]

    def updated(self, statistics: Sequence[Any], settings: MStepSettings) -> Self:
        """Weighted least squares. What the rows leave undetermined stays as it was."""
        (products,), (states, columns) = statistics, self.intercepts.shape
        weights = np.dstack([self.slopes, self.moments()[0] - self.centre])  # of the centred lags, and of one
        gram, steps = products[:, columns:, columns:], products[:, -1:, -1:]
        free = np.array(["a" not in settings.fixed] * self.slopes.shape[2] + ["i" not in settings.fixed])
        units = ratio(free & (steps[:, 0] > NEGLIGIBLE), np.sqrt(gram.diagonal(0, 1, 2)))
        units = units[:, :, None] * units[:, None, :]
        inverse = np.linalg.pinv(gram * units, 1e-13, hermitian=True) * units
        weights = weights + (products[:, :columns, columns:] - weights @ gram) @ inverse
        slopes, covariances = weights[..., :-1], self.covariances
        if "c" not in settings.fixed:
            residuals = np.dstack([np.broadcast_to(np.eye(columns), covariances.shape), -weights])
            covariances = self._covariances(residuals @ products @ residuals.mT, steps, settings)
        intercepts = weights[..., -1] + self.centre - slopes @ np.tile(self.centre, self.order)
        coefficients = slopes.reshape(states, columns, self.order, columns).swapaxes(1, 2).copy()
        return replace(self, intercepts=intercepts, coefficients=coefficients, covariances=covariances)

    def _covariances(self, scatter: Array, steps: Array, settings: MStepSettings) -> Array:
        if self.kind == "tied":
            scatter, steps = scatter.sum(axis=0), steps.sum(axis=0)
        covariances = ratio((scatter + scatter.mT) / 2, steps, self.covariances, above=NEGLIGIBLE)
        if self.kind != "diag":
            return floored(covariances, settings.variance_floor)
        return np.asarray(np.maximum(covariances, settings.variance_floor) * np.eye(len(self.centre)))

    def features(self, X: Array) -> Array:
        """The step, its residual under the mean state, and that times each lag of its own column.

        Their local means follow the level, the intercept and the coefficients.
        """
        steps, lags = X[:, : len(self.centre)], X[:, len(self.centre) :]
        residuals = steps - self.intercepts.mean(axis=0) - lags @ self.slopes.mean(axis=0).T
        products = np.tile(residuals, self.order) * (lags - np.tile(self.centre, self.order))
        return np.hstack([steps, residuals, np.sign(products) * np.sqrt(abs(products))])

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        """A series through `states`, after steps at the first one's long-run mean, or else at the centre."""
        before, lasting = self.centre, self.coefficients[states[0]].sum(axis=0)
        if abs(np.linalg.eigvals(lasting)).max() < 1:
            before = np.linalg.solve(np.eye(len(before)) - lasting, self.intercepts[states[0]])
        drawn = rng.standard_normal((len(states), len(before)))
        for state, root in enumerate(np.linalg.cholesky(self.covariances)):
            rows = np.flatnonzero(states == state)
            drawn[rows] = drawn[rows] @ root.T + self.intercepts[state]
        series = np.vstack([np.tile(before, (self.order, 1)), drawn])
        _add_lags(for_kernel(self.coefficients), states, series)
        return series[self.order :]

    def moments(self) -> tuple[Array, Array]:
        """Given that the steps before were at the centre."""
        means = self.intercepts + self.slopes @ np.tile(self.centre, self.order)
        return means, self.covariances.diagonal(0, 1, 2)

    def described(self, column: int, names: Sequence[str]) -> dict[str, Array]:
        lags = {
            f"lag{lag + 1}" + ("" if other == column else f"_{name}"): self.coefficients[
                :, lag, column, other
            ]
            for lag in range(self.order)
            for other, name in enumerate(names)
        }
        noise = np.sqrt(self.covariances[:, column, column])
        return {"intercept": self.intercepts[:, column], "std": noise, **lags}

    @property
    def shape(self) -> tuple[int, ...]:
        return self.intercepts.shape

    @property
    def n_parameters(self) -> int:
        states, columns = self.shape
        each = columns if self.kind == "diag" else math.comb(columns + 1, 2)
        return self.intercepts.size + self.coefficients.size + each * (1 if self.kind == "tied" else states)

    def reordered(self, order: Array) -> Self:
        arrays = self.intercepts[order], self.coefficients[order], self.covariances[order]
        return type(self)(*arrays, self.kind, self.centre)
