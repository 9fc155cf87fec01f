"""Signs: what a channel did in an episode, as a card shows it and as kinds and search speak of it."""

from typing import NamedTuple

from logmark.landmarks.results import LOG_SILENCE, Moment
from logmark.logs.timeline import Channel

# Reasons of these types say nothing of high and low, so their type takes the place of a direction.
UNDIRECTED = {
    LOG_SILENCE: "no data at all",
    "silence": "no data from {}",
    "stuck": "{} stuck",
    "variance": "unusual variation in {}",
    "day shape": "an unusual day for {}",
}


class Sign(NamedTuple):
    channel: str  # empty for a silence of the whole log
    side: str  # "high", "low", "rare", or one of UNDIRECTED
    state: str | None = None


def signs_of(moment: Moment) -> list[Sign]:
    """One for each clue."""
    return [
        Sign("" if each.type == LOG_SILENCE else each.channel.name, each.type)
        if each.type in UNDIRECTED
        else Sign(each.channel.name, each.direction, each.state)
        for each in moment.clues
    ]


def sign_text(channel: Channel, name: str, side: str) -> str:
    """Such as "fewer calls"."""
    high = side == "high"
    if side in UNDIRECTED:
        return UNDIRECTED[side].format(name)
    if side == "rare":
        return "an unusual place" if channel.kind == "place" else f"unusual {name}"
    if channel.kind == "count":
        return f"{'more' if high else 'fewer'} {name}"
    if channel.kind == "flag":
        return f"{name} {'on' if high else 'off'}"
    return f"{'high' if high else 'low'} {name}"
