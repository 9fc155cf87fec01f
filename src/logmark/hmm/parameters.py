"""A model's checked parameters, and the reading of data against them."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark.hmm.data.encoding import ObservationEncoding, bounds_of, stacked
from logmark.hmm.data.inputs import RawSequences
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.families.family import Family
from logmark.hmm.transitions import MarkovChain

LAZY_ROWS = 50_000


@dataclass(frozen=True)
class HMMParameters:
    """All that inference needs of an estimator: the Markov chain, the emissions and the columns."""

    chain: MarkovChain
    family: Family
    encoding: ObservationEncoding

    def read(self, given: RawSequences) -> Sequences:
        data = self.encoding.read(given)
        self.check(data.in_given_order(data.X))
        return data

    def read_lazily(self, given: RawSequences) -> Sequences:
        """Like `read`, but long data is converted and checked block by block, on the pass's threads."""
        encoding = self.encoding
        if len(given.X) < LAZY_ROWS or encoding.by is not None or encoding.covariates or encoding.lags:
            return self.read(given)
        bounds, n_empty = bounds_of(given.lengths, len(given.X))
        raw = given.X if isinstance(given.X, np.ndarray) else self.encoding.columns(given)
        return Sequences(cast(Array, _LazyRows(self, given, raw)), bounds, n_empty=n_empty)

    def check(self, X: Array) -> None:
        self.family.check_data(X, self.encoding.names)
        if len(self.encoding.unseen) and (unseen := np.isin(X[:, 0], self.encoding.unseen)).any():
            row = unseen.argmax()
            raise InputError(f"Unknown symbol {X[row, 0]:.0f} at row {row}: it never occurred in training.")


@dataclass(frozen=True)
class _LazyRows:
    """Stands in for `Sequences.X`, and encodes each slice of rows when it is asked for."""

    parameters: HMMParameters
    given: RawSequences
    raw: Array | list[Array]  # an array as given, or a frame's encoded columns

    def __len__(self) -> int:
        return len(self.given.X)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), len(self.parameters.encoding.names)

    def __getitem__(self, rows: slice) -> Array:
        try:
            if isinstance(self.raw, np.ndarray):
                return self.parameters.read(RawSequences(self.raw[rows])).X
            X = stacked([column[rows] for column in self.raw])
            self.parameters.check(X)
        except InputError:
            self.parameters.read(self.given)  # fails again, naming the row of the whole data
            raise
        return X
