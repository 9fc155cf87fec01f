"""A trailing test by records: a channel is flagged when a moving average passes its earlier peaks.

It costs a few operations a step, and so spares the detectors nearly all steps. It is also how watching
learns from repeats: a peak is news if it is a record, or if hardly any earlier one came near it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel
from logmark._core.parallel import map_chunks, thread_count
from logmark.landmarks import settings
from logmark.landmarks.baseline.residuals import MANY_STEPS, Residuals
from logmark.landmarks.baseline.trend import winsorised
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.watch.trailing.record_limits import (
    CLEARLY,
    JITTER,
    KINDS,
    RATES,
    RESIDUAL,
    VALUE,
    floors_and_peaks,
    rank_and_margins,
)

RISE = 1.2  # by which an excursion must grow to be flagged again
CALM = 4  # steps far below its peak, after which an excursion is over
SLOWER = 2  # jitter is measured against its own average this many widths on
USUAL_JITTER = KINDS  # the row of `averages` that holds those slower averages
WIDTHS = (0,) * 16  # a vector has a lane for each width that any step can have
RATE_TABLE = np.array([RATES[: len(WIDTHS)], RATES[SLOWER:][: len(WIDTHS)]])
REPEAT, UNCOMMON, NEWS = 1, 2, 3  # grades of a flag; an uncommon peak passes the lowest of those remembered
PEAK, FLAGGED, QUIET = range(3)  # of an excursion: its height, that when last flagged, and its calm steps


@dataclass
class Records:
    """The statistics are channels by widths by kinds by sides (low, high). Widths are powers of four."""

    floors: Array  # this and the next: from `floors_and_peaks`
    peaks: Array  # those of past excursions take the place of lower ones
    excursions: Array  # by statistic: the one under way
    averages: Array  # channels by kinds by lanes: exponential moving averages
    recent: Array  # by channel: the last two residuals, the last two values, and how many there have been

    @classmethod
    def of(cls, evidence: Evidence, sensitivity: float) -> "Records":
        floors, peaks = floors_and_peaks(evidence, sensitivity)
        averages = np.zeros((len(floors), KINDS + 1, len(WIDTHS)))
        return cls(floors, peaks, np.zeros((*floors.shape, 3)), averages, np.zeros((len(floors), 5)))

    def scan(
        self, found: Residuals, calibrations: dict[str, Any], sensitivity: float
    ) -> tuple[Array, Array, Array]:
        """Channels by steps: a flag's grade or 0, its width, and whether a short average is far out."""
        grade, reach, busy = (np.zeros(found.values.shape, kind) for kind in (np.uint8, np.int32, bool))
        rank, margins = rank_and_margins(calibrations, len(found.baselines), sensitivity)
        tables = margins, in_lanes(self.floors), *vars(self).values(), grade, reach, busy

        def scan(first: int, stop: int) -> None:
            for index, each in list(enumerate(found.baselines))[first:stop]:
                residuals = found.values[index] * each.unflooring.astype(np.float32).take(found.calendar.slot)
                values = for_kernel((found.observed(index) - each.origin) / each.noise)
                _scan(residuals, values, rank, *(own[index] for own in tables))

        # Neighbouring channels share cache lines, so each thread takes a run of them.
        threads = thread_count(-1) if grade.size > MANY_STEPS else 1
        map_chunks(scan, len(grade), -(-len(grade) // threads), threads)
        return grade, reach, busy


def in_lanes(floors: Array) -> Array:
    """By channel: a row for each kind and side, with a lane for each width."""
    rows = np.full((len(floors), 2 * KINDS, len(WIDTHS)), np.inf)
    rows[..., : floors.shape[1]] = floors.reshape(len(floors), -1, 2 * KINDS).swapaxes(1, 2)
    return rows


@kernel(allocates=False)
def _scan(
    residuals: Array,  # steps
    values: Array,  # steps
    rank: int,  # this and the next: from `rank_and_margins`
    margins: Array,
    lanes: Array,  # the floors, as `in_lanes` gives them
    floors: Array,  # this and the next four: one channel's part of `Records`
    peaks: Array,
    excursions: Array,
    averages: Array,
    recent: Array,
    grade: Array,  # steps
    reach: Array,  # steps
    busy: Array,  # steps
) -> None:
    calm = False  # whether no excursion is under way
    for t in range(len(values)):
        if residuals[t] != residuals[t]:
            continue
        _update(averages, recent, np.float64(residuals[t]), values[t])
        if calm and _are_within(averages, lanes):
            continue
        calm = True
        for w in range(len(floors)):
            width = 1 << 2 * w
            for kind in range(KINDS):
                for side in range(2):
                    height, floor = (2 * side - 1) * _mean(averages, w, kind), floors[w, kind, side]
                    if (height < floor and not excursions[w, kind, side, PEAK]) or recent[4] < width:
                        continue
                    own, calm = excursions[w, kind, side], False
                    # The ranker knows the thin tails of longer averages, but not a heavy one so far out.
                    factors = margins[side, 0], CLEARLY if w else margins[side, 1]
                    news = _follow(own, peaks[w, kind, side], height, floor, rank, factors)
                    busy[t] |= w <= 1 and kind == RESIDUAL and height > max(floor, own[PEAK] / 2)
                    news = REPEAT if news == UNCOMMON and kind != RESIDUAL else news
                    if news and news >= grade[t]:
                        grade[t], reach[t] = news, width


@kernel(inline=True)
def _mean(averages: Array, w: int, kind: int) -> float:
    return float(averages[kind, w] - averages[USUAL_JITTER, w] if kind == JITTER else averages[kind, w])


@kernel(inline=True)
def _are_within(averages: Array, floors: Array) -> bool:
    """Whether every statistic is short of its floor, as at most steps."""
    excess = v.fill(-np.inf, WIDTHS)
    for kind in range(KINDS):
        mean = v.load(averages, kind, 0, WIDTHS)
        mean = mean - v.load(averages, USUAL_JITTER, 0, WIDTHS) if kind == JITTER else mean
        low, high = v.load(floors, 2 * kind, 0, WIDTHS), v.load(floors, 2 * kind + 1, 0, WIDTHS)
        excess = v.maximum(excess, v.maximum(0.0 - mean - low, mean - high))
    return bool(v.reduce_max(excess) < 0)


@kernel(inline=True)
def _update(averages: Array, recent: Array, residual: float, value: float) -> None:
    """Longer averages take each step once the next has come, despiked as the detectors have it."""
    if not recent[4]:
        recent[0], recent[1], recent[2], recent[3] = residual, residual, value, value
    recent[4] += 1
    calm_residual = winsorised(recent[0], recent[1], residual, settings.SPIKE)  # type: ignore[arg-type]
    calm_value = winsorised(recent[2], recent[3], value, settings.SPIKE)  # type: ignore[arg-type]
    change = min(abs(residual - recent[1]), abs(residual - recent[0]) + settings.SPIKE)
    recent[0], recent[1], recent[2], recent[3] = recent[1], residual, recent[3], value
    share = 1 / recent[4]  # so that an average begins as the plain mean
    _average(averages, RESIDUAL, residual, calm_residual, share)
    _average(averages, VALUE, value, calm_value, share)
    _average(averages, JITTER, change, change, share)
    _average(averages, USUAL_JITTER, change, change, share)


@kernel(inline=True)
def _average(averages: Array, row: int, single: float, calm: Any, share: float) -> None:
    """Move a row's averages toward `calm`. The one of a single step becomes `single`."""
    own, rates = v.load(averages, row, 0, WIDTHS), v.load(RATE_TABLE, int(row == USUAL_JITTER), 0, WIDTHS)
    moved = own + v.maximum(rates, v.fill(share, WIDTHS)) * (calm - own)
    v.store(averages, row, 0, v.where_greater(v.fill(1.0, WIDTHS), rates, moved, v.fill(single, WIDTHS)))


@kernel(inline=True)
def _follow(
    excursion: Array, peaks: Array, height: float, floor: float, rank: int, factors: tuple[float, float]
) -> int:
    """Take one step of an excursion. Returns its grade if it has risen, or become news, and else 0."""
    if height < max(floor, excursion[PEAK] / 2) / 2:
        excursion[QUIET] += 1
        if excursion[QUIET] >= CALM:
            remember(peaks, excursion[PEAK])
            excursion[PEAK] = excursion[FLAGGED] = excursion[QUIET] = 0
        return 0
    excursion[PEAK], excursion[QUIET] = max(excursion[PEAK], height), 0
    limit = max(floor, factors[0] * peaks[-rank])
    if height > max(floor, RISE * excursion[FLAGGED]) or height > limit >= excursion[FLAGGED]:
        excursion[FLAGGED] = height
        uncommon = height > max(CLEARLY * floor, factors[1] * peaks[0])
        return NEWS if height > limit else UNCOMMON if uncommon else REPEAT
    return 0


@kernel(inline=True)
def remember(highest: Array, height: float) -> None:
    """Put a height in place of the lowest, if it is higher, and keep the rising order."""
    highest[0] = max(highest[0], height)
    for at in range(1, len(highest)):
        highest[at - 1], highest[at] = min(highest[at - 1], highest[at]), max(highest[at - 1], highest[at])
