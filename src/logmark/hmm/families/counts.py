"""Emissions that are counts: independent Poisson columns, or a multinomial row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark._core.errors import InputError
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel
from logmark._core.jit.simd import LANES
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.families.family import NEGLIGIBLE, Family, MStepSettings, rows_of
from logmark.hmm.inference.reductions import products
from logmark.hmm.probabilities import check_array, check_probabilities, logarithm, reestimated

LOG_RATE, RATE = range(2)  # the first axis of `tables`, which are (2, columns, padded states)
LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(1024)])


@kernel
def first_invalid_count(values: Array, limit: float) -> int:
    """The index of the first value that is neither missing nor a whole number from 0 to below `limit`."""
    first = len(values)
    for i in range(len(values)):  # without an early exit, the loop vectorises
        wrong = (values[i] < 0.0) | (values[i] >= limit) | (values[i] > np.floor(values[i]))
        first = min(first, i if wrong else len(values))
    return first if first < len(values) else -1


@kernel
def _log_factorial(x: float, table: Array) -> float:
    return table[int(x)] if 0.0 <= x < len(table) else math.lgamma(x + 1.0)


@kernel
def _masses(
    X: Array, log_rates: Array, rates: Array, log_factorials: Array, given_total: bool, out: Array
) -> None:
    """Poisson log-probabilities or, given the row's total, multinomial ones in proportion to the rates.

    `X` is (steps, columns), `log_rates` and `rates` are (columns, padded states), `out` is (steps, states).
    """
    for t in range(len(X)):
        constant = total = 0.0
        for column in range(X.shape[1]):
            x = X[t, column]
            if x == x:
                constant -= _log_factorial(x, log_factorials)
                total += x
        if given_total:
            constant += _log_factorial(total, log_factorials)
        for lane in range(0, out.shape[1], LANES):
            mass, rate = v.fill(constant), v.fill(1e-300)
            for column in range(X.shape[1]):
                x = X[t, column]
                if x == x:
                    # Zero times minus infinity is NaN, which `minimum` turns into the right value, zero.
                    term = v.fill(x) * v.load(log_rates, column, lane)
                    mass += v.minimum(term, v.fill(1e300 * x))
                    rate += v.load(rates, column, lane)
            v.store_masked(out, t, lane, mass - (v.fill(total) * v.log(rate) if given_total else rate))


class CountFamily(Family):
    initial_smoothing: ClassVar[float] = 0.002

    def check_data(self, X: Array, names: Sequence[str]) -> None:
        if (cell := first_invalid_count(X.ravel(), 2.0**53)) >= 0:
            row, column = divmod(cell, X.shape[1])
            raise InputError(
                f"Column {names[column]!r} must hold counts (whole numbers from 0), "
                f"but row {row} is {X[row, column]:g}."
            )


def _log_masses(X: Array, tables: Array, states: int, given_total: bool) -> Array:
    out = np.empty((len(X), states))
    log_rates, rates = tables[LOG_RATE], tables[RATE]
    _masses(rows_of(X, tables.shape[1]), log_rates, rates, LOG_FACTORIALS, given_total, out)
    return out


@dataclass(frozen=True, eq=False)
class Poisson(CountFamily):
    """`rates` is (states, columns)."""

    rates: Array

    @classmethod
    def blank(cls, states: int, stats: ColumnStats) -> Self:
        return cls(np.tile(stats.centre, (states, 1)))

    def checked(self, states: int, name: str) -> Self:
        rates = check_array(name, self.rates, states, None)
        if rates.min() < 0:
            raise InputError(f"{name} holds a negative rate.")
        return type(self)(rates)

    @cached_property
    def _tables(self) -> Array:
        return v.by_lanes(logarithm(self.rates), self.rates)

    def log_likelihoods(self, X: Array) -> Array:
        return _log_masses(X, self._tables, len(self.rates), False)

    def statistics(self, X: Array, posteriors: Array) -> Sequence[Any]:
        return products(np.fmax(X, 0), posteriors).T, products(X == X, posteriors).T

    def updated(self, statistics: Sequence[Any], settings: MStepSettings) -> Self:
        events, steps = statistics
        events, steps = events + settings.priors.get("events", 0), steps + settings.priors.get("steps", 0)
        return type(self)(ratio(events, steps, self.rates, above=NEGLIGIBLE))

    def initialised(
        self, statistics: Sequence[Any], settings: MStepSettings, rng: np.random.Generator
    ) -> Self:
        """A rare event may be absent from the rows that were clustered."""
        events, steps = statistics
        return self.updated([events + 0.1, steps], settings)

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        return rng.poisson(self.rates.take(states, axis=0))

    def moments(self) -> tuple[Array, Array]:
        return self.rates, self.rates

    def features(self, X: Array) -> Array:
        return np.asarray(np.sqrt(X))


@dataclass(frozen=True, eq=False)
class Multinomial(CountFamily):
    """`probabilities` is (states, columns). Only sampling and forecasts use `trials`.

    The observed cells of a row are taken as multinomial given their own total.
    """

    probabilities: Array
    trials: int | None = None

    @classmethod
    def blank(cls, states: int, stats: ColumnStats) -> Self:
        return cls(np.tile((stats.centre + 1e-3) / (stats.centre + 1e-3).sum(), (states, 1)))

    def checked(self, states: int, name: str) -> Self:
        return replace(self, probabilities=check_probabilities(name, self.probabilities, states, None))

    @cached_property
    def _tables(self) -> Array:
        return v.by_lanes(logarithm(self.probabilities), self.probabilities)

    def log_likelihoods(self, X: Array) -> Array:
        return _log_masses(X, self._tables, len(self.probabilities), True)

    def statistics(self, X: Array, posteriors: Array) -> Sequence[Any]:
        known, missing = np.fmax(X, 0), np.isnan(X)
        counts = products(known, posteriors).T
        if missing.any():  # add the draws expected to have fallen in the missing cells
            seen = np.maximum(~missing @ self.probabilities.T, NEGLIGIBLE)
            trials = posteriors * known.sum(axis=1, keepdims=True) / seen
            counts += self.probabilities * products(missing, trials).T
        return [counts]

    def updated(self, statistics: Sequence[Any], settings: MStepSettings) -> Self:
        return type(self)(reestimated(self.probabilities, statistics[0]), self.trials)

    def initialised(
        self, statistics: Sequence[Any], settings: MStepSettings, rng: np.random.Generator
    ) -> Self:
        """A rare outcome may be absent from the rows that were clustered."""
        return self.updated([statistics[0] + 0.1], settings)

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        if self.trials is None:
            raise InputError("To sample, set n_trials to one whole number.")
        exact = self.probabilities / self.probabilities.sum(axis=1, keepdims=True)
        return rng.multinomial(self.trials, exact.take(states, axis=0))

    def moments(self) -> tuple[Array, Array]:
        means = (self.trials or 1) * self.probabilities
        return means, means * (1 - self.probabilities)

    @property
    def n_parameters(self) -> int:
        return self.probabilities.size - len(self.probabilities)

    def features(self, X: Array) -> Array:
        return np.asarray(np.sqrt(X / np.maximum(np.nansum(X, axis=1, keepdims=True), 1)))
