"""Grouping symbols, or a mixture's components, into states by which follow which.

This is the exchange algorithm of Kneser and Ney (1993): each item in turn moves to the group that
makes the counted moves likeliest.
"""

import math

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel

MOST_ITEMS = 512
SWEEPS = 12


@kernel
def _rise(count: float, extra: float) -> float:
    """How much `n log n` grows."""
    if extra <= 1e-9:
        return 0.0
    count = count if count > 1e-12 else 1e-12
    return (count + extra) * math.log(count + extra) - count * math.log(count)


@kernel
def _sweep(moves: Array, labels: Array, between: Array, work: Array, gains: Array) -> bool:
    """Move each item to its best group. `between` counts the groups' moves; its last column, their steps."""
    groups, changed = len(between), False
    for item in range(len(moves)):
        own, steps = moves[item, item], 0.0
        for g in range(groups):
            work[0, g] = work[1, g] = 0.0
        for other in range(len(moves)):
            steps += moves[item, other] + moves[other, item]
            if other != item:
                work[0, labels[other]] += moves[item, other]
                work[1, labels[other]] += moves[other, item]
        home = labels[item]
        for sign in -1.0, 1.0:  # take it out, choose, and put it back
            for g in range(groups):
                between[home, g] += sign * work[0, g]
                between[g, home] += sign * work[1, g]
            between[home, home] += sign * own
            between[home, groups] += sign * steps / 2
            for g in range(groups if sign < 0 else 0):
                gain = _rise(between[g, g], work[0, g] + work[1, g] + own)
                for h in range(groups):
                    if h != g:
                        gain += _rise(between[g, h], work[0, h]) + _rise(between[h, g], work[1, h])
                gains[item, g] = gain - 2 * _rise(between[g, groups], steps / 2)
            for g in range(groups):
                home = g if gains[item, g] > gains[item, home] + 1e-6 else home
        changed |= home != labels[item]
        labels[item] = home
    return changed


def _tried(moves: Array, groups: int, rng: np.random.Generator) -> tuple[float, Array]:
    labels, gains = rng.permutation(len(moves)) % groups, np.zeros((len(moves), groups))
    members = np.eye(groups)[labels]
    between = members.T @ np.column_stack([moves @ members, (moves + moves.T).sum(axis=1) / 2])
    for _ in range(SWEEPS):
        if not _sweep(moves, labels, between, np.empty((2, groups)), gains):
            break
    terms = between * np.log(np.maximum(between, 1e-12))
    return terms[:, :-1].sum() - 2 * terms[:, -1].sum(), gains


def groupings(moves: Array, groups: int, count: int, rng: np.random.Generator) -> list[Array]:
    """Up to `count` different groupings, best first, each as the gain from every item in every group."""
    moves = for_kernel(moves)
    tries = int(
        np.clip(2e6 / (len(moves) * (len(moves) + groups**2)), 1, min(len(moves) * groups // 4 + 1, 48))
    )
    found = {round(score, 3): gains for score, gains in (_tried(moves, groups, rng) for _ in range(tries))}
    return [found[score] for score in sorted(found, reverse=True)[:count]]
