"""Signals become the channels of a schema. A later reading only appends: channels, levels and places."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from logmark._core.errors import InputError, listing
from logmark._core.text import several
from logmark.logs.assemble.signals import EVENTS, Signal
from logmark.logs.column_names import distinct, fold, fold_value, says, unnamed
from logmark.logs.inference import channel_groups as groups
from logmark.logs.inference import channel_kinds as kinds
from logmark.logs.inference.channel_groups import chosen_group, prefix
from logmark.logs.inference.profile import Entities, Survey, given_kind
from logmark.logs.parsing.column_types import texts
from logmark.logs.read_options import ReadOptions
from logmark.logs.resample.stay_points import NOWHERE, Places, Trajectory
from logmark.logs.schema import Aggregation, ChannelSpec, Schema
from logmark.logs.timeline import Channel, Kind, Timeline

MOST_LEVELS = 10 * kinds.MOST_LEVELS
MOST_TALLIES = 200
KIND_OF: dict[str, Kind] = {
    "total": "count",
    "tally": "count",
    "sum": "count",
    "cover": "flag",
    "mark": "flag",
}


def known_signals(schema: Schema) -> set[str]:
    names = [name for spec in schema.specs for name in (spec.signal, spec.longitude) if name]
    return {fold(name) for name in (*names, *schema.ignored)}


def extend(schema: Schema, survey: Survey, options: ReadOptions, *, hindsight: bool = True) -> Schema:
    """The schema with the survey's signals as new channels, and with every new level and place.

    With `hindsight` a new entity's usual place is its most visited, and without it, its first.
    """
    pairs = list(zip(schema.channels, schema.specs, strict=True))
    for key, kind in survey.kinds.items():
        pairs += _new_channels(survey, key, kind, schema, options)
    places = dict(schema.places)
    tallied: dict[str, list[str]] = {}
    for _, spec in pairs:
        if spec.level is not None:
            tallied.setdefault(spec.signal, []).append(spec.level)
    for at, (channel, spec) in enumerate(list(pairs)):
        signals = list(survey.signals(fold(spec.signal)).values())
        if spec.aggregation == "category":
            levels = _levels(signals, channel.levels, MOST_LEVELS)
            pairs[at] = replace(channel, levels=levels), spec
        elif spec.aggregation == "place":
            count = max(len(channel.levels), _add_places(places, spec, survey.entities, hindsight))
            pairs[at] = replace(channel, levels=tuple(f"place {n + 1}" for n in range(count))), spec
        elif known := tuple(tallied.pop(spec.signal, ())):
            pairs += [
                _tally(level, channel.group, spec)
                for level in _levels(signals, known, MOST_TALLIES)[len(known) :]
            ]
    names = distinct(channel.name for channel, _ in pairs)
    lasting = [name for name, why in survey.left_out.items() if why not in (kinds.CONSTANT, kinds.EMPTY)]
    return replace(
        schema,
        channels=tuple(replace(channel, name=name) for (channel, _), name in zip(pairs, names, strict=True)),
        specs=tuple(spec for _, spec in pairs),
        places=places,
        ignored=(*schema.ignored, *lasting),
    )


def _new_channels(
    survey: Survey, key: str, kind: str, schema: Schema, options: ReadOptions
) -> list[tuple[Channel, ChannelSpec]]:
    signal = survey.first(key)
    name, event = signal.name, survey.is_event(key)
    group = signal.source.name if len(schema.sources) > 1 else ""
    if kind == "longitude":
        return []
    if kind == "latitude":
        spec = replace(
            survey.spec(key, "place", schema.step), longitude=survey.first(survey.partners[key]).name
        )
        stem = f"{(kinds.axis_of(name) or ('', name))[1]} ".lstrip() if len(survey.partners) > 1 else ""
        others = {fold(prefix(other)) for other in survey.kinds if other not in (key, survey.partners[key])}
        group = (
            chosen_group([name], options.groups)
            or group
            or (prefix(name) if fold(prefix(name)) in others else "place")
        )
        return [
            (Channel(stem + "place", "place", group), spec),
            (
                Channel(stem + "distance from usual place", "measurement", group, unit="km"),
                replace(spec, aggregation="distance"),
            ),
            (
                Channel(stem + "movement", "measurement", group, unit="km/h"),
                replace(spec, aggregation="movement"),
            ),
        ]
    aggregation: Aggregation = kind  # type: ignore[assignment]
    if event and kind in (EVENTS, "category"):
        spec = survey.spec(key, "cover" if signal.source.shape == "interval" else "tally", schema.step)
        group = group or (EVENTS if unnamed(name) and len(survey.kinds) < 3 else name)
        if kind == "category":
            return [
                _tally(level, group, spec)
                for level in _levels(list(survey.signals(key).values()), (), MOST_TALLIES)
            ]
        return [(Channel(name, KIND_OF[spec.aggregation], group), spec)]
    if event and (
        kind in ("flag", kinds.MARK)
        or (kind == "count" and given_kind(signal, options))
        or says(name, kinds.COUNT_WORDS)
    ):
        aggregation = "sum"
    elif event and kind == "count":
        aggregation = "measurement"
    return [
        (
            Channel(name, KIND_OF.get(aggregation, aggregation), group),  # type: ignore[arg-type]
            survey.spec(key, aggregation, schema.step),
        )
    ]


def _tally(level: str, group: str, spec: ChannelSpec) -> tuple[Channel, ChannelSpec]:
    name = level if unnamed(spec.signal) else f"{spec.signal} {level}"
    return Channel(name, KIND_OF[spec.aggregation], group), replace(spec, level=level)


def _levels(signals: list[Signal], known: tuple[str, ...], most: int) -> tuple[str, ...]:
    """The known levels, then new ones: at first the commonest first, later in order of appearance."""
    if not signals:
        return known
    levels = {fold_value(level): level for level in known}
    columns = [texts(signal.values).alias("level") for signal in signals]
    if known and all(fold_value(value) in levels for value in pl.concat(columns).drop_nulls().unique()):
        return known
    rows = pl.DataFrame(
        [pl.concat(columns), pl.Series("time", np.concatenate([signal.times for signal in signals]))]
    )
    seen = (
        rows.drop_nulls()
        .group_by("level")
        .agg(pl.col("time").min() if known else -pl.len().cast(pl.Int64).alias("time"))
    )
    for value in seen.sort("time", "level")["level"].head(len(known) + most):
        levels.setdefault(fold_value(value), " ".join(value.replace("\0", "").split()))
    return tuple(levels.values())[: max(most, len(known))]


def _add_places(places: Places, spec: ChannelSpec, entities: Entities, hindsight: bool) -> int:
    """Add each entity's new places. Returns the most that any entity has."""
    most = 0
    for entity, signals in entities.items():
        pair = [signals.get(fold(name or "")) for name in (spec.signal, spec.longitude)]
        if pair[0] and pair[1]:
            trajectory, known = Trajectory.of(pair[0], pair[1]), places.get((entity, spec.signal), NOWHERE)
            places[entity, spec.signal] = found = (
                trajectory.visit(known)[1] if len(known) or not hindsight else trajectory.places()
            )
            most = max(most, len(found))
    return most


