"""Cutting episodes around the score's peaks, with a hidden Markov model of before, inside and after."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark.hmm.inference.matrices import posteriors, viterbi
from logmark.landmarks.scoring.scan_statistic import KNEE
from logmark.landmarks.scoring.scores import Evidence
from logmark.landmarks.segmentation.prominence import ranked_peaks

START = np.array([1.0, 0.0, 0.0])
# Before, inside, after. Every path changes state twice, so only the evidence sets an episode's length.
TRANSITIONS = np.array([[0.999, 0.001, 0.0], [0.0, 0.999, 0.001], [0.0, 0.0, 1.0]])
EDGE = 0.5  # a step argues for "inside" above this share of the episode's height
SHARPNESS = 4.0  # the log-odds that one step can give
NEARLY = 0.8  # of the strongest window's energy, at which a longer one is preferred
FINEST = 64  # ends are placed to one part in this many of the episode's window, or to the step
PATIENCE = 30  # episodes in a row that do not stand out, before cutting stops
MOST = 2000  # episodes of one entity, unless more are asked for
REACH = 16  # an episode lasts at most this many of the longest window, on each side


@dataclass(frozen=True)
class Episode:
    """The steps start..stop of a timeline, `stop` excluded."""

    start: int
    stop: int
    peak: int
    score: float
    surprise: float  # as a normal score: how far beyond noise its most surprising channel goes


def episode_at(evidence: Evidence, start: int, stop: int, score: float | None = None) -> Episode:
    """The episode with these ends. Without a `score`, it is worth its highest step."""
    scores = np.where(evidence.timeline.observed[start:stop], evidence.score[start:stop], -1)
    worth = float(scores.max()) if score is None else score
    return Episode(
        start, stop, start + int(scores.argmax()), worth, float(evidence.surprise(start, stop).max())
    )


def cut_episodes(evidence: Evidence, wanted: int, bar: float, shortest: int = 1) -> list[Episode]:
    """Episodes that do not overlap, best first: `wanted` of them, and more while some pass the `bar`.

    Those under `shortest` steps are left out.
    """
    taken = np.zeros(len(evidence.score), bool)
    peaks, worths = ranked_peaks(evidence.score, evidence.routine.usual_score)
    episodes: list[Episode] = []
    last_passed = 0
    for episode in _cut_each(evidence, zip(peaks, worths, strict=True), taken, shortest):
        episodes.append(episode)
        last_passed = len(episodes) if episode.surprise >= bar else last_passed
        if len(episodes) >= max(wanted, min(last_passed + PATIENCE, MOST)):
            break
    lone = np.flatnonzero(evidence.alone)
    lone = lone[np.argsort(-evidence.alone[lone], kind="stable")]
    failed = 0
    for episode in _cut_each(evidence, zip(lone, repeat(None)), taken, shortest):
        if episode.surprise >= bar:
            episodes.append(episode)
        failed = 0 if episode.surprise >= bar else failed + 1
        if failed == PATIENCE or len(episodes) >= max(wanted, MOST) + PATIENCE:
            break
    return sorted(episodes, key=lambda episode: -episode.score)


def _cut_each(
    evidence: Evidence, peaks: Iterable[tuple[Any, Any]], taken: Array, shortest: int
) -> Iterator[Episode]:
    too_short = 0
    for peak, worth in peaks:
        if taken[peak] or not (span := cut_around(evidence, int(peak), taken)):
            continue
        start, stop = span
        taken[max(0, start - 1) : stop + 1] = True
        if stop - start >= shortest:
            yield episode_at(evidence, start, stop, None if worth is None else float(worth))
        elif (too_short := too_short + 1) == MOST:
            return


def cut_around(evidence: Evidence, peak: int, taken: Array) -> tuple[int, int] | None:
    """The tight span of what makes the score peak here, clear of the steps already taken."""
    longest = int(evidence.routine.windows.widths[-1])
    low, high = _free_around(taken, peak, longest)
    first, last, strengths = _strongest_window(evidence, peak, low, high)
    if not strengths.any():
        return None
    # The episode's own direction among the channels; the faint ones would only add noise.
    weights = np.where(np.abs(strengths) >= np.abs(strengths).max() / 2, strengths, 0)
    if novel := [index for index in evidence.novel(first, last) if strengths[index] > 0]:
        weights = np.where(np.isin(np.arange(len(weights)), novel), strengths, 0)  # the stay is the episode
    weights /= evidence.routine.windows.spread_at(last - first)
    lowest, highest = _free_around(taken, peak, REACH * longest)
    margin = 3 * (last - first) + 8
    block = max(1, (last - first) // FINEST)
    while True:
        low, high = max(lowest, first - margin), min(highest, last + margin)
        # A calm at hours when little ever happens, such as the night in a two-day storm, says little.
        say = evidence.liveliness(int(np.abs(strengths).argmax()), low, high, block).clip(0.3, 1)
        signal = _project(evidence, weights, low, high, block)
        start, stop = _inside(signal, say, block**-0.5, (first - low) // block, -((low - last) // block))
        start, stop, near = low + start * block, min(high, low + stop * block), margin // 4
        if (start > low + near or low == lowest) and (stop < high - near or high == highest):
            observed = np.flatnonzero(evidence.timeline.observed[start:stop])
            return start + int(observed[0]), start + int(observed[-1]) + 1
        margin *= 4


def _free_around(taken: Array, peak: int, reach: int) -> tuple[int, int]:
    low, high = max(0, peak - reach), min(len(taken), peak + reach + 1)
    before, after = taken[low:peak], taken[peak:high]
    if before.any():
        low = peak - int(before[::-1].argmax())
    return low, peak + int(after.argmax()) if after.any() else high


def _strongest_window(evidence: Evidence, peak: int, low: int, high: int) -> tuple[int, int, Array]:
    """Of the windows that hold the peak, the one whose channels deviate most, and their strengths."""
    windows = evidence.routine.windows
    level = np.flatnonzero(windows.widths <= high - low).repeat(9)
    width = windows.widths[level]
    shift = np.resize(np.arange(9), len(width)) * (width - 1) // 8
    first = np.clip(peak - shift, low, high - width)
    edges, at = np.unique(np.concatenate([first, first + width]), return_inverse=True)
    running = np.zeros((len(edges), len(evidence.routine.habits)))
    np.cumsum(evidence.sums(edges).T, axis=0, out=running[1:])
    sums = running[at[len(first) :]] - running[at[: len(first)]]
    sides = windows.sides[level] * evidence.allowed
    strengths = sums / windows.spreads[level] * np.where(sums > 0, sides[:, 1], sides[:, 0])
    energy = np.log1p(strengths**2 / KNEE).sum(axis=1)
    # A longer window that is nearly as strong tells more of the story: the stay, not just the arrival.
    longest = level[energy >= NEARLY * energy.max()].max()
    best = int(np.where(level == longest, energy, -1).argmax())
    return int(first[best]), int(first[best] + width[best]), strengths[best]


def _project(evidence: Evidence, weights: Array, low: int, high: int, block: int) -> Array:
    """By block, deviations along the episode's direction. The channels present stand in for the missing."""
    used, starts = np.flatnonzero(weights), np.arange(0, high - low, block)
    values, weights = evidence.deviations.values[used, low:high], weights[used, None]
    present = values == values
    sums = np.add.reduceat(np.where(present, values, 0), starts, axis=1)
    counts = np.add.reduceat(present, starts, axis=1, dtype=np.float32)
    size = np.sqrt((weights**2 * (counts > 0)).sum(axis=0))
    return ratio((weights * sums / np.maximum(counts, 1)).sum(axis=0), size, np.nan)


