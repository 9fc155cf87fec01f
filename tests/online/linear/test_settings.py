import datetime

import polars as pl
import pytest
from numpy.testing import assert_allclose

from logmark import InputError, LogmarkWarning
from logmark.online import (
    AdaptiveProbit,
    OnlineProbit,
)


@pytest.mark.parametrize("container", [list, pl.DataFrame])
def test_settings_that_would_do_something_else_are_refused(container):
    X = container([{"day": datetime.date(2020, 1, 1), "shop": 3}])
    with pytest.raises(InputError, match="needs a unit"):
        OnlineProbit(half_life=7, time="day").fit(X, [1])
    with pytest.raises(InputError, match="list it in categorical"):
        OnlineProbit(priors={("shop", 3): (1, 1)}).fit(X, [1])


@pytest.mark.parametrize(
    "wrong",
    [
        {"epsilon": 1},
        {"beta": 0},
        {"base_rate": 1},
        {"prior_variance": -1},
        {"priors": {"ad": 3}},
        {"priors": {"ad": (0, 0)}},
        {"crosses": ["ad", "user"]},
        {"categorical": "ad"},
        {"max_weights": 1},
        {"half_life": "7d"},
        {"half_life": "soon", "time": "price"},
        {"numeric": "scaled"},
    ],
    ids=str,
)
def test_wrong_parameters_are_named(stream, wrong):
    with pytest.raises(InputError, match=next(iter(wrong)).removesuffix("s")):
        OnlineProbit(**wrong).fit(*stream)


@pytest.mark.parametrize("kind", [OnlineProbit, AdaptiveProbit])
def test_an_untrained_model_gives_the_base_rate(kind, stream):
    for row in {}, {"ad": "x"}, {"ad": "x", "price": 1e6, "site": "y"}:
        assert kind(base_rate=0.01).predict_proba_one(row)[True] == pytest.approx(0.01, abs=1e-12)
    assert_allclose(kind(base_rate=0.01).predict_proba(stream[0])[:, 1], 0.01)
    assert kind().predict_proba_one({"ad": "x"}) == {False: 0.5, True: 0.5}


@pytest.mark.parametrize(
    "setting", [{"priors": {"add": (1, 1)}}, {"crosses": [("add", "user")]}, {"categorical": ["add"]}]
)
def test_a_misspelt_column_in_the_settings_is_pointed_out(stream, setting):
    with pytest.warns(LogmarkWarning, match="'add'"):
        OnlineProbit(**setting).fit(*stream)


def test_epsilon_can_change_in_mid_stream():
    model = OnlineProbit(0).fit({"ad": ["x"] * 1000}, [1] * 1000)
    model.set_params(epsilon=0.1).partial_fit({"ad": ["x"] * 60}, [0] * 60)
    assert model.n_rows_seen_ == 1060
    assert model.predict_one({"ad": "x"}) == 0