def retyped(schema: Schema, entities: Entities, options: ReadOptions) -> Schema:
    """A schema with --type applied to the signals that it already knows."""
    if not options.types:
        return schema
    given = {
        key: given_kind(signal, options) for signals in entities.values() for key, signal in signals.items()
    }
    channels, specs = list(schema.channels), list(schema.specs)
    plain = ("measurement", "count", "total", "flag", "category")
    for at, spec in enumerate(schema.specs):
        kind: Any = given.get(fold(spec.signal))
        if kind in plain and spec.aggregation in plain and kind != spec.aggregation:
            channels[at] = replace(channels[at], kind=KIND_OF.get(kind, kind), levels=())
            specs[at] = replace(spec, aggregation=kind)
    ignored = tuple(name for name in schema.ignored if not given.get(fold(name)))
    return replace(schema, channels=tuple(channels), specs=tuple(specs), ignored=ignored)


def grouped(schema: Schema, timelines: list[Timeline], options: ReadOptions) -> Schema:
    """The schema with a group for every channel."""
    pairs = list(zip(schema.channels, schema.specs, strict=True))
    names = [channel.name for channel in schema.channels]
    for group, globs in (options.groups or {}).items():
        if not any(chosen_group([c.name, r.signal], {group: globs}) for c, r in pairs):
            raise InputError(
                f"--group {group}={','.join(several(globs))} matches no channel; there are {listing(names)}."
            )
    chosen = [chosen_group([c.name, r.signal], options.groups) or c.group for c, r in pairs]
    left = [at for at, group in enumerate(chosen) if not group]
    for at, group in zip(
        left, groups.by_prefix([names[at] for at in left], list(filter(None, chosen))), strict=True
    ):
        chosen[at] = group
    if left := [at for at, group in enumerate(chosen) if not group]:
        stride = sum(map(len, timelines)) // 3000 | 1
        values = np.hstack([np.empty((len(left), 0)), *(part.values[left, ::stride] for part in timelines)])
        for at, group in zip(left, groups.by_movement([names[at] for at in left], values), strict=True):
            chosen[at] = group
    return replace(
        schema, channels=tuple(replace(c, group=g) for c, g in zip(schema.channels, chosen, strict=True))
    )
