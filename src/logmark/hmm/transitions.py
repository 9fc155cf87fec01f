"""The hidden Markov chain: its probabilities, and the tables that the recursions read."""

import math
from typing import Any

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.errors import InputError, LimitError
from logmark._core.jit.decorators import kernel
from logmark._core.jit.simd import LANES, aligned, padded

MOST_STATES = 4096


def check_states(states: int) -> int:
    if states > MOST_STATES:
        raise LimitError(f"{states:,} states are more than the limit of {MOST_STATES:,}.")
    return states


def _inspected(name: str, values: Any, shape: tuple[int | None, ...]) -> tuple[Array, float, float]:
    try:
        array = np.array(values, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    fits = shape == array.shape or (array.ndim and shape == (*array.shape[:-1], None))
    if not (fits and array.size):
        wanted = ", ".join("any" if size is None else str(size) for size in shape) + "," * (len(shape) == 1)
        raise InputError(f"{name} must have shape ({wanted}), not {array.shape}.")
    finite, least, worst = _faults(array.ravel(), array.shape[-1])
    if not finite:
        raise InputError(f"{name} holds NaN or infinity.")
    return array, least, worst


def check_array(name: str, values: Any, *shape: int | None, positive: bool = False) -> Array:
    """A copy as finite floats of the given shape, whose last size may be None for any but zero."""
    array, least, _ = _inspected(name, values, shape)
    if positive and least <= 0:
        raise InputError(f"{name} must be positive.")
    return array


def check_probabilities(name: str, values: Any, *shape: int | None) -> Array:
    array, least, worst = _inspected(name, values, shape)
    if least < 0:
        raise InputError(f"{name} holds a negative probability.")
    if abs(worst - 1) > 1e-5:
        raise InputError(f"{name} must sum to 1{' in each row' if array.ndim > 1 else ''}, not {worst:.6g}.")
    return array


@kernel
def _normalise(counts: Array, old: Array) -> None:
    size = counts.shape[-1]
    for first in range(0, counts.size, size):
        total = 0.0
        for i in range(first, first + size):
            total += counts.flat[i]
        for i in range(first, first + size):
            counts.flat[i] = counts.flat[i] / total if total > 0.0 else old.flat[i]


@kernel
def _faults(values: Array, size: int) -> tuple[bool, float, float]:
    """Whether all values are finite, the least of them, and the sum of a row that is furthest from one."""
    finite, least, worst = True, math.inf, 1.0
    for first in range(0, len(values), size):
        total = 0.0
        for i in range(first, first + size):
            finite &= values[i] - values[i] == 0.0
            least = values[i] if values[i] < least else least
            total += values[i]
        worst = total if (total - 1) * (total - 1) > (worst - 1) * (worst - 1) else worst
    return finite, least, worst


def reestimated(old: Array, counts: Array, prior: Any = None) -> Array:
    """The most probable distributions under a Dirichlet prior. A row without counts stays as it was."""
    if prior is not None:
        counts = np.maximum(counts + (prior - 1), 0)
    out = counts.astype(np.float64, order="C")
    if out.shape != old.shape:
        raise InputError(f"Counts of shape {out.shape} cannot update probabilities of shape {old.shape}.")
    _normalise(out, old)
    return out


def logarithm(values: Array) -> Array:
    """Minus infinity at zero, without a warning."""
    return np.asarray(np.log(values, out=np.full(values.shape, -np.inf), where=values > 0))


@kernel
def _lay_out(start: Array, transitions: Array, tables: Array, sources: Array) -> bool:
    """Fill the tables, and say whether the chain is left to right."""
    states, width = len(start), tables.shape[2]
    onward = states > 1
    for j in range(width):
        tables[0, width, j] = math.log(start[j]) if j < states else -math.inf
        tables[0, width + 1, j] = tables[3, width + 1, j] = 0.0 if j < states else -math.inf
        group = j & -LANES
        if j == group:
            sources[j, 0] = width
        for i in range(width):
            move = transitions[i, j] if i < states and j < states else 0.0
            tables[0, i, j] = move if j < states else 1.0  # padding must not look like a rare state
            tables[1, j, i] = move
            onward &= move == 0.0 or i <= j
            tables[2, i, j] = tables[3, j, i] = math.log(move) if move > 0.0 else -math.inf
            if move > 0.0 and i < sources[group, 0]:
                sources[group, 0] = i & -4
            if move > 0.0 and i >= sources[group, 1]:
                sources[group, 1] = i + 1
    for j in range(width):
        sources[j, 0], sources[j, 1] = sources[j & -LANES, 0], sources[j & -LANES, 1]
    return onward


@kernel
def _walk(cumulative: Array, state: int, uniforms: Array, path: Array) -> None:
    for t in range(len(path)):
        path[t] = state
        following = 0
        for j in range(cumulative.shape[1] - 1):
            following += cumulative[state, j] <= uniforms[t]
        state = following


class Chain:
    """Start and transition probabilities, laid out with rows padded to whole vectors.

    `opening` has two rows, added to the log-likelihoods of a sequence's first step and of its others.
    `moves_back` is the transpose of `moves`. `sources[j]` is a range of states that holds all those
    which can move to `j` or to another state of its vector.
    """

    def __init__(self, start: Array, transitions: Array) -> None:
        self.start, self.transitions = start, transitions
        self.states = len(start)
        self.width = width = 2 if self.states <= 2 else 4 if self.states <= 4 else padded(self.states)
        self.lanes, self.wide = (0,) * min(width, LANES), width if width > LANES else None
        self.tables = tables = aligned(4, width + 2, width)
        self.sources = np.zeros((width, 2), np.int64)
        self.is_left_to_right = _lay_out(start, transitions, tables, self.sources)

    opening = property(lambda self: self.tables[0, self.width :])
    moves = property(lambda self: self.tables[0])
    moves_back = property(lambda self: self.tables[1])
    log_moves = property(lambda self: self.tables[2])
    log_moves_back = property(lambda self: self.tables[3])

    @classmethod
    def checked(cls, start: Any, transitions: Any, states: int | None, names: tuple[str, str]) -> "Chain":
        start = check_probabilities(names[0], start, states)
        states = check_states(len(start))
        return cls(start, check_probabilities(names[1], transitions, states, states))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.start, self.transitions)

    def opening_with(self, log_start: Array | float) -> Array:
        opening: Array = self.opening.copy()
        opening[0, : self.states] = log_start
        return opening

    def updated(self, starts: Array, moves: Array, fixed: str, priors: dict[str, Any]) -> "Chain":
        """The M-step. What was impossible stays impossible, whatever the prior."""
        return Chain(
            self.start if "s" in fixed else _keeping_zeros(self.start, starts, priors.get("start")),
            self.transitions
            if "t" in fixed
            else _keeping_zeros(self.transitions, moves, priors.get("transitions")),
        )

    def reordered(self, order: Array) -> "Chain":
        return _rebuilt(self.start[order], self.transitions[order][:, order])

    def walk(self, steps: int, first: int | None, rng: np.random.Generator) -> Array:
        if first is None:
            first = int(rng.choice(self.states, p=self.start / self.start.sum()))
        cumulative = self.transitions.cumsum(axis=1)
        path = np.empty(steps, np.int64)
        _walk(cumulative / cumulative[:, -1:], first, rng.random(steps), path)
        return path

    def stationary(self) -> Array:
        """The long-run share of time in each state. Where that depends on the start, it uses `start`."""
        # Staying half the time changes no share, and makes a periodic chain settle.
        power = (self.transitions + np.eye(self.states)) / 2
        for _ in range(1100):  # 2 ** 1100 steps outlast the rarest move that a float can hold
            before, power = power, power @ power
            power /= power.sum(axis=1, keepdims=True)
            if (abs(power - before) <= 1e-13 * power + 1e-300).all():
                break
        return np.asarray(self.start @ power / self.start.sum())


def _keeping_zeros(old: Array, counts: Array, prior: Any) -> Array:
    return reestimated(old, counts, None if prior is None else np.where(old > 0, prior, 1))


def _rebuilt(start: Array, transitions: Array) -> Chain:
    return Chain(for_kernel(start), for_kernel(transitions))
