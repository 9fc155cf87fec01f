"""The hidden Markov chain: its probabilities, and the padded tables that the recursions read."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.arrays import Array, for_kernel, ratio
from logmark._core.errors import LimitError
from logmark._core.jit.decorators import kernel
from logmark._core.jit.simd import LANES, aligned, padded
from logmark.hmm.probabilities import check_probabilities, reestimated

if TYPE_CHECKING:
    from logmark.hmm.transition_regression import TransitionRegression

MOST_STATES = 4096

# Of a `MarkovChain`: the first axis of `tables`, the rows of `log_start` and the columns of `predecessors`.
TRANSITIONS, TRANSPOSED, LOG_TRANSITIONS, LOG_TRANSPOSED = range(4)
FIRST_STEP, LATER_STEPS = range(2)
FIRST_STATE, END_STATE = range(2)


def check_states(states: int) -> int:
    if states > MOST_STATES:
        raise LimitError(f"{states:,} states are more than the limit of {MOST_STATES:,}.")
    return states


@kernel(allocates=False)
def _fill_tables(start: Array, transitions: Array, tables: Array, predecessors: Array) -> bool:
    """Fill `tables` and `predecessors`, which `MarkovChain` describes. True if it is left to right."""
    states, width = len(start), tables.shape[2]
    left_to_right = states > 1
    for j in range(width):
        tables[TRANSITIONS, width + FIRST_STEP, j] = np.log(start[j]) if j < states else -math.inf
        mask = 0.0 if j < states else -math.inf
        tables[TRANSITIONS, width + LATER_STEPS, j] = mask
        tables[LOG_TRANSPOSED, -1, j] = mask  # backward sampling starts from this row
        group = j & -LANES  # the first state of its vector
        if j == group:
            predecessors[j, FIRST_STATE] = width
        for i in range(width):
            probability = transitions[i, j] if i < states and j < states else 0.0
            # Padding must not look like a rare state.
            tables[TRANSITIONS, i, j] = probability if j < states else 1.0
            tables[TRANSPOSED, j, i] = probability
            left_to_right &= probability == 0.0 or i <= j
            tables[LOG_TRANSITIONS, i, j] = tables[LOG_TRANSPOSED, j, i] = (
                math.log(probability) if probability > 0.0 else -math.inf
            )
            if probability > 0.0 and i < predecessors[group, FIRST_STATE]:
                predecessors[group, FIRST_STATE] = i & -4
            if probability > 0.0 and i >= predecessors[group, END_STATE]:
                predecessors[group, END_STATE] = i + 1
    for j in range(width):
        predecessors[j, FIRST_STATE] = predecessors[j & -LANES, FIRST_STATE]
        predecessors[j, END_STATE] = predecessors[j & -LANES, END_STATE]
    return left_to_right


@kernel(allocates=False)
def _sample_states(cumulative: Array, state: int, uniforms: Array, path: Array) -> None:
    """Inverse-CDF sampling. `cumulative` is (from, to); `uniforms` and `path` are (steps,)."""
    for t in range(len(path)):
        path[t] = state
        following = 0
        for j in range(cumulative.shape[1] - 1):
            following += cumulative[state, j] <= uniforms[t]
        state = following


@kernel(allocates=False)
def _start_anywhere(old: Array, starts: Array, transition_counts: Array, start: Array) -> None:
    """Fill `start` from the expected `starts` and one more, shared out by the steps in each state."""
    sequences = steps = 0.0
    for j in range(len(start)):
        start[j] = starts[j]
        for i in range(len(start) if old[j] > 0.0 else 0):
            start[j] += transition_counts[i, j]
        sequences, steps = sequences + starts[j], steps + start[j]
    for j in range(len(start)):
        start[j] = (starts[j] + start[j] / steps) / (sequences + 1)


class MarkovChain:
    """`start` (states,) and `transitions` (from, to), and copies padded to `width` for SIMD kernels.

    tables: (4, width + 2, width). The transitions, their transpose and the logarithms of both.
    log_start: (2, width), in the first table's spare rows. Row FIRST_STEP is added to the log-likelihoods of
        a sequence's first step. Row LATER_STEPS, zero but for minus infinity in the padding, is for the rest.
    predecessors: (width, 2). A range of states that holds all those which can lead to a state, or to
        another state of its vector.
    lanes, wide: the vector size, as kernels take it; see `inference.forward_backward`.
    substates: what the recursions keep a belief for. There are more than states only in an `ExtendedChain`.
    """

    min_stay = 1
    regression: "TransitionRegression | None" = None

    def __init__(self, start: Array, transitions: Array) -> None:
        self.start, self.transitions = start, transitions
        self.states = self.substates = len(start)
        self.width = width = 2 if self.states <= 2 else 4 if self.states <= 4 else padded(self.states)
        self.lanes, self.wide = (0,) * min(width, LANES), width if width > LANES else None
        self.tables = tables = aligned(4, width + 2, width)
        self.predecessors = np.zeros((width, 2), np.int64)
        self.is_left_to_right = _fill_tables(start, transitions, tables, self.predecessors)

    log_start = property(lambda self: self.tables[TRANSITIONS, self.width :])
    padded_transitions = property(lambda self: self.tables[TRANSITIONS])
    padded_transposed = property(lambda self: self.tables[TRANSPOSED])
    log_transitions = property(lambda self: self.tables[LOG_TRANSITIONS])
    log_transposed = property(lambda self: self.tables[LOG_TRANSPOSED])

    @classmethod
    def checked(
        cls, start: Any, transitions: Any, states: int | None, names: tuple[str, str]
    ) -> "MarkovChain":
        start = check_probabilities(names[0], start, states)
        states = check_states(len(start))
        return cls(start, check_probabilities(names[1], transitions, states, states))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.start, self.transitions)

    def log_start_from(self, log_beliefs: Array | float) -> Array:
        """A copy of `log_start` that begins from other log-probabilities."""
        log_start: Array = self.log_start.copy()
        log_start[FIRST_STEP, : self.states] = log_beliefs
        return log_start

    def with_probabilities(self, start: Array, transitions: Array) -> "MarkovChain":
        """A chain of the same kind."""
        return MarkovChain(start, transitions)

    @property
    def sum_shapes(self) -> Any:
        """The shape of `moves`."""
        return self.transitions.shape

    def counts(self, moves: Any) -> Array:
        """The expected transitions (from, to) in `moves`, which is what the E-step sums for `updated`."""
        return moves  # type: ignore[no-any-return]

    def updated(self, starts: Array, moves: Any, fixed: str, priors: dict[str, Any]) -> "MarkovChain":
        """The M-step. What was impossible stays impossible, whatever the prior."""
        return MarkovChain(self._start(starts, moves, fixed, priors), self._transitions(moves, fixed, priors))

    def _start(self, starts: Array, moves: Any, fixed: str, priors: dict[str, Any]) -> Array:
        """With "start_anywhere", one more sequence is counted, which begins at a random step of the data."""
        if "s" in fixed:
            return self.start
        if "start_anywhere" not in priors:
            return _keeping_zeros(self.start, starts, priors.get("start"))
        start = np.empty(self.states)
        _start_anywhere(self.start, starts.copy(), self.counts(moves).copy(), start)
        return start

    def _transitions(self, counts: Array, fixed: str, priors: dict[str, Any]) -> Array:
        if "t" in fixed:
            return self.transitions
        return _keeping_zeros(self.transitions, counts, priors.get("transitions"))

    def carried(self, moves: Any, later: "MarkovChain") -> Any:
        """The same sums as a `later` chain would take them; see `Family.carried`."""
        return moves

    def merged(self, values: Array) -> Array:
        """Sums over each state's substates, along the last axis."""
        return values

    def matrix(self, covariates: Array | None = None) -> Array:
        """The transitions between substates; (rows, from, to) at each row of `covariates`, if given."""
        return np.asarray(self.transitions / self.transitions.sum(axis=1, keepdims=True))

    def reordered(self, order: Array) -> "MarkovChain":
        return _rebuilt(self.start[order], self.transitions[order][:, order])

    def sample_start(self, rng: np.random.Generator) -> int:
        return int(rng.choice(self.states, p=self.start / self.start.sum()))

    def sample(
        self, steps: int, first: int | None, rng: np.random.Generator, covariates: Array | None = None
    ) -> Array:
        first = self.sample_start(rng) if first is None else first
        cumulative = self.transitions.cumsum(axis=1)
        path = np.empty(steps, np.int64)
        _sample_states(cumulative / cumulative[:, -1:], first, rng.random(steps), path)
        return path

    def mean_stays(self) -> Array:
        """The expected length of a stay in each state; infinite for one that is never left."""
        return self.min_stay - 1 + ratio(np.ones(1), 1 - self.transitions.diagonal(), math.inf, above=1e-12)

    def stationary(self) -> Array:
        """The stationary distribution, by repeated squaring. Of several, the one reached from `start`."""
        # Staying half the time changes no share, and makes a periodic chain settle.
        power = (self.transitions + np.eye(self.states)) / 2
        for _ in range(1100):  # 2 ** 1100 steps outlast the rarest transition that a float can hold
            before, power = power, power @ power
            power /= power.sum(axis=1, keepdims=True)
            if (abs(power - before) <= 1e-13 * power + 1e-300).all():
                break
        return np.asarray(self.start @ power / self.start.sum())


def _keeping_zeros(old: Array, counts: Array, prior: Any) -> Array:
    return reestimated(old, counts, None if prior is None else np.where(old > 0, prior, 1))


def _rebuilt(start: Array, transitions: Array) -> MarkovChain:
    return MarkovChain(for_kernel(start), for_kernel(transitions))
