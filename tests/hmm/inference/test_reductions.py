import numpy as np
import pytest
from numpy.testing import assert_allclose

from logmark.hmm.inference.reductions import products


@pytest.mark.parametrize("shape", [(0, 2, 2), (1, 1, 1), (65, 3, 9), (200, 13, 4)])
def test_sums_of_products(shape):
    rng = np.random.default_rng(0)
    left, right = rng.random(shape[:2]), rng.random(shape[::2])
    assert_allclose(products(left, right), left.T @ right)
