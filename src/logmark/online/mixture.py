"""Mixing models by their recent log-likelihood, at three lengths of memory that are themselves mixed.

`scores` has a row per memory: a log-likelihood for each member, and last that of the row's own mixture.
"""

import math

from logmark._core.arrays import Array
from logmark._core.jit import kernel

DISCOUNTS = (0.97, 0.999, 1.0)
TOP_DISCOUNT = 0.999
NEGLIGIBLE = -30.0


@kernel
def _odds(gap: float) -> float:
    return 1.0 if gap == 0.0 else math.exp(gap) if gap > NEGLIGIBLE else 0.0


@kernel
def blend(scores: Array, chances: Array, blends: Array) -> float:
    """The mixture's probability of an outcome, from each member's. `blends` gets each memory's."""
    members = len(chances)
    top = max(scores[0, members], scores[1, members], scores[2, members])
    mixed, mass = 0.0, 0.0
    for memory in range(len(DISCOUNTS)):
        best = scores[memory, 0]
        for member in range(1, members):
            best = max(best, scores[memory, member])
        chance, total = 0.0, 0.0
        for member in range(members):
            odds = _odds(scores[memory, member] - best)
            chance += odds * chances[member]
            total += odds
        blends[memory] = chance / total
        odds = _odds(scores[memory, members] - top)
        mixed += odds * blends[memory]
        mass += odds
    return mixed / mass


@kernel
def reward(scores: Array, chances: Array, blends: Array, weight: float) -> None:
    """Add the log of the probability that each member and each memory gave to what happened."""
    members = len(chances)
    for member in range(members):
        gain = weight * math.log(max(chances[member], 1e-15))
        for memory in range(len(DISCOUNTS)):
            scores[memory, member] = DISCOUNTS[memory] * scores[memory, member] + gain
    for memory in range(len(DISCOUNTS)):
        gain = weight * math.log(max(blends[memory], 1e-15))
        scores[memory, members] = TOP_DISCOUNT * scores[memory, members] + gain
