"""The columns that a model reads, and the way from the caller's data to `Sequences`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.errors import InputError, listing
from logmark._core.frames.columns import Column, Table, as_column, is_frame
from logmark._core.frames.spellings import CategoryIndex
from logmark.hmm.data.covariates import CovariateEncoding
from logmark.hmm.data.inputs import RawSequences, gather, named_column, state_labels, table_of
from logmark.hmm.data.sequences import Sequences


@dataclass(frozen=True)
class ObservationEncoding:
    """The columns that a model reads. `symbols` is keyed by position; a range means numbers as they are."""

    names: list[str]
    named: bool
    symbols: dict[int, Sequence[Any]]
    by: str | None
    n_states: int
    state_names: Sequence[Any] = ()
    unseen: Any = ()  # numbers within the first column's range that training never showed
    skips_unknown: bool = False  # whether an unknown symbol is missing, or an error
    covariates: CovariateEncoding | None = None
    lags: int = 0

    @cached_property
    def _indexes(self) -> dict[int, CategoryIndex]:
        coded = {i: symbols for i, symbols in self.symbols.items() if not isinstance(symbols, range)}
        return {i: CategoryIndex(symbols) for i, symbols in coded.items()}

    def read(self, given: RawSequences) -> Sequences:
        data = self._cut(given, self._matrix(given))
        if self.lags:
            data = replace(data, X=_lagged(data.X, data.bounds, self.lags))
        return data if given.weights is None else replace(data, weights=_weights(given, data))

    def _cut(self, given: RawSequences, X: Array) -> Sequences:
        allowed = None if given.states is None else self._allowed(given, len(X))
        covariates = self.covariates.read(given) if self.covariates else None
        if self.by is None or (given.lengths is not None and not self._has_by(given)):
            bounds, n_empty = bounds_of(given.lengths, len(X))
            return Sequences(X, bounds, allowed, n_empty=n_empty, covariates=covariates)
        if given.lengths is not None:
            raise InputError(f"Give either lengths or the column {self.by!r}, not both.")
        rows, bounds, keys = _grouped(named_column(given, self.by))
        if rows is not None:
            X, allowed = X.take(rows, axis=0), None if allowed is None else allowed[rows]
            covariates = None if covariates is None else covariates[rows]
        return Sequences(X, bounds, allowed, rows, keys, covariates=covariates)

    def _has_by(self, given: RawSequences) -> bool:
        return isinstance(given.X, Table) and self.by in given.X.names

    def _matrix(self, given: RawSequences) -> Array:
        X = given.X
        if not len(X):
            raise InputError("The data has no rows.")
        plain = isinstance(X, np.ndarray) and X.shape[1] == len(self.names) and not self._indexes
        if (
            plain
            and not (self.covariates or self.skips_unknown)
            and (X.dtype.kind != "f" or not np.isinf(X).any())
        ):
            return X if X.dtype == np.float64 and X.flags.carray else for_kernel(X)
        return stacked(self.columns(given))

    def columns(self, given: RawSequences) -> list[Array]:
        table = table_of(given)
        drivers = self.covariates.find(given) if self.covariates else ()
        skipped = (self.by, *given.spare_columns, *(column.name for column in drivers))
        table = Table([c for c in table.columns if c.name not in skipped], table.named and self.named)
        return [self._encoded(i, column) for i, column in enumerate(table.aligned(self.names))]

    def _encoded(self, i: int, column: Column) -> Array:
        if i not in self._indexes:
            return self._known(i, column.numbers())
        found = column.codes()
        codes = found.matched(self._indexes[i])
        if codes.min() < -1 and not self.skips_unknown:
            raise self._unknown_symbol(i, found.levels[found.codes[codes.argmin()]])
        return np.where(codes < 0, np.nan, codes)

    def _known(self, i: int, numbers: Array) -> Array:
        if not (self.skips_unknown and i in self.symbols):
            return numbers
        return np.where(np.isin(numbers, np.setdiff1d(self.symbols[i], self.unseen)), numbers, np.nan)

    def _unknown_symbol(self, i: int, symbol: Any) -> InputError:
        return InputError(
            f"Unknown symbol {symbol!r} in column {self.names[i]!r}; "
            f"the model knows {listing(self.symbols[i])}. "
            'To take it as missing, set handle_unknown="missing" (--skip-unknown in a command).'
        )

    def row(self, observation: Any) -> Array:
        """One observation, as a value, a list of values or a dict by column, in a matrix of one row."""
        if observation is None:
            return np.full((1, len(self.names)), np.nan)
        if isinstance(observation, np.ndarray):
            cells = observation.ravel().tolist()
        elif isinstance(observation, int | float | str):
            cells = [observation]
        elif not isinstance(observation, Mapping | list | tuple) and is_frame(observation):
            if len(observation) != 1:
                raise InputError(f"An observation is one row, not {len(observation)}.")
            return self._matrix(gather(observation))
        elif isinstance(observation, Mapping) or (self.named and hasattr(observation, "keys")):
            if absent := [name for name in self.names if name not in observation]:
                raise InputError(f"The observation lacks {listing(absent)}; give None for a missing value.")
            cells = [observation[name] for name in self.names]
        else:
            several = isinstance(observation, list | tuple) or np.ndim(observation)
            cells = list(observation) if several else [observation]
        if len(cells) != len(self.names):
            raise InputError(f"The observation has {len(cells)} values; the model has {len(self.names)}.")
        try:
            indexes = self._indexes
            coded = [indexes[i].exact[c] if i in indexes else float(c) for i, c in enumerate(cells)]
            may_be_unknown = self.skips_unknown and len(indexes) < len(self.symbols)
            if np.inf not in coded and -np.inf not in coded and not may_be_unknown:
                return np.array([coded], float)
        except (KeyError, TypeError, ValueError):
            pass  # the general reader knows what is missing and names what is wrong
        return self._matrix(gather(np.array([cells], object)))

    def row_with_covariates(self, observation: Any) -> tuple[Array, Array | None]:
        """`row`, and the covariates that the observation holds beside it."""
        if self.covariates is None:
            return self.row(observation), None
        if observation is None:
            return self.row(None), np.full((1, len(self.covariates.names)), np.nan)
        if (
            self.named
            and type(observation) is dict
            and (found := self.covariates.row(observation)) is not None
        ):
            return self.row(observation), found
        if is_frame(observation):
            given = gather(observation)
        elif hasattr(observation, "keys"):
            given = gather({name: np.array([cell], object) for name, cell in dict(observation).items()})
        else:
            given = gather(np.array(observation, object).reshape(1, -1))
        if len(given.X) != 1:
            raise InputError(f"An observation is one row, not {len(given.X)}.")
        return self._matrix(given), self.covariates.read(given)

    def planned_covariates(
        self, data: Any, steps: int, sequences: int = 1, keys: list[Any] | None = None
    ) -> Array | None:
        """The covariates of steps to come: (sequences, steps, covariates), or (1, ...) if shared."""
        if self.covariates is None:
            if data is not None:
                raise InputError("This model has no covariates.")
            return None
        if data is None:
            raise InputError(
                f"The transitions depend on {listing(self.covariates.columns)}: "
                f"pass covariates, with a row for each of the {steps} steps."
            )
        matrix, given = self.covariates.read_alone(data), gather(data)
        if len(matrix) and keys is not None and self.by is not None and self._has_by(given):
            codes = named_column(given, self.by).codes().matched(CategoryIndex(keys))
            if codes.min() < 0 or (np.bincount(codes, minlength=sequences) != steps).any():
                raise InputError(f"covariates must have {steps} rows for each {self.by!r} in the data.")
            matrix = matrix[codes.argsort(kind="stable")]
        if len(matrix) not in (steps, steps * sequences):
            raise InputError(f"covariates must have a row for each of the {steps} steps, not {len(matrix)}.")
        return matrix.reshape(-1, steps, matrix.shape[1])

    def _allowed(self, given: RawSequences, rows: int) -> Array:
        labels = state_labels(given)
        allowed = np.asarray(given.states) if labels is None else self._allowed_by(labels)
        if allowed.shape != (rows, self.n_states) or allowed.dtype != bool:
            raise InputError(
                f"states must have a label for each of the {rows} rows, or be a boolean array of "
                f"shape ({rows}, {self.n_states}) that marks the states each row may be in."
            )
        if not allowed.any(axis=1).all():
            raise InputError(f"states allows no state at row {allowed.any(axis=1).argmin()}.")
        return allowed

    def _allowed_by(self, labels: Column) -> Array:
        found = labels.codes()
        names = self.state_names or range(self.n_states)
        codes = found.against({-1: -1} | {name: i for i, name in enumerate(names[: self.n_states])})
        if codes.min(initial=0) < -1:
            raise InputError(
                f"states holds {found.levels[found.codes[codes.argmin()]]!r} at row {codes.argmin()}, "
                f"but the {self.n_states} states are {listing(names[: self.n_states])}. "
                "Mark an unknown state with None or -1."
            )
        return np.asarray((codes[:, None] == np.arange(self.n_states)) | (codes[:, None] < 0))


def stacked(columns: list[Array]) -> Array:
    out = np.empty((len(columns[0]), len(columns)))
    strip = max(4096, 2**16 // len(columns))  # so that the strided writes stay in the cache
    for low in range(0, len(out), strip):
        for i, column in enumerate(columns):
            out[low : low + strip, i] = column[low : low + strip]
    return out


def _lagged(X: Array, bounds: Array, lags: int) -> Array:
    """Each row followed by the `lags` rows before it, which are missing before its sequence begins."""
    columns = X.shape[1]
    out = np.empty((len(X), columns * (lags + 1)))
    for lag in range(lags + 1):
        part = out[:, lag * columns : (lag + 1) * columns]
        part[lag:] = X[: max(len(X) - lag, 0)]
        early = bounds[:-1, None] + np.arange(lag)
        part[early[early < bounds[1:, None]]] = np.nan
    return out


def _weights(given: RawSequences, data: Sequences) -> Array:
    """Each sequence's weight, from one for each sequence or for each row."""
    named = isinstance(given.weights, str)
    column = named_column(given, given.weights) if named else as_column(given.weights, "sample_weight")
    weights, sequences = column.numbers(), len(data) + data.n_empty
    if not (weights >= 0).all():
        raise InputError(f"The weight at position {np.argmin(weights >= 0)} is negative or missing.")
    if len(weights) == sequences and not named:
        return weights[np.asarray(given.lengths) > 0] if data.n_empty else weights
    if len(weights) != len(data.X):
        raise InputError(f"There are {sequences} sequences, but sample_weight has {len(weights)} values.")
    by_step = weights if data.rows is None else weights[data.rows]
    weights = by_step[data.bounds[:-1]]
    if (np.repeat(weights, np.diff(data.bounds)) != by_step).any():
        raise InputError(f"A weight is for a whole sequence, but {column.name!r} changes within one.")
    return weights


