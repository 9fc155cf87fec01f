import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import logmark
from logmark.cli.options import TableOptions
from logmark.online import OnlineProbit, OnlineRegressor, Validation

LEARN = ("online", "learn", "all.csv", "--target", "y", "--model", "m")


@pytest.fixture
def table(stream, tmp_path, monkeypatch):
    """The stream as all.csv, which is read in several batches."""
    monkeypatch.chdir(tmp_path)
    X, y = stream
    table = X.drop("mobile").fill_nan(None).with_columns(y=y)
    table.write_csv("all.csv")
    real = TableOptions.batches
    monkeypatch.setattr(
        TableOptions, "batches", lambda *given: (p for b in real(*given) for p in b.iter_slices(250))
    )
    return table


@pytest.mark.parametrize(
    ("out", "read"), [("o.csv", pl.read_csv), ("o.json", pl.read_json), ("o.jsonl", pl.read_ndjson)]
)
def test_learn_and_predict_give_the_librarys_numbers(table, command, out, read):
    model = OnlineProbit()
    assert "log-loss" in command(*LEARN, "--out", out, "--weights", "w.csv")
    assert_allclose(read(out)["probability"], model.progressive_proba(table.drop("y"), table["y"]))
    assert len(pl.read_csv("w.csv")) == model.n_weights_ + 1
    command("online", "predict", "all.csv", "--model", "m", "--out", out, "--keep", "user")
    assert_allclose(read(out)["probability"], model.predict_proba(table.drop("y"))[:, 1])
    assert_array_equal(read(out)["prediction"], model.predict(table.drop("y")))
    assert read(out)["user"].equals(table["user"])
    assert "580 more rows" in command("online", "predict", "all.csv", "--model", "m")


@pytest.mark.parametrize("options", [("--adaptive",), ("--epsilon", 0.01, "--cross", "ad,price")])
def test_resuming_keeps_the_settings_and_columns(table, command, options):
    table[:200].write_csv("first.csv")
    table[200:].rename({"ad": "AD"}).write_csv("second.csv", separator=";")
    command(*LEARN, "--ignore", "user", *options)
    command("online", "learn", "first.csv", "--target", "y", "--model", "two", "--ignore", "user", *options)
    assert "Left out 'user'" in command("online", "learn", "second.csv", "--target", "y", "--model", "two")
    assert_array_equal(logmark.load("two").predict_proba(table), logmark.load("m").predict_proba(table))
    command(*LEARN, "--fresh")
    assert logmark.load("m").n_rows_seen_ == 600


def test_resuming_finds_labels_and_levels_in_another_case(table, command):
    table = table.select("ad", y=pl.Series(["ham", "spam"]).gather(table["y"]))
    table.write_csv("all.csv")
    command(*LEARN)
    weights = logmark.load("m").n_weights_
    table.select(pl.all().str.to_uppercase().name.to_uppercase()).write_csv("all.csv")
    command(*LEARN)
    assert (logmark.load("m").n_rows_seen_, logmark.load("m").n_weights_) == (1200, weights)


def test_codes_and_flags_keep_their_weights_from_run_to_run(table, command):
    rows = pl.int_range(600, eager=True)
    table = table.select("y", shop=rows % 7, size=rows % 3 / 2, on=(rows % 5 == 0) | pl.lit(None))
    table.write_csv("all.csv")
    command(*LEARN, "--categorical", "shop", "size")
    command(*LEARN)
    X, y = table.drop("y"), table["y"]
    model = OnlineProbit(categorical=["shop", "size"]).fit(X, y).partial_fit(X, y)
    command("online", "predict", "all.csv", "--model", "m", "--out", "o.csv")
    assert_allclose(pl.read_csv("o.csv")["probability"], model.predict_proba(X)[:, 1])


