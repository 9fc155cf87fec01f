"""The table in an XML document."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Self
from xml.etree import ElementTree

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.formats.flatten import from_records
from logmark.logs.formats.format_protocol import Format, opening
from logmark.logs.formats.limits import check_depth
from logmark.logs.formats.open_file import OpenFile


class XmlDocument(Format):
    @classmethod
    def recognise(cls, file: OpenFile) -> Self | None:
        return cls() if opening(file.lines).startswith(("<?xml", "<gpx")) else None

    def read(self, file: OpenFile) -> Iterator[pl.DataFrame]:
        yield _table(b"".join(file.blocks()))


def _table(data: bytes) -> pl.DataFrame:
    """A row for each element of the kind that holds the most, such as a GPX file's track points."""
    try:
        root = ElementTree.fromstring(data.lstrip(), ElementTree.XMLParser(encoding="utf-8"))
    except ElementTree.ParseError as error:
        raise InputError(f"it is not valid XML ({error})") from None
    _check_depth(root)
    firsts = {element.tag: element for element in reversed(list(root.iter()))}
    counts = Counter(element.tag for element in root.iter())
    tag = max(counts, key=lambda tag: (counts[tag] - 1) * len(_fields(firsts[tag])))
    return from_records([_fields(element) for element in root.iter(tag)])


def _check_depth(root: ElementTree.Element) -> None:
    level, depth = [root], 1
    while level := [child for element in level for child in element]:
        check_depth(depth := depth + 1)


def _fields(element: ElementTree.Element) -> dict[str, Any]:
    inner = {part.tag: part.text for part in element.iter() if not len(part) and part.text}
    return {name.rpartition("}")[2]: value for name, value in (element.attrib | inner).items()}
