"""Choosing the reader for a user's X, and checking its columns against a model's."""

from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from logmark._core.errors import InputError, LimitError, listing, unknown, warn
from logmark._core.frames.columns import Column, as_table
from logmark._core.frames.dtypes import is_number_matrix, is_sparse
from logmark.online.features.cells import is_row
from logmark.online.features.readers import ColumnRows, DictRows, RowSource, SparseRows
from logmark.online.linear.kernel_settings import LinearSettings
from logmark.online.linear.state import LinearState

MOST_FILLED_CELLS = 250_000_000


def read_rows(model: Any, X: Any, state: LinearState, learning: bool) -> tuple[RowSource, list[str] | int]:
    """X as a source, and what the model's `_inputs` becomes if it is learned."""
    inputs: list[str] | int | None = getattr(model, "_inputs", None)
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        names = [key for key in X[0] if isinstance(key, str)]
        names += [f"x{key}" for key in sorted(int(key) for key in X[0] if isinstance(key, Integral))]
        if inputs is None and learning:
            _check_mentions(state.settings, names, complete=False)
        return DictRows(X, state.reader, learning), inputs or names
    if is_sparse(X) and X.ndim == 2:
        _check_shape(model, *X.shape)
        if state.reader.takes_sparse() and not isinstance(inputs, list):
            return SparseRows(X), X.shape[1]
        if X.shape[0] * X.shape[1] > MOST_FILLED_CELLS:
            raise LimitError(
                "This model has named, encoded, categorical or time columns, so it must fill in a sparse "
                f"matrix's zeros. Pass at most {MOST_FILLED_CELLS:,} cells at a time."
            )
        X = X.toarray()
    elif is_row(X) and X:
        raise InputError("X is a single row: pass [X], or use learn_one or predict_proba_one.")
    table = as_table(X)
    columns, names = table.columns, table.names
    if table.named and not isinstance(inputs, int):
        _check_shape(model, len(table), len(columns), by_name=True)
        if inputs is None and learning:
            _check_mentions(state.settings, names)
        elif not learning:
            _check_names(state, names)
        return ColumnRows(columns, state.reader, learning), list(dict.fromkeys([*(inputs or ()), *names]))
    _check_shape(model, len(table), len(columns))
    if inputs is None and learning:
        _check_mentions(state.settings, names)
    if table.named or isinstance(inputs, list):
        names = (
            model.feature_names_in_.tolist()
            if isinstance(inputs, list)
            else [f"x{i}" for i in range(len(names))]
        )
        columns = [Column(name, column.values) for name, column in zip(names, columns, strict=True)]
    matrix = X if is_number_matrix(X) and not np.isinf(X).any() else None
    return ColumnRows(columns, state.reader, learning, matrix), len(names) if inputs is None else inputs


def _check_shape(model: Any, rows: int, width: int, by_name: bool = False) -> None:
    if not width:
        raise InputError(
            f"Found data with 0 feature(s) (shape=({rows}, 0)) while a minimum of 1 is required."
        )
    if not rows:
        raise InputError("The data has no rows.")
    if not by_name and hasattr(model, "_inputs") and width != model.n_features_in_:
        raise InputError(
            f"X has {width} features, but {type(model).__name__} is expecting "
            f"{model.n_features_in_} features as input."
        )


def _check_names(state: LinearState, names: list[str]) -> None:
    """An absent column counts as missing and a new one adds nothing, which would hide a misspelling."""
    registry = state.registry
    new = [name for name in names if name not in registry.known and name != state.settings.time]
    if registry.names and not registry.known.keys() & names:
        raise InputError(f"The data has none of the model's columns, {listing(registry.names)}.")
    if new and (absent := sorted(registry.usual() - set(names))):
        warn(f"The data lacks the columns {listing(absent)}, and the model does not know {listing(new)}.")


def _check_mentions(settings: LinearSettings, names: Collection[str], complete: bool = True) -> None:
    """Look in the first rows for the columns that the settings name: a misspelt one would do nothing."""
    if settings.time is not None and settings.time not in names:
        raise unknown("time column", settings.time, names)
    if complete and (absent := sorted(settings.mentioned - set(names))):
        warn(f"The settings name the columns {listing(absent)}, which the first rows do not have.")
