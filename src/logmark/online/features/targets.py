"""A regression's targets."""

from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.frames.columns import as_column, is_frame
from logmark.online.features.quantile_sketch import LARGEST


def read_targets(y: Any, rows: int) -> Array:
    if y is None:
        raise InputError("A regressor requires y to be passed, but the target y is None.")
    if is_frame(y) or len(getattr(y, "shape", ())) > 1 or (isinstance(y, list) and np.ndim(y[:1]) > 1):
        from sklearn.utils import column_or_1d

        y = column_or_1d(y, warn=True)
    targets = as_column(y, "y").numbers()
    if len(targets) != rows:
        raise InputError(f"X has {rows} rows, but y has {len(targets)} targets.")
    if not (usable := np.abs(targets) <= LARGEST).all():
        row = usable.argmin()
        fault = "missing: y contains NaN" if np.isnan(targets[row]) else f"beyond {LARGEST:g}"
        raise InputError(f"The target of row {row} is {fault}.")
    return targets
