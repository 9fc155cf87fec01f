"""The lattice (trellis) of one block of steps, small enough for the processor's cache."""

from collections import deque
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.simd import LANES, aligned, padded
from logmark.hmm.inference import backtracking, forward_backward, log_space
from logmark.hmm.inference.reductions import products
from logmark.hmm.probabilities import logarithm
from logmark.hmm.transitions import MarkovChain

# Working memory is handed from block to block: fresh pages cost more than the recursion that fills them.
_free_workspaces: deque[Array] = deque(maxlen=64)


def take_workspace(size: int) -> Array:
    try:
        workspace = _free_workspaces.pop()
    except IndexError:
        return aligned(size)
    return workspace if len(workspace) >= size else aligned(size)


def expected_counts(
    chain: MarkovChain, log_emissions: Array, bounds: Array
) -> tuple[Array, Array, Array] | None:
    """Scores, start counts and transition counts of whole sequences; `log_emissions` become posteriors.

    A short cut past `Lattice`, with next to no Python. None if the scaled recursion could underflow.
    """
    steps, states = log_emissions.shape
    size = 2 * steps * chain.width
    workspace, scores = take_workspace(size + steps + LANES), np.empty(len(bounds) - 1)
    rows = workspace[:size].reshape(-1, chain.width)
    log_scales = workspace[size + LANES : size + LANES + steps]
    sums = aligned(chain.width + 3, padded(states))
    safe = forward_backward.e_step(
        chain.tables, log_emissions, bounds, rows, log_scales, scores, sums, chain.lanes, chain.wide
    )
    _free_workspaces.append(workspace)
    return (scores, sums[-1, :states], sums[:states, :states]) if safe else None


class Lattice:
    """A finished forward pass.

    It runs on scaled probabilities, and again on logarithms if underflow could have mattered,
    as it soon does in a left-to-right chain, which therefore goes straight to logarithms.
    So does a block that is known to underflow.
    With `max_product` it is Viterbi's forward pass. Smoothing overwrites `log_emissions`.
    """

    def __init__(
        self,
        chain: MarkovChain,
        log_start: Array,
        log_emissions: Array,
        bounds: Array,
        max_product: bool,
        underflows: bool = False,
    ) -> None:
        self.chain = chain
        self.bounds = bounds
        self.max_product = max_product
        self._log_emissions = log_emissions
        size = len(log_emissions) * chain.width
        self._workspace = workspace = take_workspace(2 * size + LANES)
        self.beliefs = workspace[:size].reshape(-1, chain.width)
        self.work = workspace[size : 2 * size].reshape(-1, chain.width)
        self.log_scales = np.empty(len(log_emissions))
        self.is_scaled = not (
            max_product or underflows or chain.is_left_to_right
        ) and forward_backward.forward(
            log_start,
            chain.padded_transitions,
            log_emissions,
            bounds,
            self.beliefs,
            self.work,
            self.log_scales,
            chain.lanes,
            chain.wide,
        )
        if not self.is_scaled:
            log_space.forward(
                log_start,
                chain.log_transitions,
                chain.predecessors,
                log_emissions,
                bounds,
                self.beliefs,
                self.log_scales,
                None if max_product else True,
                chain.lanes,
                chain.wide,
            )

    def release(self) -> None:
        """Give up the working memory; the lattice must not be used again."""
        _free_workspaces.append(self._workspace)

    def message(self, row: int) -> tuple[Array, float]:
        """A row's normalised log beliefs, and the logarithm of what they were divided by."""
        beliefs = self.beliefs[row, : self.chain.substates]
        logs = logarithm(beliefs) if self.is_scaled else beliefs
        size = logs.max() if self.max_product else np.logaddexp.reduce(logs)
        return logs - size, size

    def probabilities(self, rows: Any) -> Array:
        """The filtered probabilities of the substates in some rows."""
        beliefs = self.beliefs[rows, : self.chain.substates]
        if not self.is_scaled:
            with np.errstate(under="ignore"):
                beliefs = np.exp(beliefs - beliefs.max(axis=1, keepdims=True))
        return np.asarray(beliefs / np.einsum("ij->i", beliefs)[:, None])

    def filtered(self, low: int, out: Array) -> None:
        rows = self.beliefs[low : low + len(out)]
        if not self.is_scaled:
            with np.errstate(under="ignore"):
                rows = np.exp(rows - rows.max(axis=1, keepdims=True))
        forward_backward.normalise(rows, out)

    def log_filtered(self, low: int, out: Array) -> None:
        """Up to a constant in each row."""
        rows = self.beliefs[low : low + len(out), : self.chain.states]
        out[:] = logarithm(rows) if self.is_scaled else rows

    def smoothed(
        self, ending: Array | None, counted: tuple[int, int] | None, weights: Array | None = None
    ) -> tuple[Array, Any]:
        """Posteriors, and the expected transitions out of the `counted` rows.

        `ending` is the posterior of the last row, if the sequence goes on and that is known.
        Both results are multiplied by the sequences' `weights`, which are at most one.
        """
        return (self._smooth_scaled if self.is_scaled else self._smooth_logs)(ending, counted, weights)

    def _smooth_scaled(
        self, ending: Array | None, counted: tuple[int, int] | None, weights: Array | None
    ) -> tuple[Array, Array | None]:
        chain, states = self.chain, self.chain.states
        if ending is not None:
            self.work[-1, :states] = ending / (self.beliefs[-2, :states] @ chain.transitions)
        if weights is not None:
            self.beliefs *= np.repeat(weights, np.diff(self.bounds))[:, None]
        posteriors = self._log_emissions
        forward_backward.backward(
            chain.padded_transposed, self.bounds, self.beliefs, self.work, posteriors, chain.lanes, chain.wide
        )
        if counted is None:
            return posteriors, None
        low, high = counted
        after = self.work[low + 1 : high + 1]
        before = self.beliefs[low : low + len(after)]
        return posteriors, products(before, after)[:states, :states] * chain.transitions

    def _smooth_logs(
        self, ending: Array | None, counted: tuple[int, int] | None, weights: Array | None
    ) -> tuple[Array, Array | None]:
        chain, states, last = self.chain, self.chain.states, self.bounds[1:] - 1
        with np.errstate(under="ignore"):
            self.work[last] = np.exp(self.beliefs[last])
        if ending is not None:
            self.work[-1, :states] = ending
        if weights is not None:
            self.work[last] *= weights[:, None]
        counts = aligned(chain.width + 1, chain.width)
        log_space.backward(
            chain.log_transposed,
            chain.predecessors,
            self.bounds,
            self.beliefs,
            self.work,
            counts,
            *counted or (0, 0),
            chain.lanes,
        )
        return self.work[:, :states].copy(), counts[:states, :states].T

    def best_path(self, ending: int | None) -> Array:
        """`ending` is the state of the last row, if the sequence goes on and that is known."""
        path, last = np.empty(len(self.log_scales), np.int64), self.bounds[1:] - 1
        path[last] = self.beliefs[last].argmax(axis=1) if ending is None else ending
        chain = self.chain
        if chain.wide:
            backtracking.viterbi_path(
                chain.log_transposed, chain.predecessors, self.bounds, self.beliefs, path
            )
        else:
            backtracking.viterbi_path_narrow(
                chain.log_transitions, self.bounds, self.beliefs, path, chain.lanes
            )
        return path
