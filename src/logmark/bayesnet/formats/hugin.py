"""Hugin's NET language, for networks of discrete chance nodes."""

import math
import re
from operator import itemgetter

import numpy as np

from logmark.bayesnet.formats.parts import Parts
from logmark.bayesnet.formats.tokens import Tokens

TOKEN = re.compile(r'%[^\r\n]*|("(?:[^"\\\n]|\\.)*"|[^\s,;|(){}="%]+|[^\s,])')
ESCAPE = re.compile(r"\\(.)")


def read(content: bytes) -> Parts:
    tokens = Tokens(content, TOKEN, ';|(){}="', ("%",))
    parts = Parts(tokens.line_of, len(content))
    while tokens.peek():
        if tokens.accept("net"):
            _attributes(tokens)
        elif tokens.accept("potential"):
            _potential(tokens, parts)
        else:
            tokens.accept("discrete")
            if not tokens.accept("node"):
                raise tokens.error("'net', 'node' or 'potential' (only discrete chance nodes are read)")
            place, name = tokens.at, tokens.name()
            place, words = _attributes(tokens).get("states", (place, []))
            states = [ESCAPE.sub(itemgetter(1), word[1:-1]) if word[0] == '"' else word for word in words]
            # Numbered and interval nodes leave their states' names empty.
            parts.declare(place, name, states if any(states) else [str(code) for code in range(len(states))])
    return parts.finished()


def _attributes(tokens: Tokens) -> dict[str, tuple[int, list[str]]]:
    """Each attribute's place and words, without parentheses."""
    found = {}
    tokens.expect("{")
    while not tokens.accept("}"):
        place, name = tokens.at, tokens.name()
        tokens.expect("=")
        words = [word for word in tokens.until(";") if word not in ("(", ")")]
        if "}" in words or (name in ("states", "data") and not tokens.marks.isdisjoint(words)):
            tokens.at = place
            raise tokens.error("an attribute that ends with ';'")
        found[name.lower()] = place, words
    return found


def _potential(tokens: Tokens, parts: Parts) -> None:
    place = tokens.at
    tokens.expect("(")
    name = tokens.name()
    if tokens.peek() != ")":
        tokens.expect("|")
    shape = parts.family(place, name, tokens.names(")"))
    attributes = _attributes(tokens)
    if "data" in attributes:
        place, words = attributes["data"]
        table = parts.numbers(place, words, math.prod(shape)).reshape(shape)
    elif "model_data" in attributes:
        raise parts.error(place, f"The table of {name!r} is a formula; save the network with its tables.")
    else:
        table = np.ones(shape)
    # Hugin scales each row itself, so a file may hold counts.
    with np.errstate(all="ignore"):
        totals = table.sum(axis=-1, keepdims=True)
        parts.fill(name, np.where(totals > 0, table / totals, table).ravel(), place)