def test_times_ids_unlabelled_rows_and_drift(table, command):
    rng, rows = np.random.default_rng(0), np.arange(2000)
    pl.DataFrame(
        {
            "when": (np.datetime64("2024-01-01T00:00") + rows).astype(str),
            "shop": rng.integers(0, 3, 2000),
            "size": rng.normal(size=2000) + 3 * (rows >= 1200),
            "y": [None if row < 300 else "ham" if row % 2 else "spam" for row in rows],
        }
    ).write_csv("all.csv")
    printed = command(*LEARN, "--time", "when", "--half-life", "1d", "--categorical", "shop", "--drift")
    assert "Skipped 300 rows" in printed
    assert printed.count("Change from about row 1,201") == 1
    assert "size higher" in printed
    assert set(logmark.load("m").weights().filter(column="shop")["level"]) == {"0", "1", "2"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--ignore", "prize"), "Did you mean 'price'"),
        (("--out", "all.csv"), "named twice"),
        (("--out", "o.txt"), "format"),
        (("--epsilon", 2), "epsilon"),
        (("--adaptive",), "--fresh"),
        (("--adaptive", "--fresh", "--epsilon", 0.1), "does not apply"),
        (("--fresh", "--ignore", "ad", "user", "price"), "No column is left"),
        (("--out", "o.csv"), "Name them all in --classes"),
        (("--adaptive", "--fresh"), "binary"),
        (("--regression",), "not a regression model"),
        (("--regression", "--fresh", "--classes", 0, 1), "are for labels"),
        (("--classes", "ham", "spam"), "holds numbers"),
    ],
)
def test_a_failed_run_names_the_cause_and_writes_nothing(table, command, tmp_path, words, message):
    command(*LEARN)
    table.with_columns(y=np.where(np.arange(600) == 590, 2, table["y"])).write_csv("all.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in command(*LEARN, *words, status=1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_predict_says_which_columns_are_absent(table, command):
    command(*LEARN)
    table.drop("price").write_csv("some.csv")
    table.select(other="ad", more="y").write_csv("none.csv")
    assert "columns 'price', so they count as missing" in command(
        "online", "predict", "some.csv", "--model", "m"
    )
    assert "lacks the model's" in command("online", "predict", "none.csv", "--model", "m", status=1)


@pytest.mark.parametrize("names", [["a", "b", "c"], [1, 2, 3]])
def test_several_classes_may_come_late(table, command, names):
    y = pl.Series(names).gather(np.where(np.arange(600) % 50 + np.arange(600) > 580, 2, table["y"]))
    table.with_columns(y=y).write_csv("all.csv")
    printed, model = command(*LEARN), OnlineProbit().fit(table.drop("y"), y)
    assert f"now also predicts {names[2]!r}" in printed
    assert "for the commonest label" in printed
    command("online", "predict", "all.csv", "--model", "m", "--out", "o.csv")
    result = pl.read_csv("o.csv")
    assert_allclose(result[[f"p_{name}" for name in names]], model.predict_proba(table.drop("y")))
    assert_array_equal(result["prediction"], model.predict(table.drop("y")))
    command(*LEARN, "--fresh", "--classes", *names, "--out", "o.csv")
    expected = Validation(y, OnlineProbit().progressive_proba(table.drop("y"), y)).losses
    assert_allclose(-np.log(pl.read_csv("o.csv")["probability"]), expected)
    assert "does not apply" in command(
        "online", "predict", "all.csv", "--model", "m", "--level", 0.5, status=1
    )


def test_a_number_is_predicted_with_intervals(table, command):
    X, y = table.drop("y"), table["y"] * 3 + np.random.default_rng(0).normal(size=600).round(3)
    X.with_columns(y=y).write_csv("all.csv")
    model = OnlineRegressor()
    assert "within their 90% intervals" in command(*LEARN, "--out", "o.json", "--drift")
    assert_allclose(pl.read_json("o.json")["prediction"], model.progressive_predict(X, y))
    command(*LEARN)
    command("online", "predict", "all.csv", "--model", "m", "--out", "o.csv", "--level", 0.5)
    assert_allclose(pl.read_csv("o.csv")["lower", "upper"], model.partial_fit(X, y).predict_interval(X, 0.5))


@pytest.mark.parametrize(
    ("distinct", "words", "kind"),
    [
        (5, (), OnlineProbit),
        (5, ("--regression",), OnlineRegressor),
        (30, (), OnlineRegressor),
        (30, ("--categorical", "y"), OnlineProbit),
    ],
)
def test_whole_numbers_are_labels_if_they_are_few(table, command, distinct, words, kind):
    table.with_columns(y=np.arange(600) % distinct).write_csv("all.csv")
    command(*LEARN, *words)
    assert type(logmark.load("m")) is kind
