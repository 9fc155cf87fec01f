"""A model's checked parameters, ready for the recursions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark.hmm.chain import Chain
from logmark.hmm.families.base import Family
from logmark.hmm.families.categorical import Categorical
from logmark.hmm.families.product import Product
from logmark.hmm.reading import Given, Layout
from logmark.hmm.sequences import Sequences


@dataclass(frozen=True)
class Prepared:
    chain: Chain
    family: Family
    layout: Layout

    def read(self, given: Given) -> Sequences:
        data = self.layout.read(given)
        self.check(data.in_given_order(data.X))
        return data

    def check(self, X: Array) -> None:
        self.family.check_data(X, self.layout.names)
        if len(self.layout.unseen) and (unseen := np.isin(X[:, 0], self.layout.unseen)).any():
            row = unseen.argmax()
            raise InputError(f"Unknown symbol {X[row, 0]:.0f} at row {row}: it never occurred in training.")


def check_data(data: Sequences, family: Family, names: Sequence[str]) -> None:
    family.check_data(data.in_given_order(data.X), names)


def categorical_columns(family: Family) -> dict[int, Categorical]:
    columns = list(family.columns.values()) if isinstance(family, Product) else [family]
    return {i: column for i, column in enumerate(columns) if isinstance(column, Categorical)}


def symbols_of(family: Family) -> dict[int, Sequence[Any]]:
    return {i: column.alphabet for i, column in categorical_columns(family).items()}
