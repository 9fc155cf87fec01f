"""Polars text columns coded in one query, which is several times quicker than a query for each.

Both functions give only the columns that they can settle; the others take the general way.
"""

import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from logmark._core.arrays import Array
from logmark._core.frames.columns import Column
from logmark.bayesnet.data.variables import MAX_STATES, Variable

if TYPE_CHECKING:
    import polars as pl

HEAD_ROWS = 1000


def _is(column: Column, *kinds: str) -> bool:
    polars = sys.modules.get("polars")
    is_series = polars is not None and isinstance(column.values, polars.Series)
    return is_series and type(column.values.dtype).__name__ in kinds


@lru_cache(maxsize=4096)
def _coding(position: int, states: tuple[str, ...]) -> "pl.Expr":
    import polars as pl

    return pl.nth(position).cast(pl.Enum(states), strict=False).to_physical().cast(pl.Int16).fill_null(-1)


def encode_text(columns: Sequence[Column], variables: Sequence[Variable]) -> dict[str, Array]:
    """The codes of the columns in which every value is exactly a state."""
    texts = [
        (column.values, variable)
        for column, variable in zip(columns, variables, strict=True)
        if variable.is_text and _is(column, "String", "Enum", "Categorical")
    ]
    if not texts:
        return {}
    import polars as pl

    frame = pl.DataFrame({str(place): series for place, (series, _) in enumerate(texts)})
    frame = frame.select([_coding(place, variable.states) for place, (_, variable) in enumerate(texts)])
    return {
        variable.name: codes
        for (series, variable), coded in zip(texts, frame.get_columns(), strict=True)
        if np.count_nonzero((codes := coded.to_numpy()) < 0) == series.null_count()
    }


def discover_text(columns: Sequence[Column]) -> dict[str, tuple[Variable, Array]]:
    """The variable and codes of the columns whose first rows show all their states."""
    texts = [column for column in columns if _is(column, "String")]
    if not texts:
        return {}
    import polars as pl

    head = pl.DataFrame({str(place): column.values for place, column in enumerate(texts)}).head(HEAD_ROWS)
    seen = head.select(pl.all().unique().implode()).row(0)
    guesses = [
        Variable(column.name, tuple(sorted(set(values) - {None})[:MAX_STATES]))
        for column, values in zip(texts, seen, strict=True)
    ]
    codes = encode_text(texts, guesses)
    return {guess.name: (guess, codes[guess.name]) for guess in guesses if guess.name in codes}
