"""A hidden chain with a minimum stay, with covariates in its transitions, or with both.

A minimum stay expands each state into that many substates, which are passed in order. Only the last can be
kept or left, as `transitions` says. A sequence begins in a last substate, since the data may have cut its
first stay short.
"""

from typing import Any

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark.hmm.probabilities import logarithm
from logmark.hmm.transition_regression import TransitionRegression
from logmark.hmm.transitions import MarkovChain

MOST_SUBSTATES = 4096
SAMPLED_CELLS = 2**20  # of the table at a time


@kernel
def _sample_stays(
    table: Array, states: int, min_stay: int, state: int, wait: int, uniforms: Array, path: Array
) -> tuple[int, int]:
    """Inverse-CDF sampling from `state`, which is kept for `wait` steps more. Returns both as they end."""
    for t in range(len(path)):
        if wait:
            wait -= 1
        else:
            left, source = uniforms[t], state
            for j in range(states):
                probability = table[source * states + j, t if table.shape[1] > 1 else 0]
                state = j if probability > 0.0 and left >= 0.0 else state
                left -= probability
            wait = 0 if state == source else min_stay - 1
        path[t] = state
    return state, wait


class ExtendedChain(MarkovChain):
    """`transitions` holds once the minimum stay is over, and at the centre of the covariates.

    Its `moves` are a list: the expected transitions, and then `TransitionRegression.derivatives`, if any.
    """

    def __init__(
        self, start: Array, transitions: Array, min_stay: int, regression: TransitionRegression | None
    ) -> None:
        super().__init__(for_kernel(start), for_kernel(transitions))
        self.min_stay, self.regression = min_stay, regression
        self.substates = self.states * min_stay
        self.edges = self.states * (self.states + 2 * (min_stay > 1))  # see `edge_recursions`

    def __reduce__(self) -> tuple[Any, ...]:
        return ExtendedChain, (self.start, self.transitions, self.min_stay, self.regression)

    @property
    def log_start(self) -> Array:
        """(substates,)"""
        logs = np.full(self.substates, -np.inf)
        logs[self.min_stay - 1 :: self.min_stay] = logarithm(self.start)
        return logs

    def log_start_from(self, log_beliefs: Array | float) -> Array:
        return np.full(self.substates, log_beliefs)

    def table(self, covariates: Array | None) -> tuple[Array, Array | None]:
        """The flattened transitions and then a one, in a column for each step or one for all; the design."""
        if self.regression is None or covariates is None:
            return np.append(self.transitions, 1.0)[:, None], None
        design = self.regression.design(covariates)
        return self.regression.table(self.transitions, design), design

    def with_probabilities(self, start: Array, transitions: Array) -> MarkovChain:
        return ExtendedChain(start, transitions, self.min_stay, self.regression)

    def moves(self, flows: Array, table: Array, design: Array | None) -> list[Array]:
        """Sum `flows`, the posterior probabilities of the moves in `table`."""
        counts = flows[:-1].sum(axis=1).reshape(self.states, self.states)
        if self.regression is None or design is None:
            return [counts]
        return [counts, *self.regression.derivatives(design, table, flows)]

    @property
    def sum_shapes(self) -> Any:
        if self.regression is None:
            return [self.transitions.shape]
        terms = self.states * (1 + len(self.regression.centre))
        return [self.transitions.shape, (self.states, terms), (self.states, terms, terms)]

    def counts(self, moves: Any) -> Array:
        """With the steps that each stay begun had to last."""
        entries = moves[0].sum(axis=0) - moves[0].diagonal()
        return np.asarray(moves[0] + np.diag((self.min_stay - 1) * entries))

    def updated(self, starts: Array, moves: Any, fixed: str, priors: dict[str, Any]) -> MarkovChain:
        start = self._start(starts, moves, fixed, priors)
        if self.regression is None or "t" in fixed:
            return self.with_probabilities(start, self._transitions(moves[0], fixed, priors))
        transitions, regression = self.regression.updated(self.transitions, moves[1], moves[2], priors)
        return ExtendedChain(start, transitions, self.min_stay, regression)

    def carried(self, moves: Any, later: MarkovChain) -> Any:
        if self.regression is None or later.regression is None:
            return moves
        counts, gradient, information = moves
        change = later.regression.terms(later.transitions) - self.regression.terms(self.transitions)
        return [counts, gradient - np.einsum("ijk,ik->ij", information, change), information]

    def reordered(self, order: Array) -> MarkovChain:
        regression = self.regression and self.regression.reordered(order)
        return ExtendedChain(self.start[order], self.transitions[order][:, order], self.min_stay, regression)

    def merged(self, values: Array) -> Array:
        if self.min_stay == 1:
            return values
        return np.asarray(
            np.einsum("...ij->...i", values.reshape(*values.shape[:-1], self.states, self.min_stay))
        )

    def matrix(self, covariates: Array | None = None) -> Array:
        table = self.table(covariates)[0][:, : 1 if covariates is None else len(covariates)]
        matrices = np.zeros((table.shape[1], self.substates, self.substates))
        (left, entered), stay = np.divmod(np.arange(self.states**2), self.states), self.min_stay
        lasts, waiting = (left + 1) * stay - 1, np.flatnonzero(np.arange(1, self.substates + 1) % stay)
        matrices[:, lasts, np.where(left == entered, lasts, entered * stay)] = table[:-1].T
        matrices[:, waiting, waiting + 1] = 1
        matrices /= matrices.sum(axis=2, keepdims=True)
        return np.asarray(matrices[0] if covariates is None else matrices)

    def sample(
        self, steps: int, first: int | None, rng: np.random.Generator, covariates: Array | None = None
    ) -> Array:
        state, wait = self.sample_start(rng) if first is None else first, 1  # the first step is no move
        path, size = np.empty(steps, np.int64), SAMPLED_CELLS // self.states**2 + 1
        for low in range(0, steps, size):
            part = path[low : low + size]
            table = self.table(None if covariates is None else covariates[low : low + size])[0]
            uniforms = rng.random(len(part))
            state, wait = _sample_stays(table, self.states, self.min_stay, state, wait, uniforms, part)
        return path

    def stationary(self) -> Array:
        """Each move away adds the steps of a minimum stay."""
        shares = super().stationary() * (1 + (self.min_stay - 1) * (1 - self.transitions.diagonal()))
        return np.asarray(shares / shares.sum())
