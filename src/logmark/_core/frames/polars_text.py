"""Polars text columns coded in one query, which is several times quicker than a query for each.

Only the columns that can be settled this way come back; the others need `Column.codes`.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from logmark._core.arrays import Array
from logmark._core.frames.codes import Codes
from logmark._core.frames.columns import Column

if TYPE_CHECKING:
    import polars as pl

HEAD_ROWS = 1000


@lru_cache(maxsize=4096)
def _coding(position: int, categories: tuple[str, ...]) -> "pl.Expr":
    import polars as pl

    coded = pl.nth(position).cast(pl.Enum(categories), strict=False)
    return coded.to_physical().cast(pl.Int16).fill_null(-1)


def encode_text(columns: Iterable[tuple[Column, tuple[str, ...]]]) -> dict[str, Array]:
    """By name, the int16 codes of the columns in which every value is exactly one of the given categories."""
    texts = [pair for pair in columns if pair[0].polars_type in ("String", "Enum", "Categorical")]
    if not texts:
        return {}
    import polars as pl

    frame = pl.DataFrame({str(place): column.values for place, (column, _) in enumerate(texts)})
    frame = frame.select([_coding(place, categories) for place, (_, categories) in enumerate(texts)])
    return {
        column.name: codes
        for (column, _), coded in zip(texts, frame.get_columns(), strict=True)
        if np.count_nonzero((codes := coded.to_numpy()) < 0) == column.values.null_count()
    }


def factorize_text(columns: Sequence[Column]) -> dict[str, Codes]:
    """By name, the sorted codes of the columns whose first rows show all their values."""
    texts = [column for column in columns if column.polars_type == "String"]
    if not texts:
        return {}
    import polars as pl

    head = pl.DataFrame({str(place): column.values for place, column in enumerate(texts)}).head(HEAD_ROWS)
    seen = [sorted(set(values) - {None}) for values in head.select(pl.all().unique().implode()).row(0)]
    codes = encode_text(zip(texts, map(tuple, seen), strict=True))
    return {c.name: Codes(codes[c.name], own) for c, own in zip(texts, seen, strict=True) if c.name in codes}
