"""Factorization: a column as integer codes into its distinct values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import CellTypeError
from logmark._core.frames.dtypes import is_polars
from logmark._core.frames.scalars import is_missing
from logmark._core.frames.spellings import UNSEEN, CategoryIndex


@dataclass(frozen=True)
class Codes:
    """A column as indices into its distinct values. Missing is -1; the order of levels is arbitrary."""

    codes: Array
    levels: list[Any]

    def against(self, index: Mapping[Any, int], unseen: int = UNSEEN) -> Array:
        """The column in another numbering; missing stays -1."""
        table = np.array([*(index.get(level, unseen) for level in self.levels), -1], np.int32)
        return table.take(self.codes)

    def matched(self, index: CategoryIndex, unseen: int = UNSEEN) -> Array:
        """The column as codes of known categories, in whichever spelling; missing stays -1."""
        table = [unseen if code == UNSEEN else code for code in map(index.find, self.levels)]
        return np.array([*table, -1], np.int32).take(self.codes)

    def sorted(self) -> "Codes":
        """The same column with its levels in order, whichever library held it."""
        levels = in_order(self.levels)
        return Codes(self.against({level: code for code, level in enumerate(levels)}), levels)


def in_order(values: Iterable[Any]) -> list[Any]:
    """Numbers by size, and then everything else by its text."""
    return sorted(values, key=lambda v: (0, v) if isinstance(v, Real) else (1, str(v)))


def factorize(values: Any) -> Codes:
    if is_polars(values):
        return _polars_codes(values)
    if not isinstance(values, np.ndarray):
        codes, levels = values.factorize()
        return Codes(codes.astype(np.int32), [_plain(level) for level in levels.tolist()])
    if values.dtype == object:
        return _object_codes(values)
    if values.dtype.kind in "iub" and len(values) > 1000 and values.min() >= 0 and values.max() < len(values):
        return _small_codes(values)
    levels, codes = np.unique(values, return_inverse=True)
    present = int(np.sum(levels == levels))  # NaN sorts last
    return Codes(np.where(codes < present, codes, -1).astype(np.int32), levels[:present].tolist())


def _plain(cell: Any) -> Any:
    return cell.item() if isinstance(cell, np.generic) else cell


def _polars_codes(series: Any) -> Codes:
    import polars as pl

    series = series.alias("")  # Polars would read a name such as ^a$ as a pattern
    if series.null_count() == len(series):
        return Codes(np.full(len(series), -1, np.int32), [])
    if series.dtype.is_float():
        series = series.fill_nan(None)
    if not isinstance(series.dtype, pl.String | pl.Categorical | pl.Enum):
        levels = series.drop_nulls().unique().sort()
        codes = np.where(
            series.is_null().to_numpy(), -1, levels.search_sorted(series).cast(pl.Int32).to_numpy()
        )
        return Codes(codes.astype(np.int32, copy=False), levels.to_list())
    if series.dtype == pl.String:
        series = series.cast(pl.Categorical(pl.Categories.random()))
    levels = series.unique().drop_nulls()
    physical = levels.to_physical().to_numpy()
    table = np.full(int(physical.max(initial=0)) + 2, -1, np.int32)
    table[physical] = np.arange(len(levels))
    return Codes(table.take(series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()), levels.to_list())


def _small_codes(values: Array) -> Codes:
    """Whole numbers from 0 up, such as labels, need no sorting."""
    indices = values.astype(np.intp, copy=False)
    present = np.bincount(indices) > 0
    table = np.cumsum(present, dtype=np.int32) - 1
    return Codes(table.take(indices), np.flatnonzero(present).astype(values.dtype).tolist())


def _object_codes(values: Array) -> Codes:
    cells = values.tolist()
    try:
        levels = [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
    except TypeError as error:
        raise CellTypeError(f"Each cell of this argument must be a string or a number: {error}.") from None
    index = {level: code for code, level in enumerate(levels)}
    codes = np.fromiter((index.get(cell, -1) for cell in cells), np.int32, len(cells))
    return Codes(codes, [_plain(level) for level in levels])
