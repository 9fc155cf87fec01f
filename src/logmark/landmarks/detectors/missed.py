"""Something that did not happen: a short rise of the routine, such as a nightly job or a morning peak."""

from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import run_edges
from logmark.landmarks.baseline.robust import circular_range, quantile
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.wording import amounts_of, name_of, time_of
from logmark.logs.timeline import DAY

TYPE = "missed"


class Rises(NamedTuple):
    """The times at which a channel's routine has a short rise, with some time on either side of each."""

    steps: Array
    edges: Array  # rise i has the steps edges[i]:edges[i + 1] of those
    inside: Array  # by step: whether it is in the rise itself
    shares: Array  # by rise: how much of it is lacking
    lacking: Array  # by rise: whether that is all of it


def propose(evidence: Evidence) -> list[Candidate]:
    return [each for index in evidence.searched() for each in _missed(evidence, index)]


def rises_of(evidence: Evidence, index: int) -> Rises | None:
    found, baseline = evidence.residuals, evidence.residuals.baselines[index]
    if evidence.direction == "high" or evidence.timeline.step > settings.LONGEST_JOB / 2:
        return None
    # How far a short peak of the weekly profile stands above its running median.
    rises = np.where(
        baseline.excess > max(settings.JOB_HEIGHT, 0.3 * baseline.excess.max()), baseline.excess, 0
    )
    if not rises.any():
        return None
    # A rise that comes a little early or late has still come.
    nearby = circular_range(rises, settings.LATE * len(rises) // (7 * DAY))[1] > 0
    steps = np.flatnonzero(nearby.take(found.calendar.slot) & ~np.isnan(found.values[index]))
    if not len(steps):
        return None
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
    whole = (shares < 1 + settings.JOB_TOLERANCE) & (covered > (1 - settings.JOB_TOLERANCE) * due)
    return Rises(steps, edges, rises[slots] > 0, shares, whole)


def _missed(evidence: Evidence, index: int) -> list[Candidate]:
    if (rises := rises_of(evidence, index)) is None:
        return []
    name, shares = evidence.residuals.baselines[index].name, rises.shares
    scale = evidence.calibration(f"{TYPE} in {name}", lambda: _scale(shares))
    # A Laplace tail for the share that is lacking.
    significances = shares.clip(max=1) / scale - np.log(max(len(shares), 24) * len(evidence.numeric))
    candidates = []
    for rise in np.flatnonzero((significances > 0) & rises.lacking):
        own = slice(*rises.edges[rise : rise + 2])
        core = rises.steps[own][rises.inside[own]]
        candidates.append(
            Candidate(TYPE, int(core[0]), int(core[-1]) + 1, (index,), float(significances[rise]), side=-1)
        )
    return candidates


def _scale(shares: Array) -> float:
    return (
        max(float(quantile(np.abs(shares), 0.8)) / 2, 0.03) if len(shares) >= settings.FEWEST_JOBS else np.inf
    )


def explain(evidence: Evidence, candidate: Candidate, index: int) -> str:
    found, steps = evidence.residuals, np.arange(candidate.start, candidate.stop)
    observed, usual = found.observed(index)[steps].mean(), found.usual(index, steps).mean()
    now, before = amounts_of(found.channel(index), observed, usual, evidence.timeline.step)
    hour = time_of(evidence.timeline.clock[candidate.start])
    return (
        f"{name_of(found.channel(index))} missed its usual rise at {hour}: {now} on average, usually {before}"
    )
