"""From a profile to a schema. A later reading only appends: channels, levels and places."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logmark._core.errors import InputError, listing
from logmark._core.text import several
from logmark.logs.assemble.signals import EVENTS
from logmark.logs.column_names import distinct, fold, fold_value, matches, unnamed
from logmark.logs.inference import channel_groups as groups
from logmark.logs.inference import checks
from logmark.logs.inference.channel_groups import chosen_group, prefix
from logmark.logs.inference.channel_kinds import ANGLE, CONSTANT, CONTEXT, EMPTY, KINDS, decide_kind
from logmark.logs.inference.new_channels import (
    FROM_POSITIONS,
    KIND_OF,
    Made,
    angle_channels,
    channel_of,
    counts_labels,
    label_channel,
    place_channels,
    timings_of,
)
from logmark.logs.inference.related_columns import (
    FILTER,
    Columns,
    Decisions,
    drop_implied_labels,
    pair_coordinates,
    position_accuracies,
)
from logmark.logs.profiles.column_profile import ColumnProfile, known_levels, known_signals
from logmark.logs.profiles.frequency import checked_step
from logmark.logs.profiles.log_profile import LogProfile
from logmark.logs.profiles.timing import affordable_step, burst_step, event_step, slack_for
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import Sampling, Schema
from logmark.logs.timeline import HOUR, Timeline

MOST_LEVELS = 1000
MOST_TALLIES = 200


@dataclass
class NewColumns:
    """The columns that a schema does not know yet, sorted by what they turn out to be."""

    decisions: Decisions  # of those that make channels, by folded name
    partners: dict[str, str]  # latitude to longitude
    accuracies: dict[str, str]  # latitude to the name of its accuracy
    context: list[str]
    left_out: dict[str, str]  # name to reason

    @classmethod
    def among(cls, columns: Columns, schema: Schema) -> "NewColumns":
        known = known_signals(schema)
        found = {key: decide_kind(column) for key, column in columns.items() if key not in known}
        partners = pair_coordinates(columns, found)
        accuracies = position_accuracies(columns, found, partners)
        drop_implied_labels(columns, found)
        return cls(
            {key: each for key, each in found.items() if each.kind in KINDS},
            partners,
            accuracies,
            [columns[key].name for key, each in found.items() if each.kind == CONTEXT],
            {
                columns[key].name: each.kind
                for key, each in found.items()
                if each.kind not in (*KINDS, CONTEXT)
            },
        )


def infer_schema(
    profile: LogProfile, start: Schema, options: ReadOptions
) -> tuple[Schema, dict[str, str], list[str]]:
    """The schema, but for places and groups; what was left out, and why; and remarks for the notes."""
    first, remarks, columns = not start.channels, list(profile.remarks), profile.columns
    checks.check_rows(profile, options)
    if first and not any(table.spans_time for table in profile.tables):
        raise InputError(checks.ONE_TIME)
    if profile.na != start.na:
        remarks.append(f"Read {' and '.join(profile.na)} as missing.")
    if {offset for clock in profile.clocks.values() for offset in clock.offsets} == {0}:
        remarks.append("Times are in UTC. Give --tz to follow the local clock.")
    schema = replace(
        _retyped(start, columns),
        zone=profile.zone,
        na=profile.na,
        clocks={entity: clock for entity, clock in profile.clocks.items() if clock.knows_utc},
        sources=(*start.sources, *(table.source for table in profile.tables if not table.known)),
    )
    new = NewColumns.among(columns, schema)
    left_out = checks.check_globs(profile, options, remarks, FROM_POSITIONS if new.partners else ())
    left_out |= new.left_out | {
        name: "housekeeping" for table in profile.tables for name in table.housekeeping
    }
    step = checked_step(options.step) if options.step else start.step
    if not first:
        checks.check_present(start, profile, remarks)
    elif not new.decisions:
        raise checks.no_channels(left_out)
    else:
        tracks = [timing for key in new.partners for timing in timings_of(columns[key], "latitude").values()]
        timings = [timings_of(columns[key], each.kind) for key, each in new.decisions.items()]
        step = step or affordable_step(max(_step(columns, new.decisions), burst_step(tracks)), timings)
        schema = replace(
            schema, slack=slack_for((timing for own in timings for timing in own.values()), step)
        )
    schema = extend(replace(schema, step=step), columns, new, options)
    specs = tuple(replace(spec, unit=profile.units.get(fold(spec.signal), "")) for spec in schema.specs)
    return replace(schema, specs=specs), left_out, remarks


def _step(columns: Columns, decisions: Decisions) -> int:
    """The step of the slower half of the signals, but not over an hour for their sake.

    A signal's own step is the one that its export prefers, or else follows from its rows. That of events
    counts only if there is nothing else.
    """
    steps, events = [], []
    for key, decision in decisions.items():
        column = columns[key]
        timings = timings_of(column, decision.kind).values()
        if column.meaning and column.meaning.step:
            steps.append(column.meaning.step)
        elif column.of_events:
            events.append(
                event_step(timings, column.source.shape == "interval" or decision.kind == "duration")
            )
        elif own := sorted(timing.frequency.step for timing in timings if timing.frequency):
            steps.append(own[len(own) // 2])
    steps = sorted(steps or events)
    if not steps:
        raise InputError(checks.ONE_TIME)
    return max(step for step in steps[: len(steps) // 2 + 1] if step <= max(steps[0], HOUR))


def extend(schema: Schema, columns: Columns, new: NewColumns, options: ReadOptions) -> Schema:
    """The schema with channels for the new columns, and with every new level."""
    pairs = list(zip(schema.channels, schema.specs, strict=True))
    for key in new.decisions:
        pairs += _channels(key, columns, new, schema, options)
    counted = known_levels(schema)
    for at, (channel, spec) in enumerate(list(pairs)):
        column = columns.get(key := fold(spec.signal))
        if column and channel.kind == "category":
            pairs[at] = replace(channel, levels=_levels(column, channel.levels, MOST_LEVELS)), spec
        elif column and spec.level is not None and (known := tuple(counted.pop(key, ()))):
            added = _levels(column, known, MOST_TALLIES)[len(known) :]
            pairs += [label_channel(column, level, channel.group, spec) for level in added]
    names = distinct(channel.name for channel, _ in pairs)
    return replace(
        schema,
        channels=tuple(replace(channel, name=name) for (channel, _), name in zip(pairs, names, strict=True)),
        specs=tuple(spec for _, spec in pairs),
        ignored=(
            *schema.ignored,
            *(name for name, why in new.left_out.items() if why not in (CONSTANT, EMPTY, FILTER)),
        ),
        context=(*schema.context, *new.context),
    )


def _channels(
    key: str, columns: Columns, new: NewColumns, schema: Schema, options: ReadOptions
) -> list[Made]:
    """A column's channels. Those without a group get one from `grouped`."""
    column, decision = columns[key], new.decisions[key]
    group = column.meaning.group if column.meaning else column.source.name if len(schema.sources) > 1 else ""
    if decision.kind == "longitude":
        return []
    if decision.kind == "latitude":
        others = {fold(prefix(other)) for other in new.decisions if other not in (key, new.partners[key])}
        own = prefix(column.name) if fold(prefix(column.name)) in others else "place"
        group = chosen_group([column.name], options.groups) or group or own
        alone = len(new.partners) == 1
        made = place_channels(column, columns[new.partners[key]], decision, schema.step, group, alone)
        made[1:] = [each for each in made[1:] if not matches(each[0].name, options.ignore)]
        return [(channel, replace(spec, accuracy=new.accuracies.get(key))) for channel, spec in made]
    labels = counts_labels(column, decision.kind)
    if labels or decision.kind == EVENTS:
        group = group or (EVENTS if unnamed(column.name) and len(new.decisions) < 3 else column.name)
    channel, spec = channel_of(column, decision, schema.step, group)
    if labels:
        return [label_channel(column, level, group, spec) for level in _levels(column, (), MOST_TALLIES)]
    if decision.kind == ANGLE:
        return angle_channels(channel, spec, column.order.unused_direction)
    return [(channel, spec)]


