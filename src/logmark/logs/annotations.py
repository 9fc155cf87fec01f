"""Files of labels and verdicts: spans of time on a log's own clock."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing
from logmark.logs.assemble.rows import positions
from logmark.logs.column_names import distinct, fold, lookup
from logmark.logs.inference.time_column import dated_columns, find_time, read_times
from logmark.logs.parsing.column_types import ColumnTypes, texts
from logmark.logs.parsing.datetimes import AmbiguousDates, as_datetime
from logmark.logs.read_options import ReadOptions
from logmark.logs.resample.grid import Clock, Grid
from logmark.logs.schema import Schema, TimeColumns
from logmark.logs.table_reader import load
from logmark.logs.timeline import DAY

NONE = np.iinfo(np.int64).min


def read_events(source: Any, schema: Schema, *, encoding: str | None = None) -> pl.DataFrame:
    """Read a file or frame of intervals, instants or dates that belong to a log read with `schema`.

    The result has `start` and `end` on the log's wall clock, `entity` from the log's `by` column, and
    then the other columns as text, with names in lower case. `end` is exclusive: an instant covers its
    step, and a bare date its whole day.
    """
    # A verdicts file writes `by_name` for a person, where `name` is the moment's.
    owners = [f"by_{schema.by}", schema.by, "entity"] if schema.by else ["entity"]
    cell_types = ColumnTypes(types={fold(name): "text" for name in (*owners, "name")}, verbatim=("name",))
    notes: list[str] = []
    frame = load(source, cell_types, ReadOptions(encoding=encoding), notes, empty=True)
    label = "the frame" if hasattr(source, "columns") else str(source)
    try:
        if skipped := [note for note in notes if note.startswith("Skipped")]:
            raise InputError(skipped[0].replace("Skipped", "It has"))
        spec = _time_columns(frame, schema)
        by = next((found for name in owners if (found := lookup(name, frame.columns))), None)
        entities = texts(frame[by]) if by and schema.by else pl.Series([None] * len(frame), dtype=pl.String)
        spans = _spans(frame, spec, entities, schema) if len(frame) else np.empty((2, 0), np.int64)
    except AmbiguousDates as error:
        raise InputError(
            f"In {label}: {str(error).partition(' Say which')[0]} Write them like 2024-01-31."
        ) from None
    except InputError as error:
        raise InputError(f"In {label}: {error}") from None
    columns = [*(pl.Series(times).cast(pl.Datetime("us")) for times in spans), entities]
    by = by if schema.by else None  # a reader of the result must be able to tell that people were named
    rest = [c for c in frame if c.name not in (*spec.start, *spec.end, by) and not c.dtype.is_nested()]
    names = distinct(["start", "end", "entity", *(column.name.lower() for column in rest)])
    return pl.DataFrame([c.alias(name) for c, name in zip([*columns, *map(texts, rest)], names, strict=True)])


def _time_columns(frame: pl.DataFrame, schema: Schema) -> TimeColumns:
    start, end = (lookup(name, frame.columns) for name in ("start", "end"))
    dated = list(dated_columns(frame, None)) if len(frame) else []
    if frame.is_empty() or (start in dated and end and (end in dated or not frame[end].count())):
        spec = TimeColumns((start,) if start else (), (end,) if end else ())
    else:
        try:
            spec = find_time(frame, (), None)
        except InputError:
            raise InputError(
                f"There is no column of times among {listing(frame.columns)}. "
                "Give start and end, or one column of times or dates, written like 2024-01-31 18:30."
            ) from None
        if not spec.end and len(dated) == 2 and spec.start == (dated[0],) and fold(dated[1]) != "peak":
            spec = replace(spec, end=(dated[1],))
    order = next((source.time.order for source in schema.sources if source.time.order), None)
    # Either column may hold the one date that settles the order of day and month.
    columns = [frame[names[0]] for names in (spec.start, spec.end) if names]
    if columns and all(column.dtype == pl.String for column in columns):
        both = pl.concat(columns).to_frame()
        order = read_times(both, (both.columns[0],), replace(spec, order=order), steady=False).order
    return replace(spec, format=order, order=order)


def _spans(frame: pl.DataFrame, spec: TimeColumns, entities: pl.Series, schema: Schema) -> Array:
    start, bare = _wall(frame, spec.start, spec, entities, schema)
    if (start == NONE).any():
        raise InputError(f"Row {np.argmax(start == NONE) + 1} has no {spec.start[0]}.")
    end, bare_end = np.full(len(start), NONE), np.zeros(len(start), bool)
    if spec.end:
        end, bare_end = _wall(frame, spec.end, spec, entities, schema)
        if spec.end[0] == spec.start[0]:
            end = np.where((end < start) & (end != NONE), end + DAY, end)
    # A workbook or a frame does not tell a date from its midnight, but no one means an empty interval.
    open_ended = (end == NONE) | (end == start)
    if frame[spec.start[0]].dtype != pl.String and not (start % DAY).any() and open_ended.any():
        bare, bare_end = np.ones(len(start), bool), end % DAY == 0
    end = np.where(bare_end & (end != NONE), end + DAY, end)
    backwards = (end != NONE) & (end < start)
    if backwards.any():
        row = int(np.argmax(backwards))
        raise InputError(f"Row {row + 1} ends before it starts ({as_datetime(start[row])}).")
    instant = (end == NONE) | (end == start)
    grid = Grid(schema.step, schema.slack, Clock())
    index = grid.index(start)
    end = np.where(instant, np.where(bare, start + DAY, grid.nominal(index + 1)), end)
    return np.array([np.where(instant & ~bare, grid.nominal(index), start), end])


def _wall(
    frame: pl.DataFrame, names: tuple[str, ...], spec: TimeColumns, entities: pl.Series, schema: Schema
) -> tuple[Array, Array]:
    """Times on the log's wall clock, and which of them are bare dates."""
    times, column = read_times(frame, names, spec, steady=False), frame[names[0]]
    if len(names) == 2:  # a date whose time of day is left empty
        day = read_times(frame, names[:1], spec, steady=False).written
        times.written = times.written.zip_with(frame[names[1]].is_not_null(), day)
    unread = (times.written.is_null() & column.is_not_null()).arg_true()
    if len(unread):
        raise InputError(
            f"Cannot read {column[unread[0]]!r} in row {unread[0] + 1} as a time. "
            "Write it like 2024-01-31 18:30."
        )
    wall = times.written.fill_null(NONE).to_numpy(writable=True)
    if len(names) > 1:
        bare = (
            frame[names[1]].is_null().to_numpy() if len(names) == 2 else np.full(len(wall), len(names) == 3)
        )
    elif column.dtype == pl.String:
        bare = ~column.str.contains(r"\d:\d\d|T\d|\d{9}|(?i)\d ?[ap]m").fill_null(True).to_numpy()
    else:
        bare = np.full(
            len(wall), times.offset is None and column.dtype != pl.Datetime and not column.dtype.is_float()
        )
    if times.offset is not None:
        stated = (times.offset.is_not_null() & times.written.is_not_null()).to_numpy()
        offsets = times.offset.fill_null(0).to_numpy()
        zone = schema.zone or (None if schema.clocks else times.zone)
        usual = Clock(zone) if zone else next(iter(schema.clocks.values()), Clock())
        for entity, rows in positions(entities.fill_null("")).items():
            clock = usual if zone else schema.clocks.get(entity, usual)
            # A local offset is trusted as written, unless the log's own clock is known to differ.
            rows = rows[stated[rows] & (bool(zone) or clock.offsets == [0] or offsets[rows] == 0)]
            instants = wall[rows] - offsets[rows]
            wall[rows] = instants + clock.offset(instants)
    return wall, bare & (wall % DAY == 0)
