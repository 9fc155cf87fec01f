"""What a worker does: read some files, outline them, and put them on the agreed steps."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from logmark._core.errors import InputError, LimitError
from logmark._core.text import several
from logmark.logs import read as reader
from logmark.logs.assemble.entities import Clocks, on_clocks, to_signals
from logmark.logs.assemble.files import SourceTable, file_names, load_tables
from logmark.logs.assemble.rows import Rows
from logmark.logs.assemble.signals import Signal
from logmark.logs.column_names import fold, lookup
from logmark.logs.inference.frequency import Frequency
from logmark.logs.inference.infer_schema import MOST_LEVELS, extend, known_signals
from logmark.logs.inference.profile import Entities, Survey
from logmark.logs.parsing.column_types import sample
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import BY_FILE, Log, Schema, SourceSpec
from logmark.logs.table_reader import load, stack

NO_TIMES = np.empty(0, np.int64)
HEAD = 20_000  # rows whose times show where the steps should begin
# By entity and key: a column that its files lack, as its name and the key of one that they have.
Blanks = dict[str | None, dict[str, tuple[str, str]]]


@dataclass
class Share:
    """The signals of some of a log's files."""

    tables: list[SourceTable] = field(default_factory=list)  # without their rows
    entities: Entities = field(default_factory=dict)
    clocks: Clocks = field(default_factory=dict)
    rows: int = 0  # that name an entity
    common_rows: int = 0
    na: tuple[str, ...] = ()
    units: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    unusable: InputError | None = None  # why no row is left; an error only if that is so of all files


@dataclass(frozen=True)
class Profile:
    """One signal over a share's entities."""

    verdict: str  # a kind, or a reason to leave it out
    sizes: dict[str | None, int]
    frequencies: dict[str | None, Frequency]
    values: pl.DataFrame  # value, count, first time
    thinned: bool  # whether a few values stand for many


@dataclass(frozen=True)
class Outline:
    share: Share  # without values, and with only the times that the step depends on
    profiles: dict[str, Profile]

    @property
    def common(self) -> bool:
        """Whether it names no entity, and so serves them all."""
        return None in self.share.entities


@dataclass(frozen=True)
class Layouts:
    """What all files must be read with: the schema's devices, zone and missing values, and units."""

    schema: Schema
    units: dict[str, str]


def read_share(
    files: dict[str, str], options: ReadOptions, start: Schema, layouts: Layouts | None = None
) -> Share:
    """Read some files, given by their names in the whole log. `layouts` are the ones agreed for it."""
    share, cell_types = Share(), reader.types_for(start, options)
    paths, known = list(files.values()), layouts.schema if layouts else start
    cell_types.units |= layouts.units if layouts else {}
    try:
        tables = load_tables(paths, options, known, cell_types, share.remarks)
    except InputError as error:
        if len(paths) > 1:
            raise
        # One of several files may be empty, and --time may name another device's column too.
        frame = load(paths[0], replace(cell_types), options.encoding, options.sheet, [], empty=True)
        if frame.is_empty():
            return Share(remarks=[f"{next(iter(files))} has no rows."], unusable=error)
        given = tuple(name for name in several(options.time) if lookup(name, frame.columns))
        try:
            tables = load_tables(paths, replace(options, time=given), known, cell_types, share.remarks)
        except InputError as problem:
            raise InputError(f"{next(iter(files))}: {problem}") from None
    if layouts and not start.sources and len({table.known for table in tables}) < len(tables):
        raise InputError(
            f"Files that have no {options.by!r} column cover the same times with the same columns. "
            "For --scheduler, join them into one file, with a column name for each."
        )
    for table in tables:
        if len(files) == 1:
            table.source = replace(table.source, name=next(iter(files)))
        if options.by == BY_FILE and table.labels is not None and not lookup(BY_FILE, table.source.columns):
            table.labels = table.labels.replace(file_names(paths), list(files))
    share.na, share.units = known.na, cell_types.units
    if not layouts and not start.channels and not start.na:
        share.na = reader._no_reading_marks(tables)
    if share.na != start.na:
        cell_types.na = share.na
        for table in tables:
            table.rows = replace(table.rows, frame=cell_types.without_sentinels(table.rows.frame))
        share.remarks.append(f"Read {' and '.join(share.na)} as missing.")
    zone = known.zone or next((table.zone for table in tables if table.zone), None)
    try:
        parts, share.clocks = on_clocks(tables, zone, replace(options, by=None), share.remarks)
    except LimitError:
        raise
    except InputError as error:
        parts, share.unusable = [{} for _ in tables], error
    entities, sources = to_signals(tables, parts, options, cell_types, share.remarks)
    share.entities = {entity: signals for entity, signals in entities.items() if signals}
    share.common_rows = sum(len(part.get(None, ())) for part in parts)
    share.rows = sum(len(rows) for part in parts for rows in part.values()) - share.common_rows
    share.tables = [_without_rows(*pair, share.entities) for pair in zip(tables, sources, strict=True)]
    reader._drop_ignored(share.entities, share.tables, replace(options, types=None), [])
    return share


