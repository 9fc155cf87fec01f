"""An outage: a channel drops to zero at hours when it is never near zero, however often that happens."""

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import run_edges
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.wording import amounts_of, lasting, name_of

TYPE = "outage"


def propose(evidence: Evidence) -> list[Candidate]:
    indices = evidence.searched() if evidence.direction != "high" else []
    return [each for index in indices for each in _outages(evidence, index)][: settings.MOST_CANDIDATES]


def _outages(evidence: Evidence, index: int) -> list[Candidate]:
    found, baseline = evidence.residuals, evidence.residuals.baselines[index]
    values = found.observed(index)
    if baseline.bounds[0] < 0 or not (values <= settings.ZERO_SHARE * baseline.bounds[1]).any():
        return []
    steps = np.flatnonzero(found.values[index] < -1)
    expected = found.expected(index, steps)
    scale = np.maximum(baseline.scales[found.calendar.slot[steps]], max(0.3, 3 * baseline.resolution))
    busy = expected > baseline.noise * (
        settings.BUSY * scale + baseline.leeway[0, found.calendar.slot[steps]]
    )
    steps, shares = steps[busy], values[steps[busy]] / expected[busy]
    zeros = steps[np.abs(shares) <= settings.ZERO_SHARE]
    # By chance, a channel is at zero about as often as it is nearly so.
    low = np.setdiff1d(steps[shares < settings.LOW_SHARE], [zeros - 1, zeros, zeros + 1])
    rate = evidence.calibration(
        f"{TYPE} of {baseline.name}", lambda: (len(_runs(low)[0]) + 0.5) / evidence.steps
    )
    starts, stops = _runs(zeros)
    significances = np.log(max(len(starts), 1) * (stops - starts) ** 2 / (rate * max(evidence.steps, 100)))
    return [
        Candidate(TYPE, start, stop, (index,), own, start)
        for start, stop, own in zip(starts.tolist(), stops.tolist(), significances.tolist(), strict=True)
        if own > 0
    ]


def _runs(steps: Array) -> tuple[Array, Array]:
    edges = run_edges(steps - np.arange(len(steps)))
    return steps[edges[:-1]], steps[edges[1:] - 1] + 1


def explain(evidence: Evidence, candidate: Candidate, index: int) -> str:
    found, step = evidence.residuals, evidence.timeline.step
    usual = found.usual(index, np.arange(candidate.start, candidate.stop)).mean()
    before, _ = amounts_of(found.channel(index), usual, 0, step)
    return f"{name_of(found.channel(index))} at zero for {lasting(candidate.length * step)}, usually {before}"
