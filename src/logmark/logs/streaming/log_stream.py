"""`LogStream`: lines as they come, to the steps that `read_log` would give."""

from copy import deepcopy
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl

from logmark._core.text import brief, several
from logmark.logs.assemble.load import types_for
from logmark.logs.assemble.signals import Signal, signals_of
from logmark.logs.assemble.source_tables import SourceTable
from logmark.logs.column_names import fold, lookup, matches
from logmark.logs.exports.declare import Meaning
from logmark.logs.formats.format_protocol import LineFormat, Problems
from logmark.logs.formats.known_formats import LINE_FORMATS
from logmark.logs.formats.tabular.delimited import DelimitedText
from logmark.logs.inference.channel_kinds import is_mark
from logmark.logs.inference.infer_schema import NewColumns, extend, grouped
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.profiles.column_profile import known_levels, known_signals, profile_columns
from logmark.logs.read import DEFAULTS, starting_point
from logmark.logs.read_options import ReadOptions
from logmark.logs.resample.aggregate import build
from logmark.logs.resample.grid import Clock, Grid
from logmark.logs.resample.timelines import span, with_places
from logmark.logs.schema import Schema, SourceSpec
from logmark.logs.streaming.stream_lines import (
    NumberedLines,
    find_format,
    grouped_rows,
    other_header,
    parse_rows,
)
from logmark.logs.streaming.stream_tables import StreamTables
from logmark.logs.streaming.watermark import NEVER, EntityBuffer
from logmark.logs.timeline import HOUR, Timeline

# A longer gap is not filled in: the entity starts afresh after it.
MOST_FILLED = 2_000_000
# The readings of a new column that it takes to tell its kind.
EVIDENCE = 50


