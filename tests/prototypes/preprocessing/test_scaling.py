import numpy as np
from numpy.testing import assert_allclose

from logmark.prototypes.preprocessing.scaling import Scaling


def test_scaling_is_undone_and_ignores_a_wild_value():
    rows = np.column_stack([np.r_[np.linspace(0, 10, 99), 1e12], np.full(100, 7.0), np.full(100, np.nan)])
    scaling = Scaling.of(rows, np.zeros(3, bool))
    scaled = scaling.apply(rows)
    assert_allclose(scaled[[0, 98]], [[-0.5, 0, 0], [0.5, 0, 0]])
    assert_allclose(scaled[99, 0], 2 + np.log(1e11))
    assert_allclose(scaling.undo(scaled), rows, atol=1e-12)
