import numpy as np
import pytest
from numpy.testing import assert_allclose

from logmark.prototypes.algorithms.held_out import calibration_sample, leave_one_out
from logmark.prototypes.algorithms.partition_averaging import Prototypes
from logmark.prototypes.grouping import majority
from logmark.prototypes.preprocessing.weights import Weights
from tests.oracles import prototypes as oracle


@pytest.mark.parametrize("counts", [np.ones(30, int), np.linspace(0.2, 1.4, 30)], ids=["plain", "weighted"])
def test_distances_are_those_to_means_made_without_the_row(counts):
    cells = np.r_[np.arange(9), np.arange(21) % 6]  # the last three hold one row
    rows, labels = 10 * np.eye(9)[cells] + np.random.default_rng(0).normal(size=(30, 9)), cells % 3
    prototypes = Prototypes.of_cells(Prototypes(rows, labels, counts), cells, majority(cells, labels))
    held = leave_one_out(rows, labels, Weights(counts, np.ones(3)), prototypes, np.ones(9))
    expected = oracle.left_out(rows, cells, np.arange(9) % 3, counts, shrinkage=1)
    assert_allclose(held.squared, expected, rtol=1e-4)


def test_the_sample_measures_a_thin_tail_near_a_rare_class():
    rng = np.random.default_rng(0)
    labels, distances = 1 * (np.arange(300_000) < 30), rng.random(300_000)
    sample, weights, _ = calibration_sample(
        labels,
        Weights(np.ones_like(labels), np.ones(2)),
        np.arange(2),
        lambda rows, _: (0 * rows, distances[rows]),
    )
    assert len(sample) < 2500
    assert_allclose(np.bincount(labels[sample], weights), [299_970, 30])
    for tail in 1e-4, 1e-3, 1e-2:
        assert weights[distances[sample] < tail].sum() == pytest.approx(np.sum(distances < tail), rel=0.15)
