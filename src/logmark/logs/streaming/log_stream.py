"""`LogStream`: lines as they come, to the steps that `read_log` would give."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError, unknown
from logmark._core.text import brief, several
from logmark.logs.assemble.entities import without_ignored
from logmark.logs.assemble.files import known_source
from logmark.logs.assemble.rows import Rows, by_entity, timed
from logmark.logs.assemble.signals import Signal, signals_of
from logmark.logs.column_names import fold, lookup, matches
from logmark.logs.formats.tabular.delimited import Problems
from logmark.logs.inference.channel_kinds import is_mark
from logmark.logs.inference.infer_schema import extend, grouped, known_signals
from logmark.logs.inference.profile import Survey
from logmark.logs.inference.table_shape import adapted_shape
from logmark.logs.inference.time_column import adapted, check_format, find_time
from logmark.logs.parsing.column_types import texts, without
from logmark.logs.parsing.datetimes import ORDERS
from logmark.logs.read import DEFAULTS, types_for, with_options
from logmark.logs.read_options import ReadOptions
from logmark.logs.resample.aggregate import build, span
from logmark.logs.resample.grid import Clock, Grid
from logmark.logs.schema import BY_FILE, Schema, SourceSpec
from logmark.logs.streaming.line_reader import Lines
from logmark.logs.streaming.watermark import EntityBuffer
from logmark.logs.timeline import Timeline

# A longer gap is not filled in: the entity starts afresh after it.
MOST_FILLED = 2_000_000
# The readings of a new column that it takes to tell its kind.
EVIDENCE = 50


class LogStream:
    """Turn CSV (header first) or JSON Lines into timelines, piece by piece, as `schema` says.

    A step is complete once a later row of its entity has come. A row whose time leaps ahead waits for the
    next ones, so that one wrong time cannot make the rest late. `schema` grows as new levels, places and
    columns appear. Of `options`, it uses time, time_format, tz, by, na and ignore. `entity` is the name for
    a schema read with `by="file"`. The stream can be saved with `logmark.save` between feeds.
    """

    def __init__(self, schema: Schema, options: ReadOptions = DEFAULTS, *, entity: str | None = None) -> None:
        check_format(options.time_format)
        self.schema = with_options(schema, options)
        self.entity = entity
        self.count = 0  # lines fed so far
        self._time = several(options.time), options.time_format
        self._lines = Lines()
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

    def _advance(self, new: list[str], closing: bool) -> tuple[list[Timeline], list[str]]:
        lines = [line for _, line in self._waiting] + list(new)
        waited = np.array([number for number, _ in self._waiting], np.int64)
        numbers = np.concatenate([waited, np.arange(len(new)) + self.count + 1])
        if not self._lines.begun:
            lines = [line.rstrip("\r\n").lstrip("\ufeff") for line in lines]
            start = self._lines.begin(lines, self.schema)
            if start is None:
                if closing and sum(bool(line.strip()) for line in lines) > 1:
                    raise self._lines.no_header(self.schema)
                self._waiting, self.count = (
                    list(zip(numbers.tolist(), lines, strict=True)),
                    self.count + len(new),
                )
                return [], []
            lines, numbers = lines[start:], numbers[start:]
        problems: Problems = []
        remarks: list[str] = []
        waiting: list[int] = []
        timelines: list[Timeline] = []
        for entity, rows in self._rows(lines, problems, remarks).items():
            timelines += self._take(entity, rows, closing, waiting, problems, remarks)
        if closing:
            timelines += [chunk for entity in self._buffers for chunk in self._give(entity, None)]
        self._waiting = [(int(numbers[at]), lines[at]) for at in sorted(waiting)]
        self.count += len(new)
        messages = [f"Skipped line {numbers[at]}: {why}." for at, why in sorted(problems)]
        return _joined(timelines, self.schema), messages + list(dict.fromkeys(remarks))

    def _rows(self, lines: list[str], problems: Problems, remarks: list[str]) -> dict[str | None, Rows]:
        """Each entity's rows, whose `origin` is their line's position."""
        cell_types = types_for(self.schema, ReadOptions(by=self.schema.by, na=self.schema.na))
        cell_types.decimal = self._decimal
        cell_types.separator = self._lines.layout.delimiter if self._lines.layout else ","
        frame, kept = self._lines.parse(lines, cell_types.text, problems)
        frame = cell_types.apply(frame, remarks)
        self._decimal = cell_types.decimal
        try:
            source = self._source or (self._layout(frame) if len(frame) else None)
        except InputError:
            if self._lines.layout and len(frame) > 1:
                raise
            source = None
        if source is None or not len(frame):
            problems += [(at, "it has no readable time") for at in kept]
            return {}
        frame = _with_columns(frame, source.columns)
        rows, spec, _ = timed(frame, source.time)
        assert rows.origin is not None
        if len(rows):  # one order of day and month holds for the whole stream
            self._source = replace(source, time=replace(spec, format=spec.format or spec.order))
        problems += [(at, "it has no readable time") for at in np.delete(kept, rows.origin)]
        rows = replace(rows, origin=kept[rows.origin])
        by = self.schema.by and lookup(self.schema.by, rows.frame.columns)
        if not by:
            return {self.entity: without_ignored(rows, self.schema.ignore)} if len(rows) else {}
        labels = texts(rows.frame[by])
        problems += [(at, f"it has no {by}") for at in rows.origin[labels.is_null().to_numpy()]]  # type: ignore[index]
        rows = replace(rows, frame=without(rows.frame, [by]))
        return by_entity(without_ignored(rows, self.schema.ignore), labels)

    def _layout(self, frame: pl.DataFrame) -> SourceSpec:
        by, (time, format) = self.schema.by, self._time
        if by and by != BY_FILE and not lookup(by, frame.columns) and self._lines.layout:
            raise unknown("--by column", by, frame.columns)
        known = known_source(self.schema, self.entity or "", frame.columns) or self.schema.sources[0]
        spec = find_time(frame, time, format) if time else adapted(known.time, frame)
        spec = replace(
            spec, format=format or spec.format, order=format if format in ORDERS else known.time.order
        )
        columns = [*frame.columns, *([by] if by and by != BY_FILE and not lookup(by, frame.columns) else [])]
        source = SourceSpec(known.name, tuple(columns), spec)
        rest = [name for name in columns if name not in (*spec.start, *spec.end, by)]
        return adapted_shape(known, source, rest) or source

    def _take(
        self,
        entity: str | None,
        rows: Rows,
        closing: bool,
        waiting: list[int],
        problems: Problems,
        remarks: list[str],
    ) -> list[Timeline]:
        """Add the rows that are in time to their lane, and return the steps that they complete."""
        assert rows.origin is not None
        assert self._source is not None
        buffer = self._buffers.setdefault(entity, EntityBuffer(Clock(self.schema.zone)))
        trial = deepcopy(buffer.clock)  # a stray row must not teach the real one
        rows.teach(trial)
        placed = buffer.on_clock(rows, trial, self._source.shape == "wide")
        index = Grid(self.schema.step, self.schema.slack, trial).index(placed.times)
        skipped, stop = buffer.sift(index, self.schema.step, closing)
        problems += [(int(rows.origin[at]), why) for at, why in skipped.items()]
        waiting += rows.origin[stop:].tolist()
        good = np.delete(np.arange(stop), list(skipped))
        if not len(good):
            return []
        leaps = (
            np.diff(index[good], prepend=index[good[0]] if buffer.next is None else buffer.next) > MOST_FILLED
        )
        timelines = []
        for at, part in enumerate(np.split(good, np.flatnonzero(leaps))):
            if at:
                timelines += self._give(entity, None)
                buffer.next = None
                remarks.append(f"The clock leapt by over {MOST_FILLED:,} steps, which are not filled in.")
            if len(part):
                rows.take(part).teach(buffer.clock)
                self._add(entity, placed.take(part).in_order(), index[part], remarks)
                timelines += self._give(entity, int(index[part[-1]]))
        return timelines

    def _add(self, entity: str | None, rows: Rows, index: Array, remarks: list[str]) -> None:
        assert self._source is not None
        buffer, schema = self._buffers[entity], self.schema
        buffer.next = int(index[0]) if buffer.next is None else buffer.next
        buffer.newest = int(rows.times[-1])
        cell_types = replace(types_for(schema, ReadOptions(na=schema.na)), decimal=self._decimal)
        unwanted = set(map(fold, schema.ignored))
        for signal in signals_of(rows, self._source, cell_types, remarks):
            usable = not signal.values.dtype.is_nested() and not matches(signal.name, schema.ignore)
            if usable and fold(signal.name) not in unwanted:
                buffer.add(fold(signal.name), signal)
        known = known_signals(schema)
        known |= {
            key for key, signal in buffer.signals.items() if key not in known and not _tells(signal, schema)
        }
        survey = Survey.of({entity: buffer.signals}, {entity: buffer.clock}, known, DEFAULTS)
        self.schema = extend(schema, survey, DEFAULTS, hindsight=False)
        if survey.kinds:
            self.schema = grouped(self.schema, [], DEFAULTS)
            names = brief([survey.first(key).name for key in survey.kinds])
            remarks.append(f"The model has no routine for {names}, which is new or has begun to vary.")
        for name in self.schema.ignored[len(schema.ignored) :]:
            del buffer.signals[fold(name)]

    def _give(self, entity: str | None, stop: int | None) -> list[Timeline]:
        """The lane's steps up to `stop`, or all that it has."""
        buffer, schema = self._buffers[entity], self.schema
        grid = Grid(schema.step, schema.slack, buffer.clock)
        if buffer.next is None or not buffer.signals:
            return []
        stop = span(buffer.signals, grid)[1] if stop is None else stop
        if stop <= buffer.next:
            return []
        timeline = build(entity, buffer.signals, schema, grid, buffer.next, stop)
        buffer.next = stop
        undecided = buffer.signals.keys() - known_signals(schema)
        buffer.trim(int(grid.starts(stop, stop + 1)[0]) - grid.early, dict.fromkeys(undecided, EVIDENCE))
        return [timeline]


def _tells(signal: Signal, schema: Schema) -> bool:
    """Whether a signal's kind can be told: by enough readings, or by a mark in a column that was blank."""
    if signal.values.count() >= EVIDENCE:
        return True
    return any(lookup(signal.column, source.columns) for source in schema.sources) and is_mark(signal)


def _with_columns(frame: pl.DataFrame, names: tuple[str, ...]) -> pl.DataFrame:
    """The frame with these columns under these names, since lines of JSON may lack or respell a key."""
    spelled = {name: lookup(name, frame.columns) for name in names}
    absent = [pl.lit(None, pl.String).alias(name) for name, found in spelled.items() if found is None]
    return frame.rename({found: name for name, found in spelled.items() if found}).with_columns(absent)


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
            chunk = replace(chunks.pop(), **parts)  # type: ignore[arg-type]
        chunks.append(replace(chunk, channels=schema.channels))
    return chunks
