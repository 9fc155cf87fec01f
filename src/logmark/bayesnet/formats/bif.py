"""The Bayesian Interchange Format."""

import math
import re
from itertools import chain, count, product, repeat

from logmark._core.errors import InputError, listing, warn
from logmark.bayesnet.cpt import row_name
from logmark.bayesnet.data.variables import Variable
from logmark.bayesnet.formats import portable_names
from logmark.bayesnet.formats.builder import FamilyText, NetworkBuilder
from logmark.bayesnet.formats.lexer import Lexer, Syntax, decoded

LETTER = r'[^\s,;|(){}\[\]"]'
# A comment cannot begin inside a name, unless another comment has just ended there.
COMMENT = rf"/(?:(?<!{LETTER}/)|(?<=\*//))(?:/[^\r\n]*|\*.*?(?:\*/|\Z))"
BIF = Syntax(";|(){}[]", ",", re.compile(rf'{COMMENT}|"([^"\n]*"|)', re.DOTALL))
DECLARATION = re.compile(r'discrete\s*\[\s*(\d{1,9})\s*\]\s*\{([^{}"]*)\}')
PLAIN_LIST = re.compile(rf"\s*{LETTER}+(?:\s*,\s*{LETTER}+)*\s*")


def read(content: bytes) -> NetworkBuilder:
    lexer = Lexer(_with_quoted_states(decoded(content)), BIF)
    builder = NetworkBuilder(lexer.line_of, len(content))
    tables = []
    originals: dict[str, list[str]] = {}
    while lexer.peek():
        if lexer.accept("network"):
            lexer.names("{")
            while not lexer.accept("}"):
                lexer.expect("property")
                lexer.until(";")
        elif lexer.accept("variable"):
            _variable(lexer, builder, originals)
        elif lexer.accept("probability"):
            tables.append(lexer.at)  # read last: a table may come before its variables
            lexer.until("}")
        else:
            raise lexer.error("'network', 'variable' or 'probability'")
    for lexer.at in tables:
        _table(lexer, builder)
    return builder.finished().renamed(originals)


def _with_quoted_states(text: str) -> str:
    """The text with quotes around states that hold spaces or punctuation, which bnlearn writes bare.

    They are told by their commas: a list that has as many parts as its node has states.
    """
    bare: set[str] = set()
    for size, listed in DECLARATION.findall(text):
        if PLAIN_LIST.fullmatch(listed) or re.search(COMMENT, listed, re.DOTALL):
            continue
        for parts in listed.split(","), listed.split(", "):
            if len(parts) == int(size):
                bare.update(part.strip() for part in parts if not re.fullmatch(rf"\s*{LETTER}+\s*", part))
    if not (bare := {state for state in bare if state and "\n" not in state}):
        return text
    state = "|".join(map(re.escape, sorted(bare, key=len, reverse=True)))
    return re.sub(rf"([{{(,]\s*)({state})(?=\s*[,)}}])", r'\1"\2"', text)


def _variable(lexer: Lexer, builder: NetworkBuilder, originals: dict[str, list[str]]) -> None:
    place, name = lexer.at, lexer.name()
    states: list[str] = []
    lexer.expect("{")
    while not lexer.accept("}"):
        if lexer.accept("property"):
            if names := portable_names.from_property(lexer.until(";")):
                originals[name] = names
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
    variables = [family[-1] for family, _ in families]
    originals = {each.name: tuple(map(str, each.states)) for each in variables}
    names = dict(zip(originals, portable_names.portable(list(originals)), strict=True))
    states = {name: portable_names.portable_states(own) for name, own in originals.items()}
    _warn_of_new_names(variables, names, states)
    lines = ["network unknown {", "}"]
    for name, own in states.items():
        lines += [f"variable {names[name]} {{", f"  type discrete [ {len(own)} ] {{ {', '.join(own)} }};"]
        if (names[name], own) != (name, originals[name]):
            lines.append(f"  {portable_names.as_property([name, *originals[name]])}")
        lines.append("}")
    for (*parents, variable), cells in families:
        given = " | " + ", ".join(names[parent.name] for parent in parents) if parents else ""
        lines.append(f"probability ( {names[variable.name]}{given} ) {{")
        keys = product(*(states[parent.name] for parent in parents))
        rows = zip(map(", ".join, keys), _rows(parents, len(variable.states), cells), strict=True)
        lines += [f"  ({key}) {row};" if parents else f"  table {row};" for key, row in rows]
        lines.append("}")
    return "\n".join(lines) + "\n"


def _rows(parents: list[Variable], width: int, cells: list[str]) -> list[str]:
    """A table's rows as text. A lone state's filler has probability 0, and as a parent repeats its rows."""
    columns = [iter(cells)] * width if width > 1 else [iter(cells), repeat("0.0")]
    rows = list(map(", ".join, zip(*columns, strict=False)))
    block = 1
    for parent in reversed(parents):
        if len(parent.states) == 1:
            rows = [row for start in range(0, len(rows), block) for row in 2 * rows[start : start + block]]
        block *= max(len(parent.states), 2)
    return rows


def _warn_of_new_names(
    variables: list[Variable], names: dict[str, str], states: dict[str, tuple[str, ...]]
) -> None:
    """The names of bins are logmark's own, so a change to those is no news."""
    changed = {old: new for old, new in names.items() if old != new}
    for each in variables:
        if each.cuts is None and each.states != states[each.name]:
            pairs = zip(map(str, each.states), states[each.name], strict=False)
            changed |= {old: new for old, new in pairs if old != new}
    if changed:
        warn(
            f"BIF has no room for {listing(changed, 3)}, so other programs will see "
            f"{listing(changed.values(), 3)}. logmark reads the names back, and .bifxml keeps them for all."
        )
