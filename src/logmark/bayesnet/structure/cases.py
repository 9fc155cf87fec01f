"""The rows that a structure search learns from: what it asks of them, and the discrete kind."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, warn
from logmark._core.estimators import read_weights
from logmark.bayesnet.structure.counting import drop_unseen_states
from logmark.bayesnet.structure.delta_scores import DeltaScorer
from logmark.bayesnet.structure.imputation import GibbsImputer
from logmark.bayesnet.structure.local_search import Scorer
from logmark.bayesnet.structure.scores import FamilyScore
from logmark.bayesnet.structure.weighted_scores import WeightedScorer

# Gibbs sweeps in each turn of structural EM.
SWEEPS = 3
# About the most copies that are made of heavy rows with missing cells.
MAX_COPIES = 200_000


class Cases(Protocol):
    sizes: Array  # [node]: its number of states. A node of size 1 gets no arcs
    rows: int
    total_weight: float
    incomplete: bool

    def scorer(
        self, score_for: Callable[[float], FamilyScore], sample: Array | None, n_jobs: int | None
    ) -> Scorer:
        """For the rows as now completed, or a sample of them. `score_for` takes their total weight."""

    def impute(self, arcs: Array, score: FamilyScore) -> None:
        """Draw the missing cells afresh, under a network with arcs[child, parent]."""


def case_weights(sample_weight: Any, rows: int) -> Array | None:
    """How many cases each row stands for, or None if each is one."""
    if sample_weight is None:
        return None
    weights = read_weights(sample_weight, rows)
    if not 0 < (total := weights.sum()) < 1e15:
        raise InputError(f"sample_weight must sum to above 0 and below 1e15, but sums to {total:g}.")
    if total < 1.001 and np.count_nonzero(weights) > 1:
        warn("A weight counts cases, and these sum to one at most. Scale them to sum to the number of rows.")
    return None if (weights == 1).all() else weights


def split_heavy_rows(weights: Array, incomplete: Array) -> tuple[Array, Array]:
    """The rows to take and their weights: none of weight 0, and a heavy incomplete one several times.

    One draw of a missing cell would otherwise stand for many cases, and look like a dependence.
    """
    unit = max(1.0, weights[incomplete].sum() / MAX_COPIES)
    copies = np.where(incomplete, np.ceil(weights / unit), weights > 0).astype(np.int64)
    rows = np.repeat(np.arange(len(weights)), copies)
    return rows, weights[rows] / copies[rows]


class DiscreteCases:
    """codes[node, row], which are overwritten."""

    def __init__(
        self, codes: Array, sizes: list[int], weights: Array | None, rng: np.random.Generator
    ) -> None:
        if weights is not None:
            rows, weights = split_heavy_rows(weights, codes.min(axis=0) < 0)
            codes = codes.take(rows, axis=1)
        self.codes, self.weights, self.rows = codes, weights, codes.shape[1]
        self.total_weight = float(self.rows if weights is None else weights.sum())
        self.sizes = drop_unseen_states(codes, sizes)
        self.incomplete = bool(codes.min() < 0)
        if self.incomplete:
            self._imputer = GibbsImputer(codes, self.sizes, weights, rng)

    def scorer(
        self, score_for: Callable[[float], FamilyScore], sample: Array | None, n_jobs: int | None
    ) -> Scorer:
        codes = self.codes if sample is None else self.codes.take(sample, axis=1)
        if self.weights is None:
            return DeltaScorer(codes, self.sizes, score_for(codes.shape[1]), n_jobs)
        weights = self.weights if sample is None else self.weights[sample]
        return WeightedScorer(codes, self.sizes, score_for(weights.sum()), weights, n_jobs)

    def impute(self, arcs: Array, score: FamilyScore) -> None:
        self._imputer.resample(self._imputer.prune_arcs(arcs, score), SWEEPS)
