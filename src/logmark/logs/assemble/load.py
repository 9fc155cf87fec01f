"""The first stage of reading: files and frames to each entity's signals, and a profile of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logmark._core.errors import InputError
from logmark._core.text import several
from logmark.logs.assemble.entities import EntityRows, EntitySignals, joined_by_entity, on_clocks, to_signals
from logmark.logs.assemble.files import FileLoader
from logmark.logs.assemble.signals import Entities
from logmark.logs.assemble.source_tables import SourceTable
from logmark.logs.column_names import fold, matches, unnamed
from logmark.logs.inference.checks import check_names
from logmark.logs.inference.table_shape import VALUE_NAMES
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.passed_over import notes_on
from logmark.logs.profiles.column_profile import profile_columns
from logmark.logs.profiles.log_profile import Agreement, LogProfile, TableProfile
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import Schema, SourceSpec

NO_READING = (-999, -999.9, -9999, -9999.9, -99999, -32768)


@dataclass
class LoadedLog:
    """The rows of a log, or of some of its files. Only the profile needs to leave the machine."""

    entities: Entities
    profile: LogProfile


def load_log(
    inputs: dict[str, Any],
    options: ReadOptions,
    start: Schema,
    *,
    part: bool = False,
    agreed: Agreement | None = None,
) -> LoadedLog:
    """Read named files and frames. With `part` they are only some of a log's, perhaps read as `agreed`."""
    remarks: list[str] = []
    known, cell_types = agreed.schema if agreed else start, types_for(start, options)
    if agreed:
        cell_types.units |= agreed.units
        cell_types.types |= dict.fromkeys(agreed.text, "text")
    pad = agreed is not None and not start.channels
    loader = FileLoader(options, known, cell_types, remarks, part or len(inputs) > 1, part, pad)
    tables, passed_over = loader.read(inputs), tuple(loader.passed_over)
    del loader  # it holds the frames
    if agreed:
        tables.sort(key=lambda table: known.sources.index(table.known) if table.known else len(known.sources))
    if not part:  # at once, since a wrong name leads to other errors
        if passed_over and not tables:
            raise InputError(" ".join(["Found no log.", *notes_on(passed_over)]))
        check_names([_profile(table, table.source, {}, {}) for table in tables], options)
    cell_types.na = known.na if agreed or start.channels or start.na else _no_reading_marks(tables)
    for table in tables if cell_types.na != start.na else ():
        table.rows = replace(table.rows, frame=cell_types.without_sentinels(table.rows.frame))
    zone = known.zone or next((table.zone for table in tables if table.zone), None)
    parts, clocks, extent = on_clocks(tables, zone, options, remarks, start.infers_clock)
    sources, signals = to_signals(tables, parts, options, cell_types, remarks)
    entities = {
        entity: {key: signal for key, signal in own.items() if not matches(signal.name, options.ignore)}
        for entity, own in joined_by_entity(signals).items()
    }
    profile = LogProfile(
        tables=tuple(map(_profile, tables, sources, parts, signals)),
        columns=profile_columns(entities, clocks, start, options),
        entities=tuple(entities),
        clocks=clocks,
        zone=zone,
        na=cell_types.na,
        units=cell_types.units,
        extent=tuple(extent),
        remarks=tuple(remarks),
        passed_over=passed_over,
    )
    return LoadedLog(entities, profile)


def _profile(
    table: SourceTable, source: SourceSpec, rows: EntityRows, signals: EntitySignals
) -> TableProfile:
    return TableProfile(
        source,
        known=table.known is not None,
        labelled=table.labels is not None,
        rows=sum(map(len, rows.values())),
        spans_time=any(np.ptp(own.times) > 0 for own in rows.values()),
        columns=tuple(table.rows.frame.columns),
        signals=tuple(dict.fromkeys(signal.name for own in signals.values() for signal in own)),
        housekeeping=table.housekeeping,
    )


def types_for(schema: Schema, options: ReadOptions) -> ColumnTypes:
    """The types of the cells that the schema or the options already settle."""
    types = {}
    declared = {name for source in schema.sources for name in source.declared}  # these are no file's columns
    for channel, spec in zip(schema.channels, schema.specs, strict=True):
        if spec.signal in declared:
            continue
        if channel.kind == "category" or spec.level is not None:
            types[fold(spec.signal)] = "text"
        elif channel.kind != "flag" and spec.aggregation != "sum":
            types |= {fold(name): "number" for name in (spec.signal, spec.longitude, spec.accuracy) if name}
    for name, kind in (options.types or {}).items():
        if kind != "flag":
            types[fold(name)] = "text" if kind == "category" else "number"
    types |= {fold(name): "text" for name in (options.by, options.channel) if name}
    values = [options.value, *(source.values[0] for source in schema.sources if len(source.values) == 1)]
    units = {fold(spec.signal): spec.unit for spec in schema.specs if spec.signal not in declared}
    mixed = VALUE_NAMES | set(map(fold, filter(None, values)))
    counted = [options.channel or "", *(key for source in schema.sources for key in source.keys)]
    counted += [name for source in schema.sources for name in source.columns if schema.plain_messages]
    return ColumnTypes(
        several(options.na),
        types=types,
        mixed=mixed,
        units=units,
        keeps_messages=any(fold(name) == "message" or unnamed(name) for name in counted),
        plain_messages=schema.plain_messages,
    )


def _no_reading_marks(tables: list[SourceTable]) -> tuple[str, ...]:
    """Numbers such as -999 that a column repeats far below all its others."""
    found = set()
    for column in (column for table in tables for column in table.rows.frame if column.dtype.is_numeric()):
        low: Any = column.min()
        if low in NO_READING and (column == low).sum() == (column < low / 3).sum() > 1:
            found.add(f"{low:g}")
    return tuple(sorted(found))
