"""Files as tables: stacked where their columns agree, and otherwise a source each."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError
from logmark._core.parallel import map_ordered
from logmark._core.text import counted, several
from logmark.logs.assemble.declared_tables import misfit, read_declared
from logmark.logs.assemble.file_names import common_name
from logmark.logs.assemble.headerless import with_headerless_parts
from logmark.logs.assemble.overlaps import devices, filtered, not_repeated, not_superseded
from logmark.logs.assemble.rows import stack_rows, timed
from logmark.logs.assemble.source_tables import (
    SourceTable,
    check_unread,
    known_source,
    split_labels,
    stackable,
    time_columns,
    with_columns,
)
from logmark.logs.column_names import distinct, lookup, unnamed
from logmark.logs.exports.export_protocol import DeclaredTable
from logmark.logs.exports.known_exports import declared_tables, exports_for
from logmark.logs.formats.containers import InputFile
from logmark.logs.formats.dataframes import from_frame
from logmark.logs.formats.known_formats import raw_batches
from logmark.logs.formats.open_file import EmptyFile, naming, opened
from logmark.logs.formats.unpacking import Unpacker
from logmark.logs.inference.time_column import unfolded
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.parsing.datetimes import AmbiguousDates
from logmark.logs.passed_over import UNDATED, UNREADABLE, PassedOver
from logmark.logs.read_options import ReadOptions
from logmark.logs.reading_progress import reading_part
from logmark.logs.schema import BY_FILE, Schema, SourceSpec
from logmark.logs.table_reader import in_own_pages, no_rows, stack, typed_table

FEWEST_ROWS = 10  # of a table that was found beside a longer one


@dataclass
class FileLoader:
    """Reads files and frames as tables.

    `schema` has the sources that files may match. `many` says whether the log has several files, and `part`
    whether others are read elsewhere. With `pad` each table gets all the columns of its known source.
    """

    options: ReadOptions
    schema: Schema
    cell_types: ColumnTypes
    notes: list[str]
    many: bool
    part: bool = False
    pad: bool = False
    passed_over: list[PassedOver] = field(default_factory=list)
    _found: dict[str, InputFile] = field(default_factory=dict)
    _owners: dict[str, str] = field(default_factory=dict)  # by file name, where --by goes by the path
    _errors: list[tuple[int, InputError]] = field(default_factory=list)  # with the size of their files
    _unpacker: Unpacker = field(default_factory=Unpacker)
    _plain: list[dict[str, pl.DataFrame]] = field(default_factory=list)  # stacks of frames by file name
    # By export and table name: each part's file name, priority and rows.
    _declared: dict[tuple[str, str], list[tuple[str, int, SourceTable]]] = field(default_factory=dict)

    def read(self, inputs: dict[str, Any]) -> list[SourceTable]:
        """A file that was found rather than named is passed over if it is no log, unless none is one."""
        self._found = {n: each for n, each in inputs.items() if isinstance(each, InputFile) and each.found_as}
        for name, each in inputs.items():
            self._owners[name] = name if self.options.by == BY_FILE else getattr(each, "folder", "")
        shares = np.array([1 + getattr(each, "size", 0) for each in inputs.values()], float)
        shares /= shares.sum()
        with closing(self._unpacker):
            for name, start, share in zip(inputs, shares.cumsum() - shares, shares, strict=True):
                before = len(self.notes)
                with reading_part(start, share), self._passing_over([name], UNREADABLE):
                    try:
                        self._add(name, inputs[name])
                    except EmptyFile:
                        if not self.many:
                            raise
                        self._add_nothing(name, inputs[name])
                if self.many:
                    self.notes[before:] = [_about(name, note) for note in self.notes[before:]]
        return self._tables()

    def _tables(self) -> list[SourceTable]:
        tables = []
        declared = [self._declared_table(parts) for parts in self._declared.values()]
        if not any(unnamed(name) for source in self.schema.sources for name in source.columns[:1]):
            self._plain = with_headerless_parts(self._plain, self.options)
        sizes = [sum(map(len, files.values())) for files in self._plain]
        for files, size in zip(self._plain, sizes, strict=True):
            if size < FEWEST_ROWS and (declared or size < max(sizes)) and files.keys() <= self._found.keys():
                self._pass_over(list(files), UNDATED)
                continue
            with self._passing_over(list(files), UNDATED):
                tables += self._plain_tables(files)
        if self._errors and not (tables or declared or self.part):
            raise max(self._errors, key=lambda each: each[0])[1]
        return tables + declared

    @contextmanager
    def _passing_over(self, names: list[str], reason: str) -> Iterator[None]:
        remarks = len(self.notes)
        try:
            yield
        except InputError as error:
            if isinstance(error, LimitError | AmbiguousDates) or not self._found.keys() >= set(names):
                raise
            del self.notes[remarks:]
            self._errors.append((sum(self._found[name].size for name in names), type(error)(str(error))))
            self._pass_over(names, reason)

    def _pass_over(self, names: list[str], reason: str) -> None:
        self.passed_over += [PassedOver(reason, self._found[name].found_as) for name in names]
        starts = tuple(f"{name}: " for name in names)
        self.notes[:] = [note for note in self.notes if not note.startswith(starts)]

    def _add(self, name: str, source: Any) -> None:
        """Read a file or frame: as an export if one recognises it, and otherwise as a plain table."""
        cell_types, exports = replace(self.cell_types), exports_for(self.schema)
        if isinstance(source, InputFile):
            with opened(source, self.options, cell_types, self.notes, self._unpacker) as file:
                if found := declared_tables(file, exports):
                    return self._add_export(name, source, *found)
                batches = map_ordered(in_own_pages, raw_batches(file), 1 if file.is_small else -1)
                frame = typed_table(batches, cell_types, self.notes)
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
            raise naming(name, error) from None
        except pl.exceptions.PolarsError as error:
            raise naming(name, misfit(error)) from None
        return self._add_plain(name, unfolded(frame))

    def _add_nothing(self, name: str, source: Any) -> None:
        if not self.many:
            raise no_rows(source)
        if name in self._found:
            self._pass_over([name], UNDATED)
        else:
            self.notes.append(f"{name} has no rows.")

    def _add_export(self, name: str, source: Any, export: str, tables: Iterable[DeclaredTable]) -> None:
        """All of a file's tables, or on an error none."""
        read = [
            (table.name, table.priority, read_declared(export, table, self.options, self.schema, self.notes))
            for table in tables
            if len(table.frame)
        ]
        for table_name, priority, table in read:
            self._declared.setdefault((export, table_name), []).append((name, priority, table))
        if not read:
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
            raise type(error)(f"{names[0]}: {error}" if self.many or self._found else str(error)) from None
        source = SourceSpec(common_name(names), tuple(frame.columns), spec)
        table = SourceTable(source, *split_labels(rows, options.by), zone, known)
        if len(names) == 1 and not options.by:
            return [table]
        assert rows.origin is not None
        file = np.searchsorted(np.cumsum([len(part) for part in files.values()]), rows.origin, "right")
        table = self._labelled(table, names, file)
        if len(names) == 1:
            return [table]
        new = not_repeated(table, file)
        if table.labels is not None or not (apart := devices(table.rows, file, names, new)):
            return [filtered(table, new)]
        return [
            replace(
                filtered(table, own),
                source=replace(source, name=name),
                known=known_source(self.schema, name, source.columns),
            )
            for name, own in apart.items()
            if own.any()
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
        used = {name for table in tables for name in table.source.columns if name not in table.housekeeping}
        unused = (name for table in tables for name in table.housekeeping if name not in used)
        table = replace(
            tables[0],
            source=replace(tables[0].source, declared=tuple(meanings)),
            rows=stack_rows([table.rows for table in tables]),
            labels=pl.concat(labels) if labels else None,
            meanings=meanings,
            housekeeping=tuple(dict.fromkeys(unused)),
        )
        places = {name: at for at, name in enumerate(names)}
        file = np.repeat([places[name] for name, *_ in parts], sizes)
        table = self._labelled(table, names, file)
        priorities = np.repeat([priority for _, priority, _ in parts], sizes)
        if len(np.unique(priorities)) > 1:
            kept = not_superseded(table, priorities)
            table, file = filtered(table, kept), file[kept]
        return filtered(table, not_repeated(table, file)) if len(names) > 1 else table

    def _labelled(self, table: SourceTable, names: list[str], file: Array) -> SourceTable:
        if table.labels is None and any(self._owners[name] for name in names):
            return replace(table, labels=pl.Series([self._owners[n] or n for n in names]).gather(file))
        if table.labels is not None and (lost := table.labels.null_count()):
            self.notes.append(f"Left out {counted(lost, 'row')} with no {table.labels.name}.")
        return table


def _about(name: str, note: str) -> str:
    """A note that counts lines or rows says whose, since the same count in another file is another loss."""
    return (
        f"{name}: {note}"
        if re.match(r"(Skipped |Left out )?\d", note) and name not in note.split()[:1]
        else note
    )


def _respelled(names: tuple[str, ...], frame: pl.DataFrame) -> tuple[str, ...]:
    return tuple(lookup(name, frame.columns) or name for name in names)
