import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import logmark
from benchmarks.online.public_sets import REGRESSION
from logmark import InputError
from logmark.online import OnlineRegressor, progressive_validation
from tests.oracles import online as oracle


@pytest.fixture(scope="module")
def numbers(stream):
    return stream[0], 100 + 5 * stream[1] + np.random.default_rng(0).normal(size=600)


def test_streams_match_the_oracle():
    rng = np.random.default_rng(1)
    ads, sizes = rng.choice(list("abcde"), 250), rng.normal(size=250).round(1)
    y = 7 + 2 * (ads == "a") + sizes + rng.normal(size=250) + 9 * (np.arange(250) > 150)
    rows = [{ad: 1} | oracle.numeric_features("size", sizes[i], sizes[:i]) for i, ad in enumerate(ads)]
    means, spreads, errors = oracle.regression(1.5, 0.02, rows, y)
    model = OnlineRegressor(0.02, prior_variance=3)
    predictions = [0.0]
    for ad, size, target, next_ad, next_size in zip(ads, sizes, y, ads[1:], sizes[1:], strict=False):
        model.learn_one({"ad": ad, "size": size}, target)
        predictions.append(model.predict(batch := [{"ad": next_ad, "size": next_size}] * 4)[0])
    ends = model.predict_interval(batch, 0.6)
    assert_allclose(predictions, means, atol=1e-10)
    assert_allclose((ends[-1] - means[-1]) / spreads[-1], np.quantile(errors[:-1], [0.2, 0.8]), atol=0.05)


def test_levels_and_slopes_approach_least_squares():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 4))
    y = X @ [3, -2, 0.5, 0] + 10 + rng.normal(0, 2, 5000)
    model = OnlineRegressor(0, numeric="raw", prior_variance=10).fit(X, y)
    weights = model.weights().sort("column")
    assert_allclose(weights["mean"], np.linalg.lstsq(np.c_[np.ones(5000), X], y)[0], atol=0.02)
    assert_allclose(weights["std"], 2 / np.sqrt(5000), rtol=0.1)
    assert model.noise_std_ == pytest.approx(2, rel=0.08)


NOISES = {
    "normal": lambda rng, rows: rng.normal(size=rows),
    "heavy": lambda rng, rows: rng.standard_t(3, rows),
    "skewed": lambda rng, rows: rng.exponential(size=rows),
    "uniform": lambda rng, rows: rng.random(rows) * 4,
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("seed", range(3))
def test_intervals_cover_their_share_whatever_the_noise(noise, seed):
    rng, model = np.random.default_rng(seed), OnlineRegressor()
    X = rng.normal(size=(12_000, 5))
    y = 1000 + X @ rng.normal(size=5) + np.abs(X[:, 0]) + NOISES[noise](rng, 12_000)
    assert 0.87 < progressive_validation(model, X[:6000], y[:6000]).coverage < 0.93
    lower, upper = model.predict_interval(X[6000:], 0.9).T
    assert 0.87 < np.mean((lower <= y[6000:]) & (y[6000:] <= upper)) < 0.93


def test_an_unseen_level_has_a_wider_interval(numbers):
    model = OnlineRegressor().fit(numbers[0].select("ad"), numbers[1])
    assert np.ptp(model.predict_interval({"ad": "unseen"})) > 1.2 * np.ptp(
        model.predict_interval({"ad": "good"})
    )


def test_a_shift_is_soon_followed_and_an_outlier_is_no_shift():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4000, 2)), rng.normal(size=4000)
    shifted = OnlineRegressor().progressive_predict(X, y + 50 * (np.arange(4000) >= 3000))
    assert abs(shifted[3020:] - 50).mean() < 0.5
    assert abs(OnlineRegressor().progressive_predict(X, y + 50 * (np.arange(4000) == 3000))[3001:]).max() < 1


def test_correlated_errors_help_the_next_row_and_do_not_harm_rows_far_ahead():
    rng = np.random.default_rng(0)
    X, noise = (
        rng.normal(size=(20_000, 2)),
        lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], rng.normal(size=20_000)),
    )
    y = X[:, 0] + noise
    prompt, late = (progressive_validation(OnlineRegressor(), X, y, delay) for delay in (0, 200))
    assert prompt.rmse < 0.53  # the best possible are 0.44 and 1
    assert late.rmse < 1.1
    assert (prompt.coverage, late.coverage) == pytest.approx((0.9, 0.9), abs=0.03)


