"""BDeu (Buntine, 1991): the marginal likelihood with a sample size spread evenly over each table."""

import math
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import subroutine


class BDeu(NamedTuple):
    sample_size: float
    lookup: Array  # only for an empty cell, since the prior differs from table to table

    def of_table(self, counts: Array, start: int, configurations: int, states: int) -> float:
        row_prior = self.sample_size / configurations
        return dirichlet_likelihood(counts, start, configurations, states, row_prior, self.lookup)


@subroutine
def dirichlet_likelihood(
    counts: Array, start: int, configurations: int, states: int, row_prior: float, lookup: Array
) -> float:
    """The log marginal likelihood under an even prior. lookup[n] is the term of a cell with count n."""
    cell_prior = row_prior / states
    row_base, cell_base, total = math.lgamma(row_prior), math.lgamma(cell_prior), 0.0
    for row in range(configurations):
        seen = 0
        for state in range(states):
            count = counts[start + row * states + state]
            seen += count
            if count < len(lookup) and count == int(count):
                total += lookup[int(count)]
            else:
                total += math.lgamma(count + cell_prior) - cell_base
        if seen:
            total += row_base - math.lgamma(seen + row_prior)
    return total


def make(rows: float, sample_size: float) -> BDeu:
    return BDeu(sample_size, np.zeros(1))
