"""One schema from the outlines, by the reader's own rules."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from logmark._core.errors import InputError
from logmark.logs import read as reader
from logmark.logs.assemble.signals import EVENTS, Signal, Signals
from logmark.logs.column_names import fold, lookup
from logmark.logs.inference import channel_kinds as kinds
from logmark.logs.inference.frequency import Frequency, checked_step
from logmark.logs.inference.infer_schema import extend, grouped, known_signals
from logmark.logs.inference.profile import Entities, Survey
from logmark.logs.merging.layouts import agreed_source
from logmark.logs.merging.shares import NO_TIMES, Blanks, Layouts, Outline, Profile, levelled_signals
from logmark.logs.notes import describe
from logmark.logs.read_options import ReadOptions
from logmark.logs.resample.grid import Clock
from logmark.logs.schema import Aggregation, ChannelSpec, Log, Schema
from logmark.logs.table_reader import stack

POOLED = 200_000  # values that stand in for a signal's


@dataclass
class _Pool(Survey):
    """A survey of outlines, whose rhythms were measured where the rows are."""

    beats: dict[str, dict[str | None, Frequency]] = field(default_factory=dict)

    def frequencies(self, key: str) -> dict[str | None, Frequency]:
        return self.beats[key]


@dataclass
class _Levels(Survey):
    """A survey whose `entities` hold only the levels of categories. It asks `timing` for the rest."""

    timing: Survey = field(kw_only=True)

    def first(self, key: str) -> Signal:
        return self.timing.first(key)

    def spec(self, key: str, aggregation: Aggregation, step: int) -> ChannelSpec:
        return self.timing.spec(key, aggregation, step)


@dataclass(frozen=True)
class Merged:
    schema: Schema  # without new places, or groups
    blanks: Blanks
    left_out: dict[str, str]
    remarks: list[str]


def merge(outlines: list[Outline], options: ReadOptions, agreed: Layouts) -> Merged:
    """What the reader would decide, from an outline of each batch."""
    layouts, remarks = agreed.schema, list[str]()
    entities, blanks = _joined(outlines, layouts)
    tables = [table for each in outlines for table in each.share.tables]
    if not layouts.channels:
        tables = [replace(table, known=None) for table in tables]
    left_out = reader._drop_ignored(entities, tables, options, remarks)
    keys = dict.fromkeys(key for own in entities.values() for key in own)
    profiles = {key: [o.profiles[key] for o in outlines if key in o.profiles] for key in keys}
    timing = _Pool(entities, {e: clock for each in outlines for e, clock in each.share.clocks.items()})
    measured = {
        key: {entity: beat for profile in found for entity, beat in profile.frequencies.items()}
        for key, found in profiles.items()
    }
    for entity, own in blanks.items():
        for key, (_, sibling) in own.items():
            if beat := measured[sibling].get(entity):
                measured[key][entity] = beat
    for key, beats in measured.items():
        timing.beats[key] = {entity: beats[entity] for entity in entities if entity in beats}
    counts = {key: _pooled(found) for key, found in profiles.items()}
    _judge(timing, profiles, counts, known_signals(layouts), options)
    left_out |= timing.left_out
    schema = replace(layouts, clocks={e: clock for e, clock in timing.clocks.items() if clock.offsets})
    if layouts.channels:
        reader._check_present(layouts, entities, remarks)
    else:
        reader._check_usable(timing, left_out)
        step = checked_step(options.step) if options.step else timing.step()
        schema = replace(schema, step=step, slack=timing.slack(step))
    levelled = levelled_signals(layouts)
    levels = {
        key: _levels(timing.first(key), counts[key], profiles[key])
        for key in profiles
        if (key in levelled or timing.kinds.get(key) == "category") and len(counts[key])
    }
    survey = _Levels({None: levels}, {}, timing.kinds, timing.left_out, timing.partners, timing=timing)
    schema = extend(schema, survey, options)
    specs = tuple(replace(r, unit=agreed.units.get(fold(r.signal), "")) for r in schema.specs)
    return Merged(replace(schema, specs=specs), blanks, left_out, remarks)


def _joined(outlines: list[Outline], layouts: Schema) -> tuple[Entities, Blanks]:
    """All entities as stacked files give them: in one spelling, each with every column of its devices."""
    found: Entities = {}
    columns: dict[str, Signals] = {}  # by device
    for each in outlines:
        agreed = {table.source: agreed_source(table.source, layouts) for table in each.share.tables}
        for entity, own in each.share.entities.items():
            for key, signal in own.items():
                source = agreed[signal.source]
                name = lookup(signal.name, source.columns) if signal.name == signal.column else None
                stated = replace(
                    signal, name=name or signal.name, source=replace(signal.source, name=source.name)
                )
                found.setdefault(entity, {})[key] = stated
                if stated.source.shape != "long":
                    columns.setdefault(source.name, {}).setdefault(key, stated)
    entities: Entities = {entity: {} for entity in sorted(found, key=str)}
    blanks: Blanks = {}
    for entity, own in entities.items():
        for key, signal in found[entity].items():
            for other, like in () if key in own else columns.get(signal.source.name, {}).items():
                own[other] = found[entity].get(other) or replace(like, times=signal.times)
                if other not in found[entity]:
                    blanks.setdefault(entity, {})[other] = like.name, key
            own[key] = signal
    return entities, blanks


def _pooled(profiles: list[Profile]) -> pl.DataFrame:
    frames = [profile.values for profile in profiles if len(profile.values)]
    if not frames:
        return pl.DataFrame()
    counts = stack(frames).group_by("value").agg(pl.col("count").sum(), pl.col("first").min())
    return counts.sort("value", descending=True)  # so that it never looks like a running total


def _repeated(counts: pl.DataFrame, times: pl.Series) -> pl.DataFrame:
    return counts[np.repeat(np.arange(len(counts)), times.to_numpy())]


def _judge(
    survey: Survey,
    profiles: dict[str, list[Profile]],
    counts: dict[str, pl.DataFrame],
    known: set[str],
    options: ReadOptions,
) -> None:
    """Fill in the kinds: from the pooled values or, where order tells, from one entity's verdict."""
    signals = {}
    for key, table in counts.items():
        values = pl.Series(dtype=pl.Float64)
        if len(table):
            shrunk = table["count"] * min(1, POOLED / table["count"].sum())
            values = _repeated(table, shrunk.ceil().cast(pl.Int64))["value"]
        signals[key] = replace(survey.first(key), values=values, times=NO_TIMES.copy())
    pooled = Survey.of({None: signals}, {None: Clock(None)}, known, options)
    survey.partners = pooled.partners
    for key in (key for key in signals if key not in known):
        signal, found = signals[key], profiles[key]
        kind = pooled.kinds.get(key) or pooled.left_out[signal.name]
        first = min(found, key=lambda profile: min(map(str, profile.sizes))).verdict
        longest = min(found, key=lambda p: min((-size, str(e)) for e, size in p.sizes.items())).verdict
        if kind == kinds.EMPTY:  # or times, lists and the like, which are not counted
            kind = next((profile.verdict for profile in found if profile.verdict != kinds.EMPTY), kind)
        elif {profile.verdict for profile in found} - {kinds.EMPTY} == {kinds.MARK}:
            kind = kinds.MARK if kind in (kinds.CONSTANT, "flag") else kind
        elif kind in ("latitude", "longitude"):
            pass
        elif first in ("", "half a coordinate") or first.startswith("given by"):
            kind = first
        elif signal.values.dtype != pl.String and longest in (kinds.CALENDAR, kinds.IDENTIFIER, "total"):
            kind = longest
        if kind in (*kinds.KINDS, kinds.MARK, EVENTS):
            survey.kinds[key] = kind
        else:
            survey.left_out[signal.name] = kind


