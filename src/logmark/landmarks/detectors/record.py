"""A record: the highest or lowest value so far, by a wide margin over all the rest."""

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.sentences import against_routine

TYPE = "record"
MARGIN = 2.0  # times as far from the median as any other stretch
TILE = 1024
TAIL = 0.3  # the index of a power-law tail that is as heavy as noise usually gets


def propose(evidence: Evidence) -> list[Candidate]:
    found = [
        _record(evidence, index, side)
        for index in evidence.searched()
        for side in (-1, 1)
        if evidence.allowed[int(side > 0), index]
    ]
    return [each for each in found if each]


def _record(evidence: Evidence, index: int, side: int) -> Candidate | None:
    values, baseline = evidence.residuals.observed(index), evidence.residuals.baselines[index]
    start, stop, peak, height, others = _extreme_stretch(for_kernel(values), baseline.origin, float(side))
    if not height:
        return None
    known = side * (baseline.bounds[side > 0] - baseline.origin)  # the extreme of the routine's own log
    others = max(others, known if known != height else 0)
    rest = max(others, baseline.noise * max(3, baseline.resolution))
    # Under a power-law tail, the logarithm of the ratio of the two largest values is exponential.
    significance = float(np.log(height / rest) / TAIL - np.log(len(evidence.numeric)))
    if height <= MARGIN * rest or significance <= 0:
        return None
    return Candidate(TYPE, start, stop, (index,), significance, peak, side=side)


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
