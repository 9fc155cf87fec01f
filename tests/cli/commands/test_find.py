import subprocess
import sys
from datetime import datetime

import polars as pl
import pytest

import logmark
from benchmarks.simulated import planted, wide_log
from logmark.workflow import output_folder as _folder

FILES = {
    "landmarks.csv",
    "scores.csv",
    "episodes.parquet",
    "report.html",
    "model.logmark",
    "findings.npz",
    ".lock",
}


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted(wide_log(14 * 48, 1800), datetime(2023, 1, 10, 18), size=8).write_csv("home.csv")
    return tmp_path / "home.csv"


def test_find_prints_and_writes(log, command, tmp_path):
    printed = command("find", log)
    assert "steps of 30m" in printed
    assert "Tue 2023-01-10 18:00  3h" in printed
    folder = tmp_path / "home-landmarks"
    assert {path.name for path in folder.iterdir()} == FILES
    lines = (folder / "landmarks.csv").read_text().splitlines()
    assert lines[0] == "rank,start,end,peak,score,reasons,type,repeat_of,context"
    assert lines[1].startswith("1,2023-01-10T18:00:00,2023-01-10T21:00:00,")
    assert pl.read_csv(folder / "scores.csv").shape == (14 * 48, 2)
    assert (folder / "model.logmark").stat().st_mode & 0o077 == 0
    assert "6 channels" in command("inspect", folder / "model.logmark")


def test_a_quiet_log_says_so(command, tmp_path):
    wide_log(14 * 48, 1800).write_csv(tmp_path / "quiet.csv")
    assert "No landmarks" in command("find", tmp_path / "quiet.csv", "--out", tmp_path / "out")
    assert pl.read_csv(tmp_path / "out" / "landmarks.csv").shape == (0, 9)


def test_options_reach_the_reader(log, command):
    options = (
        "--step 1h --group rooms=c[01] --group rooms=c2 --ignore c5 --type c4=measurement --end 2023-01-12"
    )
    printed = command("find", log, *options.split())
    assert "264 steps of 1h" in printed
    assert "rooms (3)" in printed


def test_a_second_run_replaces_only_its_own_files_and_a_failed_one_nothing(
    log, command, tmp_path, monkeypatch
):
    folder = tmp_path / "out"
    command("find", log, "--out", folder)
    (folder / "notes.txt").write_text("mine")
    command("find", log, "--out", folder, "--top", 5, "--model", folder / "model.logmark")
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert set(before) == FILES | {"notes.txt"}
    assert len(before["landmarks.csv"].splitlines()) == 6

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setitem(_folder.WRITERS, "model.logmark", full_disk)
    assert "No space left" in command("find", log, "--out", folder, status=1)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("missing.csv", "missing.csv"),
        ("empty.csv", "empty"),
        ("timeless.csv", "--time"),
        ("home.csv --end 2023-01-02T03:00", "Too little data"),
        ("home.csv --step 1us", "--step"),
        ("home.csv --top 0", "--top"),
        ("home.csv --min-duration soon", "soon"),
        ("home.csv --group rooms", "NAME=GLOB"),
        ("home.csv --model home.csv", "damaged"),
        ("home.csv --model cut.logmark", "damaged"),
        ("home.csv --model good.logmark --step 2h", "--step"),
        ("home.csv --out home.csv", "--out"),
        ("scores.csv --out .", "replace an input"),
    ],
)
def test_bad_input_gets_one_message(log, command, tmp_path, words, message):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "scores.csv").write_bytes(log.read_bytes())
    pl.read_csv(log).drop("time").write_csv("timeless.csv")
    if "logmark" in words:
        logmark.save(logmark.find(log).model, "good.logmark")
        (tmp_path / "cut.logmark").write_bytes((tmp_path / "good.logmark").read_bytes()[:-200])
    printed = command("find", *words.split(), status=1)
    assert printed.startswith("Error: ")
    assert message in printed
    assert printed.count("\n") == 1
    assert not list(tmp_path.glob("*-landmarks"))


def test_users_text_stays_text(log, command, tmp_path):
    frame = pl.read_csv(log).rename({"c0": "=SUM(A1) [red]\x1b[2J"}).with_columns(score=pl.lit("@ann"))
    frame.write_csv(log)
    printed = command("find", log, "--by", "score", "--out", "out")
    assert "\x1b" not in printed
    assert "[red]" in printed
    row = pl.read_csv(tmp_path / "out" / "landmarks.csv").row(0, named=True)
    assert (row["reasons"][:5], row["by_score"]) == ("'=SUM", "'@ann")


@pytest.mark.parametrize(
    ("words", "heavy"), [(["--help"], "numba sklearn numpy polars"), (["find", "home.csv"], "sklearn pandas")]
)
def test_commands_import_only_what_they_need(log, words, heavy):
    code = f"import sys, logmark.cli; logmark.cli.main({words})"
    code += f"; assert not {set(heavy.split())} & {{*sys.modules}}"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
