"""The arithmetic, against integration, oracles, river and published values."""

import doctest
import importlib

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from benchmarks.online.accuracy import credit_aucs, in_batches
from benchmarks.online.data import public
from logmark.online import AdaptiveProbit, OnlineProbit, Validation
from logmark.online.kernels.adf import corrections, normal_cdf
from logmark.online.probit.adaptive import MEMBERS
from tests.oracles import online as oracle


def beliefs(model):
    return {(column, level): (mean, std**2) for column, level, mean, std, *_ in model.weights().rows()}


@pytest.mark.parametrize(
    ("t", "v", "w"),
    [(-40, 40.0249688472, 0.9993773316), (-10, 10.0980932340, 0.9905546222), (0, 0.7978845608, 0.6366197724)],
)
def test_corrections(t, v, w):
    assert corrections(t, normal_cdf(t)) == pytest.approx((v, w), abs=1e-10)


def test_corrections_are_continuous_where_the_formula_changes():
    below, above = (corrections(t, normal_cdf(t)) for t in (-6 - 1e-12, -6))
    assert below == pytest.approx(above, abs=1e-10)


@given(st.floats(0.5, 3), st.floats(0.05, 4), st.floats(0.1, 3), st.floats(-8, 8), st.booleans())
def test_update_is_the_exact_one_step_posterior(mean, variance, value, other, label):
    priors = {"a": (mean, variance), "b": (other, 0.5)}
    model = OnlineProbit(0, numeric="raw", priors=priors, beta=0.7)
    model.partial_fit({"a": [value], "b": [1.0]}, [label])
    expected = oracle.exact_posterior(mean, variance, value, other, 0.5 + 1 + 0.7**2, 1 if label else -1)
    assert beliefs(model)["a", "(slope)"] == pytest.approx(expected, abs=1e-7)


def test_a_huge_surprise_is_learned_in_full():
    model = OnlineProbit(0, priors={("a", "x"): (100.0, 1.0)}).partial_fit({"a": ["x"]}, [0])
    assert beliefs(model)["a", "x"] == pytest.approx((100 * 2 / 3, 2 / 3), rel=1e-3)


@pytest.mark.parametrize(
    ("model", "members"),
    [(OnlineProbit(0.02, prior_variance=3), [(3, 0.02, 0)]), (AdaptiveProbit(), MEMBERS)],
    ids=["single", "mixture"],
)
def test_streams_match_the_oracle(model, members):
    rng = np.random.default_rng(1)
    ads, sizes = rng.choice(list("abcde"), 250), rng.normal(size=250).round(1)
    y = rng.random(250) < 0.3 + 0.4 * (ads == "a") + 0.2 * sizes
    rows = [{ad: 1} | oracle.numeric_features("size", sizes[i], sizes[:i]) for i, ad in enumerate(ads)]
    expected, _ = oracle.progressive([oracle.Probit(total / 2, *rest) for total, *rest in members], rows, y)
    assert_allclose(model.progressive_proba({"ad": ads, "size": sizes}, y), expected, atol=1e-10)


def test_river_agrees():
    river = pytest.importorskip("river.linear_model").AdPredictor(beta=0.5, epsilon=0.03)
    model, rng = OnlineProbit(0.03, beta=0.5, prior_variance=2), np.random.default_rng(0)
    for a, b in rng.integers(0, 5, (300, 2)):
        row, hot, label = (
            {"a": str(a), "b": str(b)},
            {f"a{a}": 1, f"b{b}": 1},
            bool(rng.random() < 0.3 + a / 10),
        )
        assert model.predict_proba_one(row)[True] == pytest.approx(
            river.predict_proba_one(hot)[True], abs=1e-9
        )
        model.learn_one(row, label)
        river.learn_one(hot, label)


def test_one_negative_does_not_undo_a_million_positives():
    model = OnlineProbit().fit(pl.DataFrame({"ad": pl.repeat("x", 10**6, eager=True)}), np.ones(10**6, bool))
    model.learn_one({"ad": "x"}, False)
    assert model.predict_proba_one({"ad": "x"})[True] > 0.99


