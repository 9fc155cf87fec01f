"""The array functions and kernels against their oracles."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from logmark import InputError
from logmark.prototypes import nearest_prototype, split_cells
from logmark.prototypes.algorithms.each import Boxes
from logmark.prototypes.algorithms.gmlvq import refine
from logmark.prototypes.algorithms.partition import pure_cells, unit_cube
from logmark.prototypes.algorithms.rpa import Prototypes, average_partition, select_prototypes
from logmark.prototypes.neighbours.brute import Searcher
from logmark.prototypes.neighbours.kd_tree import PrunedSearcher
from logmark.prototypes.preprocessing.feature_selection import informative, relevance
from logmark.prototypes.preprocessing.scaling import Scaling
from tests.oracles import prototypes as oracle
from tests.prototypes.samples import blobs

seeds = st.integers(0, 10_000)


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


@pytest.mark.parametrize(("search", "stored"), [(Searcher, 41), (PrunedSearcher, 20_001)])
def test_each_group_is_searched_apart_and_the_first_wins_ties(search, stored):
    rng = np.random.default_rng(0)
    prototypes, rows = rng.integers(-60, 60, (stored, 2)), rng.integers(-70, 70, (300, 2))
    groups = rng.choice([0, 2], stored)
    searcher = search(prototypes, groups, 4)
    nearest, squared = searcher(rows)
    assert search is Searcher or searcher.trees
    assert np.isinf(squared[[1, 3]]).all()
    for group in 0, 2:
        expected = np.where(groups == group, oracle.squared_distances(rows, prototypes), np.inf)
        assert_array_equal(nearest[group], expected.argmin(axis=1))
        assert_array_equal(squared[group], expected.min(axis=1))


@given(seeds, st.integers(1, 20))
def test_split_cells_matches_the_oracle(seed, count):
    rows = blobs(60, seed=seed)[0]
    cells = split_cells(rows, count)
    assert set(cells) == set(range(count))
    assert oracle.as_sets(cells) == oracle.split_cells(rows, count)


def test_split_cells_never_parts_equal_rows_nor_merges_a_start():
    assert len(set(split_cells([[0.1]] * 7 + [[0.7]] * 3, 5))) == 2
    assert split_cells([[1], [1], [1]], 1, start=["a", "b", "a"]).tolist() == [0, 1, 0]
    assert len(split_cells(np.empty((0, 2)), 3)) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: split_cells([[1], [np.nan]], 2), "nan at row 1"),
        (lambda: split_cells([[1]], 0), "count"),
        (lambda: split_cells([[1]], 1, start=[0, 1]), "one value for each"),
        (lambda: split_cells([["a"]], 1), "numbers"),
        (lambda: nearest_prototype([[1, 2]], [[1]]), "shape"),
        (lambda: nearest_prototype([[1]], np.empty((0, 1))), "shape"),
        (lambda: nearest_prototype([1], [[1]]), "shape"),
    ],
)
def test_bad_arrays_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


@given(seeds, st.sampled_from([1, 2, 5, 70]))
def test_the_partition_matches_the_oracle(seed, width):
    rng = np.random.default_rng(seed)
    cube, labels = unit_cube(rng.integers(0, 9, (80, width)).astype(float)), rng.integers(3, size=80)
    expected = {frozenset(members) for members, _, _ in oracle.partition(cube, labels)}
    assert oracle.as_sets(pure_cells(cube, labels)[0]) == expected


@pytest.mark.parametrize("seed", range(4))
def test_weights_and_selection_match_the_oracles(seed):
    rows, labels = blobs(150, 3, gap=2, seed=seed)
    candidates, weights = average_partition(rows, labels, select=False)
    assert_allclose(weights, oracle.information_weights(unit_cube(rows), labels))
    stretch = np.sqrt(weights)
    kept = select_prototypes(candidates, Prototypes.of_rows(rows, labels), stretch)
    expected = oracle.select(candidates.points * stretch, candidates.labels, rows * stretch, labels)
    assert len(expected) > 3
    assert_array_equal(kept.points, candidates.points[expected])


@pytest.mark.parametrize("seed", range(4))
def test_boxes_match_the_oracle(seed):
    rows, labels = blobs(120, 3, gap=1.5, seed=seed)
    boxes, (expected, weights) = Boxes.learn(rows, labels, 5, 0.2), oracle.each(rows, labels, 5, 0.2)
    assert_allclose(boxes.corners[0].T, [box["low"] for box in expected], atol=1e-6)
    assert_allclose(boxes.corners[1].T, [box["high"] for box in expected], atol=1e-6)
    assert_allclose(boxes.weights, weights)
    queries = blobs(50, 3, gap=1.5, seed=99)[0]
    wanted = [oracle.ranked_boxes(row, expected, weights)[0]["label"] for row in queries]
    assert boxes.owners[boxes.nearest(queries)[0]].tolist() == wanted


@pytest.mark.parametrize("metric", [np.eye(3), np.ones(3)], ids=["full", "diagonal"])
def test_a_refining_step_follows_the_gradient_of_the_loss(metric):
    class InOrder:
        permutation = staticmethod(lambda rows: rows)

    rows, points = (
        np.array([[0.4, 0.3, -0.2], [9, 9, 9], [-9, -9, -9]]),
        np.array([[0, 0.1, 0.2], [1, 0.2, -0.1]]),
    )
    moved, learned, labels = points.copy(), metric.copy(), np.arange(2)
    list(refine(rows, np.array([0, 1, 1]), moved, labels, learned, visits=1, learn_metric=True, rng=InOrder))

    def descent(values, loss):
        nudges = 1e-6 * np.eye(values.size).reshape(-1, *values.shape)
        return np.array([loss(values - nudge) - loss(values + nudge) for nudge in nudges])

    for step, wanted in [
        (moved - points, descent(points, lambda p: oracle.glvq_loss(rows[0], *p, np.eye(3)))),
        (
            learned - metric,
            descent(
                metric, lambda m: oracle.glvq_loss(rows[0], *points, m * np.eye(3) if m.ndim == 1 else m)
            ),
        ),
    ]:
        assert_allclose(step.ravel() / np.linalg.norm(step), wanted / np.linalg.norm(wanted), atol=2e-3)


def test_scaling_is_undone_and_ignores_a_wild_value():
    rows = np.column_stack([np.r_[np.linspace(0, 10, 99), 1e12], np.full(100, 7.0), np.full(100, np.nan)])
    scaling = Scaling.of(rows, np.zeros(3, bool))
    scaled = scaling.apply(rows)
    assert_allclose(scaled[[0, 98]], [[-0.5, 0, 0], [0.5, 0, 0]])
    assert_allclose(scaled[99, 0], 2 + np.log(1e11))
    assert_allclose(scaling.undo(scaled), rows, atol=1e-12)


def test_selection_sees_a_pair_that_only_works_together_and_a_rare_flag():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1000, 100))
    assert np.flatnonzero(informative(rows, 1 * (rows[:, 3] * rows[:, 60] > 0))).tolist() == [3, 60]
    rows[:, 9] = rng.random(1000) < 0.02
    assert np.flatnonzero(informative(rows, rows[:, 9].astype(int))).tolist() == [9]


def test_noise_is_seldom_taken_for_information():
    rng = np.random.default_rng(0)
    alarms = [relevance(rng.normal(size=(200, 20)), rng.integers(3, size=200))[1].any() for _ in range(50)]
    assert sum(alarms) <= 4


def test_the_array_functions_import_no_estimator_library():
    code = (
        "import sys; from logmark.prototypes import split_cells, nearest_prototype, learn_rules;"
        "assert not {'sklearn', 'scipy.stats', 'scipy.special', 'scipy.spatial', 'polars'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
