"""Results as Polars frames. Polars is imported only when one is asked for."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from logmark._core.arrays import Array

if TYPE_CHECKING:
    import polars as pl


def frame_of(columns: Mapping[str, Array]) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(
        {name: values.tolist() if values.dtype == object else values for name, values in columns.items()},
        strict=False,
        nan_to_null=True,
    )


def side_by_side(ours: "pl.DataFrame", theirs: "pl.DataFrame") -> "pl.DataFrame":
    """Our columns, then the user's. One of theirs that has a name of ours gets a trailing underscore."""
    taken, columns = {*ours.columns, *theirs.columns}, []
    for column in theirs.get_columns():
        name = column.name
        while column.name in ours.columns and name in taken:
            name += "_"
        taken.add(name)
        columns.append(column.rename(name))
    return ours.hstack(columns)
