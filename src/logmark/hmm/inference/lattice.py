"""The recursions over one block of log-likelihoods that fits in the processor's cache."""

from collections import deque

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.simd import LANES, aligned, padded
from logmark.hmm.inference import forward_backward as scaled
from logmark.hmm.inference import log_space as logarithmic
from logmark.hmm.inference.reductions import products
from logmark.hmm.transitions import Chain, logarithm

# Working memory is handed from block to block: fresh pages cost more than the recursion that fills them.
_spare: deque[Array] = deque(maxlen=64)


def _borrow(size: int) -> Array:
    try:
        room = _spare.pop()
    except IndexError:
        return aligned(size)
    return room if len(room) >= size else aligned(size)


def counted(chain: Chain, logs: Array, bounds: Array) -> tuple[Array, Array, Array] | None:
    """Scores, expected starts and expected moves of whole sequences; `logs` become their posteriors.

    A short cut past `Lattice`, with next to no Python. None if the logarithms are needed.
    """
    steps, states = logs.shape
    size = 2 * steps * chain.width
    room, scores = _borrow(size + steps + LANES), np.empty(len(bounds) - 1)
    rows, shifts = room[:size].reshape(-1, chain.width), room[size + LANES : size + LANES + steps]
    sums = aligned(chain.width + 3, padded(states))
    safe = scaled.count(chain.tables, logs, bounds, rows, shifts, scores, sums, chain.lanes, chain.wide)
    _spare.append(room)
    return (scores, sums[-1, :states], sums[:states, :states]) if safe else None


class Lattice:
    """A finished forward pass.

    It runs on scaled probabilities, and again on logarithms if underflow could have mattered,
    as it soon does in a left-to-right chain, which therefore goes straight to logarithms.
    With `best_only` it follows the best path into each state. Smoothing overwrites `logs`.
    """

    def __init__(self, chain: Chain, opening: Array, logs: Array, bounds: Array, best_only: bool) -> None:
        self.chain, self.bounds, self.best_only, self._logs = chain, bounds, best_only, logs
        size = len(logs) * chain.width
        self._room = room = _borrow(2 * size + LANES)
        self.beliefs, self.work = (
            room[:size].reshape(-1, chain.width),
            room[size : 2 * size].reshape(-1, chain.width),
        )
        self.shifts = np.empty(len(logs))
        self.is_scaled = not (best_only or chain.is_left_to_right) and scaled.forward(
            opening, chain.moves, logs, bounds, self.beliefs, self.work, self.shifts, chain.lanes, chain.wide
        )
        if not self.is_scaled:
            logarithmic.forward(
                opening,
                chain.log_moves,
                chain.sources,
                logs,
                bounds,
                self.beliefs,
                self.shifts,
                None if best_only else True,
                chain.lanes,
                chain.wide,
            )

    def release(self) -> None:
        """Give up the working memory; the lattice must not be used again."""
        _spare.append(self._room)

    def message(self, row: int) -> tuple[Array, float]:
        """A row's normalised log beliefs, and the logarithm of what they were divided by."""
        beliefs = self.beliefs[row, : self.chain.states]
        logs = logarithm(beliefs) if self.is_scaled else beliefs
        size = logs.max() if self.best_only else np.logaddexp.reduce(logs)
        return logs - size, size

    def filtered(self, low: int, out: Array) -> None:
        rows = self.beliefs[low : low + len(out)]
        if not self.is_scaled:
            with np.errstate(under="ignore"):
                rows = np.exp(rows - rows.max(axis=1, keepdims=True))
        scaled.normalise(rows, out)

    def log_filtered(self, low: int, out: Array) -> None:
        """Up to a constant in each row."""
        rows = self.beliefs[low : low + len(out), : self.chain.states]
        out[:] = logarithm(rows) if self.is_scaled else rows

    def smoothed(self, ending: Array | None, counted: tuple[int, int] | None) -> tuple[Array, Array | None]:
        """Posteriors, and the expected moves out of the `counted` rows.

        `ending` is the posterior of the last row, if the sequence goes on and that is known.
        """
        return (self._smooth_scaled if self.is_scaled else self._smooth_logs)(ending, counted)

    def _smooth_scaled(
        self, ending: Array | None, counted: tuple[int, int] | None
    ) -> tuple[Array, Array | None]:
        chain, states = self.chain, self.chain.states
        if ending is not None:
            self.work[-1, :states] = ending / (self.beliefs[-2, :states] @ chain.transitions)
        posteriors = self._logs
        scaled.backward(
            chain.moves_back, self.bounds, self.beliefs, self.work, posteriors, chain.lanes, chain.wide
        )
        if counted is None:
            return posteriors, None
        after = self.work[counted[0] + 1 : counted[1] + 1]
        before = self.beliefs[counted[0] : counted[0] + len(after)]
        return posteriors, products(before, after)[:states, :states] * chain.transitions

    def _smooth_logs(
        self, ending: Array | None, counted: tuple[int, int] | None
    ) -> tuple[Array, Array | None]:
        chain, states, last = self.chain, self.chain.states, self.bounds[1:] - 1
        with np.errstate(under="ignore"):
            self.work[last] = np.exp(self.beliefs[last])
        if ending is not None:
            self.work[-1, :states] = ending
        counts = aligned(chain.width + 1, chain.width)
        logarithmic.backward(
            chain.log_moves_back,
            chain.sources,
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
        path, last = np.empty(len(self.shifts), np.int64), self.bounds[1:] - 1
        path[last] = self.beliefs[last].argmax(axis=1) if ending is None else ending
        chain = self.chain
        if chain.wide:
            logarithmic.trace(chain.log_moves_back, chain.sources, self.bounds, self.beliefs, path)
        else:
            logarithmic.trace_narrow(chain.log_moves, self.bounds, self.beliefs, path, chain.lanes)
        return path
