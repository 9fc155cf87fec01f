"""The channels that a column makes, once its kind is decided: their aggregation and sampling."""

from dataclasses import replace
from typing import Any

from logmark.logs.assemble.signals import EVENTS
from logmark.logs.column_names import says, unnamed
from logmark.logs.inference.channel_kinds import ANGLE, MARK, KindDecision, is_flag
from logmark.logs.inference.keywords import COUNT_WORDS, axis_of
from logmark.logs.profiles.column_profile import ColumnProfile
from logmark.logs.profiles.timing import Timing, longest_quiet
from logmark.logs.schema import Aggregation, ChannelSpec, Sampling
from logmark.logs.timeline import DAY, HOUR, Channel, Kind

Made = tuple[Channel, ChannelSpec]
# The kind of channel that an aggregation gives, where it has another name.
KIND_OF: dict[str, Kind] = {
    "total": "count",
    "irregular total": "count",
    "tally": "count",
    "sum": "count",
    "amount": "count",
    "cover": "flag",
    "mark": "flag",
    "north": "measurement",
}
# A reading counts once if it would stand for longer than this: in time and, if it is regular, in steps.
SPARSE_STEPS, SPARSE_TIME = 12, 6 * HOUR


def timings_of(column: ColumnProfile, kind: str) -> dict[str | None, Timing]:
    """A column that is filled at a slower steady rate than its rows has its own timing. Marks do not."""
    return column.timings if kind == MARK else column.timings | column.value_timings


def channel_of(column: ColumnProfile, decision: KindDecision, step: int, group: str) -> Made:
    """For a column whose labels are counted one by one, the pattern that `label_channel` fills in."""
    aggregation = _aggregation(column, decision.kind)
    kind: Any = KIND_OF.get(aggregation, aggregation)
    if aggregation == "state":
        kind = "flag" if is_flag(column) else "category" if column.cells == "text" else "measurement"
    elif aggregation == "amount" and column.low < 0 and not column.meaning:
        kind = "measurement"
    if meaning := column.meaning:
        channel = Channel(column.name, kind, group, (), meaning.unit, meaning.title, meaning.occasional)
    else:
        title = f"{column.name} {EVENTS}" if aggregation == "sum" and decision.kind in ("flag", MARK) else ""
        occasional = column.of_events and aggregation in ("measurement", "north")
        channel = Channel(column.name, kind, group, title=title, occasional=occasional)
    spec = _spec(column, decision, aggregation, step)
    return channel, replace(spec, drop_outs="missing") if column.order.only_drops_out else spec


def angle_channels(channel: Channel, spec: ChannelSpec, unused: float | None) -> list[Made]:
    """Degrees on a circle that is cut where none fall, or else the two components of a unit vector."""
    if unused is not None:
        return [(channel, replace(spec, aggregation="angle", lowest_angle=unused))]
    return [
        (replace(channel, name=f"{channel.name} north", unit=""), spec),
        (replace(channel, name=f"{channel.name} east", unit=""), replace(spec, aggregation="east")),
    ]


def counts_labels(column: ColumnProfile, kind: str) -> bool:
    return (column.of_events and kind == "category") or (
        kind in (EVENTS, "duration") and column.cells == "text"
    )


def label_channel(column: ColumnProfile, level: str, group: str, spec: ChannelSpec) -> Made:
    name = level if unnamed(spec.signal) else f"{spec.signal} {level}"
    title = f"{name} {EVENTS}" if spec.aggregation == "tally" else ""
    if column.meaning and column.meaning.title:
        title = column.meaning.title.replace("{}", level)
    return Channel(name, KIND_OF[spec.aggregation], group, title=title), replace(spec, level=level)


FROM_POSITIONS = DISTANCE, MOVEMENT = "distance from usual place", "movement"


def place_channels(
    latitude: ColumnProfile,
    longitude: ColumnProfile,
    decision: KindDecision,
    step: int,
    group: str,
    alone: bool,
) -> list[Made]:
    """The three channels of a pair of coordinates. Unless it is the only pair, they take its name."""
    spec = replace(_spec(latitude, decision, "place", step), longitude=longitude.name, denoised=True)
    stem = "" if alone else f"{(axis_of(latitude.name) or ('', latitude.name))[1]} ".lstrip()
    return [
        (Channel(stem + "place", "place", group), spec),
        (
            Channel(stem + DISTANCE, "measurement", group, unit="km"),
            replace(spec, aggregation="distance"),
        ),
        (
            Channel(stem + MOVEMENT, "measurement", group, unit="km/h"),
            replace(spec, aggregation="movement"),
        ),
    ]


def _aggregation(column: ColumnProfile, kind: str) -> Aggregation:
    spans = column.source.shape == "interval" or (column.meaning and column.meaning.kind == "duration")
    if kind == "duration" or kind == EVENTS or counts_labels(column, kind):
        return "cover" if kind == "duration" or spans else "tally"
    if kind == ANGLE:
        return "north"
    if kind == "total":
        found = [each.frequency for each in timings_of(column, kind).values() if each.frequency]
        steady = not column.of_events and 2 * sum(each.steady for each in found) >= len(found)
        return "total" if steady else "irregular total"
    if kind == "reading":
        return "measurement"
    if column.of_events and kind != "amount":
        if kind == "count" and column.given:
            return "amount" if column.meaning else "sum"
        if kind in ("flag", MARK) or (not column.meaning and says(column.name, COUNT_WORDS)):
            return "sum"
        kind = "measurement" if kind == "count" else kind
    return kind  # type: ignore[return-value]


def _spec(column: ColumnProfile, decision: KindDecision, aggregation: Aggregation, step: int) -> ChannelSpec:
    timings = dict(sorted(timings_of(column, decision.kind).items(), key=lambda item: str(item[0])))
    hold = column.meaning.hold if column.meaning else 0 if decision.kind == "reading" else None
    if aggregation in ("tally", "sum", "amount", "cover"):
        quiet = longest_quiet(timings.values(), step) if hold is None else hold
        return ChannelSpec(column.name, aggregation, Sampling(step, quiet), rule=decision.rule)
    if aggregation == "irregular total":
        periods = [timing.span // max(1, timing.rows - 1) for timing in timings.values()]
        sampling = Sampling(max(step, *periods), longest_quiet(timings.values(), step))
        return ChannelSpec(column.name, aggregation, sampling, rule=decision.rule)
    own = {}
    for entity, timing in timings.items():
        if found := timing.frequency:
            own[entity] = found.sampling(step) if hold is None else Sampling(found.period, hold)
            sparse = own[entity].hold > max(SPARSE_STEPS * step * found.regular, SPARSE_TIME)
            if sparse and hold is None and aggregation in ("measurement", "north"):
                own[entity] = Sampling(found.period)
            # A state that is logged when it changes lasts until the next change.
            # Every other wait may be a sensor's fixed timeout, hence the high bound on regularity.
            logged = column.source.shape == "long" and aggregation in ("flag", "category")
            if (logged and found.regularity < 0.7) or (aggregation == "state" and hold is None):
                own[entity] = Sampling(found.period, max(DAY, 3 * found.longest))
    usual = (
        sorted(own.values(), key=lambda each: each.period)[len(own) // 2]
        if own
        else Sampling(step, hold or 0)
    )
    others = {entity: sampling for entity, sampling in own.items() if sampling != usual}
    return ChannelSpec(column.name, aggregation, usual, entity_sampling=others, rule=decision.rule)
