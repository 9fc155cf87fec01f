"""The Bayesian information criterion (Schwarz, 1978): log-likelihood, less log(rows) / 2 per parameter."""

import math
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import subroutine
from logmark.bayesnet.structure.scores import LOOKUP_SIZE

N_LOG_N = np.array([n * math.log(n or 1) for n in range(LOOKUP_SIZE)])


class PenalisedLikelihood(NamedTuple):
    penalty: float  # per parameter
    lookup: Array = N_LOG_N

    def of_table(self, counts: Array, start: int, configurations: int, states: int) -> float:
        total = -self.penalty * configurations * (states - 1)
        for row in range(configurations):
            seen = 0
            for state in range(states):
                count = counts[start + row * states + state]
                seen += count
                total += _n_log_n(count, self.lookup)
            total -= _n_log_n(seen, self.lookup)
        return total


@subroutine
def _n_log_n(n: float, lookup: Array) -> float:
    return lookup[int(n)] if n < len(lookup) and n == int(n) else n * math.log(n)


def make(rows: float, sample_size: float) -> PenalisedLikelihood:
    return PenalisedLikelihood(math.log(max(rows, 1)) / 2)
