"""Emissions that are one of a list of symbols."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel
from logmark._core.jit.simd import LANES
from logmark.hmm.families.counts import first_invalid_count
from logmark.hmm.families.family import Family, MStepSettings, draw_rows, rows_of
from logmark.hmm.probabilities import check_probabilities, reestimated

MOST_CELLS = 2**26  # states times symbols


@kernel
def _fill_log_table(probabilities: Array, log_table: Array) -> None:
    """From `probabilities` (states, symbols) to `log_table` (symbols + 1, padded states)."""
    for symbol in range(probabilities.shape[1]):
        for state in range(len(probabilities)):
            log_table[symbol, state] = np.log(probabilities[state, symbol])


@kernel
def _look_up(X: Array, log_table: Array, out: Array) -> None:
    """Fill `out` (steps, states) from `X` (steps, 1). The last row of `log_table` is zeros, for missing."""
    missing = len(log_table) - 1
    for t in range(len(X)):
        symbol = int(X[t, 0] if 0.0 <= X[t, 0] < missing else missing)
        if out.shape[1] == 2:
            v.store(out, t, 0, v.load(log_table, symbol, 0, (0, 0)))
            continue
        for lane in range(0, out.shape[1], LANES):
            v.store_masked(out, t, lane, v.load(log_table, symbol, lane))


@kernel
def _add_counts(X: Array, posteriors: Array, counts: Array) -> None:
    """Add each row of `posteriors` (steps, states) to its symbol's in `counts` (symbols, padded states)."""
    for t in range(len(X)):
        x = X[t, 0]
        if 0.0 <= x < len(counts):
            for lane in range(0, posteriors.shape[1], LANES):
                v.store(
                    counts, int(x), lane, v.load(counts, int(x), lane) + v.load_masked(posteriors, t, lane)
                )


@dataclass(frozen=True, eq=False)
class Categorical(Family):
    """`probabilities` is (states, symbols). Without `symbols` the data are the numbers 0, 1, 2 ..."""

    probabilities: Array
    symbols: list[Any] | None = None
    initial_smoothing: ClassVar[float] = 0.05

    @classmethod
    def uniform(cls, states: int, symbols: Sequence[Any]) -> Self:
        if v.padded(states) * len(symbols) > MOST_CELLS:
            raise LimitError(
                f"{len(symbols):,} symbols are more than the limit of {MOST_CELLS // v.padded(states):,} "
                f"for {states} states. Numbers count as the symbols 0, 1, 2 ...; pass identifiers as text."
            )
        table = np.full((states, len(symbols)), 1 / len(symbols))
        return cls(table, None if isinstance(symbols, range) else list(symbols))

    def checked(self, states: int, name: str) -> Self:
        symbols = None if self.symbols is None else np.array(self.symbols, object).tolist()
        table = check_probabilities(
            name, self.probabilities, states, None if symbols is None else len(symbols)
        )
        if symbols and len(set(symbols)) < len(symbols):
            raise InputError(f"The symbols of {name} repeat.")
        return type(self)(table, symbols)

    @property
    def alphabet(self) -> Sequence[Any]:
        return self.symbols or range(self.probabilities.shape[1])

    def check_data(self, X: Array, names: Sequence[str]) -> None:
        size = self.probabilities.shape[1]
        if (row := first_invalid_count(X.ravel(), float(size))) >= 0:
            raise InputError(
                f"Unknown symbol {X[row, 0]:g} in column {names[0]!r} at row {row}; "
                f"the model knows 0 to {size - 1}."
            )

    @cached_property
    def _log_table(self) -> Array:
        states, size = self.probabilities.shape
        log_table = v.aligned(size + 1, v.padded(states))
        _fill_log_table(rows_of(self.probabilities, size), log_table)
        return log_table

    def log_likelihoods(self, X: Array) -> Array:
        out = np.empty((len(X), len(self.probabilities)))
        _look_up(rows_of(X, 1), self._log_table, out)
        return out

    def statistics(self, X: Array, posteriors: Array) -> Sequence[Any]:
        states, size = self.probabilities.shape
        counts = v.aligned(size, v.padded(states))
        _add_counts(rows_of(X, 1), rows_of(posteriors, states, len(X)), counts)
        return [counts[:, :states].T]

    def updated(self, statistics: Sequence[Any], settings: MStepSettings) -> Self:
        table = reestimated(self.probabilities, statistics[0], settings.priors.get("symbols"))
        return type(self)(table, self.symbols)

    def initialised(
        self, statistics: Sequence[Any], settings: MStepSettings, rng: np.random.Generator
    ) -> Self:
        """Random noise breaks ties between states, and a pseudo-count leaves no symbol at zero."""
        counts = (statistics[0] + 0.01) * rng.uniform(0.8, 1.2, self.probabilities.shape)
        return replace(self, probabilities=reestimated(self.probabilities, counts))

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        return draw_rows(self.probabilities, states, rng)[:, None]

    def moments(self) -> tuple[Array, Array]:
        """Of the symbols' positions in the list."""
        positions = np.arange(self.probabilities.shape[1])
        means = self.probabilities @ positions[:, None]
        return means, (self.probabilities * (positions - means) ** 2).sum(axis=1, keepdims=True)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.probabilities), 1

    @property
    def n_parameters(self) -> int:
        return self.probabilities.size - len(self.probabilities)


@dataclass(frozen=True, eq=False)
class Bernoulli(Categorical):
    """Two symbols, false and true (or 0 and 1) unless given. `probabilities` is (states, 2)."""

    symbols: list[Any] | None = field(default_factory=lambda: [False, True])
