import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import logmark
from logmark import InputError
from logmark.online import (
    AdaptiveProbit,
    OnlineProbit,
)
from logmark.online.linear import state
from tests.online.models import each_model, one_by_one


@each_model
def test_any_batching_gives_the_same_bits(make, stream, tmp_path):
    X, y = stream
    whole, single, resumed, parts = make(), make(), make(), []
    expected = whole.progressive_proba(X, y)
    assert_array_equal(one_by_one(single, X.to_dicts(), y), expected)
    for rows in np.split(np.arange(len(y)), [1, 2, 9, 350]):
        parts.append(resumed.progressive_proba(X[rows], y[rows]))
        logmark.save(resumed, tmp_path / "model")
        resumed = logmark.load(tmp_path / "model")
    assert_array_equal(np.concatenate(parts), expected)
    for other in single, resumed, make().fit(X, y):
        assert_array_equal(other.predict_proba(X), whole.predict_proba(X))
        assert isinstance(other, AdaptiveProbit) or other.weights().equals(whole.weights())


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("price", np.inf, "'price' holds infinity at row 51"),
        ("price", "cheap", "'price' must hold numbers, but row 51 is 'cheap'"),
        ("ad", ["a", "list"], "must be a string or a number"),
        ("y", np.nan, "row 51 is missing"),
        ("y", 0.5, "continuous"),
    ],
)
@pytest.mark.parametrize("container", [list, pd.DataFrame])
def test_a_bad_row_is_named_and_none_of_its_batch_is_learned(
    stream, column, cell, message, container, small_blocks
):
    X, y = stream
    model = OnlineProbit().fit(X[100:], y[100:])
    before = pickle.dumps(model)
    rows = X[:100].with_columns(y=y[:100], novel=1.5).to_dicts()
    rows[51][column] = cell
    labels = [row.pop("y") for row in rows]
    for call in model.partial_fit, model.fit:
        with pytest.raises(InputError, match=message):
            call(container(rows), labels)
    with pytest.raises(InputError):
        model.learn_one(rows[51], labels[51])
    assert pickle.dumps(model) == before


def test_an_interrupted_batch_is_undone(stream, small_blocks, monkeypatch):
    X, y = stream
    model = OnlineProbit(max_weights=60).fit(X[:100], y[:100])
    before, real, calls = pickle.dumps(model), state.run, iter(range(9))

    def interrupted(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(state, "run", interrupted)
        with pytest.raises(KeyboardInterrupt):
            model.partial_fit(X, y)
    assert pickle.dumps(model) == before
    assert_array_equal(model.progressive_proba(X, y), pickle.loads(before).progressive_proba(X, y))


@each_model
def test_predicting_changes_nothing(make, stream):
    X, y = stream
    model = make().fit(X, y)
    before = pickle.dumps(model)
    model.predict_proba(X.with_columns(ad=pl.lit("unseen"), novel=2.0))
    model.predict_proba_one({"ad": "unseen", "other": 3, "more": "text"})
    assert pickle.dumps(model) == before
