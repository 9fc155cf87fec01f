import json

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
    ],
)
def test_mistakes_get_a_message_and_write_nothing(run, tmp_path, line, message):
    assert message in run(line, status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["visits.csv"]
