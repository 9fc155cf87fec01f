"""Files as tables: stacked where their columns agree, and otherwise a source each."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.text import counted, several
from logmark.logs.assemble.declared_tables import read_declared
from logmark.logs.assemble.rows import Rows, stack_rows, timed
from logmark.logs.assemble.source_tables import (
    SourceTable,
    check_unread,
    common_name,
    known_source,
    split_labels,
    stackable,
    time_columns,
    with_columns,
)
from logmark.logs.column_names import distinct, lookup
from logmark.logs.exports.export_protocol import DeclaredTable
from logmark.logs.exports.known_exports import declared_tables, exports_for
from logmark.logs.formats.containers import InputFile
from logmark.logs.formats.dataframes import from_frame
from logmark.logs.formats.known_formats import raw_batches
from logmark.logs.formats.open_file import opened
from logmark.logs.inference.time_column import unfolded
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import BY_FILE, Schema, SourceSpec
from logmark.logs.table_reader import in_own_pages, no_rows, stack, typed_table


@dataclass
class FileLoader:
    """Collects files with `add`, and gives their `tables`.

    `schema` has the sources that files may match. `many` says whether the log has several files, and with
    `pad` each table gets all the columns of its known source.
    """

    options: ReadOptions
    schema: Schema
    cell_types: ColumnTypes
    notes: list[str]
    many: bool
    pad: bool = False
    _plain: list[dict[str, pl.DataFrame]] = field(default_factory=list)  # stacks of frames by file name
    # By export and table name: each part's file name, priority and rows.
    _declared: dict[tuple[str, str], list[tuple[str, int, SourceTable]]] = field(default_factory=dict)

    def add(self, name: str, source: Any) -> None:
        """Read a file or frame: as an export if one recognises it, and otherwise as a plain table."""
        cell_types, exports = replace(self.cell_types), exports_for(self.schema)
        if isinstance(source, InputFile):
            with opened(source, self.options, cell_types, self.notes) as file:
                if found := declared_tables(file, exports):
                    return self._add_export(name, source, *found)
                frame = typed_table(map(in_own_pages, raw_batches(file)), cell_types, self.notes)
        else:
            frame = typed_table([from_frame(source)], cell_types, self.notes)
        if frame.is_empty():
            return self._add_nothing(name, source)
        # A user who names its columns wants the table as it is.
        named = (*several(self.options.time), self.options.channel, self.options.value)
        if any(lookup(each, frame.columns) for each in named if each):
            exports = []
        try:
            if found := declared_tables(frame, exports):
                return self._add_export(name, source, *found)
        except InputError as error:
            raise type(error)(f"Cannot read {name}: {str(error).rstrip('.')}.") from None
        return self._add_plain(name, unfolded(frame))

    def tables(self) -> list[SourceTable]:
        plain = [table for files in self._plain for table in self._plain_tables(files)]
        return plain + [self._declared_table(parts) for parts in self._declared.values()]

    def _add_nothing(self, name: str, source: Any) -> None:
        if not self.many:
            raise no_rows(source)
        self.notes.append(f"{name} has no rows.")

    def _add_export(self, name: str, source: Any, export: str, tables: Iterable[DeclaredTable]) -> None:
        empty = True
        for table in (table for table in tables if len(table.frame)):
            empty, read = False, read_declared(export, table, self.options, self.schema, self.notes)
            self._declared.setdefault((export, table.name), []).append((name, table.priority, read))
        if empty:
            self._add_nothing(name, source)

    def _add_plain(self, name: str, frame: pl.DataFrame) -> None:
        for files in self._plain:
            columns = next(iter(files.values())).columns
            if stackable(columns, frame.columns):
                spelled = distinct(lookup(own, columns) or own for own in frame.columns)
                files[name] = frame.rename(dict(zip(frame.columns, spelled, strict=True)))
                return
        self._plain.append({name: frame})

    def _plain_tables(self, files: dict[str, pl.DataFrame]) -> list[SourceTable]:
        frame, names, options = stack(files.values()), list(files), self.options
        known = known_source(self.schema, names[0], frame.columns)
        if self.many:  # --time may name each source's column
            options = replace(options, time=[n for n in several(options.time) if lookup(n, frame.columns)])
        try:
            spec = time_columns(frame, known, options)
            if self.pad and known:
                frame = with_columns(frame, known.columns)
                spec = replace(spec, start=_respelled(spec.start, frame), end=_respelled(spec.end, frame))
            rows, spec, zone = timed(frame, spec)
            check_unread(frame[spec.start[0]], rows, self.notes)
        except InputError as error:
            raise InputError(f"{names[0]}: {error}" if self.many else str(error)) from None
        source = SourceSpec(common_name(names), tuple(frame.columns), spec)
        table = SourceTable(source, *split_labels(rows, options.by), zone, known)
        if len(names) == 1 and not options.by:
            return [table]
        assert rows.origin is not None
        file = np.searchsorted(np.cumsum([len(part) for part in files.values()]), rows.origin, "right")
        table = self._labelled(table, names, file)
        if len(names) == 1:
            return [table]
        new = _not_repeated(table, file)
        if table.labels is not None or new.mean() <= 0.8 or not _side_by_side(table.rows, file, len(names)):
            return [_filtered(table, new)]
        return [
            replace(
                _filtered(table, file == at),
                source=replace(source, name=name),
                known=known_source(self.schema, name, source.columns),
            )
            for at, name in enumerate(names)
            if (file == at).any()
        ]

    def _declared_table(self, parts: list[tuple[str, int, SourceTable]]) -> SourceTable:
        tables, names = [table for *_, table in parts], list(dict.fromkeys(name for name, *_ in parts))
        sizes = [len(table.rows) for table in tables]
        labels = [table.labels for table in tables if table.labels is not None]
        if 0 < len(labels) < len(tables):
            raise InputError(
                f"Only some files of {tables[0].source.name} have the column {self.options.by!r}."
            )
        meanings = {name: meaning for table in tables for name, meaning in table.meanings.items()}
        for name, meaning in (pair for table in tables for pair in table.meanings.items()):
            if meaning.unit and meanings[name].unit not in ("", meaning.unit):
                raise InputError(
                    f"Some files give {name} in {meaning.unit} and others in {meanings[name].unit}. "
                    "Export them again in one unit."
                )
        table = replace(
            tables[0],
            source=replace(tables[0].source, declared=tuple(meanings)),
            rows=stack_rows([table.rows for table in tables]),
            labels=pl.concat(labels) if labels else None,
            meanings=meanings,
            housekeeping=tuple(dict.fromkeys(name for table in tables for name in table.housekeeping)),
        )
        file = np.repeat([names.index(name) for name, *_ in parts], sizes)
        table = self._labelled(table, names, file)
        priorities = np.repeat([priority for _, priority, _ in parts], sizes)
        if len(np.unique(priorities)) > 1:
            kept = _not_superseded(table, priorities)
            table, file = _filtered(table, kept), file[kept]
        return _filtered(table, _not_repeated(table, file)) if len(names) > 1 else table

    def _labelled(self, table: SourceTable, names: list[str], file: Array) -> SourceTable:
        if table.labels is None and self.options.by == BY_FILE:
            return replace(table, labels=pl.Series(names).gather(file))
        if table.labels is not None and (lost := table.labels.null_count()):
            self.notes.append(f"Left out {counted(lost, 'row')} with no {table.labels.name}.")
        return table


def _respelled(names: tuple[str, ...], frame: pl.DataFrame) -> tuple[str, ...]:
    return tuple(lookup(name, frame.columns) or name for name in names)


def _filtered(table: SourceTable, kept: Array) -> SourceTable:
    labels = None if table.labels is None else table.labels.filter(kept)
    return replace(table, rows=table.rows.take(kept), labels=labels)


def _not_repeated(table: SourceTable, file: Array) -> Array:
    """The rows that no earlier file has. Exports made on different days overlap."""
    rows = table.rows
    columns = [
        pl.Series(rows.times),
        *(c for c in rows.frame if not (c.dtype.is_nested() or table.one_per_time)),
    ]
    columns += [] if table.labels is None else [table.labels]
    content = pl.DataFrame([column.alias(str(at)) for at, column in enumerate(columns)]).hash_rows()
    hashes = pl.DataFrame({"file": file, "content": content})
    return hashes.select(pl.col("file") == pl.col("file").min().over("content")).to_series().to_numpy()


def _not_superseded(table: SourceTable, priorities: Array) -> Array:
    """The rows whose middle lies outside the time from the first to the last row of each higher priority."""
    starts, lengths = table.rows.times, table.rows.lengths
    rows = pl.DataFrame({"start": starts, "end": starts if lengths is None else starts + lengths})
    rows = rows.with_columns(priority=priorities, entity=0 if table.labels is None else table.labels)
    covered = pl.lit(False)
    for level in np.unique(priorities)[1:].tolist():
        own = pl.col("priority") == level
        first, last = pl.col("start").filter(own).min(), pl.col("end").filter(own).max()
        inside = ((pl.col("start") + pl.col("end")) // 2).is_between(
            first.over("entity"), last.over("entity")
        )
        covered |= (pl.col("priority") < level) & inside.fill_null(False)
    return rows.select(~covered).to_series().to_numpy()


def _side_by_side(rows: Rows, file: Array, files: int) -> bool:
    """Whether files cover the same time and no column tells them apart, so that they are separate devices."""
    times = [rows.times[file == at] for at in range(files)]
    spans = sorted(tuple(np.quantile(own, [0.02, 0.98], method="nearest")) for own in times if len(own))
    overlap = sum(max(0, min(a[1], b[1]) - b[0]) for a, b in pairwise(spans))
    return overlap > 0.5 * sum(last - first for first, last in spans[1:]) and not _labelled_by_file(
        rows, file
    )


def _labelled_by_file(rows: Rows, file: Array) -> bool:
    """Whether a column already tells the files apart, as in a long log saved one channel to a file."""
    files = len(np.unique(file))
    pairs = (
        pl.DataFrame({"file": file, "label": column}) for column in rows.frame if column.dtype == pl.String
    )
    return any(pair.n_unique() == pair["label"].n_unique() == files for pair in pairs)