def test_with_independent_errors_a_row_gets_one_answer_in_any_call(numbers):
    model = OnlineRegressor().fit(*numbers)
    assert model.predict_one(numbers[0].row(0, named=True)) == model.predict(numbers[0])[0]


def test_units_change_nothing(numbers):
    X, y = numbers
    model = OnlineRegressor().fit(X, y)
    for scale, shift in (1e-12, 0), (1e12, 0), (1, 1e9), (-1, 0):
        moved = OnlineRegressor().fit(X, y * scale + shift)
        assert_allclose(np.sort((moved.predict_interval(X) - shift) / scale), model.predict_interval(X), 1e-6)
        assert moved.prune(0.2) == pickle.loads(pickle.dumps(model)).prune(0.2) > 0
    for price in pl.col("price") * 1e-12, pl.col("price") + 1e9:
        assert_allclose(
            OnlineRegressor().fit(Z := X.with_columns(price), y).predict(Z), model.predict(X), 1e-6
        )


@pytest.mark.parametrize(
    "settings",
    [{}, {"max_weights": 40}, {"crosses": [("ad", "price")]}, {"half_life": 99, "time": "t"}],
    ids=str,
)
def test_any_batching_gives_the_same_bits(numbers, settings, tmp_path, small_blocks):
    X, y = numbers[0].with_row_index("t"), numbers[1]
    whole, single, resumed = (OnlineRegressor(**settings) for _ in range(3))
    (expected, ends), parts = whole.progressive_interval(X, y), []
    for row, target, prediction in zip(X.to_dicts(), y, expected, strict=True):
        assert single.predict_one(row) == prediction
        single.learn_one(row, target)
    for rows in np.split(np.arange(600), [1, 2, 9, 350]):
        parts.append(resumed.progressive_interval(X[rows], y[rows])[1])
        logmark.save(resumed, tmp_path / "model")
        resumed = logmark.load(tmp_path / "model")
    assert_array_equal(np.concatenate(parts), ends)
    assert_array_equal(single.predict_interval(X), whole.predict_interval(X))
    assert_allclose(whole.contributions(X).sum_horizontal(), whole.predict(X))


def test_a_weight_counts_like_repeated_rows():
    def model():
        return OnlineRegressor(0).fit({"ad": ["a"]}, [0.0])

    weighted = model().partial_fit({"ad": ["a"]}, [6.0], [4]).predict_one({"ad": "a"})
    assert weighted == pytest.approx(
        model().partial_fit({"ad": ["a"] * 4}, [6.0] * 4).predict_one({"ad": "a"}), rel=0.1
    )


@pytest.mark.parametrize(
    ("target", "message"),
    [(np.nan, "missing"), (None, "missing"), (np.inf, "infinity"), ("much", "numbers"), (1e200, "beyond")],
)
def test_a_bad_target_is_named_and_nothing_is_learned(numbers, target, message):
    X, y = numbers
    model = OnlineRegressor().fit(X, y)
    before = pickle.dumps(model)
    with pytest.raises(InputError, match=message):
        model.partial_fit(X[:3].with_columns(novel=1.0), [1.0, target, 2.0])
    with pytest.raises(InputError, match=message):
        model.learn_one({"ad": "good"}, target)
    assert pickle.dumps(model) == before


def test_a_constant_target_is_predicted_exactly(numbers):
    model = OnlineRegressor().fit(numbers[0], np.full(600, 0.1))
    assert_array_equal(model.predict_interval(numbers[0]), 0.1)


@pytest.mark.parametrize(("name", "best_peer"), [("beijing", 49.84), ("grid", 348.7), ("delhi", 47.94)])
def test_the_peers_recorded_losses_are_beaten(data, name, best_peer):
    X, y = REGRESSION[name]()
    result = progressive_validation(OnlineRegressor(), X[:10_000], y[:10_000])
    assert result.rmse < best_peer
    assert 0.87 < result.coverage < 0.93
