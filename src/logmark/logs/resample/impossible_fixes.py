"""Speed filtering of a track: the fixes that no vehicle could reach and return from."""

import numpy as np

from logmark._core.arrays import Array
from logmark.logs.timeline import HOUR, MINUTE

FASTEST = 1400.0  # km/h: an airliner in the jet stream
WORST_ACCURACY = 500.0  # metres
BRIEF, LONG = HOUR, 12 * HOUR  # the longest false excursion with one impossible jump, and with two


def reachable(kilometres: Array, waits: Array) -> Array:
    """A minute is added, since many logs give no seconds."""
    possible: Array = kilometres * HOUR <= FASTEST * (waits + MINUTE)
    return possible


def possible_fixes(times: Array, points: Array) -> Array | None:
    """Which fixes to keep, given their points in space. None if they are not the track of one vehicle.

    At each impossible jump, the shorter excursion that it begins or ends is dropped. A jump with no
    return is kept: a phone shows the old position until the plane lands.
    """
    legs = np.diff(points, axis=0)
    sound = reachable(np.sqrt(np.einsum("ij,ij->i", legs, legs)), np.diff(times))
    jumps, kept = np.flatnonzero(~sound), np.ones(len(times), bool)
    if len(jumps) > max(50, len(times) // 5):
        return None
    for at in jumps.tolist():
        if kept[at] and kept[at + 1]:
            both = (_excursion(times, points, kept, at + (way < 0), way) for way in (1, -1))
            kept[min(filter(len, both), key=len, default=[])] = False
    return kept


def _excursion(times: Array, points: Array, kept: Array, anchor: int, way: int) -> Array:
    """The fixes after `anchor`, or before it, up to the first that is back near it. Empty if none is."""
    start, edge = anchor + way, len(times) if way > 0 else -1
    if start + way == edge:  # a lone first or last fix
        return np.array([start] * (len(times) > 2), int)
    jump, size = np.linalg.norm(points[start] - points[anchor]), 16
    while True:
        rows = np.arange(start, int(np.clip(start + way * size, -1, len(times))), way)
        stop = rows[-1] + way == edge or abs(times[rows[-1]] - times[start]) > LONG
        rows = rows[kept[rows]]
        back = np.linalg.norm(points[rows] - points[anchor], axis=1) < jump / 2
        if back.any():
            last, home = rows[back.argmax() - 1], rows[back.argmax()]
            leg = np.linalg.norm(points[[last]] - points[home], axis=1)
            longest = BRIEF if reachable(leg, abs(times[last] - times[home]))[0] else LONG
            return rows[: back.argmax() * (abs(times[last] - times[start]) <= longest)]
        if stop:
            return rows[:0]
        size *= 8
