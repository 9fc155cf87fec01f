"""Emissions whose columns each have a family, and are independent given the state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.errors import InputError
from logmark.hmm.families.base import Family, Settings, rows_of


def _column(X: Array, i: int) -> Array:
    return for_kernel(X[:, i : i + 1])


def _narrowed(settings: Settings, i: int) -> Settings:
    return replace(settings, floor=settings.floor[i : i + 1])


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
    def blur(self) -> float:  # type: ignore[override]
        return min(family.blur for family in self.columns.values())

    def log_likelihoods(self, X: Array) -> Array:
        parts = (family.log_likelihoods(_column(X, i)) for i, family in self._numbered)
        out = np.array(next(parts), np.float64, order="C")
        for part in parts:
            out += part
        if not out.max(initial=0) < np.inf:
            raise InputError(
                "A family gave a log-likelihood of NaN or plus infinity. Missing cells must give 0."
            )
        return rows_of(out, self.shape[0], len(X))

    def statistics(self, X: Array, posteriors: Array) -> Sequence[Any]:
        return [family.statistics(_column(X, i), posteriors) for i, family in self._numbered]

    def updated(self, statistics: Sequence[Any], settings: Settings) -> Self:
        return self._of([f.updated(statistics[i], _narrowed(settings, i)) for i, f in self._numbered])

    def started(self, statistics: Sequence[Any], settings: Settings, rng: np.random.Generator) -> Self:
        return self._of([f.started(statistics[i], _narrowed(settings, i), rng) for i, f in self._numbered])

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
        return np.hstack([family.features(_column(X, i)) for i, family in self._numbered])

    def reordered(self, order: Array) -> Self:
        return self._of([family.reordered(order) for family in self.columns.values()])
