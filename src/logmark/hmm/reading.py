"""Arrays, frames and lists of them, turned into `Sequences`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.columns import Codes, Column, Table, as_column, as_table, is_frame
from logmark._core.errors import InputError, listing, unknown
from logmark.hmm.sequences import Sequences


class Given(NamedTuple):
    """Data as the caller gave it. `X` is a Table, or a 2-D array of numbers."""

    X: Any
    lengths: Any = None
    states: Any = None


def gather(X: Any, lengths: Any = None, states: Any = None) -> Given:
    """Join a list of 2-D sequences, and take a flat list or a series as one column."""
    if isinstance(X, list | tuple) and len(X) and (is_frame(X[0]) or getattr(X[0], "ndim", 0) == 2):
        if lengths is not None:
            raise InputError("Give either a list of sequences or lengths, not both.")
        if isinstance(states, list | tuple) and len(states) == len(X) and np.ndim(states[0]):
            states = np.concatenate(states)
        X, lengths = _joined(X), [len(each) for each in X]
    if nw.dependencies.is_pandas_series(X) or nw.dependencies.is_polars_series(X):
        X = X.to_frame() if X.name else X.to_numpy()
    if isinstance(X, list | tuple) and not (len(X) and np.ndim(X[0])):
        X = as_column(X, "X").values
    if isinstance(X, np.ma.MaskedArray):
        X = X.astype(float).filled(np.nan)
    if isinstance(X, np.ndarray) and X.ndim == 1:
        X = X[:, None]
    plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "iuf"
    return Given(X if plain else as_table(X), lengths, states)


def _joined(sequences: Sequence[Any]) -> Any:
    if all(isinstance(each, np.ndarray) and each.shape[1:] == sequences[0].shape[1:] for each in sequences):
        return np.concatenate(sequences)
    first = as_table(sequences[0])
    tables = [as_table(each).aligned(first.names) for each in sequences]
    columns = [np.concatenate([_cells(table[i]) for table in tables]) for i in range(len(first.names))]
    return dict(zip(first.names, columns, strict=True)) if first.named else np.column_stack(columns)


def _cells(column: Column) -> Array:
    return column.numbers() if column.is_numeric else np.asarray(column.values, object)


def _table(given: Given) -> Table:
    return given.X if isinstance(given.X, Table) else as_table(given.X)


def named_column(given: Given, name: str) -> Column:
    table = _table(given)
    if name not in table.names:
        raise unknown("column", name, table.names)
    return table.columns[table.names.index(name)]


class Contents(NamedTuple):
    """What a table holds: its columns, the distinct values of some, and the names of known states."""

    names: list[str]
    named: bool
    values: dict[str, list[Any]]
    numeric: set[str]
    state_names: list[Any]


def contents(given: Given, by: str | None, text: bool, listed: Collection[Any] | None) -> Contents:
    """List the values of text columns if `text`, and of those in `listed` by name or position (None: all)."""
    if isinstance(given.X, np.ndarray) and not text and given.states is None:
        return Contents([f"x{i}" for i in range(given.X.shape[1])], False, {}, set(), [])
    table = _table(given)
    skipped = (by, given.states if isinstance(given.states, str) else None)
    columns = [column for column in table.columns if column.name not in skipped]
    numeric = {column.name for column in columns if text and column.is_numeric}
    values = {
        column.name: _distinct(column, column.name in numeric)
        for i, column in enumerate(columns)
        if text and (column.name not in numeric or listed is None or column.name in listed or i in listed)
    }
    labels = _state_labels(given)
    texts = [] if labels is None or labels.is_numeric else labels.codes().levels
    return Contents([column.name for column in columns], table.named, values, numeric, texts)


def _distinct(column: Column, numeric: bool) -> list[Any]:
    values = column.values
    if isinstance(values, np.ndarray) and values.dtype.kind == "i" and len(values):
        if values.min() >= 0 and values.max() < 2**20:
            return list(np.flatnonzero(np.bincount(values)).tolist())
    elif numeric:
        column.numbers()  # refuses infinity
    return [int(x) if isinstance(x, float) and x.is_integer() else x for x in column.codes().levels]


def merged(parts: Sequence[Contents]) -> Contents:
    if not parts[0].names:
        raise InputError("The data has no columns to model.")

    def union(lists: Any) -> list[Any]:
        return Codes(np.empty(0, np.int32), list({x for each in lists for x in each})).sorted().levels

    values = {name: union(p.values.get(name, ()) for p in parts) for part in parts for name in part.values}
    numeric = set.intersection(*(part.numeric for part in parts))
    names = union(part.state_names for part in parts) if any(part.state_names for part in parts) else []
    return Contents(parts[0].names, parts[0].named, values, numeric, names)


@dataclass(frozen=True)
class Layout:
    """The columns that a model reads. `symbols` is keyed by position; a range means numbers as they are."""

    names: list[str]
    named: bool
    symbols: dict[int, Sequence[Any]]
    by: str | None
    n_states: int
    state_names: Sequence[Any] = ()
    unseen: Any = ()  # numbers within the first column's range that training never showed

    @cached_property
    def _indexes(self) -> dict[int, dict[Any, int]]:
        coded = {i: symbols for i, symbols in self.symbols.items() if not isinstance(symbols, range)}
        return {i: {symbol: code for code, symbol in enumerate(symbols)} for i, symbols in coded.items()}

    def read(self, given: Given) -> Sequences:
        X = self._matrix(given)
        allowed = None if given.states is None else self._allowed(given, len(X))
        if self.by is None or (given.lengths is not None and not self._has_by(given)):
            bounds, n_empty = bounds_of(given.lengths, len(X))
            return Sequences(X, bounds, allowed, n_empty=n_empty)
        if given.lengths is not None:
            raise InputError(f"Give either lengths or the column {self.by!r}, not both.")
        rows, bounds, keys = _grouped(named_column(given, self.by))
        if rows is not None:
            X, allowed = X.take(rows, axis=0), None if allowed is None else allowed[rows]
        return Sequences(X, bounds, allowed, rows, keys)

    def _has_by(self, given: Given) -> bool:
        return isinstance(given.X, Table) and self.by in given.X.names

    def _matrix(self, given: Given) -> Array:
        X = given.X
        if not len(X):
            raise InputError("The data has no rows.")
        if isinstance(X, np.ndarray) and X.shape[1] == len(self.names) and not self._indexes:
            if X.dtype.kind != "f" or not np.isinf(X).any():
                return X if X.dtype == np.float64 and X.flags.carray else for_kernel(X)
        table = _table(given)
        skipped = (self.by, given.states if isinstance(given.states, str) else None)
        table = Table([c for c in table.columns if c.name not in skipped], table.named and self.named)
        columns = [self._encoded(i, column) for i, column in enumerate(table.aligned(self.names))]
        out = np.empty((len(X), len(columns)))
        for low in range(0, len(out), 4096):  # in strips, so that the strided writes stay in the cache
            np.stack([column[low : low + 4096] for column in columns], axis=1, out=out[low : low + 4096])
        return out

    def _encoded(self, i: int, column: Column) -> Array:
        if i not in self._indexes:
            return column.numbers()
        found = column.codes()
        codes = found.against(self._indexes[i])
        if codes.min() < -1:
            raise self._unknown_symbol(i, found.levels[found.codes[codes.argmin()]])
        return np.where(codes < 0, np.nan, codes)

    def _unknown_symbol(self, i: int, symbol: Any) -> InputError:
        return InputError(
            f"Unknown symbol {symbol!r} in column {self.names[i]!r}; the model knows {listing(self.symbols[i])}."
        )

    def row(self, observation: Any) -> Array:
        """One observation, as a value, a list of values or a dict by column, in a matrix of one row."""
        if observation is None:
            return np.full((1, len(self.names)), np.nan)
        if isinstance(observation, Mapping) or (self.named and hasattr(observation, "keys")):
            if absent := [name for name in self.names if name not in observation]:
                raise InputError(f"The observation lacks {listing(absent)}; give None for a missing value.")
            cells = [observation[name] for name in self.names]
        elif isinstance(observation, np.ndarray):
            cells = observation.ravel().tolist()
        else:
            cells = list(observation) if isinstance(observation, list | tuple) else [observation]
        if len(cells) != len(self.names):
            raise InputError(f"The observation has {len(cells)} values; the model has {len(self.names)}.")
        try:
            coded = [self._indexes[i][c] if i in self._indexes else float(c) for i, c in enumerate(cells)]
            if np.inf not in coded and -np.inf not in coded:
                return np.array([coded], float)
        except (KeyError, TypeError, ValueError):
            pass  # the general reader knows what is missing and names what is wrong
        return self._matrix(gather(np.array([cells], object)))

    def _allowed(self, given: Given, rows: int) -> Array:
        labels = _state_labels(given)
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
                f"states holds {found.levels[found.codes[codes.argmin()]]!r} at row {codes.argmin()}, but the "
                f"{self.n_states} states are {listing(names[: self.n_states])}. Mark an unknown state with None or -1."
            )
        return np.asarray((codes[:, None] == np.arange(self.n_states)) | (codes[:, None] < 0))


def _state_labels(given: Given) -> Column | None:
    """The known states, unless there are none or they are a mask."""
    if isinstance(given.states, str):
        return named_column(given, given.states)
    if given.states is None or np.ndim(given.states) == 2:
        return None
    return as_column(given.states, "states")


def bounds_of(lengths: Any, rows: int) -> tuple[Array, int]:
    if lengths is None:
        return np.array([0, rows]), 0
    sizes = np.asarray(lengths)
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
