import numpy as np
from numpy.testing import assert_allclose

from tests.hmm.models import gaussian


def test_forecasts():
    model, X = gaussian([0, 2]), [0.1, 1.8, 2.2]
    ahead = model.forecast(X, 60)
    assert_allclose(ahead.states, model.filter(X + [np.nan] * 60)[3:])
    assert_allclose(ahead.mean[:, 0], 2 * ahead.states[:, 1])
    assert_allclose(ahead.std[:, 0] ** 2, 1 + 4 * ahead.states.prod(axis=1))
    both = model.forecast(X + X[:1], 60, lengths=[3, 1])
    assert_allclose(both.states, [ahead.states, model.forecast(X[:1], 60).states])
    assert both.to_frame().columns == ["sequence", "step", "state", "p_0", "p_1", "x0_mean", "x0_std"]
