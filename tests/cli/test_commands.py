"""What all commands share: choosing and matching columns, outputs, errors and help."""

import json
import os
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import logmark
from logmark._core.export import write_frame
from logmark.cli.app import ENGINES, WORKFLOW
from logmark.cli.column_selection import listed, matched, to_learn, with_kept
from logmark.cli.options import LogOptions, TableOptions

LEARN = {
    "hmm": "hmm fit {} --model m --target kind",
    "network": "network learn {} --model m --method hill_climb",
    "online": "online learn {} --model m --target kind",
    "prototypes": "prototypes fit {} --model m --target kind",
}
APPLY = {
    "hmm": "hmm decode {} --model m",
    "network": "network query m kind --data {}",
    "online": "online predict {} --model m",
    "prototypes": "prototypes predict {} --model m",
}
ROWS = 100


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, busy = np.random.default_rng(0), np.arange(ROWS) // 25 % 2
    frame = pl.DataFrame(
        {
            "ticket": [f"{number:05}" for number in rng.permutation(ROWS) * 7],
            "n": range(ROWS),
            "time": [datetime(2024, 1, 13) + timedelta(hours=row) for row in range(ROWS)],
            "level_in": rng.normal(3 * busy).round(2),
            "level_out": rng.normal(size=ROWS).round(2),
            "place": rng.choice(["home", "work"], ROWS),
            "remark": [f"call number {row}" for row in range(ROWS)],
            "kind": np.where(busy, "busy", "idle"),
        }
    )
    frame.write_csv("t.csv")
    return frame


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def learn(command, engine):
    return lambda more="", table="t.csv", **how: command(
        *f"{LEARN[engine].format(table)} {more}".split(), **how
    )


@pytest.fixture
def apply(command, engine):
    return lambda more="", table="t.csv", **how: command(
        *f"{APPLY[engine].format(table)} {more}".split(), **how
    )


def learned():
    model = logmark.load("m")
    return set(model.nodes if hasattr(model, "nodes") else model.feature_names_in_) - {"kind"}


def files():
    return {path.name: path.is_file() and path.read_bytes() for path in Path().iterdir()}


def one_error(printed):
    assert printed.count("Error: ") == 1
    assert all(line.startswith(("Error: ", "Left out ")) for line in printed.splitlines()), printed
    return printed


@pytest.mark.parametrize(("spelling", "left_out"), [("{:02}Feb2024", True), ("2024{:02}a3", False)])
def test_a_hash_is_no_time_but_a_date_in_the_same_letters_is(spelling, left_out):
    frame = pl.DataFrame({"a": [spelling.format(1 + row % 5) for row in range(40)], "b": 0.5})
    assert to_learn(frame, (), ()) == (["b"] if left_out else ["a", "b"])


def test_ids_times_and_free_text_are_left_out_aloud(learn):
    assert "Left out 'ticket' (id), 'n' (row number), 'time' (time), 'remark' (free text);" in learn()
    assert learned() == {"level_in", "level_out", "place"}


@pytest.mark.parametrize(
    "words", ["--columns LEVEL_*,Kind N", "--columns * --ignore T*,place --ignore Remark"]
)
def test_columns_are_names_lists_or_globs_in_any_case(learn, words):
    assert "Left out" not in learn(words)
    assert learned() == {"level_in", "level_out", "n"}


def test_a_resaved_file_gets_the_same_answers_and_keeps_its_ids(learn, apply, table):
    learn()
    resaved = table[table.columns[::-1]].rename(lambda name: name.upper().replace("_", " "))
    resaved.write_csv("other.csv", separator=";", decimal_comma=True, include_bom=True)
    apply("--keep ticket --out a.csv")
    apply("--keep ticket --out b.csv", "other.csv")
    first, second = (pl.read_csv(name, infer_schema=False) for name in ("a.csv", "b.csv"))
    assert first.rows() == second.rows()
    assert first.to_series().equals(table["ticket"])


