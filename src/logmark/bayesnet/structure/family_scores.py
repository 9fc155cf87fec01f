"""Decomposable network scores: BIC, AIC, K2 and BDeu of one family's table of counts.

A new score is a line in `SCORES` and, if its formula is of a new kind, a branch in `table_score`.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark._core.validation import check_choice, check_float

# Kinds of formula: penalised log-likelihood, and the two Bayesian Dirichlet marginal likelihoods.
LIKELIHOOD, K2, BDEU = range(3)
# Name -> its kind and weight, given the number of rows and the equivalent sample size.
SCORES: dict[str, Callable[[int, float], tuple[int, float]]] = {
    "bic": lambda rows, sample_size: (LIKELIHOOD, math.log(max(rows, 1)) / 2),
    "k2": lambda rows, sample_size: (K2, 1.0),
    "bdeu": lambda rows, sample_size: (BDEU, sample_size),
    "aic": lambda rows, sample_size: (LIKELIHOOD, 1.0),
}


class FamilyScore(NamedTuple):
    """A score as the kernels take it."""

    kind: int
    weight: float  # the penalty per parameter, or BDeu's equivalent sample size
    lookup: Array  # n log n, or log n! for K2, for small n


def make_score(name: str, rows: int, equivalent_sample_size: float) -> FamilyScore:
    check_choice("score", name, tuple(SCORES))
    sample_size = check_float("equivalent_sample_size", equivalent_sample_size, 0, ends="(]")
    kind, weight = SCORES[name](rows, sample_size)
    return FamilyScore(kind, weight, _lookup_table(kind))


@cache
def _lookup_table(kind: int) -> Array:
    if kind not in (LIKELIHOOD, K2):
        return np.zeros(1)
    return np.array([math.lgamma(n + 1) if kind == K2 else n * math.log(n or 1) for n in range(4096)])


@kernel(allocates=False)
def table_score(
    counts: Array, start: int | np.int64, configurations: int, states: int, score: FamilyScore
) -> float:
    """The score of the table counts[parent configuration, state], which lies flat from `start` on."""
    kind, weight, lookup = score
    row_prior = weight / configurations if kind == BDEU else float(states)
    cell_prior = row_prior / states
    row_base = cell_base = total = 0.0
    if kind == LIKELIHOOD:
        total = -weight * configurations * (states - 1)
    else:
        row_base, cell_base = math.lgamma(row_prior), math.lgamma(cell_prior)
    for row in range(configurations):
        seen = 0
        for state in range(states):
            count = counts[start + row * states + state]
            seen += count
            if count < len(lookup):
                total += lookup[count]
            elif kind == LIKELIHOOD:
                total += count * math.log(count)
            else:
                total += math.lgamma(count + cell_prior) - cell_base
        if kind == LIKELIHOOD:
            total -= lookup[seen] if seen < len(lookup) else seen * math.log(seen)
        elif seen:
            total += row_base - math.lgamma(seen + row_prior)
    return total


@kernel(allocates=False)
def score_additions(
    counts: Array,
    start: int,
    sizes: Array,
    candidates: Array,
    cells: int,
    child: int,
    score: FamilyScore,
    out: Array,
) -> None:
    """Set out[candidate] to the family's score with that parent added, from tables laid end to end."""
    for candidate in candidates:
        configurations = cells // sizes[child] * sizes[candidate]
        out[candidate] = table_score(counts, start, configurations, sizes[child], score)
        start += cells * sizes[candidate]


@kernel(allocates=False)
def score_removals(
    counts: Array, sizes: Array, family: Array, score: FamilyScore, summed: Array, out: Array
) -> None:
    """Set out[child] to the family's score, and out[parent] to its score without that parent.

    `family` has the child first, which varies fastest in counts[cell]. `summed[cell]` is scratch.
    """
    cells, states, stride = len(summed), sizes[family[0]], 1
    for member in family:
        merged = sizes[member] if member != family[0] else 1
        for cell in range(cells // merged):
            first = cell // stride * stride * merged + cell % stride
            summed[cell] = 0
            for state in range(merged):
                summed[cell] += counts[first + state * stride]
        out[member] = table_score(summed, np.int64(0), cells // merged // states, states, score)
        stride *= sizes[member]
