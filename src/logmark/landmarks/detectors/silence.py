"""Silence: the whole log, or one channel, has no data where data is normally there."""

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks import settings
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.detectors.runs import UNKNOWN, long_runs
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.wording import lasting, name_of

TYPE = "silence"


def propose(evidence: Evidence) -> list[Candidate]:
    if evidence.direction != "both":
        return []
    found, observed = evidence.residuals, evidence.timeline.observed
    least, count = max(0.6, settings.RUN_SCALE / evidence.timeline.step), len(found.baselines)
    candidates = [
        Candidate(TYPE, run.start, run.stop, (), run.significance, (run.start + run.stop) // 2, alone=True)
        for run in long_runs(evidence, TYPE, ~observed, least, 1)
    ]
    for index in evidence.searched(range(count if count > 1 else 0)):
        if found.channel(index).occasional:
            continue
        states, name = _missing(found.values[index], observed), f"{TYPE} of {found.baselines[index].name}"
        runs = long_runs(evidence, name, states, least, count)
        candidates += [
            Candidate(TYPE, run.start, run.stop, (index,), run.significance, run.start, alone=True)
            for run in runs
        ]
    return candidates


def _missing(values: Array, observed: Array) -> Array:
    """A channel is not silent before its first value, nor by itself while the whole log is."""
    missing = np.isnan(values)
    states = missing.view(np.uint8) + (~observed).view(np.uint8) * np.uint8(UNKNOWN - 1)
    states[: len(states) if missing.all() else missing.argmin()] = UNKNOWN
    return np.asarray(states)


def explain(evidence: Evidence, candidate: Candidate, index: int) -> str:
    what = "no data" if index < 0 else f"no data from {name_of(evidence.residuals.channel(index))}"
    return f"{what} for {lasting(candidate.length * evidence.timeline.step)}"
