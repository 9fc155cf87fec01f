"""Unusually long runs of a condition, such as being missing. Silence, stuck values and absences share it.

A run's length counts only the hours at which the condition does not usually hold, so a phone that is off
every night makes no run at all. That length is then judged against the longest runs of ordinary days.
"""

from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark.landmarks.baseline.calendar import DAY_TYPE
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.scoring.extremes import Gumbel, block_length
from logmark.logs.timeline import DAY

NO, YES, UNKNOWN = 0, 1, 2  # an unknown step neither counts toward a run nor ends it


class Run(NamedTuple):
    start: int
    stop: int
    significance: float


def long_runs(evidence: Evidence, name: str, states: Array, least_scale: float, tests: int) -> list[Run]:
    """The runs of YES, one state for each step, that are longer than chance makes any in such a log.

    `name` keys the calibration. `least_scale` is in steps. `tests` counts the channels that are searched.
    """
    calendar, states = evidence.residuals.calendar, for_kernel(states, np.uint8)
    rarity = evidence.calibration(f"{name}, hours", lambda: _rarity(states, calendar.slot, calendar.per_day))
    starts, stops, lengths = _runs(states, calendar.slot, for_kernel(_by_slot(rarity, calendar.per_day)))

    def fit_null() -> Gumbel:
        block = block_length(len(states), DAY / calendar.step)
        known = np.logical_or.reduceat(states == NO, np.arange(0, len(states), block))
        maxima = np.where(known, 0, np.nan)
        np.fmax.at(maxima, starts // block, lengths)
        return Gumbel.fit(maxima, block, least_scale)

    significances = evidence.calibration(name, fit_null).significance(lengths, len(states), tests)
    return [
        Run(int(starts[i]), int(stops[i]), float(significances[i])) for i in np.flatnonzero(significances > 0)
    ]


def _rarity(states: Array, slot: Array, per_day: int) -> Array:
    """By type of day and hour, the share of steps at which the condition does not hold."""
    if not (states == YES).any():
        return np.ones((2, min(per_day, 24)), np.float32)
    hours, cells = min(per_day, 24), _by_slot(np.arange(2 * min(per_day, 24)).reshape(2, -1), per_day)
    counts = _count(states, slot, cells, 2 * hours).reshape(2, hours, 3)
    known, no = counts[..., NO] + counts[..., YES], counts[..., NO]
    any_day, prior = (no.sum(axis=0) + 1e-3) / (known.sum(axis=0) + 1e-3), per_day / hours
    return np.asarray((no + prior * any_day) / (known + prior), np.float32)


def _by_slot(table: Array, per_day: int) -> Array:
    return np.asarray(table[DAY_TYPE][:, np.arange(per_day) * table.shape[1] // per_day].ravel())


@kernel
def _count(states: Array, slot: Array, cells: Array, size: int) -> Array:
    counts = np.zeros((size, 3))
    for t in range(len(states)):
        counts[cells[slot[t]], states[t]] += 1
    return counts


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
