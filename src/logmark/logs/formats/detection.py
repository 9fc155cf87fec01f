"""A file of any format, or a frame, as untyped batches of rows."""

import codecs
import gzip
import io
import logging
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import IO, Any

import polars as pl

from logmark._core.errors import InputError, LimitError, unknown
from logmark._core.text import counted
from logmark.logs.column_names import distinct, lookup
from logmark.logs.formats.documents.json_document import from_json, from_xml
from logmark.logs.formats.lines.message_log import parse_block, style_of
from logmark.logs.formats.tabular.csv_dialect import HEAD_LINES, RUNS, find_header, second_table, sniff
from logmark.logs.formats.tabular.delimited import COMMENTS, CsvParser, Problems, is_tidy, parse_json
from logmark.logs.parsing.column_types import SPACES, ColumnTypes, plain

FIRST_BLOCK, BLOCK = 1 << 20, 8 << 20
MOST_COLUMNS = 20_000
PARQUET_ROWS = 250_000
ZIP = b"PK\x03\x04"
# It would print a line for each empty column.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def raw_batches(
    source: Any, cell_types: ColumnTypes, encoding: str | None, sheet: str | None, notes: list[str]
) -> Iterator[pl.DataFrame]:
    """At least one batch. Errors name the file."""
    if not isinstance(source, str | os.PathLike):
        yield from_frame(source)
        return
    try:
        yield from _file_batches(os.path.expanduser(source), cell_types, encoding, sheet, notes)
    except UnicodeError:
        raise InputError(
            f"Cannot read {source}: it is not {encoding or 'UTF-8'} text. "
            "Name its encoding with --encoding, such as cp1252 or utf-16."
        ) from None
    except InputError as error:
        raise type(error)(f"Cannot read {source}: {str(error).rstrip('.')}.") from None
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged ({str(error).splitlines()[0]})"
        raise InputError(f"Cannot read {source}: {cause}.") from None


def _file_batches(
    path: str, cell_types: ColumnTypes, encoding: str | None, sheet: str | None, notes: list[str]
) -> Iterator[pl.DataFrame]:
    with ExitStack() as stack:
        file: Any = stack.enter_context(open(path, "rb"))
        magic = file.peek(4)[:4]
        if magic == b"PAR1":
            scan = pl.scan_parquet(os.path.abspath(path), glob=False)
            for start in range(0, max(1, scan.select(pl.len()).collect().item()), PARQUET_ROWS):
                yield from_frame(scan.slice(start, PARQUET_ROWS).collect())
        elif magic == b"\xd0\xcf\x11\xe0" or (magic == ZIP and not (member := _only_member(path))):
            yield _workbook(path, sheet, notes)
        else:
            if magic == ZIP:
                file = stack.enter_context(zipfile.Path(path, member).open("rb"))
            elif magic[:2] == b"\x1f\x8b":
                file = stack.enter_context(gzip.open(file))
            yield from _text_batches(_ahead(_blocks(file, encoding), stack), cell_types, notes)


def _only_member(path: str) -> str:
    """The one file in a zip archive, or nothing if the archive is a workbook."""
    with zipfile.ZipFile(path) as archive:
        files = [f for f in archive.infolist() if not f.is_dir() and not f.filename.startswith("__MACOSX")]
    if any(file.filename.startswith(("xl/", "mimetype")) for file in files):
        return ""
    if len(files) != 1 or files[0].flag_bits & 1 or files[0].compress_type not in (0, 8):
        raise InputError("only a plain archive of one file can be read. Unzip it first")
    return files[0].filename


def _ahead(blocks: Iterator[bytes], stack: ExitStack) -> Iterator[bytes]:
    """The next block is read and unzipped while this one is parsed."""
    pool = stack.enter_context(ThreadPoolExecutor(1))
    coming = pool.submit(next, blocks, b"")
    while block := coming.result():
        coming = pool.submit(next, blocks, b"")
        yield block


def _blocks(file: IO[bytes], encoding: str | None) -> Iterator[bytes]:
    """UTF-8 in blocks of whole rows."""
    try:
        text = io.TextIOWrapper(file, codecs.lookup(encoding).name) if encoding else None
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown; try cp1252, latin-1 or utf-16") from None

    def read(size: int) -> bytes:
        return text.read(size).encode() if text else file.read(size)

    def line() -> bytes:
        return text.readline(BLOCK).encode() if text else file.readline(BLOCK)

    size = FIRST_BLOCK
    while block := read(size):
        parts, size = [block, line()], BLOCK
        if b'"' in block and (block.count(b'"') + parts[1].count(b'"')) % 2:  # a line break inside quotes
            while len(parts) < 1000 and (more := line()):
                parts.append(more)
                if more.count(b'"') % 2:
                    break
        block = b"".join(parts)
        if b"\r" in block and not re.search(b"\n", block[:-1]):
            block += file.read() if not text else b""
            block = block.replace(b"\r", b"\n")
        yield block


