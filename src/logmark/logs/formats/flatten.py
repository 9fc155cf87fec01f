"""Nested records as a frame with a column for each path, such as `gps.lat`."""

import json
from typing import Any

import polars as pl

from logmark.logs.column_names import distinct
from logmark.logs.formats.limits import check_depth, check_table
from logmark.logs.parsing.column_types import POINT


def from_records(records: list[dict[str, Any]]) -> pl.DataFrame:
    """Objects of any mix of types, as columns of text."""
    flat = [_flat(record, "") for record in records]
    names = list(dict.fromkeys(name for record in flat for name in record))
    check_table(len(flat), len(names), sum(map(len, flat)))
    return pl.DataFrame(
        pl.Series(name, [record.get(key) for record in flat], pl.String)
        for name, key in zip(distinct(names), names, strict=True)
    )


def _flat(record: dict[str, Any], prefix: str, depth: int = 1) -> dict[str, str | None]:
    check_depth(depth)
    found: dict[str, str | None] = {}
    for key, value in record.items():
        if (prefix + key).endswith(POINT) and isinstance(value, list):
            value = dict(zip(("longitude", "latitude"), value, strict=False))
        if isinstance(value, dict):
            found |= _flat(value, f"{prefix}{key}.", depth + 1)
        else:
            found[prefix + key] = value if value is None or isinstance(value, str) else json.dumps(value)
    return found
