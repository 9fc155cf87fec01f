"""Repeats: landmarks that tell the same story as a better one, by leader clustering in order of rank."""

from collections import defaultdict
from collections.abc import Sequence

from logmark.landmarks.results import Moment

FEWEST = 3  # landmarks in a group; two are as quickly read as folded
FACTOR = 2.5  # within which the lengths of repeats agree, and their sizes


def mark_repeats(landmarks: Sequence[Moment]) -> None:
    """Set `repeat_of`. A landmark that the user judged or named stays by itself."""
    stories: dict[tuple[object, ...], list[list[Moment]]] = defaultdict(list)
    for moment in landmarks:
        lead = moment.clues[0]
        groups = stories[
            moment.entity, moment.type, lead.channel.name, lead.direction, lead.state, moment.name
        ]
        group = None if moment.verdict else next((each for each in groups if _is_like(each[0], moment)), None)
        if group is None:
            groups.append([moment])
        else:
            group.append(moment)
    for groups in stories.values():
        for leader, *others in groups:
            for moment in others if 1 + len(others) >= FEWEST else ():
                moment.repeat_of = leader.rank


def _is_like(one: Moment, other: Moment) -> bool:
    pairs = [(one.end - one.start, other.end - other.start), (one.size, other.size)]
    return all(max(pair) <= FACTOR * min(pair) for pair in pairs)
