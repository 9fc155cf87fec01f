"""XMLBIF 0.3."""

import math
import re
import xml.etree.ElementTree as ET
from functools import lru_cache
from html import escape
from xml.parsers import expat

from logmark._core.errors import InputError
from logmark.bayesnet.formats.builder import FamilyText, LineError, NetworkBuilder

NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
# Older versions of the format have other names for some elements.
SYNONYMS = {"VALUE": "OUTCOME", "PROBABILITY": "DEFINITION"}


def _lines(content: bytes) -> list[int]:
    """The line of every element, in the order of the file. ElementTree is quicker, but keeps none."""
    parser, lines = expat.ParserCreate(), []

    def refuse(*_: object) -> None:
        raise LineError(parser.CurrentLineNumber, "The file declares an entity, which a network never needs.")

    parser.StartElementHandler = lambda *_: lines.append(parser.CurrentLineNumber)
    parser.EntityDeclHandler = refuse
    parser.Parse(content, True)
    return lines


def _elements(content: bytes) -> list[ET.Element]:
    """Every element, in the order of the file, with its tag in capitals and without a namespace."""
    try:
        if b"<!ENTITY" in content.replace(b"\0", b""):  # in UTF-16 too
            _lines(content)
        elements = list(ET.fromstring(content).iter())
    except (ET.ParseError, expat.ExpatError, LookupError, ValueError) as error:  # the last two: an encoding
        line = error.position[0] if isinstance(error, ET.ParseError) else getattr(error, "lineno", 1)
        raise LineError(line, f"This is not well-formed XML ({error}).") from None
    for tag in {element.tag for element in elements}:
        capitals = tag.rpartition("}")[2].upper()
        if (usual := SYNONYMS.get(capitals, capitals)) != tag:
            for element in elements[0].iter(tag):
                element.tag = usual
    return elements


def _texts(element: ET.Element, tag: str) -> list[str]:
    return [(child.text or "").strip() for child in element.findall(tag)]


def read(content: bytes) -> NetworkBuilder:
    elements = _elements(content)
    builder = NetworkBuilder(lambda element: _lines(content)[elements.index(element)], len(content))

    def only(element: ET.Element, tag: str) -> ET.Element:
        if len(found := element.findall(tag)) != 1:
            raise builder.error(element, f"A {element.tag} needs one {tag}, but this has {len(found)}.")
        return found[0]

    for element in elements[0].iter("VARIABLE"):
        if element.get("TYPE", "").lower() in ("decision", "utility"):
            raise builder.error(element, "Decision and utility variables are not supported.")
        builder.declare(element, (only(element, "NAME").text or "").strip(), _texts(element, "OUTCOME"))
    for element in elements[0].iter("DEFINITION"):
        name, table = (only(element, "FOR").text or "").strip(), only(element, "TABLE")
        cells = math.prod(builder.family(element, name, _texts(element, "GIVEN")))
        builder.fill(name, builder.check_count(table, (table.text or "").split(), cells), [table])
    return builder.finished()


@lru_cache(maxsize=4096)
def _tagged(tag: str, text: str) -> str:
    if NOT_XML.search(text) or text != text.strip():
        raise InputError(
            f"XMLBIF cannot hold the name {text!r}, which has a control character or a space at one end. "
            "Use logmark.save."
        )
    return f"  <{tag}>{escape(text, quote=False)}</{tag}>"


def write(families: list[FamilyText]) -> str:
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<BIF VERSION="0.3">',
        "<NETWORK>",
        "<NAME>unknown</NAME>",
    ]
    for family, _ in families:
        lines += ['<VARIABLE TYPE="nature">', _tagged("NAME", family[-1].name)]
        lines += [_tagged("OUTCOME", str(state)) for state in family[-1].states]
        lines.append("</VARIABLE>")
    for family, cells in families:
        lines += ["<DEFINITION>", _tagged("FOR", family[-1].name)]
        lines += [_tagged("GIVEN", parent.name) for parent in family[:-1]]
        lines.append(f"  <TABLE>{' '.join(cells)}</TABLE>\n</DEFINITION>")
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])
