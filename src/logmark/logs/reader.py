"""`read_log`: files or frames to timelines."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from logmark._core.errors import InputError, listing, unknown
from logmark.logs.cells import Typing
from logmark.logs.channels import extend, grouped, known_signals, retyped
from logmark.logs.clock import Grid, zone_named
from logmark.logs.devices import Device, load_devices
from logmark.logs.entities import Clocks, on_clocks, own_signals, to_signals
from logmark.logs.names import brief, fold, lookup, matches, several
from logmark.logs.notes import describe
from logmark.logs.options import ReadOptions
from logmark.logs.pace import checked_step
from logmark.logs.places import settled
from logmark.logs.rows import Rows
from logmark.logs.schema import Log, Schema
from logmark.logs.shapes import VALUE_NAMES
from logmark.logs.steps import build, check_size, span
from logmark.logs.survey import ONE_TIME, Entities, Survey
from logmark.logs.timeline import Timeline
from logmark.logs.times import check_format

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
    typing = typing_for(base, options)
    sources = list(source) if isinstance(source, list | tuple) else [source]
    devices = load_devices(sources, options, schema, typing, remarks)
    _check_names(devices, options)
    if schema is None and not base.na and (marks := _no_reading_marks(devices)):
        base, typing.na = replace(base, na=marks), marks
        for device in devices:
            device.rows = replace(device.rows, frame=typing.without_sentinels(device.rows.frame))
        remarks.append(f"Read {' and '.join(marks)} as missing.")
    zone = base.zone or next((device.zone for device in devices if device.zone), None)
    parts, clocks = on_clocks(devices, zone, options, remarks)
    if schema is None and all(np.ptp(rows.times) == 0 for part in parts for rows in part.values()):
        raise InputError(ONE_TIME)
    entities, layouts = to_signals(devices, parts, options, typing, remarks)
    left_out = _drop_ignored(entities, devices, options, remarks)
    rows = sum(len(rows) for part in parts for rows in part.values())
    # From here on only the signals hold the cells, so each column is freed once it is on the clock.
    del parts
    for device in devices:
        device.rows = Rows(pl.DataFrame(), np.empty(0, np.int64))

    added = [layout for layout, device in zip(layouts, devices, strict=True) if device.known is None]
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
        base, recipes=tuple(replace(r, unit=typing.units.get(fold(r.signal), "")) for r in base.recipes)
    )

    timelines = _timelines(entities, devices, clocks, base, consume=True)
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


def _no_reading_marks(devices: list[Device]) -> tuple[str, ...]:
    """Numbers such as -999 that a column repeats far below all its others."""
    found = set()
    for column in (column for device in devices for column in device.rows.frame if column.dtype.is_numeric()):
        low: Any = column.min()
        if low in NO_READING and (column == low).sum() == (column < low / 3).sum() > 1:
            found.add(f"{low:g}")
    return tuple(sorted(found))


def _timelines(
    entities: Entities, devices: list[Device], clocks: Clocks, schema: Schema, *, consume: bool = False
) -> list[Timeline]:
    grids = {
        entity: Grid(schema.step, schema.slack, clocks[entity]) for entity in entities if entities[entity]
    }
    spans = {entity: span(own_signals(entities[entity], devices), grid) for entity, grid in grids.items()}
    check_size(sum(stop - first for first, stop in spans.values()), len(schema.channels), schema.step)
    return [
        build(entity, entities[entity], schema, grid, *spans[entity], consume=consume)
        for entity, grid in grids.items()
    ]


def _drop_ignored(
    entities: Entities, devices: list[Device], options: ReadOptions, remarks: list[str]
) -> dict[str, str]:
    """Drop the signals that --ignore matches, and check that it and --type match something."""
    names = [name for device in devices for name in device.rows.frame.columns]
    names = list(
        dict.fromkeys([*names, *(s.name for signals in entities.values() for s in signals.values())])
    )
    for glob in options.types or ():
        if not any(matches(name, [glob]) for name in names):
            raise unknown("--type column", glob, names)
    for glob in options.ignore:
        if not any(device.known for device in devices) and not any(matches(name, [glob]) for name in names):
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


def typing_for(schema: Schema, options: ReadOptions) -> Typing:
    """The types of the cells that the schema or the options already settle."""
    types = {}
    for channel, recipe in zip(schema.channels, schema.recipes, strict=True):
        if recipe.how == "category" or recipe.level is not None:
            types[fold(recipe.signal)] = "text"
        elif channel.kind != "flag" and recipe.how != "sum":
            types |= {fold(name): "number" for name in (recipe.signal, recipe.longitude) if name}
    for name, kind in (options.types or {}).items():
        if kind != "flag":
            types[fold(name)] = "text" if kind == "category" else "number"
    types |= {fold(name): "text" for name in (options.by, options.channel) if name}
    values = [
        options.value or "",
        *(source.values[0] for source in schema.sources if len(source.values) == 1),
    ]
    units = {fold(recipe.signal): recipe.unit for recipe in schema.recipes}
    mixed = VALUE_NAMES | set(map(fold, filter(None, values)))
    return Typing(several(options.na), types=types, mixed=mixed, units=units)


def _check_names(devices: list[Device], options: ReadOptions) -> None:
    columns = list(dict.fromkeys(name for device in devices for name in device.source.columns))
    if options.by and all(device.labels is None for device in devices):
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
    expected = list(dict.fromkeys(recipe.signal for recipe in schema.recipes))
    absent = [name for name in expected if fold(name) not in present]
    if len(absent) == len(expected):
        raise InputError(
            f"This log has none of the model's channels ({listing(expected)}). Run it without --model."
        )
    if absent:
        remarks.append(f"Missing from this log: {brief(absent)}.")
