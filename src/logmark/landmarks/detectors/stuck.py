"""Stuck: a channel repeats one value for far longer than it ever does."""

import numpy as np

from logmark.landmarks import settings
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.detectors.runs import UNKNOWN, YES, long_runs
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.wording import amount, lasting, name_of, state_of

TYPE = "stuck"


def propose(evidence: Evidence) -> list[Candidate]:
    found, candidates = evidence.residuals, []
    for index in evidence.searched() if evidence.direction == "both" else ():
        values, missing = found.observed(index), np.isnan(found.values[index])
        states = np.append(np.uint8(UNKNOWN), values[1:] == values[:-1])
        states[1:][missing[1:] | missing[:-1]] = UNKNOWN
        name = f"{TYPE} {found.baselines[index].name}"
        # Where a channel seldom moves, its changes come in pairs: away and back.
        least = max(
            1 + 2 * np.count_nonzero(states == YES) / len(states), settings.RUN_SCALE / evidence.timeline.step
        )
        for run in long_runs(evidence, name, states, least, len(evidence.numeric)):
            candidates.append(
                Candidate(TYPE, run.start - 1, run.stop, (index,), run.significance, run.start, alone=True)
            )
    return candidates


def explain(evidence: Evidence, candidate: Candidate, index: int) -> str:
    channel, step = evidence.residuals.channel(index), evidence.timeline.step
    value = np.nanmedian(evidence.residuals.observed(index)[candidate.start : candidate.stop])
    if channel.kind == "flag":
        return f"{state_of(channel, value)} without a break for {lasting(candidate.length * step)}"
    where = f"stuck at {amount(channel, value, step)}" if value else "at zero"
    return f"{name_of(channel)} {where} for {lasting(candidate.length * step)}"
