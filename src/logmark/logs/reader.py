"""`read_log`: files or frames to timelines."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from logmark._core.errors import InputError, listing, unknown
from logmark.logs import groups
from logmark.logs.cells import Typing
from logmark.logs.channels import KIND_OF, ONE_TIME, Entities, Survey, extend, given_kind, known_signals
from logmark.logs.clock import NO_OFFSET, Clock, Grid, zone_named
from logmark.logs.dates import as_datetime, is_bare_date, one_time
from logmark.logs.devices import Device, load_devices
from logmark.logs.names import brief, counted, fold, lookup, matches, several
from logmark.logs.notes import describe
from logmark.logs.options import ReadOptions
from logmark.logs.pace import checked_step
from logmark.logs.places import settled
from logmark.logs.rows import Rows, by_entity, without_strays
from logmark.logs.schema import Log, Schema, Source
from logmark.logs.shapes import VALUE_NAMES, Signal, adapted_shape, find_shape, signals_of
from logmark.logs.steps import build, check_size, span
from logmark.logs.timeline import DAY, Timeline
from logmark.logs.times import check_format

Clocks = dict[str | None, Clock]
DEFAULTS = ReadOptions()


def read_log(source: Any, options: ReadOptions = DEFAULTS, schema: Schema | None = None) -> Log:
    """Read a path, a pandas or Polars frame, or a list of them, onto a regular clock.

    It works out the time column, the shape, the step, and each channel's kind and group; `options`
    corrects it. With the `schema` of an earlier reading it decides none of that again: the same channels
    come first, with the same level codes, and whatever is new is appended.
    """
    check_format(options.time_format)
    step = checked_step(options.step) if options.step else None
    base = schema or Schema(0)
    options = replace(
        options,
        by=options.by or base.by,
        na=tuple(dict.fromkeys((*base.na, *several(options.na)))),
        ignore=tuple(dict.fromkeys((*base.ignore, *several(options.ignore)))),
    )
    remarks: list[str] = []
    typing = typing_for(base, options)
    sources = list(source) if isinstance(source, list | tuple) else [source]
    devices = load_devices(sources, options, schema, typing, remarks)
    _check_names(devices, options)
    zone = (
        zone_named(options.tz) if options.tz else base.zone or next((d.zone for d in devices if d.zone), None)
    )
    parts, clocks = _on_clocks(devices, zone, options, remarks)
    entities, layouts, left_out = _signals(devices, parts, options, typing, remarks)
    added = [layout for layout, device in zip(layouts, devices, strict=True) if device.known is None]
    base = replace(
        base,
        by=options.by,
        zone=zone,
        na=several(options.na),
        ignore=several(options.ignore),
        sources=(*base.sources, *added),
    )
    base = _retyped(base, entities, options)

    survey = Survey.of(entities, clocks, known_signals(base), options)
    left_out |= survey.left_out
    if schema is None:
        if all(np.ptp(rows.times) == 0 for part in parts for rows in part.values()):
            raise InputError(ONE_TIME)
        if not survey.kinds:
            reasons = brief([f"{name} ({why})" for name, why in left_out.items()])
            raise InputError(
                f"The log has no usable channel{': left out ' + reasons if reasons else ''}. Use --type COLUMN=KIND to keep one."
            )
        step = step or survey.step()
        base = replace(base, step=step, slack=survey.slack(step))
    else:
        _check_present(schema, entities, remarks)
        base = replace(base, step=step or base.step)
    stated = {entity: clock for entity, clock in clocks.items() if clock.offsets}
    base = extend(replace(base, clocks=stated, places=settled(base.places)), survey, options)

    grids = {entity: Grid(base.step, base.slack, clocks[entity]) for entity in entities}
    spans = {entity: span(_own(signals, devices), grids[entity]) for entity, signals in entities.items()}
    check_size(sum(stop - first for first, stop in spans.values()), len(base.channels), base.step)
    timelines = [build(entity, entities[entity], base, grids[entity], *spans[entity]) for entity in entities]
    base = grouped(base, timelines, options)
    rows = sum(len(rows) for part in parts for rows in part.values())
    timelines = [replace(timeline, channels=base.channels) for timeline in timelines]
    return Log(timelines, base, describe(timelines, base, layouts, rows, left_out, remarks))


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
    return Typing(several(options.na), types=types, mixed=VALUE_NAMES | set(map(fold, filter(None, values))))


def _check_names(devices: list[Device], options: ReadOptions) -> None:
    columns = list(dict.fromkeys(name for device in devices for name in device.source.columns))
    if options.by and all(device.labels is None for device in devices):
        raise InputError(
            f"{unknown('--by column', options.by, columns)} Use --by file for one person to a file."
        )
    named = [("--channel", options.channel), ("--value", options.value)]
    named += [("--time", name) for name in several(options.time) if "," not in name]
    for option, name in named:
        if name and lookup(name, columns) is None:
            raise unknown(f"{option} column", name, columns)


def _on_clocks(
    devices: list[Device], zone: str | None, options: ReadOptions, remarks: list[str]
) -> tuple[list[dict[str | None, Rows]], Clocks]:
    """Each device's rows by entity, in order, on that entity's clock, within --start and --end."""
    parts = [by_entity(device.rows, device.labels) for device in devices]
    clocks: Clocks = {}
    for part in parts:
        for entity, rows in part.items():
            if not any(clocks.setdefault(entity, Clock(zone)).offsets):
                clocks[entity] = Clock(zone)
                rows.teach(clocks[entity])
    if any(clock.offsets for clock in clocks.values()) and not any(any(c.offsets) for c in clocks.values()):
        remarks.append("Times are in UTC. Give --tz to follow the local clock.")
    order = next((device.source.time.order for device in devices), None)
    strays, last = 0, None
    for part in parts:
        for entity, rows in list(part.items()):
            rows = rows.on_clock(clocks[entity]).in_order()
            last = rows.times[[0, -1]] + clocks[entity].offset(rows.times[[0, -1]])
            rows = rows.take(
                slice(*(_bound(rows, clocks[entity], options, order, end) for end in (False, True)))
            )
            part[entity] = without_strays(rows)
            strays += len(rows) - len(part[entity])
            if not len(rows):
                del part[entity]
    if strays:
        remarks.append(f"Left out {counted(strays, 'row')} with a stray time, far from all the others.")
    if not any(
        part
        for part, device in zip(parts, devices, strict=True)
        if device.labels is not None or not options.by
    ):
        if last is None:
            raise InputError(f"The --by column {options.by!r} is empty.")
        raise InputError(
            f"No row lies between --start and --end; the log runs from {as_datetime(last[0])} to {as_datetime(last[1])}."
        )
    return parts, clocks


def _bound(rows: Rows, clock: Clock, options: ReadOptions, order: str | None, end: bool) -> int | None:
    value = options.end if end else options.start
    if value is None:
        return None
    try:
        written, offset = one_time(value, order)
    except InputError as error:
        raise InputError(f"{'--end' if end else '--start'}: {error}") from None
    written += DAY if end and is_bare_date(value) else 0
    stated = offset not in (None, NO_OFFSET) and (clock.zone or clock.offsets)
    instant = written - (offset or 0) if stated else clock.instants(np.array([written]))[0]
    return int(np.searchsorted(rows.times, instant))


def without_ignored(rows: Rows, globs: tuple[str, ...], kept: tuple[str | None, ...] = ()) -> Rows:
    names = [name for name in rows.frame.columns if name in kept or not matches(name, globs)]
    return rows if len(names) == rows.frame.width else replace(rows, frame=rows.frame[names])


def _signals(
    devices: list[Device],
    parts: list[dict[str | None, Rows]],
    options: ReadOptions,
    typing: Typing,
    remarks: list[str],
) -> tuple[Entities, list[Source], dict[str, str]]:
    globs, left_out, layouts = several(options.ignore), {}, []
    found: list[dict[str | None, list[Signal]]] = []
    for device, part in zip(devices, parts, strict=True):
        left_out |= {name: "--ignore" for name in device.rows.frame.columns if matches(name, globs)}
        part = {entity: without_ignored(rows, globs) for entity, rows in part.items()}
        layouts.append(_layout(device, max(part.values(), key=len), options) if part else device.source)
        found.append(
            {entity: signals_of(rows, layouts[-1], typing, remarks) for entity, rows in part.items()}
        )
    names = [{fold(signal.name) for signals in part.values() for signal in signals} for part in found]
    owners = Counter(name for own in names for name in own)
    for at, device in enumerate(devices):
        shared = tuple(sorted(name for name in names[at] if owners[name] > 1))
        if shared and device.known is None:
            layouts[at] = replace(layouts[at], shared=shared)
            found[at] = {
                e: signals_of(without_ignored(rows, globs), layouts[at], typing, [])
                for e, rows in parts[at].items()
            }
    people = sorted({entity for part in found for entity in part if entity is not None})
    entities: Entities = {entity: {} for entity in people or [None]}
    for part in found:
        for entity, signals in entities.items():
            for signal in part.get(entity, part.get(None, [])):  # a device with no entities serves them all
                key = fold(signal.name)
                if matches(signal.name, globs):
                    left_out[signal.name] = "--ignore"
                elif key in signals and signals[key].times is not signal.times:
                    signals[key] = signals[key].followed_by(signal)
                else:
                    signals[key + " 2" * (key in signals)] = replace(
                        signal, name=signal.name + " 2" * (key in signals)
                    )
    every = [
        *left_out,
        *(name for signals in entities.values() for s in signals.values() for name in (s.name, s.column)),
    ]
    for glob in options.types or ():
        if not any(matches(name, [glob]) for name in every):
            raise unknown("--type column", glob, dict.fromkeys(filter(None, every)))
    for glob in globs:
        if all(device.known is None for device in devices) and not any(
            matches(name, [glob]) for name in left_out
        ):
            remarks.append(f"--ignore {glob!r} matches no channel.")
    return (
        {entity: signals for entity, signals in entities.items() if signals} or {None: {}},
        layouts,
        left_out,
    )


def _layout(device: Device, rows: Rows, options: ReadOptions) -> Source:
    columns = rows.frame.columns
    channel, value = (
        name if name and lookup(name, columns) else None for name in (options.channel, options.value)
    )
    if (
        device.known
        and not (channel or value)
        and (layout := adapted_shape(device.known, device.source, columns))
    ):
        return layout
    return find_shape(device.source, rows, channel, value)


def _own(signals: dict[str, Signal], devices: list[Device]) -> dict[str, Signal]:
    """Without the signals that all entities share, which should not lengthen one's timeline."""
    common = {device.source.columns for device in devices if device.labels is None}
    return {key: signal for key, signal in signals.items() if signal.source.columns not in common} or signals


