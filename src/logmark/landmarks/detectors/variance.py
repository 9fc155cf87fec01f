"""Much noisier or calmer than usual: a spell of far larger or smaller changes from step to step.

Spells are found among blocks, and a hidden Markov model of before, inside and after places their ends.
"""

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import run_edges
from logmark.landmarks.baseline.robust import filled, median, piece_means, window_medians
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.wording import lasting, name_of
from logmark.landmarks.scoring.extremes import Gumbel, block_length
from logmark.logs.timeline import DAY, HOUR

TYPE = "variance"
# Before, inside, after. Every path changes state twice, so only the evidence sets a spell's length.
START, TRANSITIONS = np.array([1.0, 0, 0]), np.array([[0.999, 0.001, 0], [0, 0.999, 0.001], [0, 0, 1.0]])


def propose(evidence: Evidence) -> list[Candidate]:
    step, steps = evidence.timeline.step, len(evidence.timeline)
    block = evidence.calibration(f"{TYPE}, block", lambda: max(6, min(HOUR // step, steps // 200)))
    if evidence.direction != "both" or steps < settings.SHORTEST_SPELL * block:
        return []
    return [each for index in evidence.searched() for each in _spells(evidence, index, block)]


def _spells(evidence: Evidence, index: int, block: int) -> list[Candidate]:
    found, name = evidence.residuals, f"{TYPE} of {evidence.residuals.baselines[index].name}"
    changes = np.abs(np.diff(found.despiked[index], append=np.float32(np.nan)))
    changes += settings.LEAST_CHANGE + found.baselines[index].resolution / 3
    edges = np.append(np.arange(0, len(changes), block), len(changes))
    sizes = np.log(piece_means(changes[None], edges)[0])
    hours = evidence.timeline.clock[edges[:-1]] % DAY // (3 * HOUR)
    usual = evidence.calibration(f"{name}, hours", lambda: _usual(sizes, hours))[hours]
    ratios = window_medians(np.concatenate([[0], filled(sizes - usual), [0]]), 3)
    # A spell goes on while it keeps the root of the ratio, but must reach the whole on average.
    half = np.log(settings.NOISY) / 2
    sides = (ratios > half) * 1 - (ratios < -half)
    runs = run_edges(sides)
    totals, lengths = np.add.reduceat(ratios * sides, runs[:-1]), runs[1:] - runs[:-1]
    totals[totals < np.log(np.where(sides[runs[:-1]] > 0, settings.NOISY, settings.CALM)) * lengths] = 0
    null = evidence.calibration(name, lambda: _fit_null(totals, runs, block, evidence.timeline.step))
    significances = null.significance(totals, len(changes), len(evidence.numeric))
    candidates = []
    for run in np.flatnonzero((significances > 0) & (lengths >= settings.SHORTEST_SPELL)):
        first, last = runs[run : run + 2]
        factor, around = float(np.exp(ratios[first:last].mean())), slice(max(first - 2, 0), last + 2)
        low, high = int(edges[around.start]), int(edges[min(around.stop, len(sizes))])
        start, stop = _ends(changes[low:high] / np.exp(usual[around]).repeat(block)[: high - low], factor)
        # A channel that is higher is noisier too, and one that is lower is calmer; those are deviations.
        around_it = found.despiked[index, max(0, low + 2 * start - stop) : low + 2 * stop - start]
        own = filled(found.despiked[index, low + start : low + stop] - np.nanmedian(around_it))
        centred = abs(own.mean()) < (np.abs(own).mean() / 2 if factor > 1 else 2)
        if (
            stop - start >= (settings.SHORTEST_SPELL - 1) * block
            and centred
            and _shows_in(found.observed(index), low + start, low + stop, factor)
        ):
            candidates.append(
                Candidate(
                    TYPE,
                    low + start,
                    low + stop,
                    (index,),
                    float(significances[run]),
                    None,
                    factor,
                    alone=True,
                )
            )
    return candidates


def _shows_in(values: Array, start: int, stop: int, factor: float) -> bool:
    """Whether the values show a spell too. On a holiday only the residuals are noisy; and a calm channel
    still moves, unlike a stuck one."""
    first, last = max(0, 4 * start - 3 * stop), 4 * stop - 3 * start
    before, own, after = np.split(np.abs(np.diff(values[first:last])), [start - first, stop - first - 1])
    own, around = (part[~np.isnan(part)] for part in (own, np.append(before, after)))
    if factor < 1:
        return bool(2 * np.count_nonzero(own) > len(own))
    return bool(own.sum() * len(around) > np.sqrt(settings.NOISY) * around.sum() * len(own))


def _usual(sizes: Array, hours: Array) -> Array:
    """The median for each eighth of the day. A later log's blocks may start in eighths where these do not."""
    medians = median(np.where(hours == np.arange(8)[:, None], sizes, np.nan), axis=1)
    known = np.flatnonzero(~np.isnan(medians))
    if len(known) == 8:
        return medians
    return np.interp(np.arange(8), known, medians[known], period=8) if len(known) else np.zeros(8)


def _fit_null(totals: Array, runs: Array, block: int, step: int) -> Gumbel:
    length = block_length(int(runs[-1]), DAY / step / block)
    maxima = np.zeros(runs[-1] // length + 1)
    np.maximum.at(maxima, runs[:-1] // length, totals)
    return Gumbel.fit(maxima, length * block, 0.55)


def _ends(changes: Array, factor: float) -> tuple[int, int]:
    """Viterbi's path, for changes that are exponential with a mean of 1 outside and `factor` inside."""
    from logmark.hmm.inference import viterbi  # most logs have no spell, and are spared the import

    table = np.zeros((len(changes) + 2, 3))  # with a step before and a step after
    table[1:-1, 1] = filled(changes * (1 - 1 / factor) - np.log(factor)).clip(-3, 3)
    table[-1, :2] = -np.inf
    inside = np.flatnonzero(viterbi(START, TRANSITIONS, table)[1][1:-1] == 1)
    return int(inside[0]), int(inside[-1]) + 1


def explain(evidence: Evidence, candidate: Candidate, index: int) -> str:
    factor, name = candidate.detail, name_of(evidence.residuals.channel(index))
    how = f"{factor:.0f} times as noisy as usual" if factor > 1 else "much calmer than usual"
    return f"{name} {how} for {lasting(candidate.length * evidence.timeline.step)}"
