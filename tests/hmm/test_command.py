import datetime
import json

import numpy as np
import polars as pl
import pytest

import logmark
from tests.hmm.models import two

X, STATES = two()


@pytest.fixture
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pl.DataFrame(
        {
            "time": [datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=i) for i in range(200)],
            "row": range(200),
            "level": X[:, 0],
            "faults": np.random.default_rng(0).poisson(1 + 5 * STATES),
            "remark": [f"note {i}" for i in range(200)],
        }
    )
    frame.write_csv("log.csv")
    return frame


def test_fit_decode_and_forecast(frame, command):
    printed = command("hmm", "fit", "log.csv", "--family", "Faults=poisson", "--model", "m", "--out", "p.csv")
    assert "2 had the lowest BIC" in printed
    assert "Left out 'time' (time), 'row' (row number), 'remark' (free text)" in printed
    assert pl.read_csv("p.csv")["faults_mean"].round().to_list() == [1, 6]
    for method in "viterbi", "smooth", "filter":
        assert "0: 50.0%" in command(
            "hmm", "decode", "log.csv", "--model", "m", "--method", method, "--out", "s.csv"
        )
        assert pl.read_csv("s.csv")["state"].to_list() == STATES.tolist()
    command("hmm", "forecast", "log.csv", "--model", "m", "--steps", 3, "--out", "f.json")
    with open("f.json") as file:
        ahead = json.load(file)
    assert [row["level_mean"] for row in ahead] == pytest.approx(
        logmark.load("m").forecast(frame, 3).mean[:, 0]
    )


def test_a_spreadsheets_file_newest_first_gives_the_same_model(frame, command):
    saved = frame.reverse().rename(str.upper)
    saved.write_csv("other.csv", separator=";", decimal_comma=True, datetime_format="%Y/%m/%d %H:%M")
    for name in "log", "other":
        command("hmm", "fit", f"{name}.csv", "--states", 2, "--covariance", "full", "--model", name)
    assert logmark.load("other").transmat_ == pytest.approx(logmark.load("log").transmat_)
    command("hmm", "decode", "other.csv", "--model", "log", "--out", "s.csv")
    assert pl.read_csv("s.csv")["state"].to_list() == STATES.tolist()


def test_known_states_and_sequences(frame, command):
    labels = [["idle", "busy"][state] if i % 40 == 0 else None for i, state in enumerate(STATES)]
    frame.with_columns(state=pl.Series(labels), unit=pl.int_range(200) // 100).write_csv("log.csv")
    command(
        "hmm", "fit", "log.csv", "--target", "state", "--by", "unit", "--columns", "level", "--model", "m"
    )
    command("hmm", "decode", "log.csv", "--model", "m", "--out", "s.csv")
    assert pl.read_csv("s.csv")["state"].to_list() == [["idle", "busy"][state] for state in STATES]
    assert len(command("hmm", "forecast", "log.csv", "--model", "m", "--steps", 2).splitlines()) == 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--columns levle", "Did you mean 'level'"),
        ("--family level", "COLUMN=FAMILY"),
        ("--family level=poisson", "must hold counts"),
        ("--family faults=poisson --covariance full", "every column to be Gaussian"),
        ("--ignore level,faults", "No column is left"),
        ("--family faults=poisson --order 1", "--order needs"),
        ("--min-stay 0", "--min-stay"),
        ("--weight faults", "changes within"),
        ("--covariates time", "dates or times"),
        ("--states 0", "--states"),
        ("--out log.csv", "named twice"),
        ("--out p.txt", ".csv"),
    ],
)
def test_bad_options_are_named_and_write_nothing(frame, command, words, message, tmp_path):
    assert message in command("hmm", "fit", "log.csv", "--model", "m", *words.split(), status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_an_autoregression_with_a_minimum_stay(frame, command):
    words = "--columns level --states 2 --order 2 --min-stay 4 --covariance tied --model m --out p.csv"
    assert "lag2" in command("hmm", "fit", "log.csv", *words.split())
    assert logmark.load("m").min_stay == 4
    assert "level_intercept" in pl.read_csv("p.csv").columns
    command("hmm", "forecast", "log.csv", "--model", "m", "--steps", 3, "--out", "f.csv")
    assert pl.read_csv("f.csv")["level_mean"].to_list() == pytest.approx([10] * 3, abs=1.5)


def test_an_autoregression_lets_its_columns_vary_together(frame, command):
    echo = 2 * X[:, 0] + np.random.default_rng(1).normal(0, 0.1, len(X))
    frame.with_columns(echo=echo).write_csv("log.csv")
    command("hmm", "fit", "log.csv", "--columns", "level,echo", "--states", 2, "--order", 1, "--model", "m")
    assert logmark.load("m").covars_[:, 0, 1].min() > 0


def test_covariates_and_their_future(frame, command):
    frame = frame.with_columns(hour=pl.int_range(200) % 24, shift=pl.Series(["day", "night"] * 100))
    frame.drop("time").write_csv("log.csv")
    words = "--covariates Hour,shift --family faults=negative_binomial level=student_t --model m"
    assert "shift=night" in command("hmm", "fit", "log.csv", *words.split())
    command("hmm", "decode", "log.csv", "--model", "m", "--out", "s.csv")
    assert pl.read_csv("s.csv")["state"].to_list() == STATES.tolist()
    assert "--future" in command("hmm", "forecast", "log.csv", "--model", "m", status=1)
    pl.DataFrame({"SHIFT": ["Day", "NIGHT"], "hour": [8, 9]}).write_csv("next.csv")
    command("hmm", "forecast", "log.csv", "--model", "m", "--future", "next.csv", "--out", "f.json")
    expected = logmark.load("m").forecast(frame, 2, covariates=frame[8:10]).states[:, 0]
    assert pl.read_json("f.json")["p_0"].to_list() == pytest.approx(expected)


def test_an_update_with_weights_and_an_unknown_category(frame, command, tmp_path):
    frame = frame.select("level", word=pl.Series(["a", "b"] * 100), times=3)
    frame.write_csv("log.csv")
    frame.with_columns(pl.col("level") + 1, word=pl.lit("c"), times=1).write_csv("more.csv")
    command("hmm", "fit", "log.csv", "--states", 2, "--weight", "times", "--model", "m")
    before, saved = logmark.load("m").emissions_["level"].means, (tmp_path / "m").read_bytes()
    for name in "update", "decode":
        assert "Unknown symbol 'c'" in command("hmm", name, "more.csv", "--model", "m", status=1)
    assert (tmp_path / "m").read_bytes() == saved
    assert "0: 50.0%" in command(
        "hmm", "decode", "more.csv", "--model", "m", "--skip-unknown", "--out", "s.csv"
    )
    command("hmm", "update", "more.csv", "--model", "m", "--weight", "times", "--skip-unknown")
    assert logmark.load("m").emissions_["level"].means == pytest.approx(before + 0.25)
    assert logmark.load("m").handle_unknown == "error"
