import warnings

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from logmark import InputError, LimitError, LogmarkWarning, hmm
from tests.hmm.models import gaussian, table, two


def test_an_edit_in_place_is_seen():
    model = gaussian([0, 2])
    model.score([1.5])
    model.means_[1] = 3
    assert model.score([1.5]) == gaussian([0, 3]).score([1.5])


X = two()[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hmm.GaussianHMM(0).fit(X), "n_components"),
        (lambda: hmm.GaussianHMM(2, "round").fit(X), "covariance_type"),
        (lambda: hmm.GaussianHMM(2, n_init=0).fit(X), "n_init"),
        (lambda: hmm.GaussianHMM(2, transmat_prior=[1, 2, 3]).fit(X), "transmat_prior"),
        (lambda: hmm.GaussianHMM(2).fit(X[:0]), "no rows"),
        (lambda: hmm.GaussianHMM(2).fit(X, [100, 99]), "add up to 199"),
        (lambda: hmm.GaussianHMM(2).fit(X, [201, -1]), "lengths"),
        (lambda: hmm.GaussianHMM(2).fit(X, "who"), "`by`"),
        (lambda: hmm.GaussianHMM(2).fit(X * [1, np.nan]), "'x1' has no values"),
        (lambda: hmm.GaussianHMM(2).fit(X * 1e200), "too large"),
        (lambda: hmm.GaussianHMM(2).fit(table()), "'place' must hold numbers"),
        (lambda: hmm.GaussianHMM(2).fit(X, states=[2] * 200), "states holds 2"),
        (lambda: hmm.GaussianHMM(2).fit(X, states=[0]), "each of the 200 rows"),
        (lambda: hmm.PoissonHMM(2).fit([1, 2.5]), "row 1 is 2.5"),
        (lambda: hmm.PoissonHMM(2).fit([1, -2]), "row 1 is -2"),
        (lambda: hmm.MultinomialHMM(2, 3).fit([[1, 2], [2, 2]]), "Row 1 adds up to 4"),
        (lambda: hmm.CategoricalHMM(2).fit([[0, 1], [1, 0]]), "one column"),
        (lambda: hmm.CategoricalHMM(2).fit([0, 0.5]), "0.5"),
        (lambda: hmm.CategoricalHMM(2, n_features=2).fit([0, 2]), "symbol 2"),
        (lambda: hmm.MixedHMM(2, {"cals": "poisson"}).fit(table()), "Did you mean 'calls'"),
        (lambda: hmm.MixedHMM(2, {"calls": "poison"}).fit(table()), "Did you mean 'poisson'"),
        (lambda: hmm.MixedHMM(2, {"place": "bernoulli"}).fit(table()), "two values"),
        (lambda: gaussian([0, 1]).score(np.ones((3, 2))), "2 columns; the model has 1"),
        (lambda: gaussian([0, 1], [[1, 1], [0, 1]]).score(X), "transmat_ must sum to 1"),
        (lambda: gaussian([0, 1], start=[1]).score(X), "startprob_ must have shape"),
        (lambda: gaussian([0, np.nan]).score(X), "means_"),
        (lambda: gaussian([0, 1]).sample(5, currstate=2), "currstate"),
        (lambda: gaussian([0, 1]).score(np.r_[np.zeros(150_000), np.inf]), "row 150000"),
    ],
)
def test_bad_input_is_named(call, message):
    with warnings.catch_warnings(action="error"), pytest.raises(InputError, match=message):
        call()


def test_limits_an_unfitted_model_and_too_little_data():
    for call in (
        lambda: hmm.GaussianHMM(10**6).fit(X),
        lambda: hmm.CategoricalHMM(2).fit([0, 10**12]),
        lambda: gaussian([0, 1]).sample(10**12),
        lambda: gaussian([0, 1]).forecast(X, 10**9),
    ):
        with pytest.raises(LimitError):
            call()
    with pytest.raises(NotFittedError, match="means_"):
        hmm.GaussianHMM(2).predict(X)
    with pytest.warns(LogmarkWarning) as caught:
        hmm.GaussianHMM(3, "full", random_state=0).fit([[1.0, 2.0]])
    assert any("too few" in str(warning.message) for warning in caught)


def test_arguments_that_would_learn_nothing():
    symbols = two()[1]
    with pytest.raises(InputError, match="use CategoricalHMM"):
        hmm.MultinomialHMM(2).fit(symbols)
    with pytest.warns(LogmarkWarning, match="leaves out 'e'"):
        hmm.CategoricalHMM(2, params="stmc", random_state=0).fit(symbols)
    with pytest.raises(InputError, match="left_to_right"):
        hmm.CategoricalHMM(2, left_to_right="no").fit(symbols)