def _levels(column: ColumnProfile, known: tuple[str, ...], most: int) -> tuple[str, ...]:
    """The known levels, then new ones: at first the commonest first, later in order of appearance."""
    if not column.levels:
        return known
    levels = {fold_value(level): level for level in known}
    ranked = sorted((time if known else -count, value) for value, (count, time) in column.levels.items())
    for _, value in ranked[: len(known) + most]:
        levels.setdefault(fold_value(value), " ".join(value.replace("\0", "").split()))
    return tuple(levels.values())[: max(most, len(known))]


def _retyped(schema: Schema, columns: Columns) -> Schema:
    """A schema with --type applied to the signals that it already knows."""
    given = {key: column.given for key, column in columns.items() if column.given}
    channels, specs = list(schema.channels), list(schema.specs)
    plain = ("measurement", "count", "total", "flag", "category")
    for at, spec in enumerate(schema.specs):
        kind: Any = given.get(fold(spec.signal))
        old = spec.aggregation.removeprefix("irregular ")
        if kind in plain and old in plain and kind != old:
            channels[at] = replace(channels[at], kind=KIND_OF.get(kind, kind), levels=())
            specs[at] = replace(spec, aggregation=kind)
            if old != spec.aggregation:  # its hold was the longest silence
                specs[at] = replace(specs[at], sampling=Sampling(spec.sampling.period))
    ignored = tuple(name for name in schema.ignored if not given.get(fold(name)))
    return replace(schema, channels=tuple(channels), specs=tuple(specs), ignored=ignored)


def group_stride(steps: int) -> int:
    """Groups are found from every so many steps of a log that has this many in all."""
    return steps // 3000 | 1


def grouped(
    schema: Schema, timelines: list[Timeline], options: ReadOptions, stride: int | None = None
) -> Schema:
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
        stride = stride or group_stride(sum(map(len, timelines)))
        values = np.hstack([np.empty((len(left), 0)), *(part.values[left, ::stride] for part in timelines)])
        for at, group in zip(left, groups.by_movement([names[at] for at in left], values), strict=True):
            chosen[at] = group
    return replace(
        schema, channels=tuple(replace(c, group=g) for c, g in zip(schema.channels, chosen, strict=True))
    )
