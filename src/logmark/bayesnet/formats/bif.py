"""The Bayesian Interchange Format."""

import math
import re
from itertools import chain, count, product

from logmark._core.errors import InputError
from logmark.bayesnet.cpt import row_name
from logmark.bayesnet.formats.builder import FamilyText, NetworkBuilder
from logmark.bayesnet.formats.lexer import Lexer, Syntax

LETTER = r'[^\s,;|(){}\[\]"]'
# A comment cannot begin inside a name, unless another comment has just ended there.
COMMENT = rf"/(?:(?<!{LETTER}/)|(?<=\*//))(?:/[^\r\n]*|\*.*?(?:\*/|\Z))"
BIF = Syntax(";|(){}[]", ",", re.compile(rf'{COMMENT}|"([^"\n]*"|)', re.DOTALL))
WRITABLE = re.compile(rf"(?!//|/\*){LETTER}+")


def read(content: bytes) -> NetworkBuilder:
    lexer = Lexer(content, BIF)
    builder = NetworkBuilder(lexer.line_of, len(content))
    tables = []
    while lexer.peek():
        if lexer.accept("network"):
            lexer.names("{")
            while not lexer.accept("}"):
                lexer.expect("property")
                lexer.until(";")
        elif lexer.accept("variable"):
            _variable(lexer, builder)
        elif lexer.accept("probability"):
            tables.append(lexer.at)  # read last: a table may come before its variables
            lexer.until("}")
        else:
            raise lexer.error("'network', 'variable' or 'probability'")
    for lexer.at in tables:
        _table(lexer, builder)
    return builder.finished()


def _variable(lexer: Lexer, builder: NetworkBuilder) -> None:
    place, name = lexer.at, lexer.name()
    states: list[str] = []
    lexer.expect("{")
    while not lexer.accept("}"):
        if lexer.accept("property"):
            lexer.until(";")
            continue
        lexer.expect("type", "discrete", "[")
        place, size = lexer.at, lexer.name()
        lexer.expect("]", "{")
        states = lexer.names("}")
        lexer.accept(";")
        if size != str(len(states)):
            raise builder.error(place, f"{name!r} should have {size} states, but lists {len(states)}.")
    builder.declare(place, name, states)


def _table(lexer: Lexer, builder: NetworkBuilder) -> None:
    place = lexer.at
    lexer.expect("(")
    name = lexer.name()
    lexer.accept("|")
    shape = builder.family(place, name, lexer.names(")"))
    lexer.expect("{")
    states, height = shape[-1], math.prod(shape[:-1])
    family = builder.families[name]
    # The rows that the file names, in the order of the table.
    row_of = dict(zip(product(*(parent.states for parent in family[:-1])), count()))
    rows: list[list[str] | None] = [None] * height
    places = [place] * height
    default: list[str] = []
    while not lexer.accept("}"):
        start = lexer.at
        if lexer.accept("("):
            row = row_of.get(tuple(lexer.until(")")))
            if row is None:
                lexer.at = start + 1
                row = _row(builder, start, name, lexer.names(")"))
            if rows[row] is not None:
                raise builder.error(start, f"There are two rows in {row_name(family, row)}.")
            rows[row], places[row] = builder.check_count(start, lexer.until(";"), states), start
        elif lexer.accept("table"):  # here the node's own state varies slowest
            words = builder.check_count(start, lexer.until(";"), height * states)
            rows, places = [words[row::height] for row in range(height)], [start] * height
        elif lexer.accept("default"):
            default = builder.check_count(start, lexer.until(";"), states)
            places = [start if row is None else at for row, at in zip(rows, places, strict=True)]
        elif lexer.accept("property"):
            lexer.until(";")
        else:
            raise lexer.error("a row of the table")
    if not default and None in rows:
        raise builder.error(place, f"There is no row in {row_name(family, rows.index(None))}.")
    builder.fill(name, list(chain.from_iterable([row or default for row in rows])), places)


def _row(builder: NetworkBuilder, place: int, name: str, states: list[str]) -> int:
    parents, row = builder.families[name][:-1], 0
    if len(states) != len(parents):
        raise builder.error(
            place, f"{name!r} has {len(parents)} parents, but this row names {len(states)} states."
        )
    try:
        for parent, state in zip(parents, states, strict=True):
            row = row * len(parent.states) + parent.code(state)
    except InputError as error:
        raise builder.error(place, error) from None
    return row


def write(families: list[FamilyText]) -> str:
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
