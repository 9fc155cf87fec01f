"""Typed columns as arrays of floats: numbers, flags and marks."""

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.text import vocabulary
from logmark.logs.parsing.column_types import texts, to_numbers

ON = vocabulary("1 1.0 true t yes y on open")
OFF = vocabulary("0 0.0 false f no n off closed close")


def floats(values: pl.Series, out: Array | None = None) -> Array:
    """Any column's numbers, with NaN for all that is not a finite one."""
    values = values if values.dtype.is_numeric() or values.dtype == pl.Boolean else texts(values)
    values = to_numbers(values, None) if values.dtype == pl.String else values.cast(pl.Float64, strict=False)
    chunks = [chunk.to_numpy() for chunk in values.get_chunks()] or [np.empty(0)]
    numbers: Array = np.concatenate(chunks, out=out)
    # Some loggers write the largest float for "no reading", and sums of it overflow.
    if np.fmax.reduce(numbers, initial=0) > 1e300 or np.fmin.reduce(numbers, initial=0) < -1e300:
        numbers[np.abs(numbers) > 1e300] = np.nan
    return numbers


def flags(values: pl.Series) -> Array:
    """1 for on, 0 for off, and NaN for a blank or another word."""
    if values.dtype == pl.String:
        meanings = dict.fromkeys(ON, 1.0) | dict.fromkeys(OFF, 0.0)
        return floats(values.str.to_lowercase().str.strip_suffix(".").replace_strict(meanings, default=None))
    numbers = floats(values)
    return np.where((numbers < 0) | (numbers > 1), 1.0, numbers)


def marks(values: pl.Series) -> Array:
    """1 for any cell that is neither blank nor says "off", and otherwise 0."""
    return floats(~texts(values).str.to_lowercase().is_in(list(OFF)).fill_null(True))
