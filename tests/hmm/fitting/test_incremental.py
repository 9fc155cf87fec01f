import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import logmark
from logmark import InputError, hmm
from tests.hmm.families.test_univariate import CASES, drawn
from tests.hmm.models import COVARIANCES, gaussian, quiet, simulated, two
from tests.hmm.test_transition_regression import driven
from tests.models.make import FOLDER

EXACT = [
    *(hmm.GaussianHMM(3, kind) for kind in COVARIANCES),
    hmm.PoissonHMM(3),
    hmm.MultinomialHMM(3),
    hmm.CategoricalHMM(3),
    hmm.AutoregressiveHMM(3),
    hmm.MixedHMM(3),
]


@pytest.mark.parametrize("model", EXACT, ids=repr)
def test_with_known_states_batches_add_up_to_one_fit(model, tmp_path):
    X, states = simulated(model), np.random.default_rng(1).integers(3, size=300)
    whole, parts = clone(model).fit(X, [100] * 3, states=states), clone(model)
    for rows in np.split(np.arange(300), 3):
        logmark.save(parts.partial_fit(X[rows], states=states[rows]), tmp_path / "model")
        parts = logmark.load(tmp_path / "model")
    assert_allclose(parts.state_table().to_numpy(), whole.state_table().to_numpy(), rtol=1e-8, atol=1e-10)


def hidden_problems():
    for name in CASES:
        yield hmm.MixedHMM(2, [name]), drawn(name, 6000)[0]
    X = gaussian([0, 3], min_stay=3).sample(6000, random_state=0)[0]
    yield from ((model, X) for model in (hmm.GaussianHMM(2, min_stay=3), hmm.GMMHMM(2, 2, tol=0.01)))
    yield hmm.GaussianHMM(2, covariates=["warmth", "day"]), driven(6000)[0]


@quiet
@pytest.mark.parametrize("number", range(8))
def test_with_hidden_states_batches_come_near_one_fit(number):
    model, X = list(hidden_problems())[number]
    whole = clone(model).set_params(random_state=0).fit(X, [500] * 12).score(X, [500] * 12)
    model.set_params(random_state=0).partial_fit(X[:500])
    first = model.score(X, [500] * 12)
    for low in range(500, 6000, 500):
        model.partial_fit(X[low : low + 500])
    assert whole - model.score(X, [500] * 12) < max(3, (whole - first) / 5)


def test_forgetting_follows_a_drift():
    X = two()[0]
    for forgetting, moved in (0, 0.5), (0.5, 2 / 3), (1, 1):
        model = hmm.GaussianHMM(2, random_state=0).fit(X)
        before = model.means_
        assert_allclose(model.partial_fit(X + 1, forgetting=forgetting).means_, before + moved)


def test_what_was_unseen_can_be_learned_and_what_is_impossible_cannot():
    model = hmm.CategoricalHMM(2, n_features=3).fit([0] * 9 + [1] * 9, states=[0] * 9 + [1] * 9)
    assert model.transmat_[1, 0] == 0
    model.partial_fit([1, 1, 2, 1, 1, 0, 0, 0])
    assert model.transmat_[1, 0] > 0.05
    assert model.emissionprob_[1, 2] > 0.05
    by_hand = gaussian([0, 10], [[0.9, 0.1], [0, 1]]).partial_fit(two()[0][:100])
    assert by_hand.partial_fit(two()[0]).transmat_[1, 0] == 0


def test_a_single_row_at_an_offset_changes_little():
    model = hmm.GaussianHMM(2, random_state=0).fit(two(2)[0] + 1e9)
    before = model.covars_
    assert_allclose(model.partial_fit([[1e9, np.nan]]).covars_, before, atol=0.02)


def test_a_refused_batch_changes_nothing():
    X = two()[0]
    model = hmm.GaussianHMM(2, random_state=0).fit(X)
    for data, message in (
        (np.hstack([X, X]), "2 columns"),
        (X * 1e200, "too large"),
        ([[1e200]], "impossible"),
    ):
        with pytest.raises(InputError, match=message):
            model.partial_fit(data)
    with pytest.raises(InputError, match="Call fit"):
        clone(model).fit(X).set_params(min_stay=2).partial_fit(X)
    assert_array_equal(model.partial_fit(X).means_, clone(model).fit(X).partial_fit(X).means_)


def test_a_model_without_its_sums_is_not_overwritten():
    with pytest.raises(InputError, match="Fit it once more"):
        logmark.load(FOLDER / "GaussianHMM.logmark").partial_fit(two(3)[0])
