"""Emissions whose columns each have a family, and are independent given the state."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.errors import InputError
from logmark.hmm.families.categorical import Categorical
from logmark.hmm.families.counts import CountFamily
from logmark.hmm.families.family import Family, MStepSettings, rows_of


def _column(X: Array, i: int) -> Array:
    return for_kernel(X[:, i : i + 1])


@dataclass(frozen=True, eq=False)
class Product(Family):
    """`columns` maps each name to a family of one column, which may be a user's own."""

    columns: dict[str, Family]

    @property
    def _numbered(self) -> list[tuple[int, Family]]:
        return list(enumerate(self.columns.values()))

    def _of(self, families: Sequence[Family]) -> Self:
        return type(self)(dict(zip(self.columns, families, strict=True)))

    @property
    def initial_smoothing(self) -> float:  # type: ignore[override]
        return min(family.initial_smoothing for family in self.columns.values())

    def log_likelihoods(self, X: Array) -> Array:
        terms = (family.log_likelihoods(_column(X, i)) for i, family in self._numbered)
        out = np.array(next(terms), np.float64, order="C")
        for term in terms:
            out += term
        if not out.max(initial=0) < np.inf:
            raise InputError(
                "A family gave a log-likelihood of NaN or plus infinity. Missing cells must give 0."
            )
        return rows_of(out, self.shape[0], len(X))

    def statistics(self, X: Array, posteriors: Array) -> Sequence[Any]:
        return [family.statistics(_column(X, i), posteriors) for i, family in self._numbered]

    def updated(self, statistics: Sequence[Any], settings: MStepSettings) -> Self:
        return self._of([f.updated(statistics[i], settings.column(i)) for i, f in self._numbered])

    def initialised(
        self, statistics: Sequence[Any], settings: MStepSettings, rng: np.random.Generator
    ) -> Self:
        return self._of([f.initialised(statistics[i], settings.column(i), rng) for i, f in self._numbered])

    def carried(self, statistics: Sequence[Any], later: Self) -> Sequence[Any]:
        pairs = zip(self.columns.values(), later.columns.values(), statistics, strict=True)
        return [family.carried(sums, other) for family, other, sums in pairs]

    def predicted(self, probabilities: Array) -> tuple[Array, Array]:
        means, variances = zip(*(f.predicted(probabilities) for f in self.columns.values()), strict=True)
        return np.concatenate(means, axis=-1), np.concatenate(variances, axis=-1)

    def described(self, column: int, names: Sequence[str]) -> dict[str, Array]:
        return self._numbered[column][1].described(0, names[column : column + 1])

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        return np.hstack([family.sample(states, rng) for family in self.columns.values()])

    def moments(self) -> tuple[Array, Array]:
        means, variances = zip(*(family.moments() for family in self.columns.values()), strict=True)
        return np.hstack(means), np.hstack(variances)

    @property
    def shape(self) -> tuple[int, ...]:
        return next(iter(self.columns.values())).shape[0], len(self.columns)

    @property
    def n_parameters(self) -> int:
        return sum(family.n_parameters for family in self.columns.values())

    def check_data(self, X: Array, names: Sequence[str]) -> None:
        for i, family in self._numbered:
            family.check_data(_column(X, i), names[i : i + 1])

    def features(self, X: Array) -> Array:
        """Each column's first feature keeps the column's place."""
        found = [family.features(_column(X, i)) for i, family in self._numbered]
        return np.hstack([*(each[:, :1] for each in found), *(each[:, 1:] for each in found)])

    def reordered(self, order: Array) -> Self:
        return self._of([family.reordered(order) for family in self.columns.values()])


def categorical_columns(family: Family) -> dict[int, Categorical]:
    columns = list(family.columns.values()) if isinstance(family, Product) else [family]
    return {i: column for i, column in enumerate(columns) if isinstance(column, Categorical)}


def is_discrete(family: Family, column: int) -> bool:
    own = list(family.columns.values())[column] if isinstance(family, Product) else family
    return isinstance(own, Categorical | CountFamily)


def symbols_of(family: Family) -> dict[int, Sequence[Any]]:
    return {i: column.alphabet for i, column in categorical_columns(family).items()}
