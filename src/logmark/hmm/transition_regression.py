"""Transitions that depend on covariates: a multinomial logistic regression for each state that is left.

The odds of moving from `i` to `j` rather than staying are those of the chain's `transitions`, times
`exp(coefficients[i, j] @ (covariates - centre))`. The M-step is one damped Newton step.

The kernels' arrays have the step as their last axis, padded to whole vectors:

    design          (1 + covariates, steps): ones, and then the centred covariates, zero where missing
    table, flows    (states * states + 1, steps): each move's probability, and its posterior probability.
                    Row `i * states + j` is for the move from `i` to `j` into that step.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.errors import LimitError
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel
from logmark._core.jit.simd import LANES
from logmark.hmm.probabilities import logarithm

MOST_CELLS = 2**24  # of the information matrices
MOST_LOG_ODDS = 300.0  # the covariates' effect is cut off here, so that every probability stays a float
PRIOR_SD = 5.0  # of each coefficient, per standard deviation: it keeps a perfect predictor finite
LONGEST_STEP = 2.0  # in log-odds; Newton's quadratic model fails beyond about this
TILE_STEPS = 256  # whose design stays in the nearest cache
LEAVING, WEIGHTED = range(2)


@kernel
def _fill_design(covariates: Array, centre: Array, design: Array) -> None:
    for t in range(len(covariates)):
        design[0, t] = 1.0
        for c in range(len(centre)):
            design[1 + c, t] = covariates[t, c] - centre[c] if covariates[t, c] == covariates[t, c] else 0.0


@kernel
def _fill_table(design: Array, transitions: Array, slopes: Array, table: Array) -> None:
    """The softmax. `slopes` is (states * states, covariates)."""
    states = len(transitions)
    for t in range(0, design.shape[1], LANES):
        v.store(table, states * states, t, v.fill(1.0))
        for i in range(states):
            total = v.fill(0.0)
            for j in range(states):
                effect = v.fill(0.0)
                for c in range(slopes.shape[1]):
                    effect += v.broadcast(slopes, i * states + j, c) * v.load(design, 1 + c, t)
                effect = v.minimum(v.maximum(effect, v.fill(-MOST_LOG_ODDS)), v.fill(MOST_LOG_ODDS))
                odds = v.broadcast(transitions, i, j) * v.exp(effect)
                v.store(table, i * states + j, t, odds)
                total += odds
            scale = v.fill(1.0) / total
            for row in range(i * states, (i + 1) * states):
                v.store(table, row, t, v.load(table, row, t) * scale)


@kernel(reassoc=True, allocates=False)
def _derivatives(
    design: Array, table: Array, flows: Array, work: Array, gradient: Array, pairs: Array
) -> None:
    """Add those of the expected log-probability of the moves. `work` is (2, a tile of steps).

    `gradient` is (from, to, terms). `pairs` (from, to, to, terms, terms) gets minus the information between
    two different destinations, below the diagonals of both pairs of axes. That within one destination
    follows, since probabilities add up to one.
    """
    states, steps = len(gradient), design.shape[1]
    for low in range(0, steps, work.shape[1]):
        first, tile = np.uint64(low), range(np.uint64(min(work.shape[1], steps - low)))
        for i in range(states):
            top = i * states
            for t in tile:
                work[LEAVING, t] = 0.0
            for j in range(states):
                for t in tile:
                    work[LEAVING, t] += flows[top + j, first + t]
            for j in range(states):
                for c in range(len(design)):
                    total = 0.0
                    for t in tile:
                        expected = work[LEAVING, t] * table[top + j, first + t]
                        total += (flows[top + j, first + t] - expected) * design[c, first + t]
                    gradient[i, j, c] += total
                    for k in range(j):
                        for t in tile:
                            both = table[top + j, first + t] * table[top + k, first + t]
                            work[WEIGHTED, t] = work[LEAVING, t] * both * design[c, first + t]
                        for e in range(c + 1):
                            total = 0.0
                            for t in tile:
                                total += work[WEIGHTED, t] * design[e, first + t]
                            pairs[i, j, k, c, e] += total


def check_size(states: int, covariates: int) -> None:
    if states * (states * (1 + covariates)) ** 2 > MOST_CELLS:
        raise LimitError(
            f"{states:,} states with {covariates:,} covariates, counting each level of text as one, are too "
            f"many: states ** 3 * (covariates + 1) ** 2 may be at most {MOST_CELLS:,}."
        )


@dataclass(frozen=True, eq=False)
class TransitionRegression:
    """`coefficients` is (from, to, covariates), and `centre` (covariates,)."""

    coefficients: Array
    centre: Array

    def design(self, covariates: Array) -> Array:
        if covariates.shape[1:] != self.centre.shape:
            raise ValueError(f"Expected {len(self.centre)} covariates, not shape {covariates.shape}.")
        design = v.aligned(1 + len(self.centre), v.padded(len(covariates)))
        _fill_design(for_kernel(covariates), self.centre, design)
        return design

    def table(self, transitions: Array, design: Array) -> Array:
        table = np.empty((transitions.size + 1, design.shape[1]))
        _fill_table(design, transitions, for_kernel(self.coefficients.reshape(transitions.size, -1)), table)
        return table

    def derivatives(self, design: Array, table: Array, flows: Array) -> tuple[Array, Array]:
        """The gradient (from, to * terms) and the information (from, to * terms, to * terms)."""
        states, terms = len(self.coefficients), len(design)
        gradient, pairs = np.zeros((states, states, terms)), np.zeros((states, states, states, terms, terms))
        _derivatives(design, table, flows, v.aligned(2, TILE_STEPS), gradient, pairs)
        pairs += np.tril(pairs, -1).swapaxes(3, 4)
        pairs += pairs.swapaxes(1, 2)
        pairs[:, range(states), range(states)] = -pairs.sum(axis=2)
        return gradient.reshape(states, -1), -pairs.swapaxes(2, 3).reshape(states, states * terms, -1)

    def updated(
        self, transitions: Array, gradient: Array, information: Array, priors: dict[str, Any]
    ) -> tuple[Array, "TransitionRegression"]:
        """The M-step, and the transitions at the centre that go with it.

        `priors["covariate_scales"]` holds each covariate's standard deviation, and its furthest value from
        the centre. A Dirichlet prior on the transitions counts as moves seen at the centre.
        """
        states, (spread, reach) = len(transitions), priors["covariate_scales"]
        if "transitions" in priors:
            design = self.design(self.centre[None])
            flows = np.zeros((transitions.size + 1, design.shape[1]))
            flows[:-1, 0] = np.where(transitions > 0, np.maximum(priors["transitions"] - 1, 0), 0).ravel()
            extra = self.derivatives(design, self.table(transitions, design), flows)
            gradient, information = gradient + extra[0], information + extra[1]
        # In standard units. Staying is the reference, so its terms are left out.
        units = np.where(np.eye(states, dtype=bool)[..., None], 0, 1 / np.r_[1, spread]).reshape(states, -1)
        ridge = np.tile(np.r_[1e-8, np.full(len(spread), PRIOR_SD**-2)], states)
        slopes = np.dstack([np.zeros((states, states)), self.coefficients * spread]).reshape(states, -1)
        curvature = information * units[:, :, None] * units[:, None, :] + np.diag(ridge)
        step = np.linalg.solve(curvature, (gradient * units - ridge * slopes)[..., None])[..., 0] * units
        step = step.reshape(states, states, -1)
        longest = np.linalg.norm(step * np.r_[1, reach], axis=2).max(axis=1)
        step *= (LONGEST_STEP / np.maximum(longest, LONGEST_STEP))[:, None, None]
        odds = transitions * np.exp(step[..., 0])
        moved = replace(self, coefficients=self.coefficients + step[..., 1:])
        return odds / odds.sum(axis=1, keepdims=True), moved

    def terms(self, transitions: Array) -> Array:
        """All parameters, laid out like the gradient. An impossible move's intercept is given as zero."""
        intercepts = np.where(transitions > 0, logarithm(transitions), 0)
        return np.dstack([intercepts, self.coefficients]).reshape(len(transitions), -1)

    def reordered(self, order: Array) -> "TransitionRegression":
        return replace(self, coefficients=self.coefficients[order][:, order])
