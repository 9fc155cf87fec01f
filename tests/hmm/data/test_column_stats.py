import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logmark import hmm
from tests.hmm.models import COVARIANCES, two


@pytest.mark.parametrize("kind", COVARIANCES)
@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 0), (1e-12, 0), (1, 1e9), (1e100, 0)])
def test_floors_follow_the_scale_of_the_data(kind, scale, shift):
    X, states = two(2)
    plain, moved = (hmm.GaussianHMM(2, kind, random_state=0).fit(x) for x in (X, X * scale + shift))
    assert_array_equal(moved.predict(X * scale + shift), states)
    assert_allclose(moved.covars_ / scale**2, plain.covars_, atol=1e-6)


def test_the_floor_does_not_grow_with_the_distance_between_states():
    X, states = two()
    model = hmm.GaussianHMM(2, random_state=0).fit(X + 1e8 * states[:, None])
    assert_allclose(model.covars_.ravel(), [X[states == 0].var(), X[states == 1].var()], rtol=1e-6)


@pytest.mark.filterwarnings("ignore::logmark.LogmarkWarning")
@pytest.mark.parametrize("kind", COVARIANCES)
def test_constant_repeated_and_two_valued_columns_give_a_finite_model(kind):
    X, states = two()
    for other in np.full_like(X, 7.1), np.zeros_like(X), 3 * X:
        data = np.hstack([X, other])
        assert_array_equal(hmm.GaussianHMM(2, kind, random_state=0).fit(data).predict(data), states)
    assert np.isfinite(hmm.GaussianHMM(5, kind, random_state=0).fit(states).score(states))


@pytest.mark.parametrize("kind", COVARIANCES)
def test_mixture_variances_stay_above_the_floor(kind):
    X = np.concatenate([np.zeros(30), np.random.default_rng(0).normal(10, 1, 30)])
    for floor in 1e-3, None:
        model = hmm.GMMHMM(2, 2, floor, covariance_type=kind, random_state=0).fit(X)
        assert model.covars_.min() >= (floor or 1e-8) * (1 - 1e-9)
        assert np.diff(model.monitor_.history).min() > -1e-6


def test_states_do_not_shrink_onto_the_values_of_a_rounded_column():
    X, states = two()
    data = np.c_[X, np.random.default_rng(0).poisson(1 + 5 * states)]
    found = hmm.select_states(hmm.GaussianHMM(random_state=0), data, candidates=range(1, 6))
    assert_array_equal(found.model.predict(data), states)
