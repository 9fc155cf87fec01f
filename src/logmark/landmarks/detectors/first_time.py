"""A first time: a stay at a place, state or code that the log has all but never had."""

from itertools import pairwise

import numpy as np

from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import run_edges
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.sentences import against_routine

TYPE = "first time"


def propose(evidence: Evidence) -> list[Candidate]:
    found, candidates = evidence.residuals, []
    stay = -(-settings.SHORTEST_STAY // evidence.timeline.step)
    for index, baseline in enumerate(found.baselines):
        if not baseline.rarity:
            continue
        codes, levels = found.observed(index), len(found.channel(index).levels)
        novel = np.flatnonzero(baseline.rarity.novel(levels, stay))
        steps = np.flatnonzero(np.isin(codes, novel))
        # A visit goes on through breaks that are shorter than a stay.
        edges = run_edges(np.cumsum(np.diff(steps, prepend=0) > stay))
        for first, last in pairwise(edges):
            if last - first >= stay:
                significance = settings.FIRST_STAY + np.log((last - first) / stay)
                candidates.append(
                    Candidate(TYPE, int(steps[first]), int(steps[last - 1]) + 1, (index,), significance)
                )
    return candidates


def explain(evidence: Evidence, candidate: Candidate, index: int) -> str:
    return against_routine(evidence, index, candidate.start, candidate.stop)
