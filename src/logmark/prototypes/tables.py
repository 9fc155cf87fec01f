"""Results as Polars frames. Polars is imported only when one is asked for."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from logmark._core.arrays import Array

if TYPE_CHECKING:
    import polars as pl


def frame_of(ours: Mapping[str, Array], theirs: Mapping[str, Array] | None = None) -> "pl.DataFrame":
    """Our columns, then the user's. One of theirs that has a name of ours gets a trailing underscore."""
    import polars as pl

    columns, theirs = dict(ours), theirs or {}
    for given, values in theirs.items():
        name = given
        while name in columns or (name != given and name in theirs):
            name += "_"
        columns[name] = values
    return pl.DataFrame(
        pl.Series(name, values.tolist() if values.dtype == object else values, strict=False, nan_to_null=True)
        for name, values in columns.items()
    )
