"""Repeats: landmarks that tell the same story as a better one, by leader clustering in order of rank."""

from collections import defaultdict
from collections.abc import Sequence

from logmark.landmarks import settings
from logmark.landmarks.results import LEARNED, Moment


def mark_repeats(landmarks: Sequence[Moment]) -> None:
    """Set `repeat_of`. A landmark that the user judged, or asked for by labels, stays by itself."""
    stories: dict[tuple[object, ...], list[list[Moment]]] = defaultdict(list)
    for moment in landmarks:
        groups = stories[moment.entity, moment.type, moment.name]
        apart = moment.verdict or moment.type == LEARNED
        group = None if apart else next((each for each in groups if _is_like(each[0], moment)), None)
        if group is None:
            groups.append([moment])
        else:
            group.append(moment)
    for groups in stories.values():
        for leader, *others in groups:
            for moment in others if 1 + len(others) >= settings.FEWEST_REPEATS else ():
                moment.repeat_of = leader.rank


def _leads_in(one: Moment, other: Moment) -> bool:
    """Whether the first reason of one is one of the other's first two."""
    lead = one.clues[0]
    for each in other.clues[:2]:
        if each.channel.name == lead.channel.name and (each.direction, each.state) == (
            lead.direction,
            lead.state,
        ):
            return True
    return False


def _is_like(one: Moment, other: Moment) -> bool:
    pairs = [(one.end - one.start, other.end - other.start), (one.size, other.size)]
    return (
        _leads_in(one, other)
        and _leads_in(other, one)
        and all(max(pair) <= settings.REPEAT_FACTOR * min(pair) for pair in pairs)
    )
