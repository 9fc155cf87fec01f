"""A rare combination: common levels of two categories or flags that never otherwise occur together."""

from itertools import combinations

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import run_edges
from logmark.landmarks.baseline.robust import filled
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.wording import state_of

TYPE = "combination"
MOST_CHANNELS, MOST_LEVELS = 8, 16


def propose(evidence: Evidence) -> list[Candidate]:
    found, stay = evidence.residuals, shortest_stay(evidence.timeline.step)
    discrete = [i for i, each in enumerate(found.baselines) if each.rarity or found.channel(i).kind == "flag"]
    codes = (
        {index: _codes(evidence, index) for index in discrete[:MOST_CHANNELS]} if len(discrete) > 1 else {}
    )
    candidates, pairs = [], list(combinations(codes, 2))
    for a, b in pairs:
        joint = np.where((codes[a] < 0) | (codes[b] < 0), -1, codes[a] * MOST_LEVELS + codes[b])
        edges = run_edges(joint)
        stays = np.flatnonzero((np.diff(edges) >= stay) & (joint[edges[:-1]] >= 0))
        pair, days = joint[edges[stays]], found.calendar.day_of(edges[stays])
        name = f"{TYPE} of {found.baselines[a].name} and {found.baselines[b].name}"
        surprisal = evidence.calibration(name, lambda: _surprisal(pair, days))  # noqa: B023
        significances = surprisal[pair] - np.log(len(pairs) * max(int(np.count_nonzero(surprisal)), 1))
        candidates += [
            Candidate(TYPE, int(edges[run]), int(edges[run + 1]), (a,), float(own), detail=b, alone=True)
            for run, own in zip(stays, significances, strict=True)
            if own > 0
        ]
    return candidates


def shortest_stay(step: int) -> int:
    return max(3, settings.SHORTEST_STAY // step)


def _codes(evidence: Evidence, index: int) -> Array:
    """Per step, the level, or -1. A flag is on or off."""
    codes = filled(evidence.residuals.observed(index).round(), -1)
    return np.where(codes < MOST_LEVELS, codes, -1).astype(np.int16)


def _surprisal(pairs: Array, days: Array) -> Array:
    """Per pair of levels seen on one day at most: a third of its Poisson surprisal, as days are alike."""
    seen = np.unique(days * MOST_LEVELS**2 + pairs) % MOST_LEVELS**2
    table = np.bincount(seen, minlength=MOST_LEVELS**2).reshape(MOST_LEVELS, -1)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / max(int(table.sum()), 1)
    return np.where(table <= 1, (expected - np.log1p(expected)) / 3, 0).ravel()


def explain(evidence: Evidence, candidate: Candidate, index: int) -> str:
    found = evidence.residuals
    own, other = (
        state_of(found.channel(each), found.observed(each)[candidate.start])
        for each in (index, int(candidate.detail))
    )
    return f"{own} together with {other}, as on no other day"
