"""Learning a CLG model. Missing cells are drawn by Gibbs sampling, which makes it stochastic EM."""

from collections.abc import Callable
from functools import cache

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.progress import Progress, tracking
from logmark.bayesnet.dag import Dag
from logmark.bayesnet.hybrid.estimation import estimate, sufficient_statistics
from logmark.bayesnet.hybrid.gaussian_scores import HybridScorer
from logmark.bayesnet.hybrid.mixed_rows import MixedRows
from logmark.bayesnet.hybrid.model import CLGModel, split_parents
from logmark.bayesnet.hybrid.posteriors import given_blanket, moments_given_blanket
from logmark.bayesnet.structure.cases import SWEEPS, DiscreteCases, split_heavy_rows
from logmark.bayesnet.structure.imputation import ROWS_PER_CELL, GibbsImputer
from logmark.bayesnet.structure.local_search import Scorer
from logmark.bayesnet.structure.scores import FamilyScore
from logmark.bayesnet.structure.scores.bic import PenalisedLikelihood
from logmark.bayesnet.structure.structure_learner import StructureLearner

# Sweeps that forget the first guesses, and sweeps whose statistics are then averaged.
BURN_IN, AVERAGED = 30, 30


class CompletedRows:
    """A copy of the rows whose missing cells are filled in, at first from each column's own values."""

    def __init__(
        self, data: MixedRows, sizes: Array, weights: Array | None, rng: np.random.Generator
    ) -> None:
        rows = np.arange(len(data))
        if weights is not None:
            rows, weights = split_heavy_rows(weights, data.incomplete())
        self.data, self.sizes, self.weights, self.rng = data.copy(rows), sizes, weights, rng
        self.cells = [*self.data.codes, *map(self.data.column, range(len(data.centres)))]
        self.missing = [
            own < 0 if node < len(sizes) else np.isnan(own) for node, own in enumerate(self.cells)
        ]
        self.discrete = GibbsImputer(self.data.codes, sizes, weights, rng)
        for own, missing in zip(self.cells[len(sizes) :], self.missing[len(sizes) :], strict=True):
            own[missing] = 0 if missing.all() else rng.choice(own[~missing], missing.sum())

    def sweep(self, dag: Dag) -> list[Array]:
        """Fit a model to the cells as they are, and draw the missing ones again. Returns its statistics."""
        statistics = sufficient_statistics(dag, self.sizes, self.data, self.weights)
        assert statistics
        model = estimate(dag, len(self.sizes), statistics)
        for node in dag.order:
            if len(rows := np.flatnonzero(self.missing[node])):
                self.cells[node][rows] = self._draw(model, node, rows)
        return statistics

    def _draw(self, model: CLGModel, node: int, rows: Array) -> Array:
        codes, values = self.data.take(rows, model.blanket(node)[1])
        if node < len(codes):
            running = given_blanket(model, node, codes, values).cumsum(axis=0)
            return np.asarray((running[:-1] < self.rng.random(len(rows))).sum(axis=0))
        means, variances = moments_given_blanket(model, node, codes, values)
        return np.asarray(self.data.centres[node - len(codes)] + self.rng.normal(means, np.sqrt(variances)))


def fit_parameters(
    dag: Dag,
    sizes: Array,
    data: MixedRows,
    weights: Array | None,
    rng: np.random.Generator,
    progress: Progress,
) -> CLGModel:
    if statistics := sufficient_statistics(dag, sizes, data, weights):
        return estimate(dag, len(sizes), statistics)
    completed = CompletedRows(data, sizes, weights, rng)
    means: list[Array] = []
    with tracking(progress, "EM", BURN_IN + AVERAGED) as report:
        for done in range(1, BURN_IN + AVERAGED + 1):
            shares = [each / AVERAGED for each in completed.sweep(dag)]
            means = shares if done <= BURN_IN + 1 else list(map(np.add, means, shares))
            report(done)
    return estimate(dag, len(sizes), means)


