"""Something that did not happen: a short rise of the routine, such as a nightly job or a morning peak."""

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import run_edges
from logmark.landmarks.baseline.robust import circular_range
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.wording import amounts_of, name_of, time_of
from logmark.logs.timeline import DAY

TYPE = "missed"


def propose(evidence: Evidence) -> list[Candidate]:
    if evidence.direction == "high" or evidence.timeline.step > settings.LONGEST_JOB / 2:
        return []
    return [each for index in evidence.searched() for each in _missed(evidence, index)]


def _rises(excess: Array) -> Array:
    """Per slot, how far a short peak of the weekly profile stands above its running median; else 0."""
    return np.where(excess > max(settings.JOB_HEIGHT, 0.3 * excess.max()), excess, 0)


def _missed(evidence: Evidence, index: int) -> list[Candidate]:
    found, baseline = evidence.residuals, evidence.residuals.baselines[index]
    if not (rises := _rises(baseline.excess)).any():
        return []
    # A rise that comes a little early or late has still come.
    nearby = circular_range(rises, settings.LATE * len(rises) // (7 * DAY))[1] > 0
    steps = np.flatnonzero(nearby.take(found.calendar.slot) & ~np.isnan(found.values[index]))
    if not len(steps):
        return []
    slots, edges, trend = (
        found.calendar.slot[steps],
        run_edges(steps - np.arange(len(steps))),
        found.trends[index],
    )
    heights = rises[slots] * trend.gain[trend.piece_of(steps)]
    lacks = (found.expected(index, steps) - found.observed(index)[steps]) / baseline.noise
    # A short, deep drop lacks as much in all, but not at each step.
    due, lacking, covered = np.add.reduceat(
        [heights, lacks, np.minimum(lacks, 1.5 * heights.max())], edges[:-1], axis=1
    )
    shares = np.where(due > np.maximum(np.diff(edges), 10 * baseline.resolution), ratio(lacking, due), 0)
    scale = evidence.calibration(f"{TYPE} in {baseline.name}", lambda: _scale(shares))
    # A Laplace tail for the share that is lacking.
    significances = shares.clip(max=1) / scale - np.log(max(len(shares), 24) * len(evidence.numeric))
    candidates = []
    for rise in np.flatnonzero(
        (significances > 0)
        & (shares < 1 + settings.JOB_TOLERANCE)
        & (covered > (1 - settings.JOB_TOLERANCE) * due)
    ):
        own = slice(*edges[rise : rise + 2])
        core = steps[own][rises[slots[own]] > 0]
        candidates.append(
            Candidate(TYPE, int(core[0]), int(core[-1]) + 1, (index,), float(significances[rise]), side=-1)
        )
    return candidates


def _scale(shares: Array) -> float:
    return (
        max(float(np.quantile(np.abs(shares), 0.8)) / 2, 0.03)
        if len(shares) >= settings.FEWEST_JOBS
        else np.inf
    )


def explain(evidence: Evidence, candidate: Candidate, index: int) -> str:
    found, steps = evidence.residuals, np.arange(candidate.start, candidate.stop)
    observed, usual = found.observed(index)[steps].mean(), found.usual(index, steps).mean()
    now, before = amounts_of(found.channel(index), observed, usual, evidence.timeline.step)
    hour = time_of(evidence.timeline.clock[candidate.start])
    return (
        f"{name_of(found.channel(index))} missed its usual rise at {hour}: {now} on average, usually {before}"
    )
