import numpy as np
import pytest
from numpy.testing import assert_allclose

from logmark.prototypes.algorithms.shrinkage import ShrunkBoxes
from logmark.prototypes.preprocessing.weights import Weights
from tests.oracles import prototypes as oracle


@pytest.mark.parametrize("shrinkage", [0, 0.6])
@pytest.mark.parametrize(
    "counts", [1 + np.arange(40) % 2, np.linspace(0.2, 1.4, 40)], ids=["repeated", "weighted"]
)
def test_distances_are_those_to_boxes_made_without_the_row(counts, shrinkage):
    rng = np.random.default_rng(0)
    rows, boxes = rng.integers(0, 12, (40, 3)).astype(float), np.r_[np.arange(9), rng.integers(6, size=31)]
    box_labels = np.arange(9) % 3
    shrunk = ShrunkBoxes.of(rows, boxes % 3, counts, boxes, box_labels, shrinkage)
    held = shrunk.leave_one_out(rows, boxes % 3, Weights(counts, np.ones(3)), np.ones(3))
    assert_allclose(held.squared, oracle.left_out(rows, boxes, box_labels, counts, shrinkage), atol=1e-4)
