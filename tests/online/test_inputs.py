"""Every way of passing rows gives one model, and bad rows give an error and change nothing."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import logmark
from logmark import InputError
from logmark._core.frames.spellings import boolean_spellings
from logmark.online import AdaptiveProbit, DriftMonitor, OnlineProbit
from logmark.online.features import column_registry as schema
from logmark.online.features import hashing as fingerprints
from logmark.online.probit import state as engine

MODELS = {
    "plain": OnlineProbit,
    "mixture": AdaptiveProbit,
    "capped": lambda: OnlineProbit(max_weights=40),
    "crossed": lambda: OnlineProbit(crosses=[("ad", "user"), ("ad", "price")], base_rate=0.3),
}
each_model = pytest.mark.parametrize("make", MODELS.values(), ids=list(MODELS))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(engine, "BLOCK_CELLS", 400)


def one_by_one(model, rows, labels):
    chances = []
    for row, label in zip(rows, labels, strict=True):
        chances.append(list(model.predict_proba_one(row).values())[1])
        model.learn_one(row, label)
    return chances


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


@each_model
def test_any_container_gives_the_same_bits(make, stream, monkeypatch):
    X, y = stream
    whole = make()
    expected, pandas = whole.progressive_proba(X, y), pd.DataFrame(X.to_dict(as_series=False))
    sparse_dicts = [
        {k: v for k, v in reversed(row.items()) if v is not None and v == v} for row in X.to_dicts()
    ]
    monkeypatch.setattr(engine, "BLOCK_CELLS", 2500)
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


@pytest.mark.parametrize("delay", [1, 50, 599, 10**9])
def test_delayed_labels_are_a_queue(stream, delay, small_blocks):
    X, y = stream
    rows, single, mixture, expected, mixed = X.to_dicts(), OnlineProbit(), AdaptiveProbit(delay=delay), [], []
    for now, row in enumerate(rows):
        expected.append(single.predict_proba_one(row)[1])
        mixed.append(mixture.predict_proba_one(row)[1])
        if (then := now - delay) >= 0:
            single.learn_one(rows[then], y[then])
            mixture.learn_one(rows[then], y[then])
    model = OnlineProbit()
    assert_array_equal(model.progressive_proba(X, y, delay), expected)
    assert_array_equal(model.predict_proba(X), OnlineProbit().fit(X, y).predict_proba(X))
    late = AdaptiveProbit()
    assert_array_equal(late.progressive_proba(X, y, delay), mixed)
    assert late.members().equals(AdaptiveProbit().fit(X, y).members())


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


@pytest.mark.parametrize(
    "names", [(-1, 1), (False, True), ("no", "yes"), ("ham", "spam"), (1, 2), (0.0, 1.0)]
)
@pytest.mark.parametrize("first", [0, 1])
def test_any_two_labels_give_the_same_probabilities(stream, names, first):
    X, y = stream[0][:50], np.array([first, first, *stream[1][2:50]])
    labels, single = [names[code] for code in y], OnlineProbit()
    one_by_one(single, X.to_dicts(), labels)
    for model in single, OnlineProbit().fit(X, labels):
        assert model.classes_.tolist() == list(names)
        assert_array_equal(model.predict_proba(X), OnlineProbit().fit(X, y).predict_proba(X))


def test_priors_refuse_to_guess_the_positive_class():
    model = OnlineProbit(base_rate=0.1).partial_fit({"a": ["x"]}, ["ham"])
    with pytest.raises(InputError, match="classes="):
        model.learn_one({"a": "x"}, "spam")
    named = OnlineProbit(base_rate=0.1).partial_fit({"a": ["x"]}, ["ham"], classes=["spam", "ham"])
    assert named.predict_proba_one({"a": "x"})["spam"] < 0.1


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("price", np.inf, "'price' holds infinity at row 51"),
        ("price", "cheap", "'price' must hold numbers, but row 51 is 'cheap'"),
        ("ad", ["a", "list"], "must be a string or a number"),
        ("y", np.nan, "row 51 is missing"),
        ("y", 2, "binary"),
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
    before, real, calls = pickle.dumps(model), engine.run, iter(range(9))

    def interrupted(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(engine, "run", interrupted)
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


def test_every_string_is_its_own_level():
    levels = [
        "good",
        "bad",
        "New York",
        "New",
        "12:30",
        "12",
        "",
        " ",
        "a\0",
        "a",
        "\0",
        "a|b",
        "nan",
        "\ud800",
    ]
    model = OnlineProbit()
    for _ in range(30):
        for number, level in enumerate(levels):
            model.learn_one({"ad": level, "site": "x"}, number % 2 == 0)
    assert [model.predict_one({"ad": level, "site": "x"}) for level in levels] == [True, False] * 7
    assert pickle.loads(pickle.dumps(model)).n_weights_ == len(levels) + 1


@given(st.lists(st.none() | st.text(max_size=40), min_size=1, max_size=30), st.integers(0, 9))
def test_polars_and_python_text_have_the_same_fingerprints(texts, skip):
    texts = texts * 3 + ["x" * length for length in range(20)]
    prints = np.empty(len(texts) - skip, np.int64)
    fingerprints.of_series(pl.Series(texts, dtype=pl.String)[skip:], prints)
    assert_array_equal(prints, fingerprints.of_texts(texts[skip:]))
    assert len(set(prints)) == len(set(texts[skip:]))


def test_fingerprints_never_change():
    prints = fingerprints.of_texts(["ad", "twelve bytes", "more than twelve bytes"]).tolist()
    assert [*prints, fingerprints.column_seed("ad"), fingerprints.column_seed("x3")] == [
        8490021405706801881,
        -5874147201875895775,
        3697120192492403169,
        -7148472091644558362,
        8709371129873690708,
    ]


def test_new_columns_may_come_at_any_time(stream):
    model = OnlineProbit().fit(*stream)
    model.partial_fit({"coupon": ["yes", "no"] * 50, "empty": [None] * 100}, [1, 0] * 50)
    model.learn_one({"empty": "now text"}, 1)
    assert model.predict([{"coupon": "yes"}, {"coupon": "no"}]).tolist() == [1, 0]
    assert model.feature_names_in_.tolist() == [*stream[0].columns, "coupon", "empty"]
    with pytest.raises(InputError, match="none of the model's columns"):
        model.predict({"misspelt": [1]})


def test_a_key_that_was_long_empty_is_read_once_it_is_not():
    rows = [{"a": "x", "b": None}] * 20 + [{"a": "x", "b": n % 2} for n in range(40)]
    y = [0] * 20 + [0, 1] * 20
    assert (
        one_by_one(OnlineProbit(), rows, y)
        == OnlineProbit().progressive_proba(pd.DataFrame(rows), y).tolist()
    )


def test_rows_of_open_ended_keys_cost_only_what_they_hold(monkeypatch):
    rng, model = np.random.default_rng(0), OnlineProbit()
    model.fit([{f"word {n}": True for n in rng.choice(2000, 5)} for _ in range(300)], [0, 1] * 150)
    assert len(model.explain({"word 1": True})) == 2
    monkeypatch.setattr(schema, "MOST_COLUMNS", model.n_features_in_)
    with pytest.raises(logmark.LimitError, match="columns"):
        model.learn_one({"one more": True}, 1)


def test_sparse_rows_are_raw_dense_rows_and_repeats_are_summed():
    rng = np.random.default_rng(0)
    dense, y = rng.normal(size=(200, 8)) * (rng.random((200, 8)) < 0.4), rng.random(200) < 0.5
    once = scipy.sparse.csr_array(dense)
    halves = scipy.sparse.csr_array(
        (once.data.repeat(2) / 2, once.indices.repeat(2), once.indptr * 2), dense.shape
    )
    model = OnlineProbit()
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
            OnlineProbit(**settings).progressive_proba(scipy.sparse.csr_array(dense), y),
            OnlineProbit(numeric="raw", **settings).progressive_proba(dense, y),
        )
    with pytest.raises(logmark.LimitError, match="fill in"):
        OnlineProbit(categorical=["x0"]).fit(scipy.sparse.csr_array((200, 2**30)), y)
    with pytest.raises(InputError, match="malformed"):
        OnlineProbit().fit(scipy.sparse.csr_array(([1.0, 1.0], [0, 1], [0, 9, 2]), shape=(2, 2)), [0, 1])


def test_a_misspelt_column_and_a_lone_dict_are_pointed_out(stream):
    model = OnlineProbit().fit(*stream)
    with pytest.warns(logmark.LogmarkWarning, match="lacks the columns 'price'.*'Price'"):
        model.predict(stream[0].rename({"price": "Price"}))
    with pytest.raises(InputError, match="single row"):
        model.predict({"ad": "good", "price": 3})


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


@pytest.mark.parametrize("container", [list, pl.DataFrame])
def test_settings_that_would_do_something_else_are_refused(container):
    X = container([{"day": datetime.date(2020, 1, 1), "shop": 3}])
    with pytest.raises(InputError, match="needs a unit"):
        OnlineProbit(half_life=7, time="day").fit(X, [1])
    with pytest.raises(InputError, match="list it in categorical"):
        OnlineProbit(priors={("shop", 3): (1, 1)}).fit(X, [1])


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


def test_another_spelling_of_booleans_is_no_drift():
    flags = np.random.default_rng(0).random(3000) < 0.3
    monitor = DriftMonitor()
    monitor.update({"a": flags[:1000]})
    monitor.update({"a": flags[1000:2000].astype(int)})
    for flag in flags[2000:]:
        monitor.update_one({"a": "TRUE" if flag else "FALSE"})
    assert monitor.n_alarms_ == 0
