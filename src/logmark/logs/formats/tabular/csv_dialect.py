"""Where the table is in a file: its separator, its header and its first row of data."""

import csv
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from logmark._core.errors import InputError
from logmark.logs.column_names import distinct
from logmark.logs.parsing.column_types import MISSING, NO_NUMBER

HEAD_LINES = 300
# Separators that are runs of blanks, as in tables aligned by eye. Both become one tab.
RUNS = {"tabs": r"[ ]*\t[ \t]*", "spaces": r"[ \t]+"}
DATE_AND_CLOCK = r"(\d[-/.]\d+) +(\d\d?:\d\d)"
DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d:\d\d|\d[ -/][A-Za-z]{3,9}[ -/]\d\d|[A-Za-z]{3} \d+, \d{4}")
NUMBER = re.compile(r"[-+\u2212($€£<>]*\.?\d[\d\s.,']*([eE][-+]?\d+)?[-)%]?|[-+]?(?i:inf|infinity)")
ZONE = re.compile(r"(GMT|UTC) ?[-+]\d+:\d\d")
NOTHING = re.compile(NO_NUMBER.replace(r"\x{2013}\x{2014}", "\u2013\u2014"))
UNIT = re.compile(r"[(\[].*[)\]]|.{0,3}|.*[°%/].*|(?i:units?|count|deg.*|[hy]+[-:]mm.*)")


@dataclass(frozen=True)
class Dialect:
    separator: str  # one character, or a key of RUNS
    names: tuple[str, ...]  # of every field
    unused: tuple[str, ...] = ()  # row numbers and empty columns that have no name
    skip: int = 0  # lines above the data
    joined: bool = False  # the blank between a date and its clock separates nothing

    @property
    def delimiter(self) -> str:
        return "\t" if self.separator in RUNS else self.separator


def regular(text: str, separator: str, joined: bool = False) -> str:
    """Text in which one character separates the fields."""
    if separator not in RUNS:
        return text
    text = re.sub(DATE_AND_CLOCK, r"\1T\2", text) if joined else text
    text = re.sub(r"(?m)^[ \t]+|[ \t\r]+$", "", text)
    return re.sub(f'("[^"\\n]*")|{RUNS[separator]}', lambda found: found[1] or "\t", text)


def split(lines: list[str], separator: str, joined: bool = False) -> tuple[list[list[str]], list[int]]:
    """Rows of cells, and the line that each starts on."""
    reader = csv.reader(
        (regular(line, separator, joined) + "\n" for line in lines),
        delimiter="\t" if separator in RUNS else separator,
        skipinitialspace=True,
    )
    rows, starts = [], [0]
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row])
            starts.append(reader.line_num)
    except csv.Error:  # an unclosed quote swallowed the rest: the rows so far show the layout
        pass
    return rows, starts


def _width(rows: list[list[str]]) -> tuple[int, float]:
    """The usual number of fields, and the share of rows that have it."""
    widths = Counter(len(row) for row in rows if any(row) and not row[0].startswith(("# ", "```")))
    if not widths:
        return 0, 0.0
    width = max(widths, key=lambda width: (widths[width] * (1 if width > 1 else 0.3), width))
    return width, widths[width] / widths.total()


def _separator(lines: list[str]) -> str:
    if stated := re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0], re.IGNORECASE):
        return stated[1]
    text, scores = "".join(lines), {}
    for separator in ("\t", "tabs", ";", "|", ","):
        if separator.replace("tabs", "\t") in text:
            rows = split(lines, separator)[0]
            width, share = _width(rows)
            scores[separator] = share if share > 0.3 and width > 1 else 0
    if scores and max(scores.values()) > 0:
        return max(scores, key=lambda separator: scores[separator])
    rows = [row for row in split(lines, "spaces")[0] if row]
    width, share = _width(rows)
    return "spaces" if width > 1 and share >= 0.6 and len(rows[0]) > 1 else ","


def sniff(lines: list[str]) -> Dialect:
    """The layout of delimited text, from its first lines."""
    separator, joined = _separator(lines), False
    rows, starts = split(lines, separator)
    names, unused, first = find_header(rows)
    if separator == "spaces" and first and len(rows[first - 1]) < len(names):
        joined = True
        rows, starts = split(lines, separator, joined)
        names, unused, first = find_header(rows)
    return Dialect(separator, names, unused, starts[first], joined)


def cell_sort(cell: str) -> str:
    """Whether it is a "date", a "number", "text", or nothing."""
    cell = unicodedata.normalize("NFKC", cell)
    if cell in MISSING or NOTHING.match(cell):
        return ""
    return (
        "date"
        if DATE.search(ZONE.sub("", cell)) and not re.fullmatch(r"\d+(\.\d{3})+", cell)
        else ("number" if NUMBER.fullmatch(cell) else "text")
    )


def _is_data(row: list[str], sorts: list[str]) -> bool:
    pairs = [(usual, cell_sort(cell)) for usual, cell in zip(sorts, row, strict=False) if usual != "text"]
    dates = [found for usual, found in pairs if usual == "date" and found]
    if dates:
        return "date" in dates or ("number" in dates and all(found != "text" for _, found in pairs))
    fitting = sum(usual == found == "number" for usual, found in pairs)
    return fitting > sum(found in ("text", "date") for _, found in pairs)


