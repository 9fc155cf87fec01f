import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logmark.prototypes.algorithms.partition import unit_cube
from logmark.prototypes.algorithms.partition_averaging import Prototypes, fit_rpa, select_prototypes
from tests.oracles import prototypes as oracle
from tests.prototypes.samples import blobs


@pytest.mark.parametrize("most", [1, 4])
@pytest.mark.parametrize("seed", range(3))
def test_weights_and_selection_match_the_oracles_on_repeated_rows(seed, most):
    rows, labels = blobs(150, 3, gap=2, seed=seed)
    examples = Prototypes(rows, labels, np.random.default_rng(seed).integers(1, most + 1, 150))
    rows, labels = rows.repeat(examples.counts, axis=0), labels.repeat(examples.counts)
    candidates, weights = fit_rpa(examples, np.ones(3), select=False)
    assert_allclose(weights, oracle.information_weights(unit_cube(rows), labels))
    stretch = np.sqrt(weights)
    kept = select_prototypes(candidates, examples, np.ones(3), stretch)
    expected = oracle.select(candidates.points * stretch, candidates.labels, rows * stretch, labels)
    assert len(expected) > 3
    assert_array_equal(kept.points, candidates.points[expected])
