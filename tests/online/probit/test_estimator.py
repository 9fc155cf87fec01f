import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.online.accuracy import credit_aucs
from logmark.online import (
    OnlineProbit,
)


@pytest.mark.parametrize("epsilon", [0.03, 0.07])
def test_credit_approval(data, epsilon):
    assert credit_aucs(epsilon).mean() >= 0.90


def test_contributions_add_up_to_the_score(stream):
    X, y = stream
    model = OnlineProbit(crosses=[("ad", "mobile")]).fit(X, y)
    wide, terms = model.contributions(X), model.explain(X)
    assert set(wide.columns) == {"(bias)", "ad & mobile", *X.columns}
    assert_allclose(wide.sum_horizontal(), model.decision_function(X), atol=1e-12)
    assert terms.join(model.weights(), on=["column", "level", "mean", "std"], how="anti").is_empty()


def test_thompson_draws_agree_with_the_intervals_and_share_weights(stream):
    X, y = stream
    model = OnlineProbit().fit(X[:60], y[:60])
    candidates = X[[70, 71, 70]]
    draws = model.sample_proba(candidates, 4000, random_state=0)
    assert_array_equal(draws[:, 0], draws[:, 2])
    assert_allclose(draws.mean(axis=0), model.predict_proba(candidates)[:, 1], atol=0.02)
    assert_allclose(
        np.quantile(draws, [0.1, 0.9], axis=0).T, model.predict_interval(candidates, 0.8), atol=0.02
    )
    assert_array_equal(model.sample_proba(candidates, random_state=0), draws[0])


def test_thompson_sampling_finds_the_best_arm():
    rng, model, shown = np.random.default_rng(0), OnlineProbit(base_rate=0.3), []
    arms = [{"ad": name} for name in "abc"]
    for _ in range(600):
        shown.append(int(model.sample_proba(arms, random_state=rng).argmax()))
        model.learn_one(arms[shown[-1]], rng.random() < [0.2, 0.3, 0.6][shown[-1]])
    assert set(shown) == {0, 1, 2}
    assert np.mean(np.array(shown[300:]) == 2) > 0.9


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("top", [1, 7, 10_000])
def test_the_top_weights_are_the_head_of_the_whole_table(stream, classes, top):
    X, y = stream
    model = OnlineProbit().fit(X, y * (1 + np.arange(len(y)) % (classes - 1)))
    assert model.weights(top=top).equals(model.weights().head(top + (1 if classes == 2 else classes)))
