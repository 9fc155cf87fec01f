import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import logmark
from logmark import InputError
from logmark._core.frames.spellings import boolean_spellings
from logmark.online import (
    AdaptiveProbit,
    OnlineProbit,
)
from logmark.online.linear import batches
from tests.online.models import each_model, one_by_one


@each_model
def test_any_container_gives_the_same_bits(make, stream, monkeypatch):
    X, y = stream
    whole = make()
    expected, pandas = whole.progressive_proba(X, y), pd.DataFrame(X.to_dict(as_series=False))
    sparse_dicts = [
        {k: v for k, v in reversed(row.items()) if v is not None and v == v} for row in X.to_dicts()
    ]
    monkeypatch.setattr(batches, "BLOCK_CELLS", 2500)
    for same in [
        pl.concat([X[:77], X[77:]], rechunk=False),
        X.cast({"ad": pl.Categorical, "user": pl.Categorical}).fill_nan(None).select(X.columns[::-1]),
        pandas,
        pandas.astype(object),
        pandas.astype({"user": "category", "ad": "string[python]", "price": "Float64", "mobile": "boolean"}),
        X.to_dict(as_series=False),
        sparse_dicts,
    ]:
        model = make()
        assert_array_equal(model.progressive_proba(same, y), expected)
        assert isinstance(model, AdaptiveProbit) or model.weights().equals(whole.weights())


def test_sparse_rows_are_raw_dense_rows_and_repeats_are_summed():
    rng = np.random.default_rng(0)
    dense, y = rng.normal(size=(200, 8)) * (rng.random((200, 8)) < 0.4), rng.random(200) < 0.5
    once = scipy.sparse.csr_array(dense)
    halves = scipy.sparse.csr_array(
        (once.data.repeat(2) / 2, once.indices.repeat(2), once.indptr * 2), dense.shape
    )
    model = OnlineProbit(numeric="raw")
    assert_array_equal(
        model.progressive_proba(halves, y), OnlineProbit(numeric="raw").progressive_proba(dense, y)
    )
    assert_array_equal(model.predict_proba(dense), model.predict_proba(once))
    encoded = OnlineProbit().fit(dense, y)
    assert_array_equal(encoded.predict_proba(once), encoded.predict_proba(dense))


def test_sparse_rows_respect_levels_and_times():
    rng = np.random.default_rng(0)
    dense, y = np.column_stack([rng.integers(0, 3, 200), np.arange(200)]), rng.random(200) < 0.5
    for settings in {"categorical": ["x0"]}, {"time": "x1", "half_life": 20}:
        assert_array_equal(
            OnlineProbit(numeric="raw", **settings).progressive_proba(scipy.sparse.csr_array(dense), y),
            OnlineProbit(numeric="raw", **settings).progressive_proba(dense, y),
        )
    with pytest.raises(logmark.LimitError, match="fill in"):
        OnlineProbit(categorical=["x0"]).fit(scipy.sparse.csr_array((200, 2**30)), y)
    with pytest.raises(InputError, match="malformed"):
        OnlineProbit().fit(scipy.sparse.csr_array(([1.0, 1.0], [0, 1], [0, 9, 2]), shape=(2, 2)), [0, 1])


def test_any_column_name_will_do():
    X = pl.DataFrame({"^a$": ["x", "y"] * 150, "^b$": [1.0, None] * 150, "*": ["x", None] * 150})
    assert OnlineProbit().fit(X, [0, 1] * 150).predict(X)[:2].tolist() == [0, 1]


def test_numbered_keys_are_the_columns_of_an_array():
    y = np.arange(100) % 2
    model = OnlineProbit().fit([{1: float(label), 0: 0.0} for label in y], y)
    assert model.predict([[0, 1], [0, 0]]).tolist() == [1, 0]
    with pytest.warns(logmark.LogmarkWarning, match="none of the model's columns"):
        model.predict_one({"a": 1})


