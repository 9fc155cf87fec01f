"""A trailing test for common levels of two channels that have not been together before."""

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.baseline.calendar import run_edges
from logmark.landmarks.detectors import combination
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.watch.history import History
from logmark.landmarks.watch.trailing.flags import Flag


def has_pairs(calibrations: dict[str, object]) -> bool:
    return any(name.startswith(combination.TYPE) for name in calibrations)


def combination_flags(evidence: Evidence, history: History, start: int) -> list[Flag]:
    """At the step that makes one a stay, from `start` on, unless the history has another such stay."""
    stay, flags = combination.shortest_stay(history.step), []
    for each in combination.propose(evidence) if has_pairs(evidence.calibrations) else ():
        now = evidence.timeline.first + each.start + stay
        rows = [evidence.residuals.rows[index] for index in (each.channels[0], int(each.detail))]
        if now > start and _stays_like_last(history.between(now - history.kept, now).values[rows], stay) == 1:
            flags.append(Flag(now, "combination", rows, stay))
    return flags


def _stays_like_last(values: Array, stay: int) -> int:
    """How often some channels have kept their last levels together for so many steps."""
    same = (values.round() == values[:, -1:].round()).all(axis=0)
    edges = run_edges(same)
    return int(np.count_nonzero(same[edges[:-1]] & (np.diff(edges) >= stay)))