def _repeats_words(row: list[str], sorts: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Whether a row has a number or a category where the rows below have them."""
    cells = zip(row, sorts, columns, strict=False)
    return (
        len(row) == len(sorts)
        and any(
            cell_sort(cell) == "number" if sort == "number" else cell and below.count(cell) > 2
            for cell, sort, below in cells
        )
        and any(cell_sort(cell) == "text" for cell in row)
    )


def _counts_up(cells: list[str]) -> bool:
    whole = len(cells) > 2 and all(cell.isdecimal() and len(cell) < 10 for cell in cells)
    return whole and all(int(after) == int(before) + 1 for before, after in pairwise(cells))


def find_header(rows: list[list[str]]) -> tuple[tuple[str, ...], tuple[str, ...], int]:
    """The names of the fields, those of no use, and the position of the first row of data."""
    width = _width(rows)[0]
    filled = [
        at
        for at, row in enumerate(rows)
        if any(cell.strip("-=") for cell in row)
        and not re.match(r"(?i)```|sep=", row[0])
        and len(row) >= min(width, max(2, (width + 1) // 2))
    ]
    if not filled:
        raise InputError("it is empty")
    body = [rows[at] for at in filled[len(filled) // 2 :][:40]]
    columns = list(zip_longest(*body, fillvalue=""))[:width]
    sorts = [
        (Counter(filter(None, map(cell_sort, cells))).most_common(1) or [("text", 0)])[0][0]
        for cells in columns
    ]

    def is_detail(at: int, below: int) -> bool:
        """Whether a row such as "Exported on, 2024-01-31" stands right above the only header."""
        named = [cell_sort(cell) == "text" for cell in rows[below]]
        return "date" in sorts and len(named) == width > 1 and all(named) and rows[below] not in rows[:at]

    following = dict(pairwise(filled))
    first = next(
        (at for at in filled if _is_data(rows[at], sorts) and not is_detail(at, following.get(at, at))), None
    )
    if first is not None and "date" not in sorts:
        for at in reversed(filled[1 : filled.index(first)]):  # a word among its numbers makes no row a header
            if not _repeats_words(rows[at], sorts, columns):
                break
            first = at
        numbered = [cell for cell in rows[first] if cell.isdecimal()]
        if first == filled[0] and _counts_up(numbered) and numbered[0] == "0" and len(numbered) >= width - 1:
            first = next(iter(filled[1:]), len(rows))  # columns named 0, 1, 2, ...
    above = [at for at in filled if first is None or at < first]
    if not above:
        return tuple(distinct([""] * width)), (), first or 0
    above = [at for at in above if not any(rows[at][width + 1 :])] or above
    at = _header_row(rows, above, typed=first is not None)
    start = at + 1
    for below in filled[filled.index(at) + 1 :]:  # a row of units, but no row of data with holes in it
        typed_cells = [cell for cell, sort in zip(rows[below], sorts, strict=False) if sort != "text"]
        if first is None or below >= first or not any(cell_sort(cell) == "text" for cell in typed_cells):
            start = below
            break
    data = [rows[position] for position in filled if position >= start]
    return *_names(rows[at], data, width), start


def _header_row(rows: list[list[str]], above: list[int], typed: bool) -> int:
    def fullness(at: int) -> int:
        return len({cell for cell in rows[at] if cell})

    most = max(map(fullness, above))
    if not typed:
        return next(at for at in above if fullness(at) >= max(min(2, most), 0.75 * most))
    full = [at for at in above if fullness(at) == most]
    named = [at for at in full if any(cell_sort(cell) == "text" for cell in rows[at])] or full

    def unit_like(at: int) -> bool:
        return sum(bool(UNIT.fullmatch(cell)) for cell in rows[at]) * 2 >= len(rows[at])

    # Of equals, the last is the header (below details or group names), unless it holds the units.
    if len(named) > 1 and named[-1] == named[-2] + 1 and unit_like(named[-1]):
        return named[-2]
    return named[-1]


def _names(header: list[str], data: list[list[str]], width: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if len(header) == width + 1 and header[0].lower() in ("#", "#fields", "#fields:"):
        header = header[1:]
    header = [header[0].removeprefix("# "), *header[1:]]
    if len(header) == width - 1 and any(row[-1] for row in data):
        firsts = [row[0] for row in data]
        if len(set(firsts)) == len(firsts):  # R writes no name above its row names
            header = ["", *header]
    header += [""] * (width - len(header))
    names = distinct(header)
    cells = list(zip_longest(*data, fillvalue=""))
    unused = [
        name
        for at, name in enumerate(names)
        if not header[at]
        and (
            at >= len(cells)
            or not any(cells[at])
            or (at == 0 and all(c.isdecimal() and len(c) < 8 for c in cells[0]))
        )
    ]
    return tuple(names), tuple(unused)
