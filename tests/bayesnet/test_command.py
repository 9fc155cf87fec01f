import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import logmark
from logmark.bayesnet import BayesianNetwork, BayesNetClassifier


@pytest.fixture(autouse=True)
def files(pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pair.write("pair.bif")
    times = pl.datetime(2024, 1, 1) + pl.duration(minutes=pl.int_range(1500))
    pair.sample(1500, 0).with_columns(time=times, id=pl.format("r{}", pl.int_range(1500))).write_csv(
        "rows.csv"
    )


def test_learn_query_and_draw(command, tmp_path):
    printed = command(
        "network",
        "learn",
        "rows.csv",
        "--ignore",
        "id",
        "--tier",
        "A",
        "B,C",
        "--model",
        "m",
        "--out",
        "arcs.csv",
        "--resamples",
        5,
    )
    assert "3 nodes, 1 arcs" in printed
    assert "Left out 'time' (time)" in printed
    assert pl.read_csv("arcs.csv").rows() == [("A", "B", 1.0)]
    command("network", "query", "m", "B", "--given", "A=no", "--out", "answer.json")
    assert json.loads((tmp_path / "answer.json").read_text())[0]["probability"] == pytest.approx(
        0.9, abs=0.03
    )
    command("network", "draw", "m", "--highlight", "B")
    assert (tmp_path / "m.svg").read_text().startswith("<svg")


def test_learning_straight_to_bif(command):
    command(
        "network",
        "learn",
        "rows.csv",
        "--columns",
        "A,B,C",
        "--require",
        "C:A",
        "--forbid",
        "B:A",
        "--model",
        "m.bif",
    )
    assert set(BayesianNetwork.read("m.bif").arcs) == {("C", "A"), ("A", "B")}


@pytest.mark.parametrize(
    ("words", "line"),
    [
        ([], "B no 0.55"),
        (["--target", "A", "--given", "b=yes", "C=x"], "A yes 0.8889"),
        (["A", "B", "--joint"], "yes yes 0.4"),
        (["A", "--given", "B=yes", "--explain"], "B yes yes 0.8889 0.5 0.3889 2.079"),
        (["--given", "B=yes", "--most-probable"], "A yes"),
        (["B", "--given", "A=no", "B=no", "--samples", 1000], "B no 1"),
        (["--do", "b=yes"], "A yes 0.5"),
        (["A", "B", "--joint", "--do", "B=yes"], "yes yes 0.5"),
    ],
)
def test_kinds_of_query(command, words, line):
    assert line.split() in [
        row.split() for row in command("network", "query", "pair.bif", *words).splitlines()
    ]


def test_a_table_of_cases(command, tmp_path):
    (tmp_path / "cases.csv").write_text("A;C\nno;x\n;y\nYES;y\n")
    ask = "network", "query", "pair.bif", "--data", "cases.csv", "--out", "out.csv"
    command(*ask, "--target", "B")
    assert_allclose(pl.read_csv("out.csv")["P(B=no)"], [0.9, 0.55, 0.2])
    command(*ask, "--target", "B", "--keep", "C")
    assert pl.read_csv("out.csv").row(0) == ("x", 1, pytest.approx(0.9), pytest.approx(0.1))
    command(*ask)
    assert_allclose(pl.read_csv("out.csv")["log_likelihood"].exp(), [0.15, 0.7, 0.35])
    command(*ask, "--most-probable")
    assert pl.read_csv("out.csv").row(1, named=True) == {"A": "no", "B": "no", "C": "y"}


def test_numbers_that_look_like_identifiers_can_be_binned(command):
    rows = pl.int_range(1200, eager=True)
    pl.DataFrame({"bytes": rows**2, "share": rows / 7, "code": rows % 5}).write_csv("sizes.csv")
    assert "--bin" in command("network", "learn", "sizes.csv", status=1)
    command("network", "learn", "sizes.csv", "--bin", "bytes", "--bins", 3, "--model", "m")
    assert [len(states) for states in logmark.load("m").states.values()] == [3, 3, 5]


def test_independence_and_samples(command):
    assert "A and B are d-connected" in command("network", "independence", "pair.bif", "a", "b")
    assert "d-separated given B" in command("network", "independence", "pair.bif", "A", "C", "--given", "B")
    assert "blanket of A: B." in command("network", "independence", "pair.bif", "A")
    command("network", "sample", "pair.bif", "--rows", 50, "--do", "B=no", "--out", "drawn.csv")
    assert pl.read_csv("drawn.csv")["B"].to_list() == ["no"] * 50


def test_a_column_of_weights(command, tmp_path):
    (tmp_path / "counts.csv").write_text("A,B,cases\nno,no,450\nno,yes,50\nyes,no,100\nyes,yes,400\n")
    command("network", "learn", "counts.csv", "--weight", "Cases", "--model", "m", "--resamples", 3)
    assert logmark.load("m").query("B", {"A": "no"})["B"]["no"] == pytest.approx(0.9, abs=0.01)


def test_a_hybrid_network(command):
    rng = np.random.default_rng(0)
    on, x = rng.random(900) < 0.5, rng.normal(size=900)
    pl.DataFrame({"on": on, "x": x, "y": rng.normal(3 * on + 2 * x, 0.5)}).write_csv("mixed.csv")
    assert "y (continuous) <- on, x" in command("network", "learn", "mixed.csv", "--hybrid", "--model", "m")
    command("network", "query", "m", "--do", "x=1", "--out", "answer.csv")
    answer = pl.read_csv("answer.csv")
    assert answer.columns == ["node", "state", "probability", "mean", "std"]
    assert answer.row(-1) == pytest.approx(("y", None, None, 3.5, 1.58), abs=0.15)
    command("network", "query", "m", "y", "on", "--data", "mixed.csv", "--out", "out.csv")
    assert_allclose(pl.read_csv("out.csv")["mean(y)"], 3 * on + 2 * x, atol=0.15)
    assert "log_likelihood" in command("network", "query", "m", "--data", "mixed.csv")
    assert "takes no --joint" in command("network", "query", "m", "x", "--joint", status=1)
    assert "high" in command("network", "query", "m", "--given", "x=high", status=1)
    command("network", "sample", "m")
    command("network", "draw", "m")


def test_a_classifier_stands_for_its_network(command):
    logmark.save(BayesNetClassifier().fit({"x": [0.5, 1.5] * 20}, ["low", "high"] * 20), "m")
    assert "high" in command("network", "query", "m", "--given", "x=1.4", "--most-probable")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["learn", "rows.csv", "--columns", "id,A"], "'id' has 1,500 distinct values"),
        (["learn", "rows.csv", "--ignore", "idd"], "Did you mean 'id'"),
        (["learn", "rows.csv", "--model", "rows.csv"], "named twice"),
        (["learn", "rows.csv", "--out", "arcs.txt"], "Cannot tell the format"),
        (["learn", "rows.csv", "--model", "m.net"], "Cannot write m.net"),
        (["learn", "rows.csv", "--model", "absent/m"], "no folder absent"),
        (["learn", "rows.csv", "--require", "A"], "PARENT:CHILD"),
        (["query", "pair.bif", "--given", "A=maybe"], "'no', 'yes'"),
        (["query", "pair.bif", "--given", "A=no", "A=yes"], "given twice"),
        (["query", "pair.bif", "--explain"], "exactly one node"),
        (["query", "pair.bif", "--joint", "--explain"], "Choose one"),
        (["query", "pair.bif", "--given", "A=no", "--do", "A=no"], "both observed and set"),
        (["learn", "rows.csv", "--weight", "A"], "'A'"),
        (["learn", "rows.csv", "--hybrid", "--model", "m.bif"], "only a model file"),
        (["learn", "rows.csv", "--discrete", "A"], "need --hybrid"),
        (["independence", "pair.bif", "A", "A"], "must not overlap"),
        (["independence", "pair.bif", "A", "--given", "B"], "two nodes"),
        (["sample", "pair.bif", "--rows=-1"], "--rows"),
        (["query", "rows.csv"], "not a logmark model"),
        (["query", "absent.bif"], "No such file"),
        (["draw", "pair.bif", "--out", "pair.png"], ".svg or .dot"),
    ],
)
def test_mistakes_get_one_message(command, words, message):
    assert message in command("network", *words, status=1)
