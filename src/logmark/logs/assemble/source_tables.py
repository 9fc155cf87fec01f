"""A table with its times and entities read, and how it is matched to what a schema already knows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from logmark._core.errors import InputError, listing
from logmark._core.text import counted, several
from logmark.logs.assemble.file_names import common_start
from logmark.logs.assemble.rows import Rows
from logmark.logs.column_names import fold, lookup
from logmark.logs.exports.declare import Meaning
from logmark.logs.inference.time_column import adapted, find_time
from logmark.logs.parsing.column_types import texts, without
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import Schema, SourceSpec, TimeColumns


@dataclass
class SourceTable:
    """The rows of one source, with each row's entity."""

    source: SourceSpec
    rows: Rows
    labels: pl.Series | None
    zone: str | None
    known: SourceSpec | None  # what the schema says about it
    meanings: dict[str, Meaning] = field(default_factory=dict)  # by column, in an export
    housekeeping: tuple[str, ...] = ()
    one_per_time: bool = False


def _agreement(columns: Sequence[str], others: Sequence[str]) -> float:
    """The share of columns in common, apart from the time, which all have."""
    left, right = set(map(fold, columns)), set(map(fold, others))
    return 1.0 if left == right else (len(left & right) - 1) / max(1, len(left | right) - 1)


def stackable(columns: Sequence[str], others: Sequence[str]) -> bool:
    return _agreement(columns, others) >= 0.5


def known_source(schema: Schema, name: str, columns: Sequence[str], table: str = "") -> SourceSpec | None:
    """The schema's source that is most like this one. `table` is its name within an export."""

    def similarity(source: SourceSpec) -> tuple[float, int]:
        return _agreement(source.columns, columns), len(common_start([source.name, name]))

    sources = [source for source in schema.sources if source.table == table]
    if table or not sources:
        return next((source for source in sources if source.name == name), None)
    best = max(sources, key=similarity)
    return best if similarity(best)[0] > 0 or len(schema.sources) == 1 else None


def with_columns(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """The frame with these columns first, spelled as here. Those that it lacks are empty."""
    if tuple(frame.columns) == tuple(names):
        return frame
    found = {name: lookup(name, frame.columns) for name in names}
    empty = pl.repeat(None, len(frame), dtype=pl.String, eager=True)
    columns = [(frame[own] if own else empty).alias(name) for name, own in found.items()]
    return pl.DataFrame([*columns, *without(frame, set(found.values()))])


def time_columns(frame: pl.DataFrame, known: SourceSpec | None, options: ReadOptions) -> TimeColumns:
    """Where the time is: as the user says, or as it was before, or as it seems."""
    given = several(options.time)
    if known and not given:
        spec = adapted(known.time, frame)
        return replace(spec, format=options.time_format or spec.format)
    return replace(find_time(frame, given, options.time_format), order=known.time.order if known else None)


def split_labels(rows: Rows, by: str | None) -> tuple[Rows, pl.Series | None]:
    """The rows without their --by column, and that column as text."""
    name = by and lookup(by, rows.frame.columns)
    return (
        (replace(rows, frame=without(rows.frame, [name])), texts(rows.frame[name])) if name else (rows, None)
    )


def check_unread(column: pl.Series, rows: Rows, notes: list[str]) -> None:
    """Note the rows whose time could not be read, or refuse if they are many."""
    lost = len(column) - len(rows)
    if not lost:
        return
    unread = column.clone().scatter(rows.origin, None).drop_nulls() if len(rows) else column.drop_nulls()  # type: ignore[arg-type]
    unread = unread.to_physical() if unread.dtype.is_temporal() else unread  # it may be out of any range
    example = f", such as {listing(texts(unread.head(1)).fill_null('').str.head(40))}" if len(unread) else ""
    if not len(rows) or len(unread) > max(3, 0.2 * len(column)):
        raise InputError(
            f"Cannot read {lost:,} of the {len(column):,} times in {column.name!r}{example}. "
            "Say how they are written with --time-format, or name another column with --time."
        )
    notes.append(f"Left out {counted(lost, 'row')} with no readable time{example}.")
