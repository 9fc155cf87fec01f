"""Where a deviation starts and ends: each peak of the scan is grown by the maximum-subarray method.

The channels that make the peak give a direction. Steps argue for being inside as far as they go more than
half the peak's way in that direction, and the episode is the stretch around the peak with the best total.
"""

from typing import TYPE_CHECKING

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel

if TYPE_CHECKING:
    from logmark.landmarks.evidence import Evidence

FINEST = 32  # ends are placed to one part in this many of the peak's window, or to the step
AGAINST, FOR, MISSING = -0.5, 2.0, -0.2  # the most that one part can say beyond a calm, and what a gap says
NOISE = 1.0  # scales that are never cut, or plain noise would carry a faint episode on for ever
PATIENCE = 6.0  # the search ends where the total has fallen this far, and a window's worth, below its best


def grow_windows(evidence: "Evidence", most: int) -> Array:
    """Four rows: the start, stop, peak and leading channel of disjoint episodes, strongest first."""
    found, scan = evidence.residuals, evidence.scan
    starts, levels = _peaks(evidence, most)
    weights = for_kernel(scan.sides * evidence.allowed / scan.scales[:, None], np.float32)
    # A calm at hours when little ever happens, such as the night in a two-day storm, says little.
    activity = for_kernel([each.scales.clip(0.3, 1) for each in found.baselines], np.float32)
    out = np.empty((min(most, len(starts)), 4), np.int64)
    count = _grow(
        found.values, found.despiked, activity, found.calendar.slot, weights, scan.widths, starts, levels, out
    )
    return out[:count].T


def _peaks(evidence: "Evidence", most: int) -> tuple[Array, Array]:
    """The first step and the width's index of the scan's local maxima, highest first."""
    found = []
    for index, level in enumerate(evidence.scanned):
        # The pooled energy would dilute an event in one of many channels.
        height: Array = np.zeros(len(level.energy) + 2, np.float32)
        height[1:-1] = np.sqrt(level.energy) + level.largest / 3
        height[1 : 1 + evidence.since // level.size] = 0
        ends = np.flatnonzero((height[1:-1] > height[:-2]) & (height[1:-1] >= height[2:]))
        if len(ends) > most:
            ends = np.sort(ends[np.argpartition(-height[ends + 1], most)[:most]])
        found.append([height[ends + 1], (ends + 1 - level.span) * level.size, np.full(len(ends), index)])
    heights, starts, levels = np.hstack(found)
    order = np.argsort(-heights, kind="stable")
    return starts[order].astype(np.int64), levels[order].astype(np.int64)


@kernel
def _grow(
    values: Array,  # channels by steps
    despiked: Array,  # channels by steps
    activity: Array,  # channels by slots
    slot: Array,  # steps
    weights: Array,  # widths by sides (low, high) by channels
    widths: Array,
    starts: Array,  # peaks
    levels: Array,  # peaks
    out: Array,  # episodes by (start, stop, peak, leading channel)
) -> int:
    channels, steps = values.shape
    taken, direction, count = np.zeros(steps, np.bool_), np.empty(channels), 0
    for k in range(len(starts)):
        width = widths[levels[k]]
        first, last, free = max(starts[k], 0), min(starts[k] + width, steps), count < len(out)
        for t in range(first, last):
            free &= not taken[t]
        if not free:
            continue
        source = values if width == 1 else despiked
        lead = _direct(source, weights[levels[k]], first, last, direction)
        height = _along(source, direction, first, last)
        if not height > 0:
            continue
        peak, part = _highest(source, direction, first, last), max(1, width // FINEST)
        for _ in range(2):  # the second time, with the height of the episode instead of the window's
            start = _extend(source, direction, activity[lead], slot, taken, peak, -part, height / 2, width)
            stop = _extend(source, direction, activity[lead], slot, taken, peak + 1, part, height / 2, width)
            height = (
                max(_along(source, direction, start, stop), height / 2)
                if stop - start > width / 4
                else height
            )
        for t in range(start, stop):
            taken[t] = True
        out[count, 0], out[count, 1], out[count, 3] = start, stop, lead
        out[count, 2] = _highest(values, direction, start, stop)
        count += 1
    return count


@kernel
def _direct(values: Array, weights: Array, first: int, last: int, direction: Array) -> int:
    """Fill `direction` from the channels that are at least half as strong as the strongest, and name that."""
    lead, strongest = 0, 0.0
    for c in range(len(values)):
        total = 0.0
        for t in range(first, last):
            total += values[c, t] if values[c, t] == values[c, t] else 0.0
        direction[c] = total * weights[int(total > 0), c]
        if abs(direction[c]) > strongest:
            lead, strongest = c, abs(direction[c])
    for c in range(len(values)):
        direction[c] *= weights[int(direction[c] > 0), c] if abs(direction[c]) >= strongest / 2 else 0.0
    return lead


@kernel
def _along(values: Array, direction: Array, first: int, last: int) -> float:
    """The weighted mean of some steps along a direction. The values present stand in for the missing."""
    total = weight = 0.0
    for c in range(len(values)):
        if direction[c]:
            for t in range(first, last):
                if values[c, t] == values[c, t]:
                    total, weight = total + direction[c] * values[c, t], weight + abs(direction[c])
    return total / weight if weight else np.nan


@kernel
def _highest(values: Array, direction: Array, first: int, last: int) -> int:
    peak, best = first, -np.inf
    for t in range(first, last):
        own = _along(values, direction, t, t + 1)
        if own > best:
            peak, best = t, own
    return peak


@kernel
def _extend(
    values: Array,
    direction: Array,
    activity: Array,
    slot: Array,
    taken: Array,
    origin: int,
    stride: int,
    threshold: float,
    width: int,
) -> int:
    """The best end, going from `origin` in parts of `stride` steps; a negative stride goes back in time."""
    at = end = origin
    total = best = 0.0
    while total > best - PATIENCE - width / abs(stride):
        to = at
        while to != at + stride and 0 <= to - (stride < 0) < len(taken) and not taken[to - (stride < 0)]:
            to += 1 if stride > 0 else -1
        if to == at:
            break
        odds = _along(values, direction, min(at, to), max(at, to)) / threshold - 1
        if odds != odds:
            total += MISSING
        elif odds > 0:
            total += min(odds, max(FOR, NOISE / threshold))
        else:  # a calm counts as far as the hour is active, and the other side of the routine in full
            calm = max(odds, -1.0)
            total += calm * activity[slot[min(at, to)]] + max(odds - calm, min(AGAINST, -NOISE / threshold))
        at = to
        if total > best:
            end, best = at, total
    return end
