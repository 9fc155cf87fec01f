"""Priors, forgetting by the clock, crosses, pruning, and what the model says of itself."""

import datetime

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr

from logmark import InputError, LogmarkWarning
from logmark.online import AdaptiveProbit, OnlineProbit, Validation
from tests.oracles.online import toward


@pytest.mark.parametrize("kind", [OnlineProbit, AdaptiveProbit])
def test_an_untrained_model_gives_the_base_rate(kind, stream):
    for row in {}, {"ad": "x"}, {"ad": "x", "price": 1e6, "site": "y"}:
        assert kind(base_rate=0.01).predict_proba_one(row)[True] == pytest.approx(0.01, abs=1e-12)
    assert_allclose(kind(base_rate=0.01).predict_proba(stream[0])[:, 1], 0.01)
    assert kind().predict_proba_one({"ad": "x"}) == {False: 0.5, True: 0.5}


def test_a_level_takes_its_own_prior_then_its_columns_then_the_default():
    priors = {"ad": (0.5, 4.0), ("ad", "good"): (2.0, None), ("ad", "bad"): (-1.0, 0.25)}
    terms = OnlineProbit(priors=priors).explain({"ad": ["good", "bad", "new"], "site": ["x"] * 3})
    assert terms.filter(column="ad").select("mean", "std").rows() == [(2, 2), (-1, 0.5), (0.5, 2)]
    assert_allclose(terms.filter(column="site")["std"], np.sqrt(0.5))


def test_a_tight_prior_makes_an_offset():
    rng = np.random.default_rng(0)
    X = {"offset": rng.normal(size=3000), "x": rng.normal(size=3000)}
    y = rng.random(3000) < ndtr(X["offset"] - 0.7 * X["x"])
    model = OnlineProbit(0, numeric="raw", priors={"offset": (1.0, 1e-12)}).fit(X, y)
    means = dict(model.weights().select("column", "mean").rows())
    assert means["offset"] == pytest.approx(1, abs=1e-6)
    assert means["x"] == pytest.approx(-0.7, abs=0.1)


@pytest.mark.parametrize(
    "setting", [{"priors": {"add": (1, 1)}}, {"crosses": [("add", "user")]}, {"categorical": ["add"]}]
)
def test_a_misspelt_column_in_the_settings_is_pointed_out(stream, setting):
    with pytest.warns(LogmarkWarning, match="'add'"):
        OnlineProbit(**setting).fit(*stream)


@pytest.mark.parametrize(
    ("half_life", "clock"),
    [
        (7, float),
        ("7d", lambda day: datetime.datetime(2020, 1, 1) + datetime.timedelta(day)),
        (datetime.timedelta(7), lambda day: f"2020-01-{day + 1:02}T00:00Z"),
    ],
)
def test_a_half_life_halves_what_was_learned(half_life, clock):
    model = OnlineProbit(0, half_life=half_life, time="t")
    model.fit(pl.DataFrame({"ad": ["a", "b"] * 20, "t": [clock(0)] * 40}), [1, 0] * 20)

    def belief(day):
        mean, std = (
            model.explain({"ad": "a", "t": clock(day)}).filter(column="ad").select("mean", "std").row(0)
        )
        return mean, std**2

    fresh = belief(0)
    assert belief(7) == pytest.approx(toward(fresh, (0, 1), 0.5))
    model.learn_one({"ad": "b", "t": clock(14)}, 0)
    assert belief(14) == belief(3) == pytest.approx(toward(fresh, (0, 1), 0.75))  # the clock never runs back
    assert model.weights().filter(level="a")["mean"].item() == pytest.approx(belief(14)[0])


def test_the_clock_gives_the_same_bits_in_any_batches(stream):
    X, y = stream[0].with_row_index("t"), stream[1]
    whole, single = (OnlineProbit(half_life=50, time="t", max_weights=50) for _ in range(2))
    for row, label in zip(X.to_dicts(), y, strict=True):
        single.learn_one(row, label)
    assert_array_equal(whole.fit(X, y).predict_proba(X), single.predict_proba(X))
    with pytest.raises(InputError, match="time column 't'"):
        whole.fit(X.drop("t"), y)
    with pytest.raises(InputError, match="time column 't'"):
        OnlineProbit(half_life=50, time="t").learn_one({"ad": "x"}, 1)


def test_starting_a_clock_forgets_nothing(stream):
    X, y = stream[0].with_columns(t=1.7e9), stream[1]
    model = OnlineProbit().fit(X.drop("t"), y)
    before = model.predict_proba(X.drop("t"))
    model.half_life, model.time = "1d", "t"
    assert_allclose(model.predict_proba(X), before)


def test_crosses_learn_what_no_column_tells_alone():
    rng = np.random.default_rng(0)
    X = pl.DataFrame(
        {"a": rng.choice(["x", "y"], 800), "b": rng.choice(["x", "y"], 800), "n": rng.normal(size=800)}
    )
    for other, y in ("b", X["a"] == X["b"]), ("n", (X["a"] == "x") == (X["n"] > 0)):
        assert OnlineProbit().fit(X, y).score(X, y) < 0.8
        model = OnlineProbit(crosses=[("a", other)]).fit(X, y)
        assert model.score(X, y) > 0.95
    assert set(model.weights().filter(column="a & n")["level"]) == {"x & (slope)", "y & (slope)"}


def test_epsilon_can_change_in_mid_stream():
    model = OnlineProbit(0).fit({"ad": ["x"] * 1000}, [1] * 1000)
    model.set_params(epsilon=0.1).partial_fit({"ad": ["x"] * 60}, [0] * 60)
    assert model.n_rows_seen_ == 1060
    assert model.predict_one({"ad": "x"}) == 0


def test_pruning_drops_the_weights_nearest_their_prior(stream):
    model = OnlineProbit().fit(*stream)
    table = model.weights()[1:]
    assert model.prune(0.1) == (table["information"] <= 0.1).sum() > 0
    assert model.weights()[1:].equals(table.filter(pl.col("information") > 0.1))
    model.prune(keep=3)
    assert model.n_weights_ == 3
    assert "good" in model.weights()["level"]
    model.prune(keep=0)
    assert model.partial_fit(*stream).n_weights_ == len(table)


def test_the_cap_holds_and_keeps_what_matters():
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"visit": np.arange(60_000), "site": rng.integers(0, 50, 60_000)}).cast(str)
    y = rng.random(60_000) < X["site"].cast(int).to_numpy() / 50
    capped, free = OnlineProbit(max_weights=3000), OnlineProbit()
    losses = [Validation(y, model.progressive_proba(X, y)).log_loss for model in (capped, free)]
    assert capped.n_weights_ <= 3000
    assert free.n_weights_ == 60_050
    assert losses[0] < 1.005 * losses[1]


def test_a_row_wider_than_the_cap_is_survived():
    X = np.random.default_rng(0).normal(size=(50, 30))
    assert OnlineProbit(max_weights=10).fit(X, X[:, 0] > 0).n_weights_ == 10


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


def test_the_mixture_turns_restless_when_the_labels_do():
    X, runs = {"ad": ["x"] * 2000}, np.arange(2000) // 40 % 2
    for y, restless in (runs, True), (np.random.default_rng(0).permutation(runs), False):
        members = AdaptiveProbit().fit(X, y).members()
        assert members["share"].sum() == pytest.approx(1)
        assert (members.filter(pl.col("bias_walk") > 0)["share"].item() > 0.5) == restless