def _text_batches(
    blocks: Iterator[bytes], cell_types: ColumnTypes, notes: list[str]
) -> Iterator[pl.DataFrame]:
    first = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    head = [line.decode().rstrip("\r") for line in first.split(b"\n", HEAD_LINES)[:HEAD_LINES]]
    if head[0].count("\0") > 1:
        raise UnicodeError
    opening = "".join(line.strip() for line in head[:50] if not line.startswith(COMMENTS))[:100]
    if not opening and not first.strip():
        raise InputError("it is empty")
    if opening.startswith(("<?xml", "<gpx")) or re.match(r"\[\s*[{\]]", opening) or _is_one_object(head):
        yield (from_xml if opening[0] == "<" else from_json)(b"".join([first, *blocks]))
        return
    line, layout = 1, None
    parse: Callable[[bytes, Problems], pl.DataFrame]
    if re.match(r'\{\s*["}]', opening):
        parse = parse_json
    elif style := style_of(head):
        parse = partial(parse_block, style)
    else:
        if cut := second_table(first):
            first, blocks, lines = first[:cut], iter(()), first.count(b"\n", 0, cut)
            head = head[:lines]
            notes.append(f"Read only the first table; another follows line {lines:,}.")
        layout = sniff(head)
        if len(layout.names) > MOST_COLUMNS:
            raise LimitError(f"it has {len(layout.names):,} columns, and the limit is {MOST_COLUMNS:,}")
        cell_types.separator, cell_types.tidy = layout.delimiter, layout.separator not in RUNS
        parse = CsvParser(layout, cell_types.text).parse
        first, line = b"".join(first.split(b"\n", layout.skip)[layout.skip :]), layout.skip + 1
    for block in chain([first], blocks):
        problems: Problems = []
        frame = parse(block, problems)
        if layout and cell_types.tidy:
            cell_types.tidy = is_tidy(block, layout, cell_types.na)
        if problems:
            where = f"line {line + problems[0][0]:,}: {problems[0][1]}"
            if len(problems) > max(1, 0.05 * len(frame)):
                raise InputError(f"{len(problems):,} lines are malformed, such as {where}")
            notes.append(f"Skipped {counted(len(problems), 'malformed line')} ({where}).")
        line += len(frame) + len(problems)
        yield _without_blank_rows(_without_headers(frame)) if layout else frame


def _is_one_object(head: list[str]) -> bool:
    """Whether the text is a JSON object on one line or spread over many, rather than one to a line."""
    lines = [line.strip() for line in head if line.strip()]
    opening = "".join(lines[:1])
    return opening == "{" or (opening.startswith('{"') and (len(lines) == 1 or opening[-1] in "[{"))


def _without_headers(frame: pl.DataFrame) -> pl.DataFrame:
    """Files that were joined end to end repeat their header."""
    if (
        frame.width < 2
        or set(frame.dtypes) != {pl.String}
        or not (frame.to_series(-1) == frame.columns[-1]).any()
    ):
        return frame
    same = [(column.str.strip_chars(SPACES + "\ufeff") == column.name).fill_null(False) for column in frame]
    return frame.filter(~pl.DataFrame(same).select(pl.all_horizontal(pl.all())).to_series())


def _without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Rows that say "NA" stay: in a sequence they hold a place."""
    blank = pl.repeat(True, len(frame), eager=True)
    for column in sorted(frame, key=lambda column: column.dtype == pl.String):
        blank &= (
            (column.str.strip_chars() == "").fill_null(True)
            if column.dtype == pl.String
            else column.is_null()
        )
        if not blank.any():
            return frame
    return frame.filter(~blank)


def _workbook(path: str, sheet: str | None, notes: list[str]) -> pl.DataFrame:
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        names = book.sheet_names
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
        raise InputError(f"it is damaged or is not a workbook ({str(error).splitlines()[0]})") from None
    kept = [column.alias(name) for column, name in zip(frame, columns, strict=False) if name not in unused]
    return _without_blank_rows(plain(pl.DataFrame([_whole_if_possible(column) for column in kept])))


def _whole_if_possible(column: pl.Series) -> pl.Series:
    """A workbook holds every number as a float."""
    if column.dtype.is_float() and ((column == column.round()) & (column.abs() < 2**53)).all():
        return column.cast(pl.Int64)
    return column


def from_frame(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    elif hasattr(frame, "iloc"):
        frame = _from_pandas(frame.to_frame() if frame.ndim == 1 else frame)
    elif hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pl.DataFrame):
        frame = pl.DataFrame(frame)
    if not isinstance(frame, pl.DataFrame):
        raise InputError(f"Expected a path or a pandas or Polars frame, not a {type(frame).__name__}.")
    return plain(frame.rename(dict(zip(frame.columns, distinct(frame.columns), strict=True))))


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column, since Polars' own conversion needs pyarrow. An index that says something is kept."""
    index = frame.index
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    columns = [
        (level.name or "time", level.to_series())
        for level in levels
        if level.name not in frame.columns and (level.name is not None or level.dtype.kind not in "iu")
    ] + list(frame.items())
    names = distinct(
        " ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name, _ in columns
    )
    return pl.DataFrame(
        [_series(column).alias(name) for name, (_, column) in zip(names, columns, strict=True)]
    )


def _series(column: Any) -> pl.Series:
    if str(column.dtype).startswith("period"):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        zone = getattr(column.dtype, "tz", None)
        if zone is None or hasattr(zone, "key") or hasattr(zone, "zone"):
            naive = column if zone is None else column.dt.tz_convert(None)
            times = pl.Series(naive.to_numpy("datetime64[us]"))
            return (
                times if zone is None else times.dt.replace_time_zone("UTC").dt.convert_time_zone(str(zone))
            )
    elif column.dtype.kind == "m":
        return pl.Series(column.to_numpy("timedelta64[us]"))
    elif column.dtype.kind in "iubf":
        return pl.Series(
            column.to_numpy(float, na_value=float("nan")) if column.hasnans else column.to_numpy(),
            nan_to_null=True,
        )
    codes, values = column.factorize()
    return pl.Series([*map(str, values), None], dtype=pl.String).gather(codes % (len(values) + 1))