def _levels(signal: Signal, counts: pl.DataFrame, profiles: list[Profile]) -> Signal:
    """A short signal whose levels have the same order, by count and by first appearance."""
    if any(profile.thinned for profile in profiles):
        raise InputError(
            f"{signal.name!r} holds measurements in some files and categories in others. "
            f'Choose with --type "{signal.name}=measurement" or =category.'
        )
    rows = _repeated(counts, counts["count"].rank("dense"))
    return replace(signal, values=rows["value"], times=rows["first"].to_numpy())


def finish(
    logs: list[Log], outlines: list[Outline], options: ReadOptions, merged: Merged, remarks: list[str]
) -> Log:
    """The whole log's schema, with places and groups, and its notes, from its thinned parts."""
    timelines = sorted((t for log in logs for t in log.timelines), key=lambda t: str(t.entity))
    alike = zip(*(log.schema.channels for log in logs), strict=True)
    schema = replace(
        merged.schema,
        channels=tuple(max(same, key=lambda channel: len(channel.levels)) for same in alike),
        places=merged.schema.places
        | {key: found for log in logs for key, found in log.schema.places.items()},
    )
    values = np.hstack([timeline.values for timeline in timelines])
    schema = grouped(schema, [replace(timelines[0], clock=NO_TIMES, values=values)], options)
    shares = [each.share for each in outlines]
    sources = dict.fromkeys(agreed_source(table.source, schema) for share in shares for table in share.tables)
    rows = sum(share.rows for share in shares) + shares[0].common_rows
    notes = describe(timelines, schema, list(sources), rows, merged.left_out, remarks + merged.remarks)
    return Log(timelines, schema, notes)
