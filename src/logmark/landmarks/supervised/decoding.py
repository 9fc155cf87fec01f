"""Episodes from log-odds: Viterbi decoding around each peak, with the states before, inside and after."""

from collections.abc import Iterator

import numpy as np

from logmark._core.arrays import Array
from logmark.hmm.inference.matrices import viterbi
from logmark.landmarks.supervised.prominence import ranked_peaks

START = np.array([1.0, 0.0, 0.0])
MOST_LOG_RATIO = 2.0  # one step's evidence is clipped, so that no spike carries an episode over a long calm
RISE = 0.7  # the least share of a peak's rise above the median that counts as inside
MISSING_LOG_RATIO = -0.3
REACH = 8  # event lengths decoded on each side, at first


def decode_episodes(odds: Array, event_length: int, shortest: int) -> Iterator[tuple[int, int, int]]:
    """Start, stop and peak of episodes that do not touch, highest peak first. NaN is unobserved."""
    filled = np.where(np.isnan(odds), np.nanmin(odds) - 1, odds)
    peaks = ranked_peaks(filled, float(np.nanmin(odds)) - 0.5)[0]
    median = float(np.nanmedian(odds))
    taken, leave = np.zeros(len(odds), bool), 1 / (1 + max(event_length, shortest))
    # An episode ends as often as the labelled ones did. Before and after cost nothing per step.
    transitions = np.array([[1 - 1e-9, 1e-9, 0], [0, 1 - leave, leave], [0, 0, 1]])
    for peak in peaks[np.argsort(-filled[peaks], kind="stable")].tolist():
        if taken[peak]:
            continue
        boundary, reach = _boundary_log_odds(float(odds[peak]), median), REACH * max(event_length, shortest)
        while True:
            low, high = max(0, peak - reach), min(len(odds), peak + reach + 1)
            start, stop = _decode(odds[low:high], taken[low:high], peak - low, boundary, transitions)
            if (start > 0 or low == 0) and (stop < high - low or high == len(odds)):
                break
            reach *= 4
        start, stop = low + start, low + stop
        # What lies within a quarter of a usual length is this episode's shoulder, not another episode.
        taken[max(0, start - 1 - event_length // 4) : stop + 1 + event_length // 4] = True
        if stop - start >= shortest:
            yield start, stop, peak


def _boundary_log_odds(peak: float, median: float) -> float:
    """The log-odds above which a step is evidence for "inside": half the peak's probability, or more.

    Where the peak is all but certain, the bound of RISE keeps the episode's ends tight.
    """
    return max(peak - float(np.logaddexp(np.log(2), peak)), median + RISE * (peak - median))


def _decode(odds: Array, taken: Array, peak: int, boundary: float, transitions: Array) -> tuple[int, int]:
    log_ratios = np.clip(odds - boundary, -MOST_LOG_RATIO, MOST_LOG_RATIO)
    log_likelihoods = np.zeros((len(odds) + 2, 3))  # with a step before and a step after
    # Anything higher than the peak is the slope of an earlier episode.
    log_likelihoods[1:-1, 1] = np.where(
        taken | (odds > odds[peak]), -np.inf, np.where(np.isnan(odds), MISSING_LOG_RATIO, log_ratios)
    )
    log_likelihoods[peak + 1, 0] = log_likelihoods[peak + 1, 2] = log_likelihoods[-1, 1] = -np.inf
    steps = np.flatnonzero(viterbi(START, transitions, log_likelihoods)[1][1:-1] == 1)
    return int(steps[0]), int(steps[-1]) + 1