def test_only_active_weights_forget():
    model = OnlineProbit(0.1).fit({"ad": ["rare"] * 5}, [1] * 5)
    before = beliefs(model)["ad", "rare"]
    model.partial_fit({"ad": ["common"] * 100}, [0, 1] * 50)
    assert beliefs(model)["ad", "rare"] == before


def test_a_weight_counts_like_repeated_rows():
    def after(weights):
        model = OnlineProbit(0, bias_variance=1e-20)
        return beliefs(model.fit({"a": ["x"] * len(weights)}, [1] * len(weights), weights))["a", "x"]

    assert after([5]) == pytest.approx(after([1] * 5))
    assert after([1, 0, 1]) == after([1, 1])
    means = [after([weight])[0] for weight in (1e-6, 0.5, 1, 1.5, 40, 1e4, 1e12)]
    assert means[0] < 1e-5
    assert means == sorted(means)


def test_extreme_numbers_leave_every_weight_finite():
    X = np.array([[1e308], [-1e308], [1e-320], [0], [1e200], [3]] * 20)
    for numeric in "encode", "raw":
        model = OnlineProbit(numeric=numeric, crosses=[(0, 0)])
        assert np.isfinite(model.progressive_proba(X, [0, 1, 1] * 40)).all()
        assert np.isfinite(model.weights().select("mean", "std").to_numpy()).all()


def test_the_rank_follows_a_long_stream_in_a_fixed_sample():
    values = np.random.default_rng(0).exponential(size=(20_000, 1))
    model = OnlineProbit(1e-4).fit(values, (values[:, 0] > 0.5) & (values[:, 0] < 1.5))
    assert model.predict([[0.1], [0.9], [3.0]]).tolist() == [False, True, False]


@pytest.mark.parametrize("epsilon", [0.03, 0.07])
def test_credit_approval(data, epsilon):
    assert credit_aucs(epsilon).mean() >= 0.90


def test_the_mixture_beats_the_peers_recorded_losses(data):
    # The better of Vowpal Wabbit 9.11 and river 0.28, with labels at once and 50 rows late.
    peers = {"elec2": (0.2448, 0.4928), "weather": (0.4733, 0.4911), "bank": (0.2787, 0.2853)}
    peers |= {"obd": (0.0344, 0.0353), "credit": (0.4329, 0.4092)}
    streams = [public(name) for name in peers]
    ours = [
        [Validation(y, AdaptiveProbit().progressive_proba(X, y, d)).log_loss for d in (0, 50)]
        for X, y in streams
    ]
    ratios = np.array(ours) / list(peers.values())
    assert ratios.max() < 1
    assert ratios[:, 0].mean() < 0.95


def test_late_shares_match_the_oracle():
    rng = np.random.default_rng(2)
    ads, y = rng.choice(list("abcde"), 700), np.arange(700) // 15 % 3 == 0
    members = [oracle.Probit(*member) for member in MEMBERS]
    _, shares = oracle.progressive(members, [{ad: 1} for ad in ads], y)
    model = AdaptiveProbit().fit({"ad": ads}, y)
    for size, expected in zip((10, 50, 1000), shares, strict=True):
        chance = expected @ [member.chance({"a": 1}) for member in members]
        assert_allclose(model.predict_proba({"ad": ["a"] * size})[:, 1], chance, atol=1e-10)
    assert_allclose(model.members()["late_share"], shares[-1], atol=1e-10)


def batch_losses(X, y, size):
    return [Validation(y, in_batches(kind, X, y, size)).log_loss for kind in (AdaptiveProbit, OnlineProbit)]


def test_a_batch_does_not_follow_the_last_few_labels():
    rng = np.random.default_rng(0)
    y = np.repeat(rng.random(500) < 0.5, 20)
    mixture, single = batch_losses(rng.normal(size=(len(y), 1)), y, 500)
    assert mixture < 1.02 * single


@pytest.mark.parametrize("name", ["elec2", "weather", "bank", "obd"])
def test_the_mixture_is_safe_in_batches(data, name):
    mixture, single = batch_losses(*public(name), 1000)
    assert mixture < 1.03 * single


@pytest.mark.parametrize("module", ["probit.estimator", "probit.adaptive", "drift.monitor"])
def test_docstring_examples(module):
    result = doctest.testmod(importlib.import_module(f"logmark.online.{module}"))
    assert result.attempted
    assert not result.failed
