"""`read_log`: files or frames to timelines."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from logmark._core.errors import InputError, listing, unknown
from logmark._core.text import brief, several
from logmark.logs.assemble.entities import Clocks, on_clocks, own_signals, to_signals
from logmark.logs.assemble.files import SourceTable, load_tables
from logmark.logs.assemble.rows import Rows
from logmark.logs.column_names import fold, lookup, matches
from logmark.logs.inference.frequency import checked_step
from logmark.logs.inference.infer_schema import extend, grouped, known_signals, retyped
from logmark.logs.inference.profile import ONE_TIME, Entities, Survey
from logmark.logs.inference.table_shape import VALUE_NAMES
from logmark.logs.inference.time_column import check_format
from logmark.logs.notes import describe
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.read_options import ReadOptions
from logmark.logs.resample.aggregate import build, check_size, span
from logmark.logs.resample.grid import Grid, zone_named
from logmark.logs.resample.stay_points import settled
from logmark.logs.schema import Log, Schema
from logmark.logs.timeline import Timeline

DEFAULTS = ReadOptions()
NO_READING = (-999, -999.9, -9999, -9999.9, -99999, -32768)


def read_log(source: Any, options: ReadOptions = DEFAULTS, schema: Schema | None = None) -> Log:
    """Read a path, a pandas or Polars frame, or a list of them, onto a regular clock.

    It works out the time column, the shape, the step, and each channel's kind and group; `options`
    corrects it. With the `schema` of an earlier reading it decides none of that again: the same channels
    come first, with the same level codes, and whatever is new is appended.
    """
    check_format(options.time_format)
    step = checked_step(options.step) if options.step else None
    base = with_options(schema or Schema(0), options)
    options = replace(options, by=base.by, na=base.na, ignore=base.ignore)
    remarks: list[str] = []
    cell_types = types_for(base, options)
    sources = list(source) if isinstance(source, list | tuple) else [source]
    tables = load_tables(sources, options, schema, cell_types, remarks)
    _check_names(tables, options)
    if schema is None and not base.na and (marks := _no_reading_marks(tables)):
        base, cell_types.na = replace(base, na=marks), marks
        for table in tables:
            table.rows = replace(table.rows, frame=cell_types.without_sentinels(table.rows.frame))
        remarks.append(f"Read {' and '.join(marks)} as missing.")
    zone = base.zone or next((table.zone for table in tables if table.zone), None)
    parts, clocks = on_clocks(tables, zone, options, remarks)
    if schema is None and all(np.ptp(rows.times) == 0 for part in parts for rows in part.values()):
        raise InputError(ONE_TIME)
    entities, layouts = to_signals(tables, parts, options, cell_types, remarks)
    left_out = _drop_ignored(entities, tables, options, remarks)
    rows = sum(len(rows) for part in parts for rows in part.values())
    # From here on only the signals hold the cells, so each column is freed once it is on the clock.
    del parts
    for table in tables:
        table.rows = Rows(pl.DataFrame(), np.empty(0, np.int64))

    added = [layout for layout, table in zip(layouts, tables, strict=True) if table.known is None]
    stated = {entity: clock for entity, clock in clocks.items() if clock.offsets}
    base = retyped(
        replace(base, zone=zone, clocks=stated, sources=(*base.sources, *added)), entities, options
    )
    survey = Survey.of(entities, clocks, known_signals(base), options)
    left_out |= survey.left_out
    if schema is None:
        _check_usable(survey, left_out)
        step = step or survey.step()
        base = replace(base, slack=survey.slack(step))
    else:
        _check_present(schema, entities, remarks)
    base = extend(replace(base, step=step or base.step), survey, options)
    base = replace(
        base, specs=tuple(replace(r, unit=cell_types.units.get(fold(r.signal), "")) for r in base.specs)
    )

    timelines = _timelines(entities, tables, clocks, base, consume=True)
    base = grouped(base, timelines, options)
    timelines = [replace(timeline, channels=base.channels) for timeline in timelines]
    return Log(timelines, base, describe(timelines, base, layouts, rows, left_out, remarks))


def with_options(schema: Schema, options: ReadOptions) -> Schema:
    """The schema at the start of another reading."""
    return replace(
        schema,
        by=options.by or schema.by,
        zone=zone_named(options.tz) if options.tz else schema.zone,
        na=tuple(dict.fromkeys((*schema.na, *several(options.na)))),
        ignore=tuple(dict.fromkeys((*schema.ignore, *several(options.ignore)))),
        places=settled(schema.places),
    )


def _no_reading_marks(tables: list[SourceTable]) -> tuple[str, ...]:
    """Numbers such as -999 that a column repeats far below all its others."""
    found = set()
    for column in (column for table in tables for column in table.rows.frame if column.dtype.is_numeric()):
        low: Any = column.min()
        if low in NO_READING and (column == low).sum() == (column < low / 3).sum() > 1:
            found.add(f"{low:g}")
    return tuple(sorted(found))


def _timelines(
    entities: Entities, tables: list[SourceTable], clocks: Clocks, schema: Schema, *, consume: bool = False
) -> list[Timeline]:
    grids = {
        entity: Grid(schema.step, schema.slack, clocks[entity]) for entity in entities if entities[entity]
    }
    spans = {entity: span(own_signals(entities[entity], tables), grid) for entity, grid in grids.items()}
    check_size(sum(stop - first for first, stop in spans.values()), len(schema.channels), schema.step)
    return [
        build(entity, entities[entity], schema, grid, *spans[entity], consume=consume)
        for entity, grid in grids.items()
    ]


def _drop_ignored(
    entities: Entities, tables: list[SourceTable], options: ReadOptions, remarks: list[str]
) -> dict[str, str]:
    """Drop the signals that --ignore matches, and check that it and --type match something."""
    names = [name for table in tables for name in table.rows.frame.columns]
    names = list(
        dict.fromkeys([*names, *(s.name for signals in entities.values() for s in signals.values())])
    )
    for glob in options.types or ():
        if not any(matches(name, [glob]) for name in names):
            raise unknown("--type column", glob, names)
    for glob in options.ignore:
        if not any(table.known for table in tables) and not any(matches(name, [glob]) for name in names):
            remarks.append(f"--ignore {glob!r} matches no column.")
    ignored = [name for name in names if matches(name, options.ignore)]
    for signals in entities.values():
        for name in ignored:
            signals.pop(fold(name), None)
    return dict.fromkeys(ignored, "--ignore")


def _check_usable(survey: Survey, left_out: dict[str, str]) -> None:
    if not left_out and not survey.kinds:
        raise InputError("The log has no usable channel: it holds only times, at a steady pace.")
    if not survey.kinds:
        reasons = brief([f"{name} ({why})" for name, why in left_out.items()])
        raise InputError(
            f"The log has no usable channel: left out {reasons}. Use --type COLUMN=KIND to keep one."
        )


def types_for(schema: Schema, options: ReadOptions) -> ColumnTypes:
    """The types of the cells that the schema or the options already settle."""
    types = {}
    for channel, spec in zip(schema.channels, schema.specs, strict=True):
        if spec.aggregation == "category" or spec.level is not None:
            types[fold(spec.signal)] = "text"
        elif channel.kind != "flag" and spec.aggregation != "sum":
            types |= {fold(name): "number" for name in (spec.signal, spec.longitude) if name}
    for name, kind in (options.types or {}).items():
        if kind != "flag":
            types[fold(name)] = "text" if kind == "category" else "number"
    types |= {fold(name): "text" for name in (options.by, options.channel) if name}
    values = [
        options.value or "",
        *(source.values[0] for source in schema.sources if len(source.values) == 1),
    ]
    units = {fold(spec.signal): spec.unit for spec in schema.specs}
    mixed = VALUE_NAMES | set(map(fold, filter(None, values)))
    return ColumnTypes(several(options.na), types=types, mixed=mixed, units=units)


def _check_names(tables: list[SourceTable], options: ReadOptions) -> None:
    columns = list(dict.fromkeys(name for table in tables for name in table.source.columns))
    if options.by and all(table.labels is None for table in tables):
        if lookup(options.by, columns):
            raise InputError(f"--by {options.by} is the time. Name the column of people or machines.")
        raise InputError(
            f"{unknown('--by column', options.by, columns)} Use --by file for one person to a file."
        )
    named = [("--channel", options.channel), ("--value", options.value)]
    named += [("--time", name) for name in several(options.time) if "," not in name]
    for option, name in named:
        if name and lookup(name, columns) is None:
            raise unknown(f"{option} column", name, columns)


def _check_present(schema: Schema, entities: Entities, remarks: list[str]) -> None:
    present = {key for signals in entities.values() for key in signals}
    expected = list(dict.fromkeys(spec.signal for spec in schema.specs))
    absent = [name for name in expected if fold(name) not in present]
    if len(absent) == len(expected):
        raise InputError(
            f"This log has none of the model's channels ({listing(expected)}). Run it without --model."
        )
    if absent:
        remarks.append(f"Missing from this log: {brief(absent)}.")
