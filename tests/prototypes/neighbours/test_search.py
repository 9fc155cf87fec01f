import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from logmark.prototypes import nearest_prototype
from logmark.prototypes.neighbours.brute import BruteForceSearch
from logmark.prototypes.neighbours.kd_tree import KDTreeSearch
from tests.oracles import prototypes as oracle
from tests.prototypes.samples import blobs, seeds


@given(seeds, st.integers(0, 600), st.integers(1, 23), st.integers(1, 11))
def test_nearest_prototype_matches_the_oracle(seed, count, stored, width):
    rng = np.random.default_rng(seed)
    rows, prototypes = rng.normal(size=(count, width)), rng.normal(size=(stored, width))
    index, distance = nearest_prototype(rows, prototypes)
    squared = oracle.squared_distances(rows, prototypes)
    assert_allclose(distance**2, squared.min(axis=1), atol=1e-5)
    assert_allclose(distance**2, squared[np.arange(count), index])


@pytest.mark.parametrize("move", [lambda x: x + 1e9, lambda x: x * 1e-30, lambda x: x * 1e30])
def test_nearest_prototype_survives_float32(move):
    rows = blobs()[0]
    assert_array_equal(nearest_prototype(move(rows), move(rows[:9]))[0], nearest_prototype(rows, rows[:9])[0])


@pytest.mark.parametrize(("search", "stored"), [(BruteForceSearch, 41), (KDTreeSearch, 20_001)])
def test_each_group_is_searched_apart_and_the_first_wins_ties(search, stored):
    rng = np.random.default_rng(0)
    prototypes, rows = rng.integers(-60, 60, (stored, 2)), rng.integers(-70, 70, (300, 2))
    groups = rng.choice([0, 2], stored)
    searcher = search(prototypes, groups, 4)
    nearest, squared = searcher(rows)
    assert search is BruteForceSearch or searcher.trees
    assert np.isinf(squared[[1, 3]]).all()
    for group in 0, 2:
        expected = np.where(groups == group, oracle.squared_distances(rows, prototypes), np.inf)
        assert_array_equal(nearest[group], expected.argmin(axis=1))
        assert_array_equal(squared[group], expected.min(axis=1))
