"""Episodes from log-odds: around each peak, a hidden Markov model of before, inside and after."""

from collections.abc import Iterator

import numpy as np

from logmark._core.arrays import Array
from logmark.hmm.inference.matrices import viterbi
from logmark.landmarks.segmentation.prominence import ranked_peaks

START = np.array([1.0, 0.0, 0.0])
STRONGEST = 2.0  # the log-odds that one step can give, so that no spike carries an episode over a long calm
RISE = 0.7
MISSING = -0.3
REACH = 8  # usual lengths on each side, at first


def cut(odds: Array, length: int, shortest: int) -> Iterator[tuple[int, int, int]]:
    """Start, stop and peak of episodes that do not touch, highest peak first. NaN is unobserved."""
    filled = np.where(odds == odds, odds, np.nanmin(odds) - 1)
    peaks = ranked_peaks(filled, float(np.nanmin(odds)) - 0.5)[0]
    usual = float(np.nanmedian(odds))
    taken, leave = np.zeros(len(odds), bool), 1 / (1 + max(length, shortest))
    # An episode ends as often as the labelled ones did. Before and after cost nothing per step.
    transitions = np.array([[1 - 1e-9, 1e-9, 0], [0, 1 - leave, leave], [0, 0, 1]])
    for peak in peaks[np.argsort(-filled[peaks], kind="stable")].tolist():
        if taken[peak]:
            continue
        edge, reach = _edge(float(odds[peak]), usual), REACH * max(length, shortest)
        while True:
            low, high = max(0, peak - reach), min(len(odds), peak + reach + 1)
            start, stop = _inside(odds[low:high], taken[low:high], peak - low, edge, transitions)
            if (start > 0 or low == 0) and (stop < high - low or high == len(odds)):
                break
            reach *= 4
        start, stop = low + start, low + stop
        # What lies within a quarter of a usual length is this episode's shoulder, not another episode.
        taken[max(0, start - 1 - length // 4) : stop + 1 + length // 4] = True
        if stop - start >= shortest:
            yield start, stop, peak


def _edge(peak: float, usual: float) -> float:
    """The log-odds from which a step speaks for "inside": half the peak's probability, and most of its rise.

    The rise keeps the ends tight where the peak is all but certain.
    """
    return max(peak - float(np.logaddexp(np.log(2), peak)), usual + RISE * (peak - usual))


def _inside(odds: Array, taken: Array, peak: int, edge: float, transitions: Array) -> tuple[int, int]:
    votes = np.clip(odds - edge, -STRONGEST, STRONGEST)
    table = np.zeros((len(odds) + 2, 3))  # with a step before and a step after
    # Anything higher than the peak is the slope of an earlier episode.
    table[1:-1, 1] = np.where(taken | (odds > odds[peak]), -np.inf, np.where(odds == odds, votes, MISSING))
    table[peak + 1, 0] = table[peak + 1, 2] = table[-1, 1] = -np.inf
    steps = np.flatnonzero(viterbi(START, transitions, table)[1][1:-1] == 1)
    return int(steps[0]), int(steps[-1]) + 1
