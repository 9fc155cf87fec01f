"""The table in an XML document."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, Self
from xml.etree import ElementTree

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.formats.flatten import from_records
from logmark.logs.formats.format_protocol import Format, opening
from logmark.logs.formats.limits import MOST_DEPTH, check_nodes, too_deep
from logmark.logs.formats.open_file import OpenFile

# The declaration is optional. A header such as <DATE>,<TIME> is no XML.
OPENING = r"<\?xml|<gpx|<[A-Za-z][\w:.-]*(><|\s+[\w:]+=)"


class XmlDocument(Format):
    @classmethod
    def recognise(cls, file: OpenFile) -> Self | None:
        return cls() if re.match(OPENING, opening(file.lines)) else None

    def read(self, file: OpenFile) -> Iterator[pl.DataFrame]:
        yield _table(b"".join(file.blocks()))


def _table(data: bytes) -> pl.DataFrame:
    """A row for each element of the kind that holds the most."""
    check_nodes(data.count(b"<") - data.count(b"</"))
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
    level = [root]
    for _ in range(MOST_DEPTH):
        level = [child for element in level for child in element]
    if level:
        raise too_deep()


def _fields(element: ElementTree.Element) -> dict[str, Any]:
    inner = {part.tag: part.text for part in element.iter() if not len(part) and part.text}
    return {name.rpartition("}")[2]: value for name, value in (element.attrib | inner).items()}
