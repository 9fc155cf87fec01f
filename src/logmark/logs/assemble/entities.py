"""The rows of all tables, gathered by person or machine, on each one's clock."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from logmark._core.errors import InputError
from logmark._core.text import counted, several
from logmark.logs.assemble.rows import Rows, by_entity, without_strays
from logmark.logs.assemble.signals import Signal, Signals, signals_of
from logmark.logs.assemble.source_tables import SourceTable
from logmark.logs.column_names import fold, lookup, matches
from logmark.logs.inference.table_shape import adapted_shape, find_shape
from logmark.logs.parsing.column_types import ColumnTypes, without
from logmark.logs.parsing.datetimes import is_bare_date, one_time
from logmark.logs.read_options import ReadOptions
from logmark.logs.resample.clock_changes import inferred_clock
from logmark.logs.resample.grid import NO_OFFSET, Clock
from logmark.logs.schema import SourceSpec
from logmark.logs.timeline import DAY

Clocks = dict[str | None, Clock]
EntityRows = dict[str | None, Rows]
EntitySignals = dict[str | None, list[Signal]]


def on_clocks(
    tables: list[SourceTable], zone: str | None, options: ReadOptions, remarks: list[str], infer: bool
) -> tuple[list[EntityRows], Clocks, list[int]]:
    """Each table's rows by entity, in order, on that entity's clock, within --start and --end.

    Also the clocks, and the first and last wall time of the rows before they were cut, if there are any.
    With `infer`, local times that name no zone may show where their clock changed.
    """
    parts = [by_entity(table.rows, table.labels) for table in tables]
    clocks: Clocks = {}
    for part in parts:
        for entity, rows in part.items():
            # The first table with local offsets sets the clock, which the others then follow.
            if not any(clocks.setdefault(entity, Clock(zone)).offsets) and rows.offsets is not None:
                clocks[entity] = Clock(zone)
                rows.teach(clocks[entity])
    if infer and not zone and (None not in clocks or len(clocks) == 1):  # a shared table has no one clock
        for entity in clocks:
            own = [part[entity] for part in parts if entity in part]
            if all(rows.offsets is None for rows in own) and (
                found := inferred_clock([r.times for r in own])
            ):
                clocks[entity] = found
                remarks.append("The times skip or repeat an hour, which was read as daylight saving.")
    order = next((table.source.time.order for table in tables), None)
    strays, edges = 0, list[int]()
    for part in parts:
        for entity, rows in list(part.items()):
            clock = clocks[entity]
            rows = rows.on_clock(clock).in_order()
            edges += (rows.times[[0, -1]] + clock.offset(rows.times[[0, -1]])).tolist() if len(rows) else []
            if options.start is not None or options.end is not None:
                rows = rows.take(slice(*(_bound(rows, clock, options, order, end) for end in (False, True))))
            part[entity] = without_strays(rows)
            strays += len(rows) - len(part[entity])
            if not len(rows):
                del part[entity]
    if strays:
        remarks.append(f"Left out {counted(strays, 'row')} with a stray time, far from all the others.")
    return parts, clocks, [min(edges), max(edges)] if edges else []


def _bound(rows: Rows, clock: Clock, options: ReadOptions, order: str | None, end: bool) -> int | None:
    value = options.end if end else options.start
    if value is None:
        return None
    try:
        written, offset = one_time(value, order)
    except InputError as error:
        raise InputError(f"{'--end' if end else '--start'}: {error}") from None
    written += DAY if end and is_bare_date(value) else 0
    stated = offset not in (None, NO_OFFSET) and (clock.zone or clock.knows_utc)
    instant = written - (offset or 0) if stated else clock.instants(np.array([written]))[0]
    return int(np.searchsorted(rows.times, instant))


def without_ignored(rows: Rows, globs: tuple[str, ...]) -> Rows:
    names = [name for name in rows.frame.columns if matches(name, globs)]
    return replace(rows, frame=without(rows.frame, names)) if names else rows


def to_signals(
    tables: list[SourceTable],
    parts: list[EntityRows],
    options: ReadOptions,
    cell_types: ColumnTypes,
    remarks: list[str],
) -> tuple[list[SourceSpec], list[EntitySignals]]:
    """Each table's layout, and its signals by entity."""
    globs = several(options.ignore)
    parts = [{entity: without_ignored(rows, globs) for entity, rows in part.items()} for part in parts]
    sources = [_shaped(table, part, options, remarks) for table, part in zip(tables, parts, strict=True)]

    def signals(at: int) -> EntitySignals:
        source, meanings = sources[at], tables[at].meanings
        return {e: signals_of(rows, source, meanings, cell_types, remarks) for e, rows in parts[at].items()}

    found = [signals(at) for at in range(len(tables))]
    keys = [{fold(signal.name) for own in part.values() for signal in own} for part in found]
    for at, shared in enumerate(shared_signals(sources, keys)):
        if shared and tables[at].known is None:
            sources[at] = replace(sources[at], shared=shared)
            found[at] = signals(at)
    return sources, found


def shared_signals(sources: Sequence[SourceSpec], keys: Sequence[set[str]]) -> list[tuple[str, ...]]:
    """For each source, its signals that another has too. The tables of one export count as one source."""
    owners = [source.name if source.table else at for at, source in enumerate(sources)]
    counts = Counter(
        key for _, key in {(owner, key) for owner, own in zip(owners, keys, strict=True) for key in own}
    )
    return [tuple(sorted(key for key in own if counts[key] > 1)) for own in keys]


def joined_by_entity(found: list[EntitySignals]) -> dict[str | None, Signals]:
    """Each entity's signals from all tables. A table that names no entity, like the weather, serves all."""
    named: list[str | None] = [*sorted({entity for part in found for entity in part if entity is not None})]
    entities = {
        entity: _by_name([signal for part in found for signal in part.get(entity, part.get(None, []))])
        for entity in named or [None]
    }
    return {entity: signals for entity, signals in entities.items() if signals}


def _by_name(found: list[Signal]) -> Signals:
    signals: Signals = {}
    for signal in found:
        while (other := signals.get(fold(signal.name))) and other.times is signal.times:  # `a` beside `A`
            signal = replace(signal, name=f"{signal.name} 2")
        signals[fold(signal.name)] = other.followed_by(signal) if other else signal
    return signals


def _shaped(table: SourceTable, part: EntityRows, options: ReadOptions, remarks: list[str]) -> SourceSpec:
    if table.source.table or not part:
        return replace(table.source, shared=table.known.shared if table.known else ())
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