def _without_rows(table: SourceTable, source: SourceSpec, entities: Entities) -> SourceTable:
    """It keeps the names of its columns and signals, which --type and --ignore are checked against."""
    signals = [s.name for own in entities.values() for s in own.values() if s.source == source]
    frame = pl.DataFrame(schema=dict.fromkeys([*table.rows.frame.columns, *signals], pl.Null))
    labels = None if table.labels is None else table.labels.clear()
    return replace(table, source=source, rows=Rows(frame, NO_TIMES), labels=labels)


def outline(share: Share, options: ReadOptions, start: Schema) -> Outline:
    known, levelled = known_signals(start), levelled_signals(start)
    survey = Survey.of(share.entities, share.clocks, known, options)
    profiles, bare = {}, dict[str | None, dict[str, Signal]]()
    for key in dict.fromkeys(key for own in share.entities.values() for key in own):
        signals = survey.signals(key)
        verdict = survey.kinds.setdefault(key, survey.left_out.get(survey.first(key).name, ""))
        new = key not in known
        wanted = list(signals.values()) if new or key in levelled else []
        sizes = {entity: len(signal.times) for entity, signal in signals.items()}
        frequencies = survey.frequencies(key) if new else {}
        profiles[key] = Profile(
            verdict, sizes, frequencies, *_counted(wanted, verdict == "category" or key in levelled)
        )
    heads: dict[int, np.ndarray] = {}
    for entity, own in share.entities.items():
        for key, signal in own.items():
            times = signal.times if key not in known else NO_TIMES
            if len(times) and not survey.is_event(key):
                times = heads.setdefault(id(times), times[:HEAD])
            stub = replace(signal, times=times, values=signal.values.clear(), lengths=None)
            bare.setdefault(entity, {})[key] = stub
    return Outline(replace(share, entities=bare), profiles)


def levelled_signals(schema: Schema) -> set[str]:
    return {fold(r.signal) for r in schema.specs if r.aggregation == "category" or r.level is not None}


def _counted(signals: list[Signal], levels: bool) -> tuple[pl.DataFrame, bool]:
    """The commonest values with their counts or, of numbers that take many, some quantiles."""
    frames = [
        pl.DataFrame({"value": signal.values, "first": signal.times})
        for signal in signals
        if signal.values.count()
        and (signal.values.dtype.is_numeric() or signal.values.dtype in (pl.String, pl.Boolean))
    ]
    if not frames:
        return pl.DataFrame(), False
    rows = stack(frames).drop_nulls()
    column = rows["value"]
    numeric = column.dtype.is_numeric() and not levels
    floats = numeric and column.dtype.is_float()
    fractions = column.filter(column != column.round()) if floats else column.clear()
    if not len(fractions):
        counts = rows.group_by("value").agg(pl.len().cast(pl.Int64).alias("count"), pl.col("first").min())
        if not numeric or len(counts) <= 200:
            return counts.sort("count", "value", descending=True).head(MOST_LEVELS + 1), False
    ordered = sample(column, 5000).sort()
    spread = ordered.gather(np.linspace(0, len(ordered) - 1, 20 if len(fractions) else 201).astype(int))
    ends = pl.Series("value", [column.min(), column.max(), *fractions[:1]], column.dtype)
    weights = [max(1, len(column) // len(spread))] * len(spread) + [1] * len(ends)
    return pl.DataFrame({"value": pl.concat([spread, ends]), "count": weights, "first": 0}), True


def on_steps(share: Share, options: ReadOptions, schema: Schema, blanks: Blanks) -> Log:
    """A share's timelines, and the schema with its entities' places."""
    entities = {entity: dict(own) for entity, own in share.entities.items()}
    for entity, own in entities.items():
        for key, (name, sibling) in blanks.get(entity, {}).items():
            empty = pl.repeat(None, len(own[sibling].times), dtype=pl.Float64, eager=True)
            own[key] = replace(own[sibling], name=name, values=empty, column=name)
    schema = extend(schema, Survey(entities, share.clocks), options)
    return Log(reader._timelines(entities, share.tables, share.clocks, schema), schema, [])


def thinned(log: Log, steps: int) -> Log:
    """With only the values that decide the groups of a log of so many steps in all."""
    stride = steps // 3000 | 1
    return replace(log, timelines=[replace(t, values=t.values[:, ::stride].copy()) for t in log.timelines])
