"""Excel and OpenDocument workbooks."""

import io
import logging
import re
import zipfile
from collections.abc import Iterator
from typing import IO, Self

import polars as pl

from logmark._core.errors import InputError, LimitError, unknown
from logmark.logs.column_names import lookup
from logmark.logs.formats.flatten import plain
from logmark.logs.formats.format_protocol import Format
from logmark.logs.formats.limits import MOST_EMPTY_CELLS, check_member
from logmark.logs.formats.open_file import ZIP, OpenFile, first_line
from logmark.logs.formats.tabular.csv_dialect import HEAD_LINES, find_header
from logmark.logs.formats.tabular.delimited import blank_rows

OLD_EXCEL = b"\xd0\xcf\x11\xe0"
# It would print a line for each empty column.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


class Workbook(Format):
    @classmethod
    def recognise(cls, file: OpenFile) -> Self | None:
        return cls() if file.head.startswith((OLD_EXCEL, ZIP)) else None

    def read(self, file: OpenFile) -> Iterator[pl.DataFrame]:
        if file.head.startswith(ZIP):
            _check_size(file.whole)
        frame = _sheet(file.whole, file.options.sheet, file.notes)
        yield frame.filter(~blank_rows(frame))


def _check_size(source: str | bytes) -> None:
    """A sheet is loaded as a full rectangle, however few of its cells are filled."""
    with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as book:
        for member in book.infolist():
            check_member(member)
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member.filename) and not member.flag_bits & 1:
                with book.open(member) as sheet:
                    _check_cells(sheet, MOST_EMPTY_CELLS + member.file_size // 10)


def _check_cells(sheet: IO[bytes], most: int) -> None:
    def cells(column: bytes, row: int) -> int:
        return row * sum((letter - 64) * 26**at for at, letter in enumerate(reversed(column)))

    text, column, row = sheet.read(1 << 20), b"A", 0
    stated = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', text)
    if stated and cells(stated[1], int(stated[2])) <= most:
        return
    while text:  # the stated size includes cells that have only a style, and these cost nothing
        if found := re.findall(rb'[<:]c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', text):
            column = max({column, *(own for own, _ in found)}, key=lambda own: (len(own), own))
            row = max(row, int(found[-1][1]))
        text = text[-200:] + more if (more := sheet.read(1 << 20)) else b""
    if cells(column, row) > most:
        raise LimitError(
            f"a sheet reaches column {column.decode()} and row {row}, and the limit is "
            f"{MOST_EMPTY_CELLS:,} empty cells. Delete the stray cells, or save the table as CSV"
        )


def _sheet(source: str | bytes, sheet: str | None, notes: list[str]) -> pl.DataFrame:
    import fastexcel

    try:
        book = fastexcel.read_excel(source)
        if not (names := book.sheet_names):
            raise InputError("it has no sheets")
        if sheet is not None:
            chosen = lookup(str(sheet), names)
            if chosen is None:
                raise unknown("--sheet", sheet, names)
            names = [chosen]
        heads = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, n_rows=HEAD_LINES, dtypes="string")
            for name in names
        }
        name = max(names, key=lambda name: heads[name].total_height * heads[name].width)
        if sum(head.width > 0 for head in heads.values()) > 1:
            notes.append(f"Read the largest sheet, {name!r}; --sheet chooses another.")
        rows = [[(cell or "").strip() for cell in row] for row in pl.DataFrame(heads[name]).rows()]
        columns, unused, first = find_header(rows)
        frame = pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=first, schema_sample_rows=None))
    except fastexcel.FastExcelError as error:
        raise InputError(f"it is damaged or is not a workbook ({first_line(error)})") from None
    kept = [column.alias(name) for column, name in zip(frame, columns, strict=False) if name not in unused]
    return plain(pl.DataFrame([_whole_if_possible(column) for column in kept]))


def _whole_if_possible(column: pl.Series) -> pl.Series:
    """A workbook holds every number as a float."""
    if column.dtype.is_float() and ((column == column.round()) & (column.abs() < 2**53)).all():
        return column.cast(pl.Int64)
    return column
