"""How files that were read apart come to one way of reading them all."""

from collections.abc import Sequence
from dataclasses import replace

from logmark._core.errors import InputError
from logmark.logs.assemble.entities import shared_signals
from logmark.logs.assemble.file_names import common_name
from logmark.logs.assemble.source_tables import known_source, stackable
from logmark.logs.column_names import fold, unnamed
from logmark.logs.inference.checks import check_names
from logmark.logs.profiles.log_profile import Agreement, LogProfile, TableProfile
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import Schema, SourceSpec


def agree(files: Sequence[LogProfile], start: Schema, options: ReadOptions) -> Agreement:
    """From a profile of each file on its own."""
    tables = [table for file in files for table in file.tables]
    _check_headers([table.source for table in tables])
    check_names(tables, options)
    stacks: list[list[TableProfile]] = []
    for table in sorted(tables, key=lambda table: bool(table.source.table)):
        if not table.known:
            if (found := next((s for s in stacks if _alike(s[0].source, table.source)), None)) is None:
                stacks.append(found := [])
            found.append(table)
    everything = [*stacks, *([known] if (known := [table for table in tables if table.known]) else [])]
    keys = [{fold(name) for table in own for name in table.signals} for own in everything]
    shared = shared_signals([own[0].source for own in everything], keys)
    sources = [replace(_stacked(own), shared=names) for own, names in zip(stacks, shared, strict=False)]
    zone = next((file.zone for file in files if file.zone), None)
    na = start.na or tuple(sorted({mark for file in files for mark in file.na}))
    cells = {(key, column.cells) for file in files for key, column in file.columns.items()}
    return Agreement(
        replace(start, zone=zone, na=na, sources=(*start.sources, *sources)),
        {key: unit for file in reversed(files) for key, unit in file.units.items()},
        frozenset(key for key, kind in cells if kind == "text" and (key, "number") in cells),
    )


def _check_headers(sources: list[SourceSpec]) -> None:
    """A file that may continue another cannot be read apart from it."""
    bare = [source for source in sources if all(map(unnamed, source.columns))]
    widths = {len(source.columns) for source in sources if not all(map(unnamed, source.columns))}
    if part := next((source for source in bare if len(source.columns) in widths), None):
        raise InputError(
            f"{part.name!r} has no header, and a worker cannot take it from another file. "
            "For --scheduler, give each part of a split file its own."
        )


def _alike(source: SourceSpec, other: SourceSpec) -> bool:
    if source.table or other.table:
        return (source.name, source.table) == (other.name, other.table)
    return stackable(source.columns, other.columns)


def _stacked(tables: list[TableProfile]) -> SourceSpec:
    """One source for several files. It has all their columns, and the layout of the longest."""
    sources = [table.source for table in tables]
    orders = {source.time.order: source.name for source in sources if source.time.order}
    if len(orders) > 1:
        ways = " and ".join(f"{order} in {name}" for order, name in orders.items())
        raise InputError(f"The dates read as {ways}. Say how they are written with --time-format.")
    if sources[0].table:
        return replace(sources[0], declared=tuple(dict.fromkeys(n for s in sources for n in s.declared)))
    columns: dict[str, str] = {}
    for source in sources:
        columns |= {fold(name): name for name in source.columns if fold(name) not in columns}
    longest = max(tables, key=lambda table: table.rows).source
    return replace(
        longest, name=common_name([source.name for source in sources]), columns=tuple(columns.values())
    )


def _agreed_source(source: SourceSpec, agreed: Agreement) -> SourceSpec:
    return known_source(agreed.schema, source.name, source.columns, source.table) or source


def follows(file: LogProfile, agreed: Agreement) -> bool:
    """Whether a file on its own was already read as agreed, so that it need not be read again."""

    def layout(source: SourceSpec) -> tuple[object, ...]:
        return source.declared or source.columns, source.shape, source.keys, source.values, source.shared

    return (
        all(t.known or layout(t.source) == layout(_agreed_source(t.source, agreed)) for t in file.tables)
        and (file.zone, file.na) == (agreed.schema.zone, agreed.schema.na)
        and all(file.units.get(key) == agreed.units.get(key) for key in file.columns)
        and not any(column.cells == "number" and key in agreed.text for key, column in file.columns.items())
    )


def merged(parts: Sequence[LogProfile], agreed: Agreement, start: Schema) -> LogProfile:
    """The whole log's profile, from those of parts that follow the agreement and share no entity."""
    conformed = []
    for part in parts:
        sources = {table.source: _agreed_source(table.source, agreed) for table in part.tables}
        if not start.sources and len(set(sources.values())) < len(part.tables):
            raise InputError(
                f"Files that have no {start.by!r} column cover the same times with the same columns. "
                "For --scheduler, join them into one file, with a column name for each."
            )
        tables = [
            replace(t, source=sources[t.source], known=sources[t.source] in start.sources)
            for t in part.tables
        ]
        columns = {key: replace(each, source=sources[each.source]) for key, each in part.columns.items()}
        conformed.append(replace(part, tables=tuple(tables), columns=columns))
    whole, order = LogProfile.merge(conformed), agreed.schema.sources
    ordered = sorted(whole.tables, key=lambda t: order.index(t.source) if t.source in order else len(order))
    return replace(whole, tables=tuple(ordered), zone=agreed.schema.zone, na=agreed.schema.na)
