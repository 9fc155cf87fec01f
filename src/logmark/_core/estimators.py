"""What scikit-learn's conventions ask of every estimator, without importing scikit-learn until needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.frames.columns import Column, Table, as_column, is_frame


@contextmanager
def unchanged_on_failure(model: object) -> Iterator[None]:
    """Put the model's attributes back if the block fails. Arrays changed in place are not restored."""
    before = dict(vars(model))
    try:
        yield
    except BaseException:
        vars(model).clear()
        vars(model).update(before)
        raise


def remember_columns(model: Any, table: Table) -> None:
    """Set `n_features_in_` and, for a frame, `feature_names_in_`."""
    if not table.columns:
        raise InputError(f"Found 0 feature(s) (shape=({len(table)}, 0)) while a minimum of 1 is required.")
    if not len(table):
        raise InputError("The data has no rows.")
    model.n_features_in_ = len(table.columns)
    vars(model).pop("feature_names_in_", None)
    if table.named:
        model.feature_names_in_ = np.array(table.names, object)


def fitted_columns(model: Any, table: Table) -> list[Column]:
    """The columns given to `remember_columns`: by name where both have names, else by position."""
    if table.named and hasattr(model, "feature_names_in_"):
        return table.aligned(model.feature_names_in_.tolist())
    if len(table.columns) != model.n_features_in_:
        raise InputError(
            f"X has {len(table.columns)} features, but {type(model).__name__} is expecting "
            f"{model.n_features_in_} features as input."
        )
    return table.columns


def read_labels(y: Any, rows: int) -> tuple[Array, Array]:
    """The sorted classes, and each row's index into them."""
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None.")
    if is_frame(y) or len(getattr(y, "shape", ())) > 1 or (isinstance(y, list) and np.ndim(y[:1]) > 1):
        from sklearn.utils import column_or_1d

        y = column_or_1d(y, warn=True)
    labels = as_column(y, "y").codes().sorted()
    if len(labels.codes) != rows:
        raise InputError(f"X has {rows} rows, but y has {len(labels.codes)} labels.")
    if rows and labels.codes.min() < 0:
        raise InputError(f"The label of row {labels.codes.argmin()} is missing: y contains NaN.")
    if any(isinstance(level, float) and not level.is_integer() for level in labels.levels):
        raise InputError("Unknown label type: y is continuous or infinite, and a classifier needs classes.")
    mixed = len({isinstance(level, str) for level in labels.levels}) > 1
    return np.array(labels.levels, object if mixed else None), labels.codes


def read_weights(sample_weight: Any, rows: int) -> Array:
    """One finite weight of at least zero per row; None gives ones."""
    if sample_weight is None:
        return np.ones(rows)
    weights = np.array(as_column(sample_weight, "sample_weight").numbers())
    if len(weights) != rows:
        raise InputError(f"X has {rows} rows, but sample_weight has {len(weights)}.")
    if not (weights >= 0).all():
        raise InputError(f"sample_weight is negative or missing at row {np.argmin(weights >= 0)}.")
    return weights
