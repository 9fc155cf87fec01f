import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logmark import hmm
from tests.hmm.models import LEFT_TO_RIGHT, UNIFORM, gaussian


def test_zero_transitions_stay_zero_under_a_prior():
    X = np.tile(np.repeat([9.0, 0, 5], 10), 8) + np.random.default_rng(0).normal(0, 0.5, 240)
    model = hmm.GaussianHMM(3, left_to_right=True, transmat_prior=3, startprob_prior=3, random_state=0).fit(
        X, [30] * 8
    )
    assert_array_equal(model.transmat_ > 0, np.eye(3) + np.eye(3, k=1))
    assert model.startprob_.tolist() == [1, 0, 0]
    assert_allclose(model.means_.ravel(), [9, 0, 5], atol=0.2)


@pytest.mark.parametrize(
    ("transitions", "shares"),
    [
        ([[0, 1], [1, 0]], [0.5, 0.5]),
        (LEFT_TO_RIGHT, [0, 1]),
        (np.eye(2), [0.2, 0.8]),
        ([[1, 3e-20], [1e-20, 1]], [0.25, 0.75]),
    ],
)
def test_stationary_distributions(transitions, shares):
    assert_allclose(
        gaussian([0, 1], transitions, [0.2, 0.8]).get_stationary_distribution(), shares, atol=1e-12
    )


def test_a_state_seen_only_at_the_end_keeps_a_row_of_transitions():
    X = [0, 0.1, -0.1, 0.2, 0, -0.2, 50]
    model = gaussian([0, 50], UNIFORM).fit(X)
    assert_allclose(model.transmat_.sum(axis=1), 1)
    assert np.isfinite(model.score(X))
