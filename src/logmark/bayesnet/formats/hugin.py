"""Hugin's NET language, for networks of discrete chance nodes."""

import math
import re
from operator import itemgetter

from logmark.bayesnet.formats.builder import Parts
from logmark.bayesnet.formats.lexer import Language, Tokens

NET = Language(";|{}=", ",()", re.compile(r'%[^\r\n]*|"((?:[^"\\\n]++|\\.)*+"|)'))
ESCAPE = re.compile(r"\\(.)")


def read(content: bytes) -> Parts:
    tokens = Tokens(content, NET)
    parts = Parts(tokens.line_of, len(content))
    while tokens.peek():
        if tokens.accept("net"):
            tokens.expect("{")
            _attributes(tokens)
        elif tokens.accept("potential"):
            _potential(tokens, parts)
        else:
            tokens.accept("discrete")
            if not tokens.accept("node"):
                raise tokens.error("'net', 'node' or 'potential' (only discrete chance nodes are read)")
            place, name = tokens.at, tokens.name()
            tokens.expect("{")
            place, words = _attributes(tokens).get("states", (place, []))
            states = [ESCAPE.sub(itemgetter(1), word[1:-1]) if word[0] == '"' else word for word in words]
            # Numbered and interval nodes leave their states' names empty.
            parts.declare(place, name, states if any(states) else [str(code) for code in range(len(states))])
    return parts.finished(counts=True)  # Hugin scales each row itself


def _attributes(tokens: Tokens) -> dict[str, tuple[int, list[str]]]:
    """Each attribute's place and words, up to the closing brace."""
    found = {}
    while not tokens.accept("}"):
        place, name = tokens.at, tokens.name()
        tokens.expect("=")
        words = tokens.until(";")
        if "}" in words or (name in ("states", "data") and not tokens.marks.isdisjoint(words)):
            tokens.at = place
            raise tokens.error("an attribute that ends with ';'")
        found[name.lower()] = place, words
    return found


def _potential(tokens: Tokens, parts: Parts) -> None:
    place, name = tokens.at, tokens.name()
    if tokens.peek() != "{":
        tokens.expect("|")
    cells = math.prod(parts.family(place, name, tokens.names("{")))
    attributes = _attributes(tokens)
    if "data" not in attributes and "model_data" in attributes:
        raise parts.error(place, f"The table of {name!r} is a formula; save the network with its tables.")
    place, words = attributes.get("data") or (place, ["1"] * cells)
    parts.fill(name, parts.check_count(place, words, cells), [place])
