"""Verdicts that are saved in an output folder, through reruns and upgrades."""

import gzip
import os
import shlex
import shutil

import numpy as np
import polars as pl
import pytest

import logmark
from logmark.landmarks.feedback.verdicts import Verdict, VerdictRows
from logmark.logs import simulate_phone
from logmark.report import render
from logmark.workflow.open_folder import OpenFolder
from logmark.workflow.rerun_command import rerun_command
from tests.landmarks.moments import said
from tests.models.make import FOLDER


def judge(run, moment, choice=None, name=None):
    return run.judge(VerdictRows([Verdict(moment.entity, moment.start, moment.end, choice, name)]))


def opinions(findings):
    own = [m for m in findings.moments if m.verdict or (m.name and m.name_is_own)]
    return [
        (m.entity, m.verdict, m.name if m.name_is_own else None) for m in sorted(own, key=lambda m: m.start)
    ]


@pytest.fixture(scope="module")
def people():
    logs = [simulate_phone(21, step_seconds=1800, random_state=seed)[0] for seed in (0, 1)]
    return pl.concat(log.with_columns(who=pl.lit(who)) for log, who in zip(logs, ["=a", "007"], strict=True))


def test_a_folder_gives_the_page_of_its_run(people, tmp_path):
    found = logmark.find(people, by="who", top=7, out=tmp_path)
    before = {path.name: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    run = OpenFolder(tmp_path)
    run.export()
    assert render(run.current()) == render(found)
    assert {path.name: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == before


def test_the_viewer_ranks_as_find_does_and_a_grown_log_keeps_its_verdicts(people, tmp_path):
    early = people.filter(pl.col("time") < pl.col("time").quantile(0.7))
    first, second, third = logmark.find(early, by="who", out=tmp_path, top=5).moments[:3]
    run = OpenFolder(tmp_path)
    judge(run, first, "keep", "N/A")
    judge(run, second, "dismiss")
    judge(run, third, "dismiss")
    taught = judge(run, third)
    assert len(opinions(taught)) == 2
    assert logmark.find(early, by="who", out=tmp_path, top=5).landmarks.equals(taught.landmarks)
    grown = logmark.find(people, by="who", out=tmp_path)
    assert opinions(grown) == opinions(run.current()) == opinions(taught)
    assert "saved-verdicts.csv" in grown.notes[-1]
    with pytest.raises(logmark.InputError, match="--by who"):
        logmark.find(people, out=tmp_path)


def test_of_the_saved_verdicts_and_a_file_the_newer_holds(people, tmp_path):
    log, out, file = people.filter(who="007").drop("who"), tmp_path / "out", tmp_path / "verdicts.csv"
    first, second = logmark.find(log, out=out).moments[:2]
    said((first, "dismiss"), (second, "keep")).write_csv(file)
    os.utime(file, (0, 0))
    judge(OpenFolder(out), first, "keep")
    assert [each[1] for each in opinions(logmark.find(log, out=out, feedback=file))] == ["keep", "keep"]
    os.utime(file, (2**32, 2**32))
    newer = opinions(logmark.find(log, out=out, feedback=file))
    assert {each[1] for each in newer} == {"keep", "dismiss"}
    assert opinions(OpenFolder(out).current()) == opinions(logmark.find(log, out=out)) == newer


def test_another_log_neither_takes_nor_destroys_them(people, tmp_path):
    for name, who in ("ann", "=a"), ("bo", "007"):
        people.filter(who=who).drop("who").write_parquet(tmp_path / f"{name}.parquet")
    first = logmark.find(tmp_path / "ann.parquet", out=tmp_path).moments[0]
    judge(OpenFolder(tmp_path), first, "keep")
    with pytest.raises(logmark.InputError, match="another log, 'ann'"):
        logmark.find(tmp_path / "bo.parquet", out=tmp_path)
    assert len(opinions(OpenFolder(tmp_path).current())) == 1
    logmark.find(tmp_path / "bo.parquet", out=tmp_path, feedback=tmp_path / "saved-verdicts.csv")


def test_a_folder_of_the_first_release_opens_and_can_be_taught(tmp_path):
    folder = shutil.copytree(FOLDER / "format1/folder", tmp_path / "folder")
    without_report = OpenFolder(folder).current()
    assert "party" in render(without_report)
    (folder / "report.html").write_bytes(gzip.decompress((folder / "report.html.gz").read_bytes()))
    old, run = pl.read_parquet(folder / "episodes.parquet").sort("start", "person"), OpenFolder(folder)
    found = run.current()
    assert [each[1:] for each in opinions(found)] == [
        ("keep", "party"),
        ("keep", '=Zoë, "the do"'),
        ("dismiss", None),
    ]
    assert (found.title, len(found.weeks) > 6, found.notes[0][:15]) == ("people", True, "Read 1,008 rows")
    for moment in found.moments[: found.count]:
        curve = next(reason.curve for reason in moment.clues if reason.channel.name == "room_noise")
        inside = (curve.times >= moment.start) & (curve.times < moment.end)
        assert (curve.observed - curve.high)[inside].max() > 0
    assert opinions(without_report) == opinions(found)
    dismissed = next(moment for moment in found.moments if moment.verdict == "dismiss")
    taught = judge(run, dismissed, name="gig")
    assert (
        next(m.rank for m in taught.moments if m.start == dismissed.start and m.name == "gig") <= taught.count
    )
    run.export()
    new = pl.read_parquet(folder / "episodes.parquet").sort("start", "person")
    assert new.select("start", "end", "peak", "reasons").equals(old.select("start", "end", "peak", "reasons"))
    np.testing.assert_allclose(
        *(np.linalg.norm((p := t["point"].to_numpy()) - p[0], axis=1) for t in (new, old)), atol=0.01
    )
    assert opinions(OpenFolder(folder).current()) == opinions(taught)


def test_the_command_to_repeat_a_run_is_whole_and_stays_text(tmp_path):
    options = {
        "by": "who is",
        "labels": "it's; $(x).csv",
        "top": 5,
        "time": ("date", "hour"),
        "na": ("-999",),
    }
    options |= {"groups": {"room": ["a*", "b"]}, "types": None, "ignore": (), "min_duration": "1h"}
    assert shlex.split(rerun_command(["a b.csv", "-c.csv"], options)) == [
        *(
            "logmark",
            "find",
            "a b.csv",
            "./-c.csv",
            "--by",
            "who is",
            "--labels",
            "it's; $(x).csv",
            "--top",
            "5",
        ),
        *("--time", "date", "--time", "hour", "--na=-999", "--group", "room=a*", "--group", "room=b"),
        *("--min-duration", "1h", "--feedback", "verdicts.csv"),
    ]
    frame = pl.DataFrame({"secret": [1]})
    assert rerun_command(frame, {"by": "who", "labels": frame}) == (
        "logmark.find(log, by='who', labels=labels, feedback='verdicts.csv')"
    )
