"""A summary of one signal's rows: all that the schema is inferred from.

Summaries of different entities merge into the one that all their rows together would give. To keep that
so, a new field must be a sum, an extreme, a value for each entity, or a part of `RowOrder`.
"""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from logmark._core.errors import InputError, unknown
from logmark.logs.assemble.signals import Entities, Signal
from logmark.logs.column_names import fold, fold_value, matches
from logmark.logs.exports.declare import Meaning
from logmark.logs.inference.keywords import CODE_WORDS, SEVERITY_WORDS, ends_with
from logmark.logs.parsing.cell_values import floats
from logmark.logs.parsing.column_types import sample, texts
from logmark.logs.profiles.frequency import checked_step
from logmark.logs.profiles.row_order import RowOrder, row_order
from logmark.logs.profiles.timing import Timing, event_timing, reading_timing
from logmark.logs.read_options import ReadOptions
from logmark.logs.resample.grid import Clock
from logmark.logs.schema import Schema, SourceSpec

# Where entities differ, the later of these holds.
CELLS = ("none", "number", "text", "nested", "time")
Cells: TypeAlias = Literal["none", "number", "text", "nested", "time"]
GIVEN_KINDS = ("measurement", "count", "total", "flag", "category", "latitude", "longitude")
COUNTED_LEVELS = 2001
Levels: TypeAlias = dict[str, tuple[int, int]]  # each value's number of rows, and its first time if needed


@dataclass(frozen=True)
class ColumnProfile:
    """Of a signal that the schema already has, only the name, the source and any new levels are filled in."""

    name: str
    column: str  # where its values stood; empty for the rows of an event log themselves
    source: SourceSpec
    meaning: Meaning | None  # as an export declares
    given: str | None  # as --type says
    position: tuple[str, int]  # its first entity, and its place among that one's signals
    cells: Cells = "none"
    count: int = 0  # of values
    sparse: bool = True  # every entity leaves at least half of its rows blank
    low: float = np.inf
    high: float = -np.inf
    whole: bool = True
    histogram: dict[float, int] = field(default_factory=dict)  # of a sample of whole numbers, to three digits
    levels: Levels = field(default_factory=dict)  # the commonest, of text and of what may be codes
    order: RowOrder = field(default_factory=RowOrder)
    order_rank: tuple[int, str] = (0, "")  # of the entity that `order` is from; the lowest is kept
    timings: dict[str | None, Timing] = field(default_factory=dict)  # of its rows, by entity
    value_timings: dict[str | None, Timing] = field(default_factory=dict)  # where values come more slowly

    @property
    def of_events(self) -> bool:
        """Whether its rows are things that happened, so that a step without one is zero."""
        if self.meaning:
            return self.meaning.kind in ("amount", "events", "duration")
        return self.source.shape in ("event", "interval")

    @cached_property
    def words(self) -> set[str]:
        """Its levels in lower case."""
        return {level.lower().removesuffix(".") for level in self.levels}

    def quantile(self, share: float) -> float:
        values = sorted(self.histogram)
        below = np.cumsum([self.histogram[value] for value in values])
        return values[int(np.searchsorted(below, share * below[-1]))] if values else self.low

    @classmethod
    def merge(cls, parts: Sequence["ColumnProfile"]) -> "ColumnProfile":
        """One profile from those of different entities."""
        first, longest = min(parts, key=lambda p: p.position), min(parts, key=lambda p: p.order_rank)
        cells = max((part.cells for part in parts), key=CELLS.index)
        if cells == "text" and any(part.cells == "number" and not part.levels for part in parts):
            raise InputError(
                f"{first.name!r} holds measurements in some files and categories in others. "
                f'Choose with --type "{first.name}=measurement" or =category.'
            )
        levels: Levels = {}
        histogram: Counter[float] = Counter()
        for part in parts:
            histogram.update(part.histogram)
            for level, (count, time) in part.levels.items():
                before, earliest = levels.get(level, (0, time))
                levels[level] = before + count, min(earliest, time)
        return replace(
            first,
            cells=cells,
            count=sum(part.count for part in parts),
            sparse=all(part.sparse for part in parts),
            low=min(part.low for part in parts),
            high=max(part.high for part in parts),
            whole=all(part.whole for part in parts),
            histogram=dict(histogram),
            levels=levels,
            order=longest.order,
            order_rank=longest.order_rank,
            timings={entity: own for part in parts for entity, own in part.timings.items()},
            value_timings={entity: own for part in parts for entity, own in part.value_timings.items()},
        )


def known_signals(schema: Schema) -> set[str]:
    """The folded names of the signals that a schema has decided on."""
    names = [name for spec in schema.specs for name in (spec.signal, spec.longitude, spec.accuracy) if name]
    return {fold(name) for name in (*names, *schema.ignored, *schema.context)}


def known_levels(schema: Schema) -> dict[str, list[str]]:
    """By folded name, the levels of each signal that is a category or is counted label by label."""
    levels: dict[str, list[str]] = {}
    for channel, spec in zip(schema.channels, schema.specs, strict=True):
        if channel.kind == "category" or spec.level is not None:
            levels.setdefault(fold(spec.signal), []).extend(
                channel.levels if spec.level is None else [spec.level]
            )
    return levels


