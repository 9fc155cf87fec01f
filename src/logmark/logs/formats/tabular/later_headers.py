"""Headers below the first: of files that were joined end to end, or of another table."""

import re
from contextlib import suppress
from dataclasses import replace

from logmark._core.errors import InputError
from logmark.logs.column_names import distinct, lookup
from logmark.logs.formats.tabular.csv_dialect import DATE, Dialect, cell_sort, sniff, split

NUMERIC = re.compile(r"""(?:^|[,;|\s])["']?[-+]?\d""")  # a line in which some cell starts with a digit


def first_dialect(head: list[str]) -> Dialect:
    """The layout of the first rows, even if another header soon follows."""
    numeric = "".join("n" if NUMERIC.search(line) else "w" if line.strip() else " " for line in head)
    for found in list(re.finditer("n *w(?=n)", numeric))[:3]:
        with suppress(InputError):
            dialect = sniff(head[: (at := found.end() - 1)])
            if dialect.skip < at and _under(head[at], head[at + 1], dialect):
                return dialect
    return sniff(head)


def next_header(block: bytes, start: int, dialect: Dialect) -> tuple[int, int, Dialect] | None:
    """Where the next header with other columns or another order starts and ends, and the layout under it."""
    names, found = [name.encode() for name in dialect.names if name not in dialect.unused], []
    for name in {*names[:1], *names[-1:]}:
        at = start
        while (at := block.find(name, at)) >= 0 and (end := block.find(b"\n", at) + 1):
            at, begin = end, block.rfind(b"\n", 0, at) + 1
            line = block[begin:end].decode()
            if not NUMERIC.search(line):
                other = _under(line, block[end : end + 1000].decode(errors="replace"), dialect)
                if other and other.names != dialect.names:
                    found.append((begin, end, other))
                    break
    return min(found, key=lambda each: each[0], default=None)


def _under(line: str, below: str, dialect: Dialect) -> Dialect | None:
    """The layout that a line of words gives, if it stands above numbers and has most of the known names."""
    if below and not NUMERIC.search(below):  # a block may end with the header
        return None
    cells = [cell for row in split([line.strip("\r\n\ufeff")], dialect.separator)[0] for cell in row]
    names = distinct(lookup(cell, dialect.names) or cell for cell in cells)
    known = sum(bool(cell) and name in dialect.names for cell, name in zip(cells, names, strict=True))
    if known < max(2, min(len(names), len(dialect.names)) / 2):
        return None
    if not cells[0] or (len(names) + 1 == len(dialect.names) and dialect.names[0] in dialect.unused):
        names = [dialect.names[0], *names[not cells[0] :]]  # row numbers have no name
    return replace(dialect, names=tuple(distinct(names)))


def second_table(block: bytes) -> int:
    """Where a table of dated rows gives way to a blank line and another header, or 0."""
    for found in re.finditer(
        rb"\n[,;\t\r ]*\n(?:[^\n,;\t]*[,;\t\r]*\n){0,2}([^\n]*[,;\t][^\n]*)\n([^\n]*)", block
    ):
        header, below = (part.decode(errors="replace") for part in found.groups())
        cells = _cells(header)
        if (
            sum(map(bool, cells)) > 1
            and all(cell_sort(cell) == "text" for cell in cells if cell)
            and DATE.search(below)
        ):
            above = block[: found.start()].rsplit(b"\n", 10)[1:]
            dated = len(above) == 10 and all(DATE.search(line.decode(errors="replace")) for line in above)
            if dated and not _repeats(cells, block[: found.start()]):
                return found.start() + 1
    return 0


def _repeats(cells: list[str], above: bytes) -> bool:
    """Whether some line has just these cells, in any order."""
    lines = above.decode(errors="replace").split("\n")
    return any(set(_cells(line)) == set(cells) for line in lines if cells[0] in line)


def _cells(line: str) -> list[str]:
    return [cell.strip('" \r') for cell in re.split("[,;\t]", line)]
