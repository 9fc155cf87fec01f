"""Columns of a plain table that say nothing about their row: ids, row numbers, times and free text."""

import re

import polars as pl

from logmark.logs.column_names import unnamed, words
from logmark.logs.inference.keywords import ID_WORDS
from logmark.logs.inference.time_column import TIME_WORDS, dated_columns, is_clock

FEW_ROWS = 10  # so few values may all differ by chance
MOST_LEVELS = 50
SAMPLED_ROWS = 200_000
NEARLY_ALL = 0.9
TIME_LIKE = re.compile(r"(?i)\d\D+\d|\d{4}|\d ?[ap]m")
HASH = re.compile(r"(?i)(?!.*(feb|dec))[-\d]*[a-f][-\da-f]*")  # hexadecimal, as in a UUID


def counts_up(column: pl.Series) -> bool:
    """Whether it goes up or down by one from row to row, though it may start again."""
    if not column.dtype.is_numeric():
        return False
    steps = column.head(SAMPLED_ROWS).drop_nulls().cast(float).diff().drop_nulls()
    return len(steps) >= FEW_ROWS and max((steps == 1).sum(), (steps == -1).sum()) > NEARLY_ALL * len(steps)


def why_unfit(column: pl.Series) -> str | None:
    """Why there is nothing to learn from a column, if so."""
    if column.null_count() == len(column):
        return "empty"
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        return "lists"
    values = column.drop_nulls().head(SAMPLED_ROWS)
    if _is_time(values):
        return "time"
    if values.dtype.is_float() and any(number % 1 for number in values.head(20).to_list()):
        return None
    if values.head(2000).n_unique() <= min(len(values), 2000) / 4:
        return None
    if values.dtype.is_numeric() and (values.cast(float) % 1 != 0).any():
        return None
    distinct = values.n_unique()
    unique = distinct > NEARLY_ALL * len(values)
    if unique and ID_WORDS.intersection(words(column.name)[-1:]):
        return "id"
    if len(values) <= FEW_ROWS:
        return None
    if values.dtype.is_numeric():
        numbers = values.cast(float)
        gapless = distinct == len(values) and (numbers.sort().diff() == 1).sum() > NEARLY_ALL * len(values)
        index = unnamed(column.name) or column.name.startswith("Unnamed:")
        return "row number" if gapless or (unique and (index or counts_up(values))) else None
    prose = values.cast(str).str.contains(" ", literal=True).sum() > len(values) / 2
    if prose:
        return "free text" if unique or distinct > max(MOST_LEVELS, len(values) / 2) else None
    return "id" if unique else None


def _is_time(values: pl.Series) -> bool:
    if values.dtype.is_numeric():
        return bool(TIME_WORDS.intersection(words(values.name)) and dated_columns(values.to_frame(), None))
    if values.dtype.is_temporal():
        return True
    # Parsing is slow on wide tables, and most words and hashes can be ruled out at a glance.
    cells = [str(cell) for cell in values.head(20).to_list()]
    hashes = sum(bool(HASH.fullmatch(cell)) for cell in cells)
    likely = hashes <= len(cells) / 2 and any(map(TIME_LIKE.search, cells))
    return likely and (is_clock(values) or bool(dated_columns(values.to_frame(), None)))