def profile_columns(
    entities: Entities,
    clocks: dict[str | None, Clock],
    schema: Schema,
    options: ReadOptions,
    only: Container[str] | None = None,
) -> dict[str, ColumnProfile]:
    """A profile of each signal, or of `only` some, by folded name. Entities come in order of their names."""
    known, levelled = known_signals(schema), known_levels(schema)
    signals: dict[str, dict[str | None, Signal]] = {}
    profiles = {}
    for entity, own in entities.items():
        for at, (key, signal) in enumerate(own.items()):
            if only is None or key in only:
                signals.setdefault(key, {})[entity] = signal
                if key not in profiles:
                    described = signal.name, signal.column, signal.source, signal.meaning
                    profiles[key] = ColumnProfile(
                        *described, _given_kind(signal, options), (entity or "", at)
                    )
    timer = _Timer(clocks, checked_step(options.step) if options.step else schema.step)
    for key, profile in profiles.items():
        if profile.meaning and profile.meaning.kind == "context":  # its text stays with the rows
            continue
        if key not in known or profile.given:
            profile = timer.timed(_summarised(profile, signals[key], entities, clocks), signals[key])
        if levelled.get(key) or (key in levelled and not profile.levels):
            profile = replace(profile, levels=_new_levels(list(signals[key].values()), levelled[key]))
        profiles[key] = profile
    return profiles


def _given_kind(signal: Signal, options: ReadOptions) -> str | None:
    for glob, kind in (options.types or {}).items():
        if kind.lower() not in GIVEN_KINDS:
            raise unknown("--type kind", kind, GIVEN_KINDS)
        if matches(signal.name, [glob]) or (signal.column and matches(signal.column, [glob])):
            return kind.lower()
    return None


def _cells(dtype: pl.DataType) -> Cells:
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "number"
    return "text" if dtype == pl.String else "time" if dtype.is_temporal() else "nested"


def _summarised(
    profile: ColumnProfile,
    signals: dict[str | None, Signal],
    entities: Entities,
    clocks: dict[str | None, Clock],
) -> ColumnProfile:
    counts = {entity: count for entity, signal in signals.items() if (count := signal.values.count())}
    if not counts:
        return profile
    columns = [signals[entity].values for entity in counts]
    longest = max(counts, key=lambda entity: counts[entity])
    profile = replace(
        profile,
        cells=max(map(_cells, {column.dtype for column in columns}), key=CELLS.index),
        count=sum(counts.values()),
        sparse=all(2 * count <= len(signals[entity].times) for entity, count in counts.items()),
        order=row_order(signals[longest], clocks[longest], entities[longest].values()),
        order_rank=(-counts[longest], longest or ""),
    )
    if profile.cells == "number":
        profile = _with_numbers(profile, columns)
    named = "category" in (profile.given, profile.meaning and profile.meaning.kind)
    key = profile.column in profile.source.keys and profile.of_events
    code = (
        profile.cells == "number" and profile.whole and ends_with(profile.name, CODE_WORDS | SEVERITY_WORDS)
    )
    if profile.cells == "text" or named or key or code:
        return replace(profile, levels=_counted(pl.concat(map(texts, columns)).to_frame("level")))
    return profile


def _with_numbers(profile: ColumnProfile, columns: list[pl.Series]) -> ColumnProfile:
    alike = len({column.dtype for column in columns}) == 1
    values = pl.concat(columns if alike else [column.cast(pl.Float64) for column in columns], rechunk=False)
    low: Any = values.min()
    high: Any = values.max()
    if not max(abs(low), abs(high)) <= 1e300:  # `floats` takes these for missing
        values = pl.Series(floats(values), nan_to_null=True)
        low, high = values.min(), values.max()
        if low is None:
            return replace(profile, cells="none", count=0)
    whole = not values.dtype.is_float() or all(
        (part == part.round()).all() for part in (values.head(100), values)
    )
    profile = replace(profile, low=float(low), high=float(high), whole=whole)
    if not whole:
        return profile
    some = floats(pl.concat([sample(column, 5000).cast(pl.Float64) for column in columns]))
    some = some[~np.isnan(some)]
    scale = 10 ** np.maximum(np.floor(np.log10(np.abs(some) + 0.5)) - 2, 0) if high >= 1000 else 1
    bins, counts = np.unique(np.where(some > 0, np.round(some / scale) * scale, 0), return_counts=True)
    return replace(profile, histogram=dict(zip(bins.tolist(), counts.tolist(), strict=True)))


def _counted(rows: pl.DataFrame) -> Levels:
    first = pl.col("time").min() if "time" in rows.columns else pl.lit(0)
    counts = rows.drop_nulls().group_by("level").agg(pl.len(), first.alias("first"))
    if len(counts) > COUNTED_LEVELS:
        counts = counts.top_k(COUNTED_LEVELS, by=["len", "level"], reverse=[False, True])
    return {level: (count, time) for level, count, time in counts.rows()}


def _new_levels(signals: list[Signal], known: list[str]) -> Levels:
    values, folded = pl.concat([texts(signal.values) for signal in signals]), set(map(fold_value, known))
    if all(fold_value(value) in folded for value in values.drop_nulls().unique()):
        return {}
    return _counted(pl.DataFrame({"level": values, "time": np.concatenate([s.times for s in signals])}))


@dataclass
class _Timer:
    """Times the rows once for all the columns of a table."""

    clocks: dict[str | None, Clock]
    step: int
    done: dict[tuple[int, bool], Timing] = field(default_factory=dict)

    def timed(self, profile: ColumnProfile, signals: dict[str | None, Signal]) -> ColumnProfile:
        events, step = profile.of_events, max(self.step, profile.meaning.step if profile.meaning else 0)
        timings, slower = {}, {}
        for entity, signal in signals.items():
            key, clock = (id(signal.times), events), self.clocks[entity]
            if key not in self.done:
                self.done[key] = (event_timing if events else reading_timing)(signal.times, clock, step)
            timings[entity] = self.done[key]
            if not events and 10 < signal.values.count() < 0.7 * len(signal.times):
                own = reading_timing(signal.times, clock, step, signal.values.is_not_null().to_numpy())
                if own.frequency and own.frequency.regularity >= 0.8:
                    slower[entity] = own
        return replace(profile, timings=timings, value_timings=slower)
