import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtr, ndtri

from logmark.online import AdaptiveProbit, OnlineProbit, OnlineRegressor


def steady(rate, positives=150):
    """A simulated stream whose columns matter a little."""
    rng, rows = np.random.default_rng(0), int(max(positives / rate, 10_000))
    ad, x = rng.integers(0, 5, rows), rng.normal(size=rows)
    effect = 0.3 * x + 0.1 * (ad - 2)
    y = rng.random(rows) < ndtr(ndtri(rate) * np.sqrt(1 + effect.var()) + effect)
    return pl.DataFrame({"ad": pl.Series(list("abcde")).gather(ad), "x": x}), y


@pytest.mark.parametrize("rate", [0.5, 0.1, 0.01, 1e-3, 1e-4])
@pytest.mark.parametrize("kind", [OnlineProbit, AdaptiveProbit])
@pytest.mark.long
def test_the_mean_prediction_is_the_base_rate(kind, rate):
    (X, y), model = steady(rate), kind()
    assert model.progressive_proba(X, y).mean() == pytest.approx(y.mean(), rel=0.2)
    assert model.predict_proba(X[:10_000])[:, 1].mean() == pytest.approx(y.mean(), rel=0.2)


@pytest.mark.parametrize("rate", [0.3, 0.01, 1e-4])
@pytest.mark.long
def test_so_it_is_for_a_rare_one_of_several_classes(rate):
    (X, rare), model = steady(rate), OnlineProbit()
    y = np.where(rare, 2, np.arange(len(rare)) % 2)
    assert model.progressive_proba(X, y)[:, 2].mean() == pytest.approx(rare.mean(), rel=0.2)
    assert model.predict_proba(X[:10_000])[:, 2].mean() == pytest.approx(rare.mean(), rel=0.2)


def test_a_rare_label_that_becomes_common_is_soon_followed():
    X, y = steady(1e-3)
    model = OnlineProbit().fit(X, y).partial_fit(X[:3000], np.arange(3000) % 2 == 0)
    assert model.predict_proba(X[:1000])[:, 1].mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("rate", [0.3, 0.01, 1e-3, 0.99])
def test_a_pause_keeps_the_base_rate(rate):
    X, y = steady(min(rate, 1 - rate))
    y, end, rare = y ^ (rate > 0.5), len(y), int(rate < 0.5)
    model = OnlineProbit(half_life=1, time="t").fit(X.with_columns(t=np.arange(end) / end), y)
    observed = np.mean(y == rare)
    for pause in 1, 3, 6, 9, 12, 15:
        proba = model.predict_proba(X[:2000].with_columns(t=1 + pause))[:, rare]
        assert proba.mean() == pytest.approx(observed, rel=0.3)
    assert_allclose(model.predict_proba(X[:50].with_columns(t=60))[:, rare], observed, rtol=0.01)
    resumed = model.progressive_proba(X.with_columns(t=60 + np.arange(end) / end), y)
    assert (resumed if rare else 1 - resumed).mean() == pytest.approx(observed, rel=0.2)


def test_a_long_pause_leaves_the_classes_shares_and_the_mean_target(stream):
    X, y = stream[0].with_columns(t=0), stream[1] * (1 + stream[0]["mobile"].to_numpy())
    later, clock = X[:5].with_columns(t=99), {"half_life": 1, "time": "t"}
    assert_allclose(OnlineProbit(**clock).fit(X, y).predict_proba(later) - np.bincount(y) / 600, 0, atol=0.01)
    assert_allclose(OnlineRegressor(**clock).fit(X, 50 + y).predict(later), 50 + y.mean())


def test_a_pause_keeps_what_the_priors_say():
    model = OnlineProbit(half_life=1, time="t", priors={("ad", "a"): (1, None)})
    model.fit({"ad": ["a", "b"] * 100, "t": np.zeros(200)}, [0, 1] * 100)
    first, second = model.predict_proba({"ad": ["a", "b"], "t": [99, 99]})[:, 1]
    assert (first, second) == pytest.approx(ndtr(np.array([0.5, -0.5]) / np.sqrt(3)))


def test_a_given_base_rate_spares_the_overprediction_at_the_start():
    X, y = steady(1e-3, positives=20)
    plain, informed = (OnlineProbit(base_rate=rate).progressive_proba(X, y).sum() for rate in (None, 1e-3))
    assert abs(informed - y.sum()) < 0.5 * (plain - y.sum()) < 10
