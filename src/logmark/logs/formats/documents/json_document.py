"""The table in a JSON document, as web services and apps export them."""

import re
from collections.abc import Iterator
from typing import Any, Self

import polars as pl

from logmark.logs.column_names import distinct
from logmark.logs.formats.flatten import from_records
from logmark.logs.formats.format_protocol import Format, opening
from logmark.logs.formats.limits import too_deep
from logmark.logs.formats.open_file import OpenFile

Records = list[dict[str, Any]]


class JsonDocument(Format):
    """Reads the longest list of objects, or of values side by side. Without one, the document is a row."""

    @classmethod
    def recognise(cls, file: OpenFile) -> Self | None:
        return cls() if re.match(r"\[\s*[{\]]", opening(file.lines)) or _is_one_object(file.lines) else None

    def read(self, file: OpenFile) -> Iterator[pl.DataFrame]:
        document = file.document
        try:
            records = max(_tables(document), key=len, default=[document] if document else [])
        except RecursionError:
            raise too_deep() from None
        yield from_records(records)


def _is_one_object(head: list[str]) -> bool:
    """Whether the text is a JSON object on one line or spread over many, rather than one to a line."""
    lines = [line.strip() for line in head if line.strip()]
    opening = "".join(lines[:1])
    marks = re.sub(r'"(?:[^"\\]|\\.)*+"', "", opening if len(lines) > 1 else "")
    goes_on = marks.endswith(("[", "{")) or (marks.endswith(",") and marks.count("{") > marks.count("}"))
    return opening == "{" or (opening.startswith('{"') and (len(lines) == 1 or goes_on))


def _tables(node: Any) -> Iterator[Records]:
    if isinstance(node, list):
        records = [item for item in node if isinstance(item, dict)]
        lists = [dict(zip(distinct([""] * len(row)), row, strict=True)) for row in node if _is_column(row)]
        yield _prometheus(records) or records or lists
    elif isinstance(node, dict) and node and all(re.match(r"\d{4}-\d\d-\d\d", key) for key in node):
        yield [
            {"time": key, **(row if isinstance(row, dict) else {"value": row})} for key, row in node.items()
        ]
    elif isinstance(node, dict):
        columns = {key: part for key, part in node.items() if _is_column(part)}
        if len(columns) > 1 and len({len(column) for column in columns.values()}) == 1:
            yield [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        for part in node.values():
            yield from filter(None, _tables(part))


def _is_column(part: Any) -> bool:
    return isinstance(part, list) and bool(part) and not isinstance(part[0], dict | list)


def _prometheus(series: Records) -> Records:
    """The answer to a range query as a plain table, which is how the models of 0.1.0 know it."""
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
