"""K2 (Cooper and Herskovits, 1992): the marginal likelihood with a pseudo-count of 1 in every cell."""

import math
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark.bayesnet.structure.scores import LOOKUP_SIZE
from logmark.bayesnet.structure.scores.bdeu import dirichlet_likelihood

LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(LOOKUP_SIZE)])


class K2(NamedTuple):
    lookup: Array

    def of_table(self, counts: Array, start: int, configurations: int, states: int) -> float:
        return dirichlet_likelihood(counts, start, configurations, states, float(states), self.lookup)


def make(rows: float, sample_size: float) -> K2:
    return K2(LOG_FACTORIALS)
