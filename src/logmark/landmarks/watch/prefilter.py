"""A cheap causal prefilter: the steps at which the full test may fire, which spares it elsewhere."""

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark.landmarks.baseline.routine import Routine
from logmark.landmarks.scoring.scan_statistic import Windows
from logmark.landmarks.scoring.tukey_gh import value_at

NEARLY = 0.85  # of the z-score that an episode needs
CAP = 6.0  # on a step within a window; one that is larger is flagged by itself or not at all


def prefilter(routine: Routine, residuals: Array, first: int, allowed: Array, threshold: float) -> Array:
    """Per step: whether a value, a jump or a window that ends there comes near the z-score `threshold`."""
    chance, widths, mark = routine.chance, routine.windows.widths, NEARLY * threshold
    found = _beyond(residuals, value_at(chance.tails, mark), allowed)
    found[1:] |= _beyond(np.diff(residuals), value_at(chance.jumps, mark), allowed)
    if len(widths) == 1:
        return found
    widths, curves = widths[1:], chance.sums[chance.widths.searchsorted(widths[1:])]
    ones, identity = np.ones(curves.shape[:2], np.float32), np.eye(len(residuals), dtype=np.float32)
    sides = 1 / curves[:, :, 1::2].transpose(0, 2, 1)
    windows = Windows(widths, ones, sides, mark * ones, np.array([identity] * len(widths)))
    capped = for_kernel(np.clip(residuals - chance.bodies[:, :1].astype(np.float32), -CAP, CAP), np.float32)
    centres = (curves[-1, :, :1] / widths[-1]).astype(np.float32)
    for (_, furthest), size, _ in windows.trailing(capped - centres, first, allowed):
        ends = (np.flatnonzero(furthest > 1) + 1) * size - first % size - 1
        found[ends[ends < len(found)]] = True
    return found


def _beyond(values: Array, limits: Array, allowed: Array) -> Array:
    low, high = np.where(allowed > 0, limits, [[-np.inf], [np.inf]]).astype(np.float32)[:, :, None]
    return np.asarray(((values < low) | (values > high)).any(axis=0))