@cache
def compile_kernels(weighted: bool) -> None:
    """A tiny search that takes every path, so that a first run's time limit is not spent on compiling."""
    rng, codes = np.random.default_rng(0), np.array([[-1, 1, *[0, 1] * 49]] * 2, np.int16)
    numbers = rng.normal(9 * codes[0], size=(2, 100))
    numbers[0, 0] = np.nan
    data = MixedRows(codes, numbers.__getitem__, np.zeros(2), "cd")
    cases = HybridCases(data, np.array([2, 2]), np.ones(100) if weighted else None, rng)
    StructureLearner(ants=1, rounds=1).search("abcd", cases, rng)


class HybridCases:
    """The `Cases` of a structure search, for discrete nodes followed by continuous ones."""

    def __init__(
        self, data: MixedRows, sizes: Array, weights: Array | None, rng: np.random.Generator
    ) -> None:
        self.incomplete = bool(data.incomplete().any())
        if self.incomplete or weights is not None:
            self.completed = CompletedRows(data, sizes, weights, rng)
            data, weights = self.completed.data, self.completed.weights
        self.data, self.weights, self.rng, self.state_counts = data, weights, rng, sizes
        self.rows, self.total_weight = len(data), float(len(data) if weights is None else weights.sum())
        varying = [1 + (own.min() < own.max()) for own in map(data.column, range(len(data.centres)))]
        seen = [np.count_nonzero(np.bincount(own)) for own in data.codes]
        self.sizes = np.array(seen + varying, np.int64)

    def scorer(
        self, score_for: Callable[[float], FamilyScore], sample: Array | None, n_jobs: int | None
    ) -> Scorer:
        codes, values = self.data.take(slice(None) if sample is None else sample)
        weights = self.weights if sample is None or self.weights is None else self.weights[sample]
        penalty = _penalty(score_for(codes.shape[1] if weights is None else weights.sum()))
        if not len(codes):
            return HybridScorer(codes, self.state_counts, values, weights, penalty, None)
        discrete = DiscreteCases(codes, self.state_counts.tolist(), weights, self.rng)  # drops unseen states
        scorer = discrete.scorer(score_for, None, n_jobs)
        return HybridScorer(discrete.codes, discrete.sizes, values, weights, penalty, scorer)

    def impute(self, arcs: Array, score: FamilyScore) -> None:
        first, arcs = len(self.state_counts), arcs.copy()
        arcs[:first, :first] = self.completed.discrete.prune_arcs(arcs[:first, :first], score)
        for child in range(first, len(arcs)):
            self._prune(child, arcs[child], _penalty(score))
        names = list(map(str, range(len(arcs))))
        dag = Dag([(names[parent], names[child]) for child, parent in np.argwhere(arcs).tolist()], names)
        for _ in range(SWEEPS):
            self.completed.sweep(dag)

    def _prune(self, child: int, parents: Array, penalty: float) -> None:
        """Drop the parents whose removal raises the score on observed cells, as `prune_arcs` does."""
        while own := np.flatnonzero(parents).tolist():
            rows = np.flatnonzero(~np.any([self.completed.missing[node] for node in (*own, child)], axis=0))
            discrete, continuous = split_parents([*own, child], len(self.state_counts))
            sizes = self.state_counts[discrete]
            if len(rows) < ROWS_PER_CELL * sizes.prod():
                return
            codes, values = self.data.take(rows, continuous)
            weights = None if self.weights is None else self.weights[rows]
            scorer = HybridScorer(codes[discrete], sizes, values[continuous], weights, penalty, None)
            gains = scorer.gains(len(own), list(range(len(own))), np.empty(0, np.int64))[:-1]
            if gains.max() <= 0:
                return
            parents[own[gains.argmax()]] = 0


def _penalty(score: FamilyScore) -> float:
    if not isinstance(score, PenalisedLikelihood):
        raise InputError('A hybrid network needs the score "bic" or "aic"; the others are for tables alone.')
    return score.penalty
