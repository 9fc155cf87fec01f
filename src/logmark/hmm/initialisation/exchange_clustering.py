"""Exchange clustering (Kneser and Ney, 1993) of symbols, or of a mixture's components, into states.

Each item in turn moves to the group that maximises the likelihood of a class bigram model.
"""

import math

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel

MOST_ITEMS = 512
SWEEPS = 12


@kernel
def _xlogx_gain(count: float, extra: float) -> float:
    """How much `n log n` grows."""
    if extra <= 1e-9:
        return 0.0
    count = count if count > 1e-12 else 1e-12
    return (count + extra) * math.log(count + extra) - count * math.log(count)


@kernel
def _sweep(
    bigrams: Array, labels: Array, between: Array, outgoing: Array, incoming: Array, gains: Array
) -> bool:
    """Move each item to its best group, and say whether any moved.

    `bigrams` is (items, items), `labels` (items,) and `gains` (items, groups). `between` (groups, groups + 1)
    counts the groups' bigrams and, in its last column, their steps. `outgoing` and `incoming` are workspace.
    """
    groups, changed = len(between), False
    for item in range(len(bigrams)):
        own, steps = bigrams[item, item], 0.0
        for g in range(groups):
            outgoing[g] = incoming[g] = 0.0
        for other in range(len(bigrams)):
            steps += bigrams[item, other] + bigrams[other, item]
            if other != item:
                outgoing[labels[other]] += bigrams[item, other]
                incoming[labels[other]] += bigrams[other, item]
        group = labels[item]
        for sign in -1.0, 1.0:  # take it out, choose, and put it back
            for g in range(groups):
                between[group, g] += sign * outgoing[g]
                between[g, group] += sign * incoming[g]
            between[group, group] += sign * own
            between[group, groups] += sign * steps / 2
            for g in range(groups if sign < 0 else 0):
                gain = _xlogx_gain(between[g, g], outgoing[g] + incoming[g] + own)
                for h in range(groups):
                    if h != g:
                        gain += _xlogx_gain(between[g, h], outgoing[h]) + _xlogx_gain(
                            between[h, g], incoming[h]
                        )
                gains[item, g] = gain - 2 * _xlogx_gain(between[g, groups], steps / 2)
            for g in range(groups):
                group = g if gains[item, g] > gains[item, group] + 1e-6 else group
        changed |= group != labels[item]
        labels[item] = group
    return changed


def _cluster_once(bigrams: Array, groups: int, rng: np.random.Generator) -> tuple[float, Array]:
    labels, gains = rng.permutation(len(bigrams)) % groups, np.zeros((len(bigrams), groups))
    members = np.eye(groups)[labels]
    between = members.T @ np.column_stack([bigrams @ members, (bigrams + bigrams.T).sum(axis=1) / 2])
    for _ in range(SWEEPS):
        if not _sweep(bigrams, labels, between, np.empty(groups), np.empty(groups), gains):
            break
    terms = between * np.log(np.maximum(between, 1e-12))
    return terms[:, :-1].sum() - 2 * terms[:, -1].sum(), gains


def groupings(bigrams: Array, groups: int, count: int, rng: np.random.Generator) -> list[Array]:
    """Up to `count` different groupings, best first, each as the gain from every item in every group."""
    bigrams = for_kernel(bigrams)
    tries = int(
        np.clip(2e6 / (len(bigrams) * (len(bigrams) + groups**2)), 1, min(len(bigrams) * groups // 4 + 1, 48))
    )
    found = {
        round(score, 3): gains for score, gains in (_cluster_once(bigrams, groups, rng) for _ in range(tries))
    }
    return [found[score] for score in sorted(found, reverse=True)[:count]]
