"""A record: the highest or lowest value so far, by a wide margin over all the rest."""

import numpy as np

from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.wording import amounts_of, name_of

TYPE = "record"
TAIL = 0.3  # the index of a power-law tail that is as heavy as noise usually gets


def propose(evidence: Evidence) -> list[Candidate]:
    found = [
        _record(evidence, index, side)
        for index in evidence.numeric
        for side in (-1, 1)
        if evidence.allowed[int(side > 0), index]
    ]
    return [each for each in found if each]


def _record(evidence: Evidence, index: int, side: int) -> Candidate | None:
    """The stretch around the extreme that stays beyond half of it, against the extreme of all other steps."""
    values, baseline = evidence.residuals.observed(index), evidence.residuals.baselines[index]
    heights = np.nan_to_num(values - baseline.origin if side > 0 else baseline.origin - values, copy=False)
    peak = int(heights.argmax())
    if not heights[peak] > 0:
        return None
    outside = heights <= heights[peak] / 2
    start = peak - int(outside[:peak][::-1].argmax()) if outside[:peak].any() else 0
    stop = peak + int(outside[peak:].argmax()) if outside[peak:].any() else len(heights)
    others = max(heights[:start].max(initial=0), heights[stop:].max(initial=0))
    known = side * (baseline.bounds[side > 0] - baseline.origin)  # the extreme of the routine's own log
    others = max(others, known if known != heights[peak] else 0)
    rest = max(others, baseline.noise * max(3, baseline.resolution))
    # Under a power-law tail, the logarithm of the ratio of the two largest values is exponential.
    significance = float(np.log(heights[peak] / rest) / TAIL - np.log(len(evidence.numeric)))
    if heights[peak] <= 2 * rest or significance <= 0:
        return None
    return Candidate(TYPE, start, stop, (index,), significance, peak, baseline.origin + side * others)


def explain(evidence: Evidence, candidate: Candidate, index: int) -> str:
    channel, values = evidence.residuals.channel(index), evidence.residuals.observed(index)
    peak = float(values[candidate.peak])
    now, before = amounts_of(channel, peak, candidate.detail, evidence.timeline.step)
    which, beyond = ("highest", "above") if peak > candidate.detail else ("lowest", "below")
    return f"{name_of(channel)} reached {now}, the {which} so far; otherwise never {beyond} {before}"
