"""The table in a JSON or XML document, as web services, apps and GPS receivers export them."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.column_names import distinct
from logmark.logs.formats.tabular.delimited import from_records

Records = list[dict[str, Any]]


def from_json(data: bytes) -> pl.DataFrame:
    """Its longest list of objects, or of values side by side. Without one, the document is a row."""
    try:
        document = json.loads(data.decode())
        return from_records(max(_tables(document), key=len, default=[document] if document else []))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"it is not valid JSON ({error})") from None


def from_xml(data: bytes) -> pl.DataFrame:
    """A row for each element of the kind that holds the most, such as a GPX file's track points."""
    try:
        root = ElementTree.fromstring(data.lstrip(), ElementTree.XMLParser(encoding="utf-8"))
    except ElementTree.ParseError as error:
        raise InputError(f"it is not valid XML ({error})") from None
    counts = Counter(element.tag for element in root.iter())
    tag = max(counts, key=lambda tag: (counts[tag] - 1) * len(_fields(next(root.iter(tag)))))
    return from_records([_fields(element) for element in root.iter(tag)])


def _fields(element: ElementTree.Element) -> dict[str, Any]:
    inner = {part.tag: part.text for part in element.iter() if not len(part) and part.text}
    return {name.rpartition("}")[2]: value for name, value in (element.attrib | inner).items()}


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
