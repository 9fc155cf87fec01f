"""Novelty as the distance to the nearest states of all channels together, at other times of the log."""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel, subroutine
from logmark.logs.timeline import DAY

MOST_STATES = 1000
NEIGHBOURS = 3


@dataclass(frozen=True)
class ReferenceStates:
    """An evenly spread sample of a log's states."""

    states: Array  # widths by channels by states: compressed z-scores of the values
    times: Array  # per state, in order
    apart: int  # microseconds; a state nearer in time than this is no neighbour

    @classmethod
    def fit(cls, z: Array, times: Array) -> "ReferenceStates":
        kept = np.argsort(times, kind="stable")[:: -(-len(times) // MOST_STATES)]
        apart = min(DAY // 2, int(np.ptp(times)) // 20)
        apart = max(apart, 2 * int(np.ptp(times)) // len(times))
        return cls(_compressed(z[..., kept]).astype(np.float16), times[kept], apart)

    def distances(self, z: Array, times: Array) -> Array:
        """For each width, two rows: the distance to the nearest states, and to the nearest earlier one."""
        ends = np.array([self.times.searchsorted(times + side * self.apart) for side in (-1, 1)])
        out = np.empty((len(z), 2, len(times)), np.float32)
        for states, queries, rows in zip(self.states, _compressed(z), out, strict=True):
            _nearest(for_kernel(states, np.float32), for_kernel(queries.T, np.float32), *ends, *rows)
        return out.reshape(-1, len(times))


def _compressed(z: Array) -> Array:
    return np.asarray(np.sign(z) * np.log1p(np.abs(z)))


@kernel(reassoc=True)
def _nearest(
    states: Array,  # channels by states
    queries: Array,  # queries by channels
    earlier: Array,  # per query: the states before this index are earlier
    later: Array,  # per query: those from this index on are later
    novel: Array,  # per query
    first: Array,  # per query
) -> None:
    count = states.shape[1]
    squares, best = np.empty(count, np.float32), np.empty(NEIGHBOURS, np.float32)
    for q in range(len(queries)):
        for s in range(count):
            squares[s] = 0
        for c in range(len(states)):
            row, own = states[c], queries[q, c]
            for s in range(count):
                squares[s] += (row[s] - own) * (row[s] - own)
        for k in range(NEIGHBOURS):
            best[k] = np.inf
        _keep_least(squares[: earlier[q]], best)
        past = best[0]
        _keep_least(squares[later[q] :], best)
        total = 0.0
        for k in range(NEIGHBOURS):
            total += best[k] if best[k] < np.inf else 0.0
        novel[q] = np.sqrt(total / NEIGHBOURS)
        # In the first tenth of a log everything would be new.
        first[q] = np.sqrt(past) if 10 * earlier[q] > count else novel[q]


@subroutine
def _keep_least(values: Array, best: Array) -> None:
    """Update the three lowest values, which are in order."""
    first, second, third = best[0], best[1], best[2]
    for s in range(len(values)):
        own = values[s]
        if own < third:
            first, second, third = min(first, own), min(second, max(first, own)), max(second, own)
    best[0], best[1], best[2] = first, second, third
