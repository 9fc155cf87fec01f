"""Data and checks that several test files share."""

from functools import cache

import numpy as np
import polars as pl
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from logmark.bayesnet import BayesianNetwork

AB = [("A", "B")]
EXACT = ["auto", "junction_tree", "elimination"]
seeds = st.integers(0, 10**6)
zeros = st.sampled_from([0.0, 0.3])
TRUTH = [("a", "c"), ("b", "c"), ("c", "d"), ("d", "e")]


@cache
def chain(rows=3000):
    noisy = [[0.9, 0.1], [0.15, 0.85]]
    either = [[0.95, 0.05], [0.3, 0.7], [0.3, 0.7], [0.05, 0.95]]
    tables = {"a": [0.6, 0.4], "b": [0.7, 0.3], "c": either, "d": noisy, "e": noisy, "f": [0.5, 0.5]}
    return BayesianNetwork(TRUTH, dict.fromkeys("fedcba", ("no", "yes")), tables).sample(rows, 0)


def assert_same_tables(first, second, atol=1e-12):
    assert first.keys() == second.keys()
    for name in first:
        assert_allclose(first[name], second[name], atol=atol, err_msg=name)


def random_rows(net, seed, rows, missing):
    """Uniformly random cells, so that some rows are impossible; one column is complete."""
    rng = np.random.default_rng(seed)
    shares = [0, *[missing] * (len(net.nodes) - 1)]
    cells = {
        name: [None if rng.random() < share else str(rng.choice(states)) for _ in range(rows)]
        for (name, states), share in zip(net.states.items(), shares, strict=True)
    }
    return pl.DataFrame(cells, dict.fromkeys(cells, pl.String))


def values(answer):
    return [list(posterior.values()) for posterior in answer.values()]
