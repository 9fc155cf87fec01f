import json

import numpy as np
import polars as pl
import pytest

import logmark
from tests.prototypes.samples import visits


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = visits(300)
    frame = X.fill_nan(None).with_columns(kind=y).with_row_index("row", 100)
    frame.write_csv("visits.csv")
    return frame


@pytest.fixture
def run(command):
    return lambda line, **options: command("prototypes", *line.split(), **options)


@pytest.mark.parametrize("method", ["budget --budget 10%", "irpa", "rpa --select-features", "each"])
def test_fit_then_predict(run, table, method):
    printed = run(f"fit visits.csv --target kind --ignore row --model m --out p.csv --method {method}")
    model = logmark.load("m")
    assert f"{len(model.prototypes_)} prototypes for 3 classes" in printed
    assert pl.read_csv("p.csv")["rows"].sum() == 300
    printed = run("predict visits.csv --model m --target kind --keep row --out y.csv")
    result = pl.read_csv("y.csv")
    assert result["prediction"].to_list() == model.predict(table).tolist()
    assert result["row_input"].to_list() == table["row"].to_list()
    assert f"Accuracy {(result['prediction'] == table['kind']).mean():.1%} on 300" in printed


def test_rules_are_learned_saved_shown_and_applied(run):
    printed = run(
        "rules visits.csv --target kind --columns place --columns minutes --folds 3 --model m --out r.json"
    )
    assert "minutes > 60.5 THEN stay" in printed
    assert "over 3 folds" in printed
    with open("r.json") as file:
        assert sum(rule["support"] for rule in json.load(file)) == 300
    assert "minutes > 60.5 THEN stay" in run("rules --model m")
    assert "Accuracy 100.0%" in run("predict visits.csv --model m --target kind")


def test_a_spreadsheets_file_gives_the_same_rules(run, table):
    clean = run("rules visits.csv --target kind")
    table.write_csv("visits.csv", separator=";", decimal_comma=True, include_bom=True, line_terminator="\r\n")
    assert run("rules visits.csv --target kind") == clean


def test_unlabelled_rows_are_skipped_aloud(run, table):
    table.with_columns(kind=pl.when(pl.col("row") >= 110).then("kind")).write_csv("visits.csv")
    assert "Skipped 10 rows" in run("fit visits.csv --target kind --budget 6 --model m")
    assert logmark.load("m").n_rows_seen_ == 290


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit visits.csv --target kinds --model m", "Did you mean 'kind'"),
        ("fit visits.csv --target noise --model m", "continuous"),
        ("fit visits.csv --target kind --model m --budget lots", "--budget must be"),
        ("fit visits.csv --target kind --model m --budget 3 --method rpa", "does not apply"),
        ("fit visits.csv --target kind --model m --select-features", "needs --method"),
        ("fit visits.csv --target kind --model m --columns kind", "No column is left"),
        ("fit visits.csv --target kind --model m --folds 1", "--folds must be"),
        ("fit visits.csv --target kind --model m --out visits.csv", "named twice"),
        ("predict visits.csv --model visits.csv", "not a logmark model"),
        ("fit visits.csv --target kind --model m --out p.xlsx", "end its name"),
        ("rules visits.csv", "--target"),
        ("rules visits.csv --target kind --weight place", "must hold numbers"),
        ("rules visits.csv --target kind --weight noise", "negative or infinite in row"),
        ("rules visits.csv --target kind --weight kind", "cannot be both"),
        ("rules visits.csv --target kind --class-weight stay", "such as fraud=20"),
        ("rules visits.csv --target kind --class-weight stays=2", "Did you mean 'stay'"),
        ("rules visits.csv --target kind --class-weight stay=-2", "class_weight of 'stay' must be"),
    ],
)
def test_mistakes_get_a_message_and_write_nothing(run, tmp_path, line, message):
    assert message in run(line, status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["visits.csv"]


def test_each_accuracy_comes_with_its_baseline(run, table):
    label, rows = table["kind"].value_counts(sort=True).row(0)
    baseline = f"Always answering {label!r} gets {rows / 300:.1%}."
    assert baseline in run("fit visits.csv --target kind --model m --folds 3")
    printed = run("predict visits.csv --model m --target kind")
    assert baseline in printed
    assert "Any one answer gets 33.3%" in printed


@pytest.mark.parametrize("line", ["rules", "fit", "fit --method irpa", "fit --method each"])
def test_weights_reach_the_model(run, line):
    pl.DataFrame(
        {"smoker": [1, 1, 0, 0], "ill": [True, False] * 2, "people": [800, 1200, 80, 7920]}
    ).write_csv("n.csv")

    def predictions(options):
        run(f"{line} n.csv --target ill --weight people --model m {options}")
        model = logmark.load("m")
        assert model.feature_names_in_.tolist() == ["smoker"]
        return model.predict({"smoker": [1, 0]}).tolist()

    assert predictions("") == [False, False]
    assert (
        predictions("--class-weight balanced")
        == predictions("--class-weight TRUE=9,false=2")
        == [True, False]
    )


def test_folds_count_rows_by_their_weights(run, table):
    table.with_columns(w=(pl.col("kind") == "stop") * 9 + 1).write_csv("visits.csv")
    share = 10 * (stops := (table["kind"] == "stop").sum()) / (300 + 9 * stops)
    printed = run("rules visits.csv --target kind --weight w --class-weight stay=2 --folds 3")
    assert f"Always answering 'stop' gets {share:.1%}." in printed


def test_a_wide_table_shows_its_heaviest_columns(run):
    X = np.random.default_rng(0).normal(size=(300, 85))
    pl.DataFrame(X, [f"measure{i}" for i in range(85)]).with_columns(y=X[:, 70] > 0).write_csv("wide.csv")
    lines = run("fit wide.csv --target y --model m").splitlines()
    header = next(line for line in lines if line.startswith("prototype")).split()
    assert header[:3] == ["prototype", "label", "rows"]
    assert "measure70" in header
    assert max(map(len, lines)) <= 120
    assert any(f"{88 - len(header)} more columns" in line for line in lines)
