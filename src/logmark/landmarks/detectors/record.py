"""A record: the highest or lowest value so far, whose size or residual is far beyond all the rest."""

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark.landmarks import settings
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.sentences import against_routine
from logmark.landmarks.scoring.tails import tail_indices

TYPE = "record"
MARGIN = settings.RECORD_MARGIN
TILE = 1024


def propose(evidence: Evidence) -> list[Candidate]:
    indices = tail_indices(evidence.tails)
    found = [
        _record(evidence, index, side, float(indices[int(side > 0), index]))
        for index in evidence.searched()
        for side in (-1, 1)
        if evidence.allowed[int(side > 0), index]
    ]
    return [each for each in found if each]


def _record(evidence: Evidence, index: int, side: int, tail_index: float) -> Candidate | None:
    found, baseline = evidence.residuals, evidence.residuals.baselines[index]
    values, residuals, least = found.observed(index), found.values[index], max(1, baseline.resolution)
    known = side * (baseline.bounds[side > 0] - baseline.origin)  # the extreme of the routine's own log
    own, _ = _extreme(values, baseline.origin, side, known, least * baseline.noise)
    name = f"{TYPE} of {baseline.name}, {side}"
    off, height = _extreme(residuals, 0.0, side, evidence.calibrations.get(name, 0.0), least)
    evidence.calibration(name, lambda: height)
    # Under a power-law tail, the logarithm of the ratio of the two largest values is exponential.
    tail_index *= 1 + settings.FEWEST_STEPS / evidence.steps  # the extremes of a few values are no tail yet
    for gap, start, stop, peak in sorted([own, off], reverse=True):
        significance = float(gap / tail_index - np.log(len(evidence.numeric)))
        if (
            significance > 0
            and side * np.nanmean(residuals[start:stop]) > settings.RECORD_RESIDUAL
            and _is_record(side * values[:stop], start)
        ):
            return Candidate(TYPE, start, stop, (index,), significance, peak, side=side)
    return None


def _extreme(
    values: Array, origin: float, side: int, earlier: float, least: float
) -> tuple[tuple[float, int, int, int], float]:
    """The log margin, start, stop and peak of the extreme stretch; and its height."""
    start, stop, peak, height, others = _extreme_stretch(
        for_kernel(values, values.dtype), origin, float(side)
    )
    rest, gap = max(others, least, earlier if earlier != height else 0), 0.0
    if height > MARGIN * rest:
        # A few steps in a row that all keep clear of the rest count that many times.
        lowest = np.min(side * (values[start:stop] - origin))
        gap = float(max(np.log(height / rest), min(stop - start, 3) * np.log(lowest / rest)))
    return (gap, start, stop, peak), height


def _is_record(values: Array, start: int) -> bool:
    return not (values[:start] >= np.nanmax(values[start:])).any()


@kernel
def _extreme_stretch(values: Array, origin: float, side: float) -> tuple[int, int, int, float, float]:
    """The start, stop, peak and height of the run around the extreme that keeps its margin over all the rest,
    and the height of the rest."""
    peak, height, others = 0, 0.0, 0.0
    for first in range(0, len(values), TILE):
        tile, higher = values[first : first + TILE], 0
        for t in range(len(tile)):  # this loop vectorises, and spares most tiles the next
            higher += side * (tile[t] - origin) > height
        for t in range(len(tile) if higher else 0):
            if side * (tile[t] - origin) > height:
                peak, height = first + t, side * (tile[t] - origin)
    start, stop = peak, peak + 1
    while start and MARGIN * side * (values[start - 1] - origin) > height:
        start -= 1
    while stop < len(values) and MARGIN * side * (values[stop] - origin) > height:
        stop += 1
    for t in range(len(values)):
        if side * (values[t] - origin) > others and not start <= t < stop:
            others = side * (values[t] - origin)
            if MARGIN * others > height:
                break
    return start, stop, peak, height, others


def explain(evidence: Evidence, candidate: Candidate, index: int) -> str:
    which = "highest" if candidate.side > 0 else "lowest"
    return f"{against_routine(evidence, index, candidate.start, candidate.stop)} (the {which} so far)"