def test_a_float32_level_is_the_same_in_an_array_and_a_dict():
    model = OnlineProbit(categorical=["a"]).fit({"a": np.float32([0.1])}, [1])
    model.learn_one({"a": np.float32(0.1)}, 1)
    assert model.n_weights_ == 1


def test_ids_can_be_levels_whatever_their_type():
    model = OnlineProbit(categorical=["id"]).fit({"id": np.arange(300) % 3}, np.arange(300) % 3 == 1)
    assert [model.predict_one({"id": cell}) for cell in (0, 1, 1.0, "1", 2)] == [
        False,
        True,
        True,
        True,
        False,
    ]


def test_a_pandas_category_of_numbers_holds_levels():
    model = OnlineProbit().fit(pd.DataFrame({"id": pd.Categorical([7, 8, 7])}), [1, 0, 1])
    assert set(model.weights()["level"]) == {"", "7", "8"}


def test_dates_count_as_numbers():
    days = [datetime.datetime(2020, 1, 1) + datetime.timedelta(days=n) for n in range(40)]
    y = [0, 1, 1, 0] * 10
    expected = OnlineProbit().progressive_proba(
        {"t": [day.replace(tzinfo=datetime.UTC).timestamp() for day in days]}, y
    )
    frame = pl.DataFrame({"t": days})
    zoned = pd.DataFrame({"t": pd.to_datetime(days, utc=True).tz_convert("Asia/Seoul")})
    for same in frame, frame.cast(pl.Date), pd.DataFrame({"t": days}), zoned, frame.to_dicts():
        assert_array_equal(OnlineProbit().progressive_proba(same, y), expected)


@pytest.mark.parametrize("row", [[1, 2], "ad", None, ("ad",)], ids=str)
def test_a_row_must_be_a_dict(row):
    model = OnlineProbit()
    model.learn_one({"ad": "x"}, True)
    model.learn_one({"ad": "x"}, True)
    for call in lambda: model.learn_one(row, True), lambda: model.predict_proba_one(row):
        with pytest.raises(InputError, match="must be a dict"):
            call()


@pytest.mark.parametrize("pair", [("false", "true"), ("FALSE", "TRUE"), ("False", "True"), ("0", "1")])
def test_a_boolean_column_learns_every_spelling_as_its_first(pair):
    spellings = boolean_spellings(pair)
    given = [pair[0], *spellings, None, "other"] * 5
    clean = [spellings.get(cell, cell) for cell in given]
    y = [cell == pair[1] for cell in clean]
    expected = OnlineProbit().fit({"a": clean}, y).weights()
    texts = pl.DataFrame({"a": [cell if cell is None else str(cell) for cell in given]})
    for X in {"a": given}, [{"a": cell} for cell in given], texts:
        assert OnlineProbit().fit(X, y).weights().equals(expected)
    model = OnlineProbit()
    for cell, label in zip(given, y, strict=True):
        model.learn_one({"a": cell}, label)
    assert model.weights().equals(expected)


@pytest.mark.parametrize("numeric", ["encode", "raw"])
def test_numbers_give_the_same_bits_as_a_matrix_and_as_dicts_of_any_keys(numeric):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 5)), rng.random(300) < 0.5
    X[rng.integers(300, size=60), rng.integers(5, size=60)] = [0, np.nan] * 30
    X[-5, 0] = 1e200
    model, single = OnlineProbit(numeric=numeric), OnlineProbit(numeric=numeric)
    rows = [{key: x for key, x in enumerate(row) if x == x} for row in X.tolist()]
    assert one_by_one(single, rows, y) == model.progressive_proba(X, y).tolist()
    assert model.predict_proba(X)[:, 1].tolist() == [single.predict_proba_one(row)[True] for row in rows]
    for call in single.predict_proba_one, lambda row: single.learn_one(row, True):
        with pytest.raises(InputError, match="infinity"):
            call(dict.fromkeys(range(5), -np.inf))
    assert single.n_rows_seen_ == 300
