"""A stream's parsed rows as a source table: their times, their entities, and the rows that lack either."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError, unknown
from logmark.logs.assemble.declared_tables import LINE, read_declared
from logmark.logs.assemble.entities import without_ignored
from logmark.logs.assemble.rows import Rows, by_entity, timed
from logmark.logs.assemble.source_tables import (
    SourceTable,
    known_source,
    split_labels,
    time_columns,
    with_columns,
)
from logmark.logs.column_names import lookup
from logmark.logs.exports.export_protocol import DeclaredTable
from logmark.logs.exports.known_exports import declared_tables, exports_for
from logmark.logs.formats.format_protocol import Problems
from logmark.logs.inference.table_shape import adapted_shape
from logmark.logs.parsing.datetimes import ORDERS
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import BY_PATH, Schema, SourceSpec


@dataclass
class StreamTables:
    schema: Schema
    options: ReadOptions
    entity: str | None  # of all rows, where no column names one
    has_header: bool
    source: SourceSpec | None  # None until a row has shown the columns

    def table(self, frame: pl.DataFrame, origin: Array, problems: Problems) -> SourceTable | None:
        """The rows that have a time. Their `origin` is their line's position."""
        if not len(frame):
            return None
        if exports := exports_for(self.schema):
            found = declared_tables(frame.with_columns(pl.Series(LINE, origin)), exports)
            if found or all(source.table for source in self.schema.sources):
                return self._export_table(found, origin, problems)
        try:
            source = self.source or self._plain_source(frame)
        except InputError:
            if self.has_header and len(frame) > 1:
                raise
            problems += [(at, "it has no readable time") for at in origin]
            return None
        rows, spec, _ = timed(with_columns(frame, source.columns), source.time)
        assert rows.origin is not None
        problems += [(at, "it has no readable time") for at in np.delete(origin, rows.origin)]
        if not len(rows):
            return None
        # One order of day and month holds for the whole stream.
        self.source = replace(source, time=replace(spec, format=spec.format or spec.order))
        rows = replace(rows, origin=origin[rows.origin])
        return SourceTable(self.source, *split_labels(rows, self.schema.by), None, None)

    def _export_table(
        self, found: tuple[str, Iterable[DeclaredTable]] | None, origin: Array, problems: Problems
    ) -> SourceTable | None:
        if found is None:
            problems += [(at, f"it is no row of {self.schema.sources[0].name}") for at in origin]
            return None
        export, tables = found[0], [table for table in found[1] if len(table.frame)]
        if len(tables) > 1 or any(LINE not in table.frame.columns for table in tables):
            raise InputError(f"A {export} export cannot be read line by line. Use logmark find.")
        if not tables:
            return None
        table = read_declared(export, tables[0], self.options, self.schema, None)
        unread = np.setdiff1d(tables[0].frame[LINE], table.rows.origin)  # type: ignore[arg-type]
        problems += [(at, "it has no readable time") for at in unread]
        return replace(table, source=table.known or table.source) if len(table.rows) else None

    def _plain_source(self, frame: pl.DataFrame) -> SourceSpec:
        by, format = self.schema.by, self.options.time_format
        absent = [by] if by and by not in BY_PATH and not lookup(by, frame.columns) else []
        if absent and self.has_header:
            raise unknown("--by column", by, frame.columns)
        plain = next(source for source in self.schema.sources if not source.table)
        known = known_source(self.schema, self.entity or "", frame.columns) or plain
        spec = replace(
            time_columns(frame, known, self.options), order=format if format in ORDERS else known.time.order
        )
        source = SourceSpec(known.name, (*frame.columns, *absent), spec)
        rest = [name for name in source.columns if name not in (*spec.start, *spec.end, by)]
        return adapted_shape(known, source, rest) or source

    def by_entity(self, table: SourceTable, problems: Problems) -> dict[str | None, Rows]:
        rows = without_ignored(table.rows, self.schema.ignore)
        if table.labels is None:
            return {self.entity: rows}
        assert rows.origin is not None
        problems += [
            (at, f"it has no {table.labels.name}") for at in rows.origin[table.labels.is_null().to_numpy()]
        ]
        return by_entity(rows, table.labels)
