"""Hugin's NET language, for networks of discrete chance nodes."""

import math
import re
from operator import itemgetter

from logmark.bayesnet.formats.builder import NetworkBuilder
from logmark.bayesnet.formats.lexer import Lexer, Syntax, decoded

NET = Syntax(";|{}=", ",()", re.compile(r'%[^\r\n]*|"((?:[^"\\\n]++|\\.)*+"|)'))
ESCAPE = re.compile(r"\\(.)")


def read(content: bytes) -> NetworkBuilder:
    lexer = Lexer(decoded(content), NET)
    builder = NetworkBuilder(lexer.line_of, len(content))
    while lexer.peek():
        if lexer.accept("net"):
            lexer.expect("{")
            _attributes(lexer)
        elif lexer.accept("potential"):
            _potential(lexer, builder)
        else:
            lexer.accept("discrete")
            if not lexer.accept("node"):
                raise lexer.error("'net', 'node' or 'potential' (only discrete chance nodes are read)")
            place, name = lexer.at, lexer.name()
            lexer.expect("{")
            place, words = _attributes(lexer).get("states", (place, []))
            states = [ESCAPE.sub(itemgetter(1), word[1:-1]) if word[0] == '"' else word for word in words]
            # Numbered and interval nodes leave their states' names empty.
            builder.declare(
                place, name, states if any(states) else [str(code) for code in range(len(states))]
            )
    return builder.finished(counts=True)  # Hugin scales each row itself


def _attributes(lexer: Lexer) -> dict[str, tuple[int, list[str]]]:
    """Each attribute's place and words, up to the closing brace."""
    found = {}
    while not lexer.accept("}"):
        place, name = lexer.at, lexer.name()
        lexer.expect("=")
        words = lexer.until(";")
        if "}" in words or (name in ("states", "data") and not lexer.punctuation.isdisjoint(words)):
            lexer.at = place
            raise lexer.error("an attribute that ends with ';'")
        found[name.lower()] = place, words
    return found


def _potential(lexer: Lexer, builder: NetworkBuilder) -> None:
    place, name = lexer.at, lexer.name()
    if lexer.peek() != "{":
        lexer.expect("|")
    cells = math.prod(builder.family(place, name, lexer.names("{")))
    attributes = _attributes(lexer)
    if "data" not in attributes and "model_data" in attributes:
        raise builder.error(place, f"The table of {name!r} is a formula; save the network with its tables.")
    place, words = attributes.get("data") or (place, ["1"] * cells)
    builder.fill(name, builder.check_count(place, words, cells), [place])
