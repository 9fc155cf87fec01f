"""Mixing models by their recent log-likelihood, at three lengths of memory that are themselves mixed.

`scores` has a row per memory: a log-likelihood for each member, and last that of the row's own mixture.
"""

import math
from typing import Any

from logmark._core.arrays import Array
from logmark.online import layout as at
from logmark.online.compiled import part

DISCOUNTS = (0.97, 0.999, 1.0)
TOP_DISCOUNT = 0.999
NEGLIGIBLE = -30.0


@part
def _odds(gap: float) -> float:
    return 1.0 if gap == 0.0 else math.exp(gap) if gap > NEGLIGIBLE else 0.0


@part
def weigh(scores: Array, shares: Array) -> None:
    """Each member's share of its memory's mixture, and in the last column the memory's share of the whole."""
    members = scores.shape[1] - 1
    top, mass = max(scores[0, members], scores[1, members], scores[2, members]), 0.0
    for memory in range(len(scores)):
        best, total = scores[memory, 0], 0.0
        for member in range(1, members):
            best = scores[memory, member] if scores[memory, member] > best else best
        for member in range(members):
            shares[memory, member] = _odds(scores[memory, member] - best)
            total += shares[memory, member]
        for member in range(members):
            shares[memory, member] *= 1.0 / total
        shares[memory, members] = _odds(scores[memory, members] - top)
        mass += shares[memory, members]
    for memory in range(len(scores)):
        shares[memory, members] /= mass


@part
def blend(shares: Array, votes: Any) -> float:
    """The mixture's probability of an outcome. `votes` holds each member's, and then gets each memory's."""
    members, mixed = shares.shape[1] - 1, 0.0
    for memory in range(len(shares)):
        chance = 0.0
        for member in range(members):
            chance += shares[memory, member] * votes[member]
        votes[members + memory] = min(chance, 1.0)
        mixed += shares[memory, members] * chance
    return min(mixed, 1.0)


@part
def reward(scores: Array, votes: Any, members: int, weight: float) -> None:
    """Add the log of the probability that each member and each memory gave to what happened."""
    for member in range(members):
        gain = weight * math.log(max(votes[member], 1e-15))
        for memory in range(len(DISCOUNTS)):
            scores[memory, member] = DISCOUNTS[memory] * scores[memory, member] + gain
    for memory in range(len(DISCOUNTS)):
        gain = weight * math.log(max(votes[members + memory], 1e-15))
        scores[memory, members] = TOP_DISCOUNT * scores[memory, members] + gain


@part
def record_votes(facts: Array, row: int, votes: Any) -> None:
    for vote in range(facts.shape[1] - at.VOTES):
        facts[row, at.VOTES + vote] = votes[vote]


@part
def recall_votes(facts: Array, row: int, votes: Any) -> bool:
    """Take the votes that were cast when the row was predicted, if they were kept, as votes for its label.

    Judged on fresher votes, a restless member would be trusted for labels that it did not have in time.
    """
    for vote in range(facts.shape[1] - at.VOTES):
        chance = facts[row, at.VOTES + vote]
        votes[vote] = chance if facts[row, at.SIGN] > 0 else 1.0 - chance
    return facts.shape[1] > at.VOTES  # type: ignore[no-any-return]
