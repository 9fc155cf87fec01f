"""XMLBIF 0.3."""

import math
import re
from dataclasses import dataclass, field
from html import escape
from xml.parsers import expat

from logmark._core.errors import InputError
from logmark.bayesnet.formats.parts import Family, LineError, Parts

NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass
class _Element:
    tag: str
    line: int
    attributes: dict[str, str]
    text: list[str] = field(default_factory=list)
    children: list["_Element"] = field(default_factory=list)

    def texts(self, *tags: str) -> list[str]:
        return ["".join(child.text).strip() for child in self.children if child.tag in tags]

    def only(self, tag: str) -> str:
        if len(found := self.texts(tag)) != 1:
            raise LineError(self.line, f"A {self.tag} needs one {tag}, but this has {len(found)}.")
        return found[0]


def _parse(content: bytes) -> list[_Element]:
    """Every element, in the order of the file. ElementTree would lose their lines."""
    parser = expat.ParserCreate()
    elements: list[_Element] = []
    path = [_Element("", 1, {})]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = _Element(tag.upper(), parser.CurrentLineNumber, attributes)
        path[-1].children.append(element)
        path.append(element)
        elements.append(element)

    def refuse(*_: object) -> None:
        raise LineError(parser.CurrentLineNumber, "The file declares an entity, which a network never needs.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EntityDeclHandler = start, refuse
    parser.EndElementHandler = lambda _: path.pop()
    parser.CharacterDataHandler = lambda text: path[-1].text.append(text)
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: an unknown encoding
        raise LineError(parser.CurrentLineNumber, f"This is not well-formed XML ({error}).") from None
    return elements


def read(content: bytes) -> Parts:
    elements, parts = _parse(content), Parts(lambda line: line, len(content))
    for element in elements:
        if element.tag == "VARIABLE":
            if element.attributes.get("TYPE", "nature").lower() in ("decision", "utility"):
                raise LineError(element.line, "Decision and utility variables are not supported.")
            parts.declare(element.line, element.only("NAME"), element.texts("OUTCOME", "VALUE"))
    for element in elements:
        if element.tag in ("DEFINITION", "PROBABILITY"):
            name, words = element.only("FOR"), element.only("TABLE").split()
            shape = parts.family(element.line, name, element.texts("GIVEN"))
            line = next(child.line for child in element.children if child.tag == "TABLE")
            parts.fill(name, parts.numbers(line, words, math.prod(shape)), line)
    return parts.finished()


def _tagged(tag: str, name: object) -> str:
    text = str(name)
    if NOT_XML.search(text) or text != text.strip():
        raise InputError(
            f"XMLBIF cannot hold the name {text!r}, which has a control character or a space at one end. "
            "Use logmark.save."
        )
    return f"  <{tag}>{escape(text, quote=False)}</{tag}>"


def write(families: list[Family]) -> str:
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<BIF VERSION="0.3">',
        "<NETWORK>",
        "<NAME>unknown</NAME>",
    ]
    for (*_, variable), _ in families:
        lines += ['<VARIABLE TYPE="nature">', _tagged("NAME", variable.name)]
        lines += [*(_tagged("OUTCOME", state) for state in variable.states), "</VARIABLE>"]
    for (*parents, variable), table in families:
        lines += [
            "<DEFINITION>",
            _tagged("FOR", variable.name),
            *(_tagged("GIVEN", each.name) for each in parents),
        ]
        lines += [f"  <TABLE>{' '.join(map(repr, table.ravel().tolist()))}</TABLE>", "</DEFINITION>"]
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])
