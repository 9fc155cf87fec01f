"""The Bayesian Interchange Format."""

import math
import re
from itertools import chain, count, product

from logmark._core.errors import InputError
from logmark.bayesnet.cpt import row_name
from logmark.bayesnet.formats.builder import Family, Parts
from logmark.bayesnet.formats.lexer import Language, Tokens

LETTER = r'[^\s,;|(){}\[\]"]'
# A comment cannot begin inside a name, unless another comment has just ended there.
COMMENT = rf"/(?:(?<!{LETTER}/)|(?<=\*//))(?:/[^\r\n]*|\*.*?(?:\*/|\Z))"
BIF = Language(";|(){}[]", ",", re.compile(rf'{COMMENT}|"([^"\n]*"|)', re.DOTALL))
WRITABLE = re.compile(rf"(?!//|/\*){LETTER}+")


def read(content: bytes) -> Parts:
    tokens = Tokens(content, BIF)
    parts = Parts(tokens.line_of, len(content))
    tables = []
    while tokens.peek():
        if tokens.accept("network"):
            tokens.names("{")
            while not tokens.accept("}"):
                tokens.expect("property")
                tokens.until(";")
        elif tokens.accept("variable"):
            _variable(tokens, parts)
        elif tokens.accept("probability"):
            tables.append(tokens.at)  # read last: a table may come before its variables
            tokens.until("}")
        else:
            raise tokens.error("'network', 'variable' or 'probability'")
    for tokens.at in tables:
        _table(tokens, parts)
    return parts.finished()


def _variable(tokens: Tokens, parts: Parts) -> None:
    place, name = tokens.at, tokens.name()
    states: list[str] = []
    tokens.expect("{")
    while not tokens.accept("}"):
        if tokens.accept("property"):
            tokens.until(";")
            continue
        tokens.expect("type", "discrete", "[")
        place, size = tokens.at, tokens.name()
        tokens.expect("]", "{")
        states = tokens.names("}")
        tokens.accept(";")
        if size != str(len(states)):
            raise parts.error(place, f"{name!r} should have {size} states, but lists {len(states)}.")
    parts.declare(place, name, states)


def _table(tokens: Tokens, parts: Parts) -> None:
    place = tokens.at
    tokens.expect("(")
    name = tokens.name()
    tokens.accept("|")
    shape = parts.family(place, name, tokens.names(")"))
    tokens.expect("{")
    states, height = shape[-1], math.prod(shape[:-1])
    family = parts.families[name]
    # The rows that the file names, in the order of the table.
    row_of = dict(zip(product(*(parent.states for parent in family[:-1])), count()))
    rows: list[list[str] | None] = [None] * height
    places = [place] * height
    default: list[str] = []
    while not tokens.accept("}"):
        start = tokens.at
        if tokens.accept("("):
            row = row_of.get(tuple(tokens.until(")")))
            if row is None:
                tokens.at = start + 1
                row = _row(parts, start, name, tokens.names(")"))
            if rows[row] is not None:
                raise parts.error(start, f"There are two rows in {row_name(family, row)}.")
            rows[row], places[row] = parts.check_count(start, tokens.until(";"), states), start
        elif tokens.accept("table"):  # here the node's own state varies slowest
            words = parts.check_count(start, tokens.until(";"), height * states)
            rows, places = [words[row::height] for row in range(height)], [start] * height
        elif tokens.accept("default"):
            default = parts.check_count(start, tokens.until(";"), states)
            places = [start if row is None else at for row, at in zip(rows, places, strict=True)]
        elif tokens.accept("property"):
            tokens.until(";")
        else:
            raise tokens.error("a row of the table")
    if not default and None in rows:
        raise parts.error(place, f"There is no row in {row_name(family, rows.index(None))}.")
    parts.fill(name, list(chain.from_iterable([row or default for row in rows])), places)


def _row(parts: Parts, place: int, name: str, states: list[str]) -> int:
    parents, row = parts.families[name][:-1], 0
    if len(states) != len(parents):
        raise parts.error(
            place, f"{name!r} has {len(parents)} parents, but this row names {len(states)} states."
        )
    try:
        for parent, state in zip(parents, states, strict=True):
            row = row * len(parent.states) + parent.code(state)
    except InputError as error:
        raise parts.error(place, error) from None
    return row


def write(families: list[Family]) -> str:
    lines = ["network unknown {", "}"]
    for (*_, variable), _ in families:
        states = list(map(str, variable.states))
        for word in variable.name, *states:
            if not WRITABLE.fullmatch(word) or not word.isprintable():
                raise InputError(
                    f"BIF cannot hold the name {word!r} (node {variable.name!r}): its names have no spaces, "
                    "commas, quotes or brackets. Write .xmlbif, or use logmark.save."
                )
        listed = ", ".join(states)
        lines += [f"variable {variable.name} {{", f"  type discrete [ {len(states)} ] {{ {listed} }};", "}"]
    for (*parents, variable), cells in families:
        given = " | " + ", ".join(parent.name for parent in parents) if parents else ""
        lines.append(f"probability ( {variable.name}{given} ) {{")
        keys = product(*(map(str, parent.states) for parent in parents))
        width = len(variable.states)
        for start, key in zip(count(0, width), keys):
            label = f"({', '.join(key)})" if parents else "table"
            lines.append(f"  {label} {', '.join(cells[start : start + width])};")
        lines.append("}")
    return "\n".join(lines) + "\n"
