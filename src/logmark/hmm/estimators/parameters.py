"""A model's checked parameters, ready for the recursions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark.hmm.data.encoding import Layout, bounds_of, stacked
from logmark.hmm.data.inputs import Given
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.families.base import Family
from logmark.hmm.families.categorical import Categorical
from logmark.hmm.families.product import Product
from logmark.hmm.transitions import Chain

LONG = 50_000


@dataclass(frozen=True)
class Prepared:
    chain: Chain
    family: Family
    layout: Layout

    def read(self, given: Given) -> Sequences:
        data = self.layout.read(given)
        self.check(data.in_given_order(data.X))
        return data

    def read_lazily(self, given: Given) -> Sequences:
        """Like `read`, but long data is converted and checked block by block, on the pass's threads."""
        if len(given.X) < LONG or self.layout.by is not None:
            return self.read(given)
        bounds, n_empty = bounds_of(given.lengths, len(given.X))
        raw = given.X if isinstance(given.X, np.ndarray) else self.layout.columns(given)
        return Sequences(cast(Array, _Rows(self, given, raw)), bounds, n_empty=n_empty)

    def check(self, X: Array) -> None:
        self.family.check_data(X, self.layout.names)
        if len(self.layout.unseen) and (unseen := np.isin(X[:, 0], self.layout.unseen)).any():
            row = unseen.argmax()
            raise InputError(f"Unknown symbol {X[row, 0]:.0f} at row {row}: it never occurred in training.")


@dataclass(frozen=True)
class _Rows:
    """Stands in for `Sequences.X`, for slices of rows only."""

    model: Prepared
    given: Given
    raw: Array | list[Array]  # an array as given, or a frame's encoded columns

    def __len__(self) -> int:
        return len(self.given.X)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), len(self.model.layout.names)

    def __getitem__(self, rows: slice) -> Array:
        try:
            if isinstance(self.raw, np.ndarray):
                return self.model.read(Given(self.raw[rows])).X
            X = stacked([column[rows] for column in self.raw])
            self.model.check(X)
        except InputError:
            self.model.read(self.given)  # fails again, naming the row of the whole data
            raise
        return X


def check_data(data: Sequences, family: Family, names: Sequence[str]) -> None:
    family.check_data(data.in_given_order(data.X), names)


def categorical_columns(family: Family) -> dict[int, Categorical]:
    columns = list(family.columns.values()) if isinstance(family, Product) else [family]
    return {i: column for i, column in enumerate(columns) if isinstance(column, Categorical)}


def symbols_of(family: Family) -> dict[int, Sequence[Any]]:
    return {i: column.alphabet for i, column in categorical_columns(family).items()}
