"""Mixing models by their recent log-likelihood.

For the very next row there are three lengths of memory, which are themselves mixed. `scores` has a row per
memory: a log-likelihood for each member, and last that of the row's own mixture.

Further ahead, a restless member is worth much less. So the members are also judged on what they would have
said as of a snapshot, taken every few hundred rows. `late_scores` has a row for each of the HORIZONS.
"""

import math
from typing import Any

from logmark._core.arrays import Array
from logmark._core.jit.decorators import subroutine
from logmark.online.kernels.records import WIDTH

DISCOUNTS = (0.97, 0.999, 1.0)
TOP_DISCOUNT = 0.999
NEGLIGIBLE = -30.0
HORIZONS = (16, 64, 256)  # each is judged on rows up to this far past a snapshot
STRIDES = (1, 3, 5)  # and on one in this many of them, to save time
LATE_DISCOUNT = 0.998
LATE_PRIOR = (
    0.0,
    -2.0,
    -6.0,
    -4.0,
    0.0,
)  # log odds: far ahead, the less steady members must earn their share
FIRST_SNAPSHOT = 32
# Nothing shows whether a single row's label will be prompt, so this share of its mix is that of the longest
# horizon. It costs little if labels are prompt, and saves most of the loss if they are not.
HEDGE = 0.25


@subroutine
def _odds(gap: float) -> float:
    return 1.0 if gap == 0.0 else math.exp(gap) if gap > NEGLIGIBLE else 0.0


@subroutine
def weigh(scores: Array, shares: Array) -> None:
    """Each member's share of its memory's mixture, and in the last column the memory's share of the whole."""
    top, mass = max(scores[0, WIDTH], scores[1, WIDTH], scores[2, WIDTH]), 0.0
    for memory in range(len(DISCOUNTS)):
        best, total = scores[memory, 0], 0.0
        for member in range(1, WIDTH):
            best = scores[memory, member] if scores[memory, member] > best else best
        for member in range(WIDTH):
            shares[memory, member] = _odds(scores[memory, member] - best)
            total += shares[memory, member]
        for member in range(WIDTH):
            shares[memory, member] *= 1.0 / total
        shares[memory, WIDTH] = _odds(scores[memory, WIDTH] - top)
        mass += shares[memory, WIDTH]
    for memory in range(len(DISCOUNTS)):
        shares[memory, WIDTH] /= mass


@subroutine
def blend(shares: Array, votes: Any) -> float:
    """The mixture's probability of an outcome. `votes` holds each member's, and then gets each memory's."""
    mixed = 0.0
    for memory in range(len(DISCOUNTS)):
        chance = 0.0
        for member in range(WIDTH):
            chance += shares[memory, member] * votes[member]
        votes[WIDTH + memory] = min(chance, 1.0)
        mixed += shares[memory, WIDTH] * chance
    return min(mixed, 1.0)


@subroutine
def reward(scores: Array, votes: Any, weight: float) -> None:
    """Add the log of the probability that each member and each memory gave to what happened."""
    for member in range(WIDTH):
        gain = weight * math.log(max(votes[member], 1e-15))
        for memory in range(len(DISCOUNTS)):
            scores[memory, member] = DISCOUNTS[memory] * scores[memory, member] + gain
    for memory in range(len(DISCOUNTS)):
        gain = weight * math.log(max(votes[WIDTH + memory], 1e-15))
        scores[memory, WIDTH] = TOP_DISCOUNT * scores[memory, WIDTH] + gain


@subroutine
def last_snapshot(rows: int) -> int:
    """The rows that had been learned by then. Snapshots come more often while a model is young."""
    if rows < FIRST_SNAPSHOT:
        return rows
    period = HORIZONS[-1]
    while period > rows:
        period >>= 1
    return rows & -period


@subroutine
def is_judged(horizon: int, ahead: int) -> bool:
    return ahead < HORIZONS[horizon] and ahead % STRIDES[horizon] == 0


@subroutine
def reward_late(late_scores: Array, ahead: int, member: int, vote: float, weight: float) -> None:
    gain = weight * math.log(max(vote, 1e-15))
    for horizon in range(len(HORIZONS)):
        if is_judged(horizon, ahead):
            late_scores[horizon, member] = LATE_DISCOUNT * late_scores[horizon, member] + gain


@subroutine
def _blend_late(late_scores: Array, horizon: int, votes: Any) -> float:
    best, mixed, total = -math.inf, 0.0, 0.0
    for member in range(WIDTH):
        best = max(best, late_scores[horizon, member] + LATE_PRIOR[member])
    for member in range(WIDTH):
        odds = _odds(late_scores[horizon, member] + LATE_PRIOR[member] - best)
        mixed, total = mixed + odds * votes[member], total + odds
    return min(mixed / total, 1.0)


@subroutine
def predict(shares: Array, late_scores: Array, horizon: int, rows: float, votes: Any) -> float:
    if rows <= FIRST_SNAPSHOT:
        return blend(shares, votes)
    late = _blend_late(late_scores, len(HORIZONS) - 1 if horizon < 0 else horizon, votes)
    return (1.0 - HEDGE) * blend(shares, votes) + HEDGE * late if horizon < 0 else late


def horizon_for(batch: int, delay: int) -> int:
    """The horizon for a batch that starts `delay` rows after the last label; -1 for the very next row."""
    span = batch + 2 * delay  # the size of a prompt batch whose rows are as far ahead, on average
    return -1 if span <= 3 else sum(span > 1.5 * horizon for horizon in HORIZONS[:-1])
