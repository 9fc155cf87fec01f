"""The Bayesian Interchange Format."""

import re
from itertools import product

import numpy as np

from logmark._core.errors import InputError
from logmark.bayesnet.formats.parts import Family, Parts
from logmark.bayesnet.formats.tokens import Tokens
from logmark.bayesnet.tables import row_name

WORD = r'[^\s,;|(){}\[\]"]+'
# Commas separate like spaces.
TOKEN = re.compile(rf'//[^\r\n]*|/\*.*?(?:\*/|\Z)|("[^"\n]*"|{WORD}|[^\s,])', re.DOTALL)
WRITABLE = re.compile(rf"(?!//|/\*){WORD}")


def read(content: bytes) -> Parts:
    tokens = Tokens(content, TOKEN, ';|(){}[]"')
    parts = Parts(tokens.line_of)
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
    for tokens.at in tables:  # noqa: B020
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
        for word in "type", "discrete", "[":
            tokens.expect(word)
        place, count = tokens.at, tokens.name()
        tokens.expect("]")
        tokens.expect("{")
        states = tokens.names("}")
        tokens.accept(";")
        if count != str(len(states)):
            raise parts.error(place, f"{name!r} should have {count} states, but lists {len(states)}.")
    parts.declare(place, name, states)


def _table(tokens: Tokens, parts: Parts) -> None:
    place = tokens.at
    tokens.expect("(")
    name = tokens.name()
    tokens.accept("|")
    shape = parts.family(place, name, tokens.names(")"))
    tokens.expect("{")
    rows = np.zeros(shape).reshape(-1, shape[-1])
    places: dict[int, int] = {}
    default = None
    while not tokens.accept("}"):
        start = tokens.at
        if tokens.accept("("):
            row = _row(parts, start, name, tokens.names(")"))
            if row in places:
                raise parts.error(start, f"There are two rows in {row_name(parts.families[name], row)}.")
            rows[row], places[row] = parts.numbers(start, tokens.until(";"), shape[-1:]), start
        elif tokens.accept("table"):  # here the node's own state varies slowest
            rows[:] = parts.numbers(start, tokens.until(";"), rows.shape[::-1]).T
            places = dict.fromkeys(range(len(rows)), start)
        elif tokens.accept("default"):
            default = parts.numbers(start, tokens.until(";"), shape[-1:])
        elif tokens.accept("property"):
            tokens.until(";")
        else:
            raise tokens.error("a row of the table")
    if len(places) < len(rows):
        absent = np.ones(len(rows), bool)
        absent[list(places)] = False
        if default is None:
            raise parts.error(
                place, f"There is no row in {row_name(parts.families[name], int(absent.argmax()))}."
            )
        rows[absent] = default
    parts.fill(place, name, rows, places)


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
    for (*parents, variable), table in families:
        given = " | " + ", ".join(parent.name for parent in parents) if parents else ""
        lines.append(f"probability ( {variable.name}{given} ) {{")
        keys = product(*(map(str, parent.states) for parent in parents))
        for key, row in zip(keys, table.reshape(-1, table.shape[-1]).tolist(), strict=True):
            label = f"({', '.join(key)})" if parents else "table"
            lines.append(f"  {label} {repr(row)[1:-1]};")
        lines.append("}")
    return "\n".join(lines) + "\n"