def bounds_of(lengths: Any, rows: int) -> tuple[Array, int]:
    if lengths is None:
        return np.array([0, rows]), 0
    try:
        sizes = np.asarray(lengths)
    except ValueError:  # ragged lists
        sizes = np.asarray(None)
    whole = sizes.dtype.kind in "iu" or (sizes.dtype.kind == "f" and (sizes == sizes.round()).all())
    if sizes.ndim != 1 or not whole or sizes.min(initial=0) < 0:
        raise InputError("lengths must be a list of whole numbers from 0. To group by a column, set `by`.")
    if sizes.max(initial=0) > rows or sizes.sum() != rows:
        raise InputError(f"lengths add up to {sizes.sum(dtype=float):.0f}, but the data has {rows} rows.")
    bounds = np.concatenate([[0], sizes[sizes > 0].astype(np.int64).cumsum()])
    return bounds, len(sizes) + 1 - len(bounds)


def _grouped(column: Column) -> tuple[Array | None, Array, list[Any]]:
    """The order that gathers each sequence's rows, its bounds, and its keys by first appearance."""
    found = column.codes()
    if found.codes.min() < 0:
        raise InputError(
            f"Column {column.name!r} names the sequence, but row {found.codes.argmin()} is empty."
        )
    runs = np.flatnonzero(np.diff(found.codes, prepend=-1, append=-1))
    present, first = np.unique(found.codes[runs[:-1]], return_index=True)
    appearing = present[first.argsort()]
    keys = [found.levels[code] for code in appearing]
    if len(keys) == len(runs) - 1:
        return None, runs, keys
    ranks = found.against({key: rank for rank, key in enumerate(keys)})
    return ranks.argsort(kind="stable"), np.concatenate([[0], np.bincount(ranks).cumsum()]), keys
