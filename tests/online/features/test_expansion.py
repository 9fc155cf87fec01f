import numpy as np
import pandas as pd
import polars as pl
import pytest

from logmark.online import OnlineProbit
from tests.online.models import one_by_one


@pytest.mark.parametrize("where", [0, 5, 40])
def test_a_nan_cell_is_an_absent_cell(where):
    rng = np.random.default_rng(0)
    rows, y = [{"a": a, "b": b} for a, b in rng.normal(size=(60, 2))], rng.random(60) < 0.5
    variants = [
        [*rows[:where], {"b": 1.0} | cell, *rows[where + 1 :]] for cell in ({}, {"a": np.nan}, {"a": None})
    ]
    absent, *others = (one_by_one(OnlineProbit(), variant, y) for variant in variants)
    assert np.isfinite(absent).all()
    assert others == [absent, absent]
    assert OnlineProbit().progressive_proba(pd.DataFrame(variants[0]), y).tolist() == absent


def test_missing_has_its_own_weight():
    values = np.where(np.arange(500) % 5 == 4, np.nan, np.random.default_rng(0).normal(size=500))
    model = OnlineProbit().fit({"a": values}, np.isnan(values))
    assert model.predict_proba_one({})[True] > 0.9
    assert model.weights().filter(level="(missing)")["mean"].item() > 1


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