class LogStream:
    """Turn lines of CSV (header first), JSON or a program's messages into timelines, as `schema` says.

    A step is complete once a later row of its entity has come. A row whose time leaps ahead waits for the
    next ones, so that one wrong time cannot make the rest late. `schema` grows as new levels, places and
    columns appear. Of `options`, it uses time, time_format, year, tz, by, na and ignore. `entity` is the name
    for a schema read with `by="file"`. The stream can be saved with `logmark.save` between feeds.
    """

    def __init__(self, schema: Schema, options: ReadOptions = DEFAULTS, *, entity: str | None = None) -> None:
        self.schema = starting_point(schema, options)[0]
        self.entity = entity
        self.count = 0  # lines fed so far
        self._time = several(options.time), options.time_format, options.year
        self._format: LineFormat | None = None
        self._source: SourceSpec | None = None
        self._decimal: str | None = None
        self._waiting: list[tuple[int, str]] = []  # with their line numbers
        self._buffers: dict[str | None, EntityBuffer] = {}

    def feed(self, lines: list[str]) -> tuple[list[Timeline], list[str]]:
        """The steps that these lines complete, and a message for each skipped line or new channel."""
        return self._advance(lines, closing=False)

    def close(self) -> tuple[list[Timeline], list[str]]:
        """The steps that are still open at the end of the input."""
        return self._advance([], closing=True)

    def expect_repeats(self) -> None:
        """Say that the source starts again, and may repeat rows. Those are then dropped without a message."""
        for buffer in self._buffers.values():
            buffer.repeated = NEVER if buffer.newest is None else buffer.newest

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_format": self._format and (self._format.name, dict(vars(self._format)))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        saved = state["_format"]
        vars(self).update(state, _format=saved and LINE_FORMATS[saved[0]](**saved[1]))

    @property
    def options(self) -> ReadOptions:
        time, format, year = self._time
        return ReadOptions(time=time, time_format=format, year=year, by=self.schema.by, na=self.schema.na)

    def _advance(self, new: list[str], closing: bool) -> tuple[list[Timeline], list[str]]:
        lines = NumberedLines(
            [*(number for number, _ in self._waiting), *range(self.count + 1, self.count + 1 + len(new))],
            [*(text for _, text in self._waiting), *map(str.strip, new, repeat("\r\n\ufeff"))],
        )
        if self._format is None:
            if (found := find_format(lines.texts, self.schema, self.options, closing)) is None:
                self._waiting, self.count = lines.pairs(), self.count + len(new)
                return [], []
            self._format, lines = found[0], lines[found[1] :]
        self.count += len(new)
        timelines, messages = list[Timeline](), list[str]()
        while (header := other_header(self._format, lines.texts, self.schema, self.options)) is not None:
            chunks, told = self._read(self._format, lines[: header[0]], final=True)
            timelines, messages = timelines + chunks, messages + told
            self._format, lines = header[1], lines[header[0] + 1 :]
            names = set(map(fold, header[1].dialect.names))
            if self._source and not names <= set(map(fold, self._source.columns)):
                self._source = None
        chunks, told = self._read(self._format, lines, closing)
        if closing:
            chunks += [chunk for entity in self._buffers for chunk in self._give(entity, None)]
        return _joined(timelines + chunks, self.schema), messages + told

    def _read(
        self, format: LineFormat, lines: NumberedLines, final: bool
    ) -> tuple[list[Timeline], list[str]]:
        """Unless the lines are `final`, those that later ones must complete or confirm are left waiting."""
        lines, unfinished = grouped_rows(format, lines, final)
        cell_types = replace(types_for(self.schema, self.options), decimal=self._decimal)
        frame, origin, problems = parse_rows(format, lines.texts, cell_types)
        remarks: list[str] = []
        waiting: list[int] = []
        timelines: list[Timeline] = []
        frame = cell_types.apply(frame, remarks)
        self._decimal = cell_types.decimal
        has_header = isinstance(format, DelimitedText)
        tables = StreamTables(self.schema, self.options, self.entity, has_header, self._source)
        if table := tables.table(frame, origin, problems):
            self._source = tables.source
            for entity, rows in tables.by_entity(table, problems).items():
                own = replace(table, rows=rows)
                timelines += self._take(entity, own, cell_types, final, waiting, problems, remarks)
        self._waiting = [
            (lines.numbers[at], lines.texts[at]) for at in sorted(set(waiting))
        ] + unfinished.pairs()
        messages = [f"Skipped line {lines.numbers[at]}: {why}." for at, why in sorted(problems)]
        return timelines, messages + list(dict.fromkeys(remarks))

    def _take(
        self,
        entity: str | None,
        table: SourceTable,
        cell_types: ColumnTypes,
        closing: bool,
        waiting: list[int],
        problems: Problems,
        remarks: list[str],
    ) -> list[Timeline]:
        """Add the rows that are in time to their entity's buffer, and return the steps that they complete."""
        buffer = self._buffers.setdefault(entity, EntityBuffer(Clock(self.schema.zone)))
        one_row_a_time = table.source.shape == "wide" and not table.source.table
        rows = buffer.without_repeats(table.rows)
        if not len(rows):
            return []
        if self.schema.infers_clock and HOUR % self.schema.step == 0:
            rows = buffer.with_clock_changes(rows, one_row_a_time and self.schema.step == HOUR)
        assert rows.origin is not None
        trial = deepcopy(buffer.clock)  # a stray row must not change the real one
        rows.teach(trial)
        placed = buffer.on_clock(rows, trial, one_row_a_time)
        index = Grid(self.schema.step, self.schema.slack, trial).index(placed.times)
        skipped, stop = buffer.sift(index, self.schema.step, closing)
        problems += [(int(rows.origin[at]), why) for at, why in skipped.items()]
        waiting += rows.origin[stop:].tolist()
        good = np.delete(np.arange(stop), list(skipped))
        if not len(good):
            return []
        moves = np.diff(index[good], prepend=index[good[0]] if buffer.next is None else buffer.next)
        leaps, timelines = np.flatnonzero((moves > MOST_FILLED) | (moves < 0)), []
        for at, part in enumerate(np.split(good, leaps)):
            if at:
                timelines += self._give(entity, None)
                buffer.next = None
                if moves[leaps[at - 1]] < 0:
                    buffer.signals, buffer.clock = {}, Clock(self.schema.zone)
                    remarks.append("The clock has come back, so the times of the rows before were wrong.")
                else:
                    remarks.append(f"The clock leapt by over {MOST_FILLED:,} steps, which are not filled in.")
            if len(part):
                rows.take(part).teach(buffer.clock)
                taken = placed.take(part).in_order()
                buffer.next = int(index[part[0]]) if buffer.next is None else buffer.next
                buffer.newest = int(taken.times[-1])
                self._add(buffer, signals_of(taken, table.source, table.meanings, cell_types, remarks))
                self._extend_schema(entity, remarks)
                timelines += self._give(entity, int(index[part[-1]]))
        return timelines

    def _add(self, buffer: EntityBuffer, signals: list[Signal]) -> None:
        unwanted, context = (set(map(fold, names)) for names in (self.schema.ignored, self.schema.context))
        for signal in signals:
            key = fold(signal.name)
            if key in context:  # so that no checkpoint holds it
                signal = replace(signal, meaning=Meaning("context"))
            if not (
                signal.values.dtype.is_nested() or key in unwanted or matches(signal.name, self.schema.ignore)
            ):
                buffer.add(key, signal)

    def _extend_schema(self, entity: str | None, remarks: list[str]) -> None:
        """Profile the entity's buffered rows, and append new channels, levels and places."""
        buffer, schema = self._buffers[entity], self.schema
        known, levelled = known_signals(schema), known_levels(schema)
        wanted = {k for k, signal in buffer.signals.items() if k not in known and _may_tell(signal, schema)}
        entities = {entity: buffer.signals}
        columns = profile_columns(
            entities, {entity: buffer.clock}, schema, DEFAULTS, wanted | levelled.keys()
        )
        columns = {k: c for k, c in columns.items() if k in known or c.count >= EVIDENCE or is_mark(c)}
        new = NewColumns.among(columns, schema)
        self.schema = with_places(extend(schema, columns, new, DEFAULTS), entities, hindsight=False)
        if new.decisions:
            self.schema = grouped(self.schema, [], DEFAULTS)
            names = brief([columns[key].name for key in new.decisions])
            remarks.append(f"The model has no routine for {names}, which is new or has begun to vary.")
        for name in self.schema.ignored[len(schema.ignored) :]:
            del buffer.signals[fold(name)]

    def _give(self, entity: str | None, stop: int | None) -> list[Timeline]:
        """The entity's steps up to `stop`, or all that it has."""
        buffer, schema = self._buffers[entity], self.schema
        grid = Grid(schema.step, schema.slack, buffer.clock)
        if buffer.next is None or not buffer.signals:
            return []
        stop = span(buffer.signals, grid)[1] if stop is None else buffer.settled(stop, schema.specs, grid)
        if stop <= buffer.next:
            return []
        timeline = build(entity, buffer.signals, schema, grid, buffer.next, stop)
        buffer.next = stop
        undecided = buffer.signals.keys() - known_signals(schema)
        buffer.trim(int(grid.starts(stop, stop + 1)[0]) - grid.early, dict.fromkeys(undecided, EVIDENCE))
        return [timeline]


