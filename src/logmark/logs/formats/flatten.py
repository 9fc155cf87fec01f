"""Nested records as a frame with a column for each path, such as `gps.lat`."""

import json
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.column_names import distinct
from logmark.logs.formats.limits import MOST_DEPTH, check_table, too_deep

POINT = "geometry.coordinates"  # GeoJSON, which has the longitude first


def from_records(records: list[dict[str, Any]]) -> pl.DataFrame:
    """Objects of any mix of types, as columns of text."""
    try:
        return from_flat([_flat(record, "") for record in records])
    except RecursionError:
        raise too_deep() from None


def from_flat(flat: Sequence[Mapping[str, str | None]]) -> pl.DataFrame:
    names = list(dict.fromkeys(chain.from_iterable(flat)))
    check_table(len(flat), len(names), sum(map(len, flat)))
    return pl.DataFrame(
        _column(name, [record.get(key) for record in flat])
        for name, key in zip(distinct(map(_whole, names)), names, strict=True)
    )


def _column(name: str, cells: list[str | None]) -> pl.Series:
    try:
        return pl.Series(name, cells, pl.String)
    except UnicodeError:
        return pl.Series(name, [cell and _whole(cell) for cell in cells], pl.String)


def _whole(text: str) -> str:
    """JSON may spell half a surrogate pair, where an app has cut a text inside an emoji."""
    return text.encode(errors="replace").decode()


def _flat(record: dict[str, Any], prefix: str, depth: int = 1) -> dict[str, str | None]:
    if depth > MOST_DEPTH:
        raise too_deep()
    found: dict[str, str | None] = {}
    for key, value in record.items():
        if (prefix + key).endswith(POINT) and isinstance(value, list):
            value = dict(zip(("longitude", "latitude"), value, strict=False))
        if isinstance(value, dict):
            found |= _flat(value, f"{prefix}{key}.", depth + 1)
        else:
            found[prefix + key] = value if value is None or isinstance(value, str) else json.dumps(value)
    return found


def plain(frame: pl.DataFrame) -> pl.DataFrame:
    """Nested records as dotted columns, and rarer types as the ordinary ones."""
    columns: list[pl.Series] = []
    for column in frame:
        dtype = column.dtype
        if isinstance(dtype, pl.Struct):
            inner = column.struct.unnest()
            columns += plain(
                inner.rename({name: f"{column.name}.{name}" for name in inner.columns})
            ).get_columns()
        elif dtype == pl.List(pl.Float64) and column.name.endswith(POINT):
            for at, axis in enumerate(("longitude", "latitude")):
                columns.append(column.list.get(at, null_on_oob=True).alias(f"{column.name}.{axis}"))
        elif dtype in (pl.Categorical, pl.Enum, pl.Null):
            columns.append(column.cast(pl.String))
        elif dtype == pl.Decimal:
            columns.append(column.cast(pl.Float64))
        else:
            columns.append(column)
    if len({column.name for column in columns}) < len(columns):
        raise InputError("A nested field and a plain one have the same name. Rename one of them.")
    return pl.DataFrame(columns)
