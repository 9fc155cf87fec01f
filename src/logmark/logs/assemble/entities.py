"""The rows of all devices, gathered by person or machine, on each one's clock."""

from collections import Counter
from dataclasses import replace

import numpy as np

from logmark._core.errors import InputError
from logmark._core.text import counted, several
from logmark.logs.assemble.files import SourceTable
from logmark.logs.assemble.rows import Rows, by_entity, without_strays
from logmark.logs.assemble.signals import Signal, Signals, signals_of
from logmark.logs.column_names import fold, lookup, matches
from logmark.logs.inference.profile import Entities
from logmark.logs.inference.table_shape import adapted_shape, find_shape
from logmark.logs.parsing.column_types import ColumnTypes, without
from logmark.logs.parsing.datetimes import as_datetime, is_bare_date, one_time
from logmark.logs.read_options import ReadOptions
from logmark.logs.resample.grid import NO_OFFSET, Clock
from logmark.logs.schema import SourceSpec
from logmark.logs.timeline import DAY

Clocks = dict[str | None, Clock]
Parts = list[dict[str | None, Rows]]  # each device's rows, by entity


def on_clocks(
    tables: list[SourceTable], zone: str | None, options: ReadOptions, remarks: list[str]
) -> tuple[Parts, Clocks]:
    """Each device's rows by entity, in order, on that entity's clock, within --start and --end."""
    parts = [by_entity(table.rows, table.labels) for table in tables]
    clocks: Clocks = {}
    for part in parts:
        for entity, rows in part.items():
            if not any(clocks.setdefault(entity, Clock(zone)).offsets):
                clocks[entity] = Clock(zone)
                rows.teach(clocks[entity])
    if any(clock.offsets for clock in clocks.values()) and not any(any(c.offsets) for c in clocks.values()):
        remarks.append("Times are in UTC. Give --tz to follow the local clock.")
    order = next((table.source.time.order for table in tables), None)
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
        part for part, table in zip(parts, tables, strict=True) if table.labels is not None or not options.by
    ):
        if last is None:
            raise InputError(f"The --by column {options.by!r} is empty.")
        raise InputError(
            "No row lies between --start and --end; "
            f"the log runs from {as_datetime(last[0])} to {as_datetime(last[1])}."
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


def without_ignored(rows: Rows, globs: tuple[str, ...]) -> Rows:
    names = [name for name in rows.frame.columns if matches(name, globs)]
    return replace(rows, frame=without(rows.frame, names)) if names else rows


def to_signals(
    tables: list[SourceTable], parts: Parts, options: ReadOptions, cell_types: ColumnTypes, remarks: list[str]
) -> tuple[Entities, list[SourceSpec]]:
    """Each entity's signals from all devices, and each device's layout."""
    globs = several(options.ignore)
    parts = [{entity: without_ignored(rows, globs) for entity, rows in part.items()} for part in parts]
    layouts = [_layout(table, part, options, remarks) for table, part in zip(tables, parts, strict=True)]

    def signals(at: int) -> dict[str | None, list[Signal]]:
        return {
            entity: signals_of(rows, layouts[at], cell_types, remarks) for entity, rows in parts[at].items()
        }

    found = [signals(at) for at in range(len(tables))]
    names = [{fold(signal.name) for own in part.values() for signal in own} for part in found]
    owners = Counter(name for own in names for name in own)
    for at, table in enumerate(tables):
        shared = tuple(sorted(name for name in names[at] if owners[name] > 1))
        if shared and table.known is None:
            layouts[at] = replace(layouts[at], shared=shared)
            found[at] = signals(at)
    people: list[str | None] = [*sorted({entity for part in found for entity in part if entity is not None})]
    # A device that names no entity, such as a weather station, serves them all.
    entities = {
        entity: _by_name([signal for part in found for signal in part.get(entity, part.get(None, []))])
        for entity in people or [None]
    }
    return entities, layouts


def _by_name(found: list[Signal]) -> Signals:
    signals: Signals = {}
    for signal in found:
        while (other := signals.get(fold(signal.name))) and other.times is signal.times:  # `a` beside `A`
            signal = replace(signal, name=f"{signal.name} 2")
        signals[fold(signal.name)] = other.followed_by(signal) if other else signal
    return signals


def _layout(
    table: SourceTable, part: dict[str | None, Rows], options: ReadOptions, remarks: list[str]
) -> SourceSpec:
    if not part:
        return table.source
    rows = max(part.values(), key=len)
    columns = rows.frame.columns
    channel, value = (
        name if name and lookup(name, columns) else None for name in (options.channel, options.value)
    )
    known = None if channel or value or not table.known else adapted_shape(table.known, table.source, columns)
    layout = known or find_shape(table.source, rows, channel, value)
    if layout.shape == "wide" and np.mean(np.diff(rows.times[:20_000], prepend=-1) == 0) > 0.2:
        remarks.append(
            "Rows with the same time were averaged. If they differ in kind, use --by or --channel."
        )
    return layout


def own_signals(signals: Signals, tables: list[SourceTable]) -> Signals:
    """Without the signals that all entities share, which should not lengthen one's timeline."""
    common = {table.source.columns for table in tables if table.labels is None}
    return {key: signal for key, signal in signals.items() if signal.source.columns not in common} or signals