@pytest.mark.parametrize(
    ("ours", "theirs"), [(["home", "work"], ["HOME", "Work"]), (["007", "012"], [7, 12])]
)
def test_categories_are_found_as_a_spreadsheet_respells_them(learn, apply, table, ours, theirs):
    which = ((table["kind"] == "busy") ^ (table["n"] % 9 == 0)).cast(int)
    table.with_columns(place=pl.Series(ours).gather(which)).write_csv("t.csv")
    table.with_columns(place=pl.Series(theirs).gather(which)).write_csv("other.csv")
    learn()
    assert apply("--keep n") == apply("--keep n", "other.csv")


def test_prototypes_warn_of_a_new_category(command, table):
    command(*LEARN["prototypes"].format("t.csv").split())
    table.with_columns(place=pl.lit("moon")).write_csv("t.csv")
    assert "values of 'place': 'moon'" in command(*APPLY["prototypes"].format("t.csv").split())


def test_a_table_of_other_columns_is_refused(learn, apply):
    learn()
    Path("other.csv").write_text("a,b\n1,2\n3,4\n")
    assert "lacks the model's columns" in one_error(apply(table="other.csv", status=1))


@pytest.mark.parametrize(
    ("name", "more", "message"),
    [
        ("absent.csv", "", "absent.csv"),
        ("folder", "", "folder"),
        ("empty.csv", "", "empty.csv"),
        ("header.csv", "", "no rows"),
        ("t.csv", "--columns levl_in", "Did you mean 'level_in'"),
        ("t.csv", "--ignore *", "No column is left"),
        ("t.csv", "--out ./t.csv", "named twice"),
        ("t.csv", "--out link.csv", "named twice"),
        ("t.csv", "--out absent/o.csv", "no folder absent"),
        ("t.csv", "--out folder", "is a folder"),
        ("t.csv", "--out o.xlsx", ".csv, .json or .jsonl"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(learn, name, more, message):
    Path("folder").mkdir()
    Path("empty.csv").touch()
    Path("header.csv").write_text("level,kind\n")
    os.link("t.csv", "link.csv")
    before = files()
    assert message in one_error(learn(more, name, status=1))
    assert files() == before


def test_a_model_is_never_written_over_another_table(command, engine, table):
    table.write_csv("other.csv")
    words = LEARN[engine].format("t.csv").replace("--model m", "--model other.csv").split()
    assert "name of a table" in one_error(command(*words, status=1))


def test_a_model_that_cannot_be_saved_leaves_no_table(learn, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", full)
    assert "No space left" in one_error(learn("--out o.csv", status=1))
    assert list(files()) == ["t.csv"]


def test_a_missing_damaged_or_foreign_model_is_named(learn, apply, command, engine):
    assert "No such file" in one_error(apply(status=1))
    command(*LEARN["network" if engine == "hmm" else "hmm"].format("t.csv").split())
    assert "but this needs" in one_error(apply(status=1))
    Path("m").write_bytes(Path("m").read_bytes()[:-200])
    assert "damaged" in one_error(apply(status=1))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fnd t.csv", "find"),
        ("find", "logmark find --help"),
        ("hmm fit t.csv", "--model"),
        ("hmm fit t.csv --model m --states many", "--states"),
        ("hmm fit t.csv --model m --seed -1", "--seed"),
        ("network learn t.csv --jobs 0", "--jobs"),
        ("prototypes fit t.csv --target kind --model m --metod rpa", "logmark prototypes fit --help"),
    ],
)
def test_usage_errors_look_like_other_errors(command, line, message):
    assert message in one_error(command(*line.split(), status=2))


def test_ctrl_c_ends_with_one_line_and_no_file(learn, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez", interrupt)
    assert learn("--columns level_in kind --out o.csv", status=130) == "Interrupted.\n"
    assert list(files()) == ["t.csv"]


def test_a_closed_pipe_is_quiet_and_loses_no_model():
    reader, writer = os.pipe()
    os.close(reader)
    words = [sys.executable, "-um", "logmark", *LEARN["network"].format("t.csv").split()]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 141
    assert "Error" not in done.stderr
    assert learned()


@pytest.mark.parametrize("words", ["network learn t.csv --method hill_climb", "--help"])
def test_a_terminal_that_is_not_utf8_gets_escapes(table, words):
    table.rename({"place": "장소"}).write_csv("t.csv")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    done = subprocess.run(
        [sys.executable, "-m", "logmark", *words.split()], capture_output=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    assert (b"find" if words == "--help" else rb"\uc7a5\uc18c") in done.stdout


@pytest.mark.parametrize(
    "words",
    [
        *WORKFLOW,
        *ENGINES,
        *(f"hmm {name}" for name in ("fit", "decode", "forecast")),
        *(f"network {name}" for name in ("learn", "query", "draw")),
        *(f"online {name}" for name in ("learn", "predict")),
        *(f"prototypes {name}" for name in ("fit", "predict", "rules")),
    ],
)
def test_help_has_an_example(command, words):
    assert f"Example: logmark {words}" in command(*words.split(), "--help")


def test_help_lists_find_first_and_says_what_it_does(command):
    assert "find List what happened" in " ".join(
        command("--help").split("Commands")[1].split("\n")[1].split()
    )


@pytest.mark.parametrize(
    ("name", "values", "fit"),
    [
        ("x", np.random.default_rng(0).permutation(200), False),
        ("x", np.arange(200.0)[::-1], False),
        ("CustomerID", np.arange(200) ** 2, False),
        ("column 1", np.arange(200) ** 2, False),
        ("timestamp", 1_700_000_000 + np.arange(200) * 61, False),
        ("x", [None] * 200, False),
        ("bytes", np.arange(200) ** 2, True),
        ("price", 40_000 + np.arange(200) * 37, True),
        ("hour", np.arange(200) % 24, True),
        ("shop_id", np.arange(200) * 3 % 70, True),
        ("user", [f"u{row % 150}" for row in range(200)], True),
        ("town", ["New York", "San Jose"] * 100, True),
    ],
)
def test_which_columns_are_learned_from(name, values, fit):
    frame = pl.DataFrame({"level": np.linspace(0, 1, 200), name: values})
    assert (name in to_learn(frame, (), ())) == fit


def test_an_exact_name_comes_before_lists_globs_and_other_cases():
    known = ["a", "A", "a,b", "b", "size [mm]"]
    assert listed(["A", "a,b", "SIZE [mm]"], known, "--columns") == ["A", "a,b", "size [mm]"]
    assert matched(["A", "B"], known) == {"A": "A", "B": "b"}


def test_a_logs_ignore_takes_comma_lists():
    options = LogOptions(ignore=("a,b*", "Wind, mph", "at (x,y)"))
    assert options.keywords()["ignore"] == ("a", "b*", "Wind, mph", "at (x,y)")


def test_a_kept_column_gives_way_to_the_results():
    frame = pl.DataFrame({"row": [7], "row_input": [8]})
    assert with_kept(pl.DataFrame({"row": [1]}), frame, frame.columns).to_dicts() == [
        {"row_input_input": 7, "row_input": 8, "row": 1}
    ]


def test_durations_and_bytes_can_be_written():
    frame = pl.DataFrame({"took": [timedelta(seconds=90)], "raw": [b"\xff"]})
    for name, read in ("o.csv", pl.read_csv), ("o.json", pl.read_json):
        write_frame(frame, name)
        assert read(name).rows() == [("PT1M30S", "ff")]


def test_lists_and_empty_results_can_be_written():
    frame = pl.DataFrame({"tags": [["a", "b"], None], "n": [1, 2]})
    write_frame(frame, "o.csv")
    assert TableOptions().table(Path("o.csv"))["tags"].to_list() == ['["a","b"]', None]
    for rows in 0, 2:
        write_frame(frame.head(rows), "o.json")
        assert json.loads(Path("o.json").read_text()) == frame.head(rows).to_dicts()