def _inside(signal: Array, say: Array, noise: float, first: int, last: int) -> tuple[int, int]:
    """Forward-backward settles the episode's height, and Viterbi then gives its ends."""
    present = signal == signal
    signal = np.where(present, signal, 0)
    core = signal[first:last][present[first:last]]
    anchor = first + int(np.where(present, signal, -np.inf)[first:last].argmax())

    def emissions(height: float) -> Array:
        """Bounded log-odds of being inside, so that one spike cannot carry an episode over a long calm."""
        edge = EDGE * max(height, 1e-9)
        odds = np.clip((signal - edge * np.where(signal < edge, say, 1)) / max(edge, noise), -1.5, 2)
        table = np.zeros((len(signal) + 2, 3))  # with a step before and a step after
        table[1:-1, 1] = SHARPNESS * np.where(present, odds, -0.2 * min(1, edge / noise))
        table[anchor + 1, 0] = table[anchor + 1, 2] = table[-1, 1] = -np.inf
        return table

    guess = core.mean()
    inside = posteriors(START, TRANSITIONS, emissions(guess))[1][1:-1, 1] * present
    height = inside @ np.minimum(signal, 3 * guess) / inside.sum()
    steps = np.flatnonzero(viterbi(START, TRANSITIONS, emissions(height))[1][1:-1] == 1)
    return int(steps[0]), int(steps[-1]) + 1
