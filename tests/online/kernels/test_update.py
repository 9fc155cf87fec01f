import datetime

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from logmark import InputError
from logmark.online import AdaptiveProbit, OnlineProbit
from logmark.online.probit.adaptive import MEMBERS
from tests.online.models import beliefs
from tests.oracles import online as oracle
from tests.oracles.online import toward


@pytest.mark.parametrize(
    ("model", "members"),
    [(OnlineProbit(0.02, prior_variance=3), [(3, 0.02, 0)]), (AdaptiveProbit(), MEMBERS)],
    ids=["single", "mixture"],
)
@pytest.mark.parametrize("commonness", [1, 0.1])
def test_streams_match_the_oracle(model, members, commonness):
    model, rng = clone(model), np.random.default_rng(1)
    ads, sizes = rng.choice(list("abcde"), 250), rng.normal(size=250).round(1)
    y = rng.random(250) < commonness * (0.3 + 0.4 * (ads == "a") + 0.2 * sizes)
    rows = [{ad: 1} | oracle.numeric_features("size", sizes[i], sizes[:i]) for i, ad in enumerate(ads)]
    expected, _ = oracle.progressive([oracle.Probit(total / 2, *rest) for total, *rest in members], rows, y)
    assert_allclose(model.progressive_proba({"ad": ads, "size": sizes}, y), expected, atol=1e-10)


def test_river_agrees():
    river = pytest.importorskip("river.linear_model").AdPredictor(beta=0.5, epsilon=0)
    model, rng = OnlineProbit(0, beta=0.5, prior_variance=2), np.random.default_rng(0)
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


def test_extreme_numbers_leave_every_weight_finite():
    X = np.array([[1e308], [-1e308], [1e-320], [0], [1e200], [3]] * 20)
    for numeric in "encode", "raw":
        model = OnlineProbit(numeric=numeric, crosses=[(0, 0)])
        assert np.isfinite(model.progressive_proba(X, [0, 1, 1] * 40)).all()
        assert np.isfinite(model.weights().select("mean", "std").to_numpy()).all()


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
