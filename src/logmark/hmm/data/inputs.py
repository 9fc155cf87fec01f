"""Arrays, frames and lists of them, as the caller gave them, and what they hold."""

from collections.abc import Collection, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, unknown
from logmark._core.frames.codes import in_order
from logmark._core.frames.columns import Column, Table, as_column, as_table, is_frame, is_series
from logmark._core.frames.dtypes import is_number_matrix


class RawSequences(NamedTuple):
    """Data as the caller gave it. `X` is a Table, or a 2-D array of numbers."""

    X: Any
    lengths: Any = None
    states: Any = None
    weights: Any = None

    @property
    def spare_columns(self) -> list[str]:
        """The columns that hold known states or weights."""
        return [name for name in (self.states, self.weights) if isinstance(name, str)]


def gather(X: Any, lengths: Any = None, states: Any = None, weights: Any = None) -> RawSequences:
    """Join a list of 2-D sequences, and take a flat list or a series as one column."""
    if is_number_matrix(X):
        return RawSequences(X, lengths, states, weights)
    if (sequences := _sequences(X)) is not None:
        X = sequences
        if lengths is not None:
            raise InputError("Give either a list of sequences or lengths, not both.")
        if isinstance(states, list | tuple) and len(states) == len(X) and np.ndim(states[0]):
            states = np.concatenate(states)
        X, lengths = _joined(X), [len(each) for each in X]
    if is_series(X):
        X = X.to_frame() if X.name else X.to_numpy()
    if isinstance(X, list | tuple) and not (len(X) and np.ndim(X[0])):
        X = as_column(X, "X").values
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    if isinstance(X, np.ndarray) and X.ndim == 1:
        X = X[:, None]
    return RawSequences(X if is_number_matrix(X) else as_table(X), lengths, states, weights)


def _sequences(X: Any) -> list[Any] | None:
    """The sequences of a 3-D array, or of a list of frames, matrices or nested lists."""
    listed = isinstance(X, list | tuple)
    if not ((listed or (isinstance(X, np.ndarray) and X.ndim == 3)) and len(X)):
        return None
    if is_frame(X[0]) or getattr(X[0], "ndim", 0) == 2:
        return list(X)
    if isinstance(X[0], list | tuple) and len(X[0]) and np.ndim(X[0][0]) == 1:
        return list(X)
    if np.ndim(X[0]) == 1 and len({len(row) for row in X if isinstance(row, Sized)}) > 1:
        raise InputError(
            "The rows differ in length. If they are sequences of one column, give each the shape "
            "(steps, 1), or join them and pass lengths."
        )
    return None


def _joined(sequences: Sequence[Any]) -> Any:
    if all(isinstance(each, np.ndarray) and each.shape[1:] == sequences[0].shape[1:] for each in sequences):
        return np.concatenate(sequences)
    first = as_table(sequences[0])
    tables = [as_table(each).aligned(first.names) for each in sequences]
    columns = [np.concatenate([_cells(table[i]) for table in tables]) for i in range(len(first.names))]
    return dict(zip(first.names, columns, strict=True)) if first.named else np.column_stack(columns)


def _cells(column: Column) -> Array:
    return column.numbers() if column.is_numeric else np.asarray(column.values, object)


def table_of(given: RawSequences) -> Table:
    return given.X if isinstance(given.X, Table) else as_table(given.X)


def named_column(given: RawSequences, name: str | int) -> Column:
    """By name or by position."""
    table = table_of(given)
    if isinstance(name, int) and 0 <= name < len(table.columns):
        return table.columns[name]
    if name not in table.names:
        raise unknown("column", name, table.names)
    return table.columns[table.names.index(str(name))]


class ObservedColumns(NamedTuple):
    """What a table holds: its columns, the distinct values of some, and the names of known states."""

    names: list[str]
    named: bool
    values: dict[str, list[Any]]
    numeric: set[str]
    state_names: list[Any]
    times: Sequence[str] = ()  # the columns of dates or times
    covariate_levels: Sequence[list[Any] | None] = ()  # None for a covariate of numbers


def contents(
    given: RawSequences,
    by: str | None,
    text: bool,
    listed: Collection[Any] | None,
    covariates: Sequence[str | int] = (),
) -> ObservedColumns:
    """List the values of text columns if `text`, and of those in `listed` by name or position (None: all)."""
    if (
        isinstance(given.X, np.ndarray)
        and not (text or covariates or given.spare_columns)
        and given.states is None
    ):
        return ObservedColumns([f"x{i}" for i in range(given.X.shape[1])], False, {}, set(), [])
    table = table_of(given)
    drivers = [named_column(given, name) for name in covariates]
    skipped = (by, *given.spare_columns, *(column.name for column in drivers))
    columns = [column for column in table.columns if column.name not in skipped]
    times = [column.name for column in columns if column.time_type not in (None, "duration")]
    numeric = {column.name for column in columns if text and column.is_numeric}
    values = {
        column.name: _distinct(column, column.name in numeric)
        for i, column in enumerate(columns)
        if text and (column.name not in numeric or listed is None or column.name in listed or i in listed)
    }
    labels = state_labels(given)
    texts = [] if labels is None or labels.is_numeric else labels.codes().levels
    levels = [column.codes().levels if column.kind == "category" else None for column in drivers]
    names = [column.name for column in columns]
    return ObservedColumns(names, table.named, values, numeric, texts, times, levels)


def _distinct(column: Column, numeric: bool) -> list[Any]:
    whole = column.integers()
    if whole is not None and len(whole) and whole.min() >= 0 and whole.max() < 2**20:
        return list(np.flatnonzero(np.bincount(whole.astype(np.intp, copy=False))).tolist())
    if numeric:
        column.numbers()  # refuses infinity
    return [int(x) if isinstance(x, float) and x.is_integer() else x for x in column.codes().levels]


def merged(parts: Sequence[ObservedColumns]) -> ObservedColumns:
    if not parts[0].names:
        raise InputError("The data has no columns to model.")

    def union(lists: Any) -> list[Any]:
        return in_order({x for each in lists for x in each})

    values = {name: union(p.values.get(name, ()) for p in parts) for part in parts for name in part.values}
    numeric = set.intersection(*(part.numeric for part in parts))
    names = union(part.state_names for part in parts) if any(part.state_names for part in parts) else []
    levels = [
        union(filter(None, each)) or None for each in zip(*(p.covariate_levels for p in parts), strict=True)
    ]
    return ObservedColumns(parts[0].names, parts[0].named, values, numeric, names, parts[0].times, levels)


def state_labels(given: RawSequences) -> Column | None:
    """The known states, unless there are none or they are a mask."""
    if isinstance(given.states, str):
        return named_column(given, given.states)
    if given.states is None or np.ndim(given.states) == 2:
        return None
    return as_column(given.states, "states")