def _retyped(schema: Schema, entities: Entities, options: ReadOptions) -> Schema:
    """A schema with --type applied to the signals that it already knows."""
    if not options.types:
        return schema
    kinds = {
        key: given_kind(signal, options) for signals in entities.values() for key, signal in signals.items()
    }
    channels, recipes = list(schema.channels), list(schema.recipes)
    plain = ("measurement", "count", "total", "flag", "category")
    for at, recipe in enumerate(schema.recipes):
        kind: Any = kinds.get(fold(recipe.signal))
        if kind in plain and recipe.how in plain and kind != recipe.how:
            channels[at] = replace(channels[at], kind=KIND_OF.get(kind, kind), levels=())
            recipes[at] = replace(recipe, how=kind)
    ignored = tuple(name for name in schema.ignored if not kinds.get(fold(name)))
    return replace(schema, channels=tuple(channels), recipes=tuple(recipes), ignored=ignored)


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


def grouped(schema: Schema, timelines: list[Timeline], options: ReadOptions) -> Schema:
    """The schema with a group for every channel."""
    pairs = list(zip(schema.channels, schema.recipes, strict=True))
    names = [channel.name for channel in schema.channels]
    for group, globs in (options.groups or {}).items():
        if not any(groups.chosen_group([c.name, r.signal], {group: globs}) for c, r in pairs):
            raise InputError(
                f"--group {group}={','.join(several(globs))} matches no channel; there are {listing(names)}."
            )
    chosen = [groups.chosen_group([c.name, r.signal], options.groups) or c.group for c, r in pairs]
    left = [at for at, group in enumerate(chosen) if not group]
    for at, group in zip(
        left, groups.by_prefix([names[at] for at in left], list(filter(None, chosen))), strict=True
    ):
        chosen[at] = group
    if left := [at for at, group in enumerate(chosen) if not group]:
        stride = sum(map(len, timelines)) // 3000 | 1
        values = np.hstack([np.empty((len(left), 0)), *(part.values[left, ::stride] for part in timelines)])
        for at, group in zip(left, groups.by_movement([names[at] for at in left], values), strict=True):
            chosen[at] = group
    return replace(
        schema, channels=tuple(replace(c, group=g) for c, g in zip(schema.channels, chosen, strict=True))
    )