def _may_tell(signal: Signal, schema: Schema) -> bool:
    """Whether a signal's kind may show: by enough readings, or by a mark in a column that was blank."""
    count = signal.values.count()
    sparse = 0 < 2 * count <= len(signal.times) and not signal.meaning
    return count >= EVIDENCE or (
        sparse and any(lookup(signal.column, each.columns) for each in schema.sources)
    )


def _joined(timelines: list[Timeline], schema: Schema) -> list[Timeline]:
    """One chunk for each entity's run of steps, all with the schema's channels as they now are."""
    chunks: list[Timeline] = []
    for chunk in sorted(timelines, key=lambda timeline: timeline.entity or ""):
        if added := len(schema.channels) - len(chunk.channels):
            chunk = replace(chunk, values=np.vstack([chunk.values, np.full((added, len(chunk)), np.nan)]))
        if chunks and (last := chunks[-1]).entity == chunk.entity and last.first + len(last) == chunk.first:
            parts = {
                name: np.hstack([vars(last)[name], vars(chunk)[name]])
                for name in ("clock", "observed", "values")
            }
            chunk = replace(chunks.pop(), context=pl.concat([last.context, chunk.context]), **parts)  # type: ignore[arg-type]
        chunks.append(replace(chunk, channels=schema.channels))
    return chunks
