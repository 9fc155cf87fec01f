"""Tables with typed columns, whole or in batches."""

import math
import mmap
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from logmark._core.atomic import PathLike
from logmark._core.errors import InputError, warn
from logmark._core.text import several
from logmark.logs.column_names import fold, fold_value
from logmark.logs.formats.containers import InputFile, as_input
from logmark.logs.formats.dataframes import from_frame
from logmark.logs.formats.known_formats import raw_batches
from logmark.logs.formats.open_file import opened
from logmark.logs.parsing.column_types import SPACES, ColumnTypes, sample, texts
from logmark.logs.read_options import ReadOptions

Spellings = dict[str, dict[str, str]]  # by column, what each value is read as
TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|average|mean):?|```")


def read_table(
    path: PathLike, *, encoding: str | None = None, sheet: str | None = None, na: Sequence[str] = ()
) -> pl.DataFrame:
    """Read a CSV, TSV, JSON Lines, Parquet or Excel file as people save it, with numbers and booleans typed.

    Missing values are null. A cell or line that had to be skipped gives a `LogmarkWarning`.
    """
    notes: list[str] = []
    frame = load(path, ColumnTypes(several(na)), ReadOptions(encoding=encoding, sheet=sheet), notes)
    frame = _one_spelling(frame, _categories(frame), notes)
    for note in notes:
        warn(note)
    return frame


def read_batches(
    path: PathLike, *, encoding: str | None = None, sheet: str | None = None, na: Sequence[str] = ()
) -> Iterator[pl.DataFrame]:
    """Read a file as `read_table` does, in bounded memory.

    The first batch settles the columns and their types. All numbers are Float64, since a later batch
    may hold a fraction; whole numbers too long for a float are text.
    """
    cell_types, notes = ColumnTypes(several(na)), list[str]()
    types: dict[str, pl.DataType] = {}
    for raw in _raw_batches(path, cell_types, ReadOptions(encoding=encoding, sheet=sheet), notes):
        frame = cell_types.apply(_without_total(raw), notes)
        if not frame.is_empty():
            if not types:
                spellings = _categories(frame)
                types = {column.name: _lasting_type(column) for column in frame}
                cell_types.types = {fold(name): _kind(dtype) for name, dtype in types.items()}
            if late := [name for name in frame.columns if name not in types]:
                notes.append(f"Left out {late[0]!r}, which the first rows of {path} do not have.")
            frame = pl.DataFrame([_as_type(frame, name, dtype) for name, dtype in types.items()])
            yield _nan_as_null(_one_spelling(frame, spellings, notes))
        while notes:
            warn(notes.pop(0))
    if not types:
        raise InputError(f"{path} has no rows of data.")


def load(
    source: Any, cell_types: ColumnTypes, options: ReadOptions, notes: list[str], *, empty: bool = False
) -> pl.DataFrame:
    """A whole file or frame, typed. `empty` allows one without rows."""
    frame = typed_table(_raw_batches(source, cell_types, options, notes), cell_types, notes)
    if frame.is_empty() and not empty:
        raise no_rows(source)
    return frame


def no_rows(source: Any) -> InputError:
    return InputError(f"{'The frame' if hasattr(source, 'columns') else source} has no rows of data.")


def typed_table(batches: Iterable[pl.DataFrame], cell_types: ColumnTypes, notes: list[str]) -> pl.DataFrame:
    """Untyped batches as one typed frame."""
    return _nan_as_null(cell_types.apply(_without_total(stack(batches)), notes))


def _raw_batches(
    source: Any, cell_types: ColumnTypes, options: ReadOptions, notes: list[str]
) -> Iterator[pl.DataFrame]:
    if isinstance(source := as_input(source), InputFile):
        with opened(source, options, cell_types, notes) as file:
            yield from raw_batches(file)
    else:
        yield from_frame(source)


def in_own_pages(frame: pl.DataFrame) -> pl.DataFrame:
    """Numbers in memory that the system gets back at once. Polars would keep it for a while."""
    if len(frame) < 20_000 or frame.width < 6:
        return frame
    return pl.DataFrame({column.name: _moved(column) for column in frame})


def _moved(column: pl.Series) -> pl.Series:
    if column.dtype not in (pl.Float64, pl.Int64) or column.null_count():
        return column
    chunks = [chunk.to_numpy() for chunk in column.get_chunks()]
    pages = np.frombuffer(_pages(8 * len(column)), chunks[0].dtype)
    return pl.Series(column.name, np.concatenate(chunks, out=pages))


def _pages(size: int) -> mmap.mmap:
    if sys.platform == "linux":  # all at once, which is quicker than a fault for each
        return mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_POPULATE)
    return mmap.mmap(-1, size, access=mmap.ACCESS_COPY)


def stack(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Frames one under another. A column whose types disagree becomes text, unless all are numbers."""
    frames = list(frames)
    if len(frames) == 1:
        return frames[0]
    types: dict[str, set[pl.DataType]] = {}
    for frame in frames:
        for name, dtype in frame.schema.items():
            types.setdefault(name, set()).add(dtype)
    mixed = {
        name for name, found in types.items() if len(found) > 1 and not all(t.is_numeric() for t in found)
    }
    frames = [frame.with_columns(texts(frame[name]) for name in mixed if name in frame) for frame in frames]
    return pl.concat(frames, how="diagonal_relaxed", rechunk=False)


def _without_total(frame: pl.DataFrame) -> pl.DataFrame:
    """Without a closing row of totals, which starts with a word that no other row has there."""
    tail = frame.tail(20).rows()
    for back, row in enumerate(reversed(tail), 1):
        cells = [(at, cell) for at, cell in enumerate(row) if cell is not None and str(cell).strip(SPACES)]
        if cells:
            at, cell = cells[0]
            if (
                isinstance(cell, str)
                and TOTAL.fullmatch(cell.strip())
                and (frame.to_series(at) == cell).sum() == 1
            ):
                return frame.head(len(frame) - back)
            break
    return frame


def _nan_as_null(frame: pl.DataFrame) -> pl.DataFrame:
    """A sum shows most quickly that a column has no NaN."""
    return frame.with_columns(c.fill_nan(None) for c in frame if c.dtype.is_float() and math.isnan(c.sum()))


def _categories(frame: pl.DataFrame) -> Spellings:
    return {c.name: {} for c in frame if c.dtype == pl.String and sample(c).n_unique() <= 50}


def _one_spelling(frame: pl.DataFrame, spellings: Spellings, notes: list[str]) -> pl.DataFrame:
    """In a column of a few categories, a rare "Calm" or "calm." is the common "calm", in any batch."""
    for name, meant in spellings.items():
        usual = {fold_value(value): (value, math.inf) for value in reversed(meant.values())}
        for value, count in frame[name].alias("value").drop_nulls().value_counts(sort=True).head(1000).rows():
            common, often = usual.setdefault(fold_value(value), (value, count))
            if value not in meant and len(meant) < 1000:
                meant[value] = common if count * 2 <= often else value
                if meant[value] != value and not any(note.startswith(f"In {name!r}") for note in notes):
                    notes.append(f"In {name!r}, read {value!r} as {common!r}.")
        if slips := {value: common for value, common in meant.items() if value != common}:
            frame = frame.with_columns(frame[name].replace(slips))
    return frame


def _lasting_type(column: pl.Series) -> pl.DataType:
    if column.dtype.is_integer() and (column.cast(pl.Float64).abs() > 2**53).any():
        return pl.String()
    return pl.Float64() if column.dtype.is_numeric() else column.dtype


def _kind(dtype: pl.DataType) -> str:
    return "number" if dtype.is_numeric() else "boolean" if dtype == pl.Boolean else "text"


def _as_type(frame: pl.DataFrame, name: str, dtype: pl.DataType) -> pl.Series:
    if name not in frame.schema:
        return pl.repeat(None, len(frame), dtype=dtype, eager=True).alias(name)
    return frame[name].cast(dtype, strict=False)
