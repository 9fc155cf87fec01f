import os
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

import logmark
from logmark.workflow import output_folder

pytestmark = pytest.mark.skipif(os.name != "posix", reason="modes")


@pytest.fixture
def log(tmp_path):
    times = [datetime(2024, 3, 4) + timedelta(hours=n) for n in range(200)]
    pl.DataFrame({"time": times, "v": [n * 37 % 101 / 10 for n in range(200)]}).write_csv(tmp_path / "a.csv")
    (tmp_path / "a.csv").chmod(0o600)
    umask = os.umask(0o022)
    yield tmp_path / "a.csv"
    os.umask(umask)


def readable(folder):
    return {path.name for path in folder.iterdir() if path.stat().st_mode & 0o077}


def test_outputs_are_as_private_as_the_log(log, tmp_path, monkeypatch, command):
    out = tmp_path / "out"
    with monkeypatch.context() as patch:
        patch.setattr(output_folder, "is_public", lambda _: True)
        logmark.find(log, out=out)
    assert "report.html" in readable(out)
    logmark.find(log, out=out, top=3)
    command("search", out, "high", "--out", out / "found.csv")
    command("similar", out, 1, "--out", out / "similar.csv")
    assert readable(out) == set()
    assert os.umask(0o022) == 0o022


def test_a_locked_output_is_named_and_the_next_run_clears_strays(log, tmp_path, monkeypatch):
    logmark.find(log, out=(out := tmp_path / "out"))
    before, move = {path: path.read_bytes() for path in out.iterdir()}, Path.replace

    def locked(own, target):
        if target.name == "landmarks.csv":
            raise PermissionError(13, "Access is denied", str(own))
        return move(own, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", locked)
        with pytest.raises(logmark.InputError, match=r"out/landmarks\.csv, so .* Close the program"):
            logmark.find(log, out=out, top=3)
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    (out / ".report.html.0123abcd.tmp").touch()
    logmark.find(log, out=out)
    assert set(out.iterdir()) == set(before)


def test_one_private_file_makes_a_folder_private(log, tmp_path, monkeypatch):
    (tmp_path / "b.csv").write_text(log.read_text())
    monkeypatch.setattr(output_folder, "is_public", lambda path: Path(path) != log)
    logmark.find(tmp_path, out=tmp_path / "out")
    assert readable(tmp_path / "out") == set()
