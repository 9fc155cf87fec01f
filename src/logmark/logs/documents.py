"""The table in a JSON document, as web services and apps export them."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.parsers import from_records

Records = list[dict[str, Any]]


def from_document(data: bytes) -> pl.DataFrame:
    """Its longest list of objects, or of values side by side. Without one, the document is a row."""
    try:
        document = json.loads(data.decode())
        return from_records(max(_tables(document), key=len, default=[document] if document else []))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"it is not valid JSON ({error})") from None


def _tables(node: Any) -> Iterator[Records]:
    if isinstance(node, list):
        records = [item for item in node if isinstance(item, dict)]
        yield (_prometheus(records) or records)
    elif isinstance(node, dict):
        columns = {key: part for key, part in node.items() if _is_column(part)}
        if len(columns) > 1 and len({len(column) for column in columns.values()}) == 1:
            yield [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        for part in node.values():
            yield from filter(None, _tables(part))


def _is_column(part: Any) -> bool:
    return isinstance(part, list) and bool(part) and not isinstance(part[0], dict | list)


def _prometheus(series: Records) -> Records:
    """The answer to a range query, as a long log whose channels are named by the labels that differ."""
    try:
        labels = [dict(each["metric"]) for each in series]
        names = [
            " ".join(str(v) for k, v in own.items() if k == "__name__" or any(o.get(k) != v for o in labels))
            for own in labels
        ]
        return [
            {"time": time, "metric": name or "value", "value": value}
            for name, each in zip(names, series, strict=True)
            for time, value in each["values"]
        ]
    except (KeyError, TypeError, ValueError):
        return []
