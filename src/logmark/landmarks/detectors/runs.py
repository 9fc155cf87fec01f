"""Unusually long runs of a condition, such as being missing. Silence, stuck values and absences share it.

A run's length counts only the hours at which the condition does not usually hold, so a phone that is off
every night makes no run at all. That length is then judged against the longest runs of ordinary days.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark.landmarks.baseline.calendar import DAY_TYPE
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.scoring.extremes import Gumbel, block_length
from logmark.logs.timeline import DAY

NO, YES, UNKNOWN = 0, 1, 2  # an unknown step neither counts toward a run nor ends it
SAMPLED = 17  # of a long log, every so many states tell what is usual; a prime, to keep step with no cycle


class LongRun(NamedTuple):
    start: int
    stop: int
    significance: float


def long_runs(
    evidence: Evidence, name: str, states: Array, least_scale: float, tests: int, edges: Array | None = None
) -> list[LongRun]:
    """The runs of YES that are longer than chance makes any in such a log.

    There is a state for each step, or for each piece between `edges`; `least_scale` counts those.
    `name` keys the calibration, and `tests` counts the channels that are searched.
    """
    calendar, states = evidence.residuals.calendar, for_kernel(states, np.uint8)
    occurs = bool(np.count_nonzero(states == YES))
    if name in evidence.calibrations and not occurs:
        return []
    slots = calendar.slot if edges is None else calendar.slot[edges[:-1]]
    size = len(calendar.slot) / len(states)  # steps in a piece
    rarity = evidence.calibration(f"{name}, hours", lambda: _rarity(states, slots, calendar.per_day, occurs))
    searched = states if occurs else states[:0]
    starts, stops, lengths = _runs(searched, slots, for_kernel(size * by_slot(rarity, calendar.per_day)))

    def fit_null() -> Gumbel:
        block = block_length(len(states), DAY / calendar.step / size)
        known = np.logical_or.reduceat(states == NO, np.arange(0, len(states), block))
        maxima = np.where(known, 0, np.nan)
        np.fmax.at(maxima, starts // block, lengths)
        return Gumbel.fit(maxima, block * size, least_scale * size)

    null = evidence.calibration(name, fit_null)
    if not len(lengths):
        return []
    significances = null.significance(lengths, len(calendar.slot), tests)
    starts, stops = (starts, stops) if edges is None else (edges[starts], edges[stops])
    return [
        LongRun(int(starts[i]), int(stops[i]), float(significances[i]))
        for i in np.flatnonzero(significances > 0)
    ]


def _rarity(states: Array, slots: Array, per_day: int, occurs: bool) -> Array:
    """By type of day and hour, the share of states in which the condition does not hold."""
    hours, every = min(per_day, 24), SAMPLED if len(states) > SAMPLED * 10_000 else 1
    if not occurs:
        return np.ones((2, hours), np.float32)
    cells = _hours_of_slots(hours, per_day).take(slots[::every])
    counts = np.bincount(3 * cells + states[::every], minlength=6 * hours).reshape(2, hours, 3)
    known, no = counts[..., NO] + counts[..., YES], counts[..., NO]
    # Each type of day is drawn toward both together, by about one day's worth.
    any_day, prior = (no.sum(axis=0) + 1e-3) / (known.sum(axis=0) + 1e-3), max(1, known.max() / 20)
    return np.asarray((no + prior * any_day) / (known + prior), np.float32)


def by_slot(table: Array, per_day: int) -> Array:
    return np.asarray(table.take(_hours_of_slots(table.shape[1], per_day)))


@cache
def _hours_of_slots(hours: int, per_day: int) -> Array:
    """Each slot's place in a flattened table by type of day and hour."""
    return np.asarray(DAY_TYPE[:, None] * hours + np.arange(per_day) * hours // per_day).ravel()


@kernel
def _runs(states: Array, slot: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The start, stop and weighted length of each run."""
    most = len(states) // 2 + 1
    starts, stops, lengths = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most)
    count, inside = 0, False
    for t in range(len(states)):
        if states[t] == YES:
            if not inside:
                starts[count], lengths[count], count = t, 0.0, count + 1
            stops[count - 1] = t + 1
            lengths[count - 1] += weights[slot[t]]
        inside = states[t] == YES or (inside and states[t] == UNKNOWN)
    return starts[:count], stops[:count], lengths[:count]
