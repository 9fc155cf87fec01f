"""The tables that exports declare, as rows with times."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from logmark._core.errors import InputError
from logmark._core.text import counted
from logmark.logs.assemble.rows import LONGEST_INTERVAL, Rows, timed
from logmark.logs.assemble.source_tables import SourceTable, check_unread, known_source, split_labels
from logmark.logs.column_names import distinct, lookup
from logmark.logs.exports.declare import expression
from logmark.logs.exports.export_protocol import DeclaredTable
from logmark.logs.formats.open_file import first_line
from logmark.logs.parsing.datetimes import ORDERS, as_datetime
from logmark.logs.read_options import ReadOptions
from logmark.logs.resample.grid import NO_OFFSET
from logmark.logs.schema import Schema, SourceSpec, TimeColumns

# A stream adds this column to the frame that an export gets, to trace each row to its line.
LINE = "logmark line"


def read_declared(
    export: str, table: DeclaredTable, options: ReadOptions, schema: Schema, notes: list[str] | None
) -> SourceTable:
    """Evaluate a table's expressions. Without `notes`, rows with no readable time go unremarked."""
    frame, known = table.frame, known_source(schema, export, (), table.name)
    given = {"start": table.start, "end": table.end, "duration": table.duration, "offset": table.offset}
    times = {name: expression(values) for name, values in given.items() if values is not None}
    names = distinct(column.name for column in table.columns)
    values = {name: column.values for name, column in zip(names, table.columns, strict=True)}
    if by := options.by and lookup(options.by, frame.columns):
        values[by] = pl.col(by)
    order = options.time_format if options.time_format in ORDERS else None
    first = "start" if "start" in times else "end"
    spec = TimeColumns(
        (first,), ("end",) if first == "start" and "end" in times else (), table.time_format or order
    )
    evaluated = _evaluate(frame, times)
    rows, spec, zone = timed(evaluated, replace(spec, order=known.time.order if known else None))
    if notes is not None:
        check_unread(evaluated[first], rows, notes)
    assert rows.origin is not None
    rows = replace(_with_span(rows, first == "end", table.utc), frame=_evaluate(frame, values)[rows.origin])
    if notes is not None:
        notes += _unread_numbers(rows, names)
    if LINE in frame.columns:
        rows = replace(rows, origin=frame[LINE].to_numpy()[rows.origin])
    columns = tuple(name for name in frame.columns if name != LINE)
    used = {name for each in (*times.values(), *values.values()) for name in each.meta.root_names()}
    return SourceTable(
        SourceSpec(export, columns, spec, table=table.name, declared=tuple(names)),
        *split_labels(rows, by),
        zone,
        known,
        {
            name: replace(column.meaning, group=table.group or table.name, step=table.step)
            for name, column in zip(names, table.columns, strict=True)
        },
        tuple(name for name in columns if name not in used),
        table.one_per_time,
    )


def _evaluate(frame: pl.DataFrame, expressions: dict[str, pl.Expr]) -> pl.DataFrame:
    """With a value for every row, even of a constant."""
    try:
        return frame.select(pl.int_range(pl.len()).alias(LINE), **expressions).drop(LINE)
    except pl.exceptions.PolarsError as error:
        raise misfit(error) from None


def misfit(error: Exception) -> InputError:
    return InputError(f"its columns are not as this export has them ({first_line(error)})")


def _unread_numbers(rows: Rows, names: list[str]) -> Iterator[str]:
    for column in (rows.frame[name] for name in names if rows.frame[name].dtype.is_float()):
        if len(unread := column.is_nan().arg_true()):
            yield (
                f"{counted(len(unread), 'value')} of {column.name!r} read as missing: "
                f"that of {as_datetime(rows.times[unread[0]]):%Y-%m-%d %H:%M} is not a number."
            )


def _with_span(rows: Rows, dated_by_end: bool, utc: bool) -> Rows:
    if "duration" in rows.frame.columns:
        lengths = rows.frame["duration"].cast(pl.Int64, strict=False).fill_null(0).to_numpy()
        lengths = np.where((lengths < 0) | (lengths > LONGEST_INTERVAL), 0, lengths)
        rows = replace(rows, times=rows.times - lengths * dated_by_end, lengths=lengths)
    if "offset" in rows.frame.columns:
        rows = replace(rows, offsets=rows.frame["offset"].cast(pl.Int64).fill_null(NO_OFFSET).to_numpy())
    if utc:
        stated = np.full(len(rows), NO_OFFSET) if rows.offsets is None else rows.offsets
        rows = replace(rows, offsets=np.where(stated == NO_OFFSET, 0, stated))
    return rows
