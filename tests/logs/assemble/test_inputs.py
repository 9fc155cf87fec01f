"""Folders, zip archives and globs."""

import gzip
import io
import json
import os
import shutil
import sqlite3
import zipfile
from contextlib import closing
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import logmark
from logmark import InputError
from logmark._core.errors import LimitError
from logmark.logs import ReadOptions, read_log
from logmark.logs.assemble.file_names import title_of
from logmark.logs.formats import limits
from tests.logs import samples

FRAME = samples.wide(432).select("time", "room_temp", "room_people")
LOG, CSV = read_log(FRAME), FRAME.write_csv()


def tree(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture(params=["folder", "zip"])
def container(request, tmp_path):
    if request.param == "folder":
        return lambda files: tree(tmp_path / "all", files)
    return lambda files: tree(tmp_path, {"all.zip": zipped(files)}) / "all.zip"


def passed_over(log):
    return [note.removeprefix("Passed over ") for note in log.notes if note.startswith("Passed over")]


def fitbit(value):
    return json.dumps([{"dateTime": f"{time:%m/%d/%y %T}", "value": value} for time in FRAME["time"]])


PLAYS = json.dumps([{"endTime": f"{time:%F %R}", "msPlayed": 60_000} for time in FRAME["time"][1:]])


def test_rotated_logs_are_stacked_and_the_rest_is_told(container):
    files = {
        "room.log": FRAME[300:].write_csv(),
        "room.log.1": FRAME[100:310].write_csv(),
        "old/room.log.2.gz": gzip.compress(FRAME[:100].write_csv().encode()),
        "error.log": "",
        "secrets.txt": "swordfish\n" * 20,
        "profile.csv": "name,born\nAda,1985-02-13\n",
        "cut.json": "[{",
        "more.tar.gz": "",
        "a.JPG": "",
        "a.JPG(1).supplemental-metadata.json": "{}",
        ".hidden/b.csv": "x",
        "__MACOSX/room.log": "x",
        "all-landmarks/model.logmark": "",
        "all-landmarks/found.csv": CSV,
    }
    log = read_log(container(files))
    samples.assert_same(log, LOG)
    assert log.notes[0].startswith("Read 432 rows in 3 files")
    assert passed_over(log) == [
        "1 file that could not be read: cut.json. Give one by itself to see why.",
        "3 files with no times, or too few: error.log, profile.csv, secrets.txt.",
        "1 file to unpack first: more.tar.gz.",
        "2 files of other kinds: .jpg (1), .json (1).",
        "2 files of logmark's own: .csv (1), .logmark (1).",
    ]


def test_exports_are_joined_without_what_came_with_them(container):
    files = {
        "me/Fitbit/steps-2024-03-04.json": fitbit("7"),
        "me/Fitbit/calories-2024-03-04.json": fitbit("1"),
        "me/Fitbit/scores/score.csv": CSV,
        "me/StreamingHistory0.json": PLAYS,
        "me/SearchQueries.json": FRAME.write_json(),
        "me/room.csv": CSV,
        "me/apple_health_export/electrocardiograms/ecg.csv": CSV,
    }
    log = read_log(container(files))
    assert set(samples.kinds(log)) == {"room_temp", "room_people", "steps", "listening", "plays"}
    assert np.nansum(samples.values(log, "steps")) == 7 * 432
    assert np.nansum(samples.values(log, "listening")) == pytest.approx(431)
    assert passed_over(log)[0].startswith("3 files beside the exports: calories-2024-03-04.json, score.csv")


def test_what_is_named_too_is_read_once_and_numbered_archives_are_one(tmp_path):
    parts = {
        "t-1.zip": {"steps-1.json": fitbit("7"), "a.html": ""},
        "t-2.zip": {"b/c.csv": CSV, "a.html": ""},
    }
    tree(tmp_path, {name: zipped(files) for name, files in parts.items()} | {"own/room.csv": CSV})
    assert list(samples.kinds(read_log([tmp_path / name for name in parts]))) == ["steps"]
    log = read_log([tmp_path, tmp_path / "own", tmp_path / "own/room.csv"])
    assert list(samples.kinds(log)) == ["room_temp", "room_people", "steps"]
    assert samples.kinds(read_log(tmp_path)) == samples.kinds(log)
    assert passed_over(log)[0].startswith("1 file beside the exports: c.csv")


@pytest.mark.parametrize(
    "pattern",
    ["{}/{:%Y/%m/%d}.csv", "{}_{:%Y%m%d}.csv", "{}/{:%F %H_%M_%S}+00_00.csv", "{1:%m}/{0}-{1:%F}.csv"],
)
def test_each_device_keeps_its_daily_files(pattern, container):
    """Even devices that agree half of the time."""
    frames = {"s1": FRAME.select("time", v="room_temp")}
    frames["s2"] = frames["s1"].with_columns(pl.col("v").clip(upper_bound=5))
    files = {
        pattern.format(name, day["time"][0]): day.write_csv()
        for name, frame in frames.items()
        for day in frame.iter_slices(144)
    }
    log = read_log(container(files))
    for name, frame in frames.items():
        np.testing.assert_array_equal(samples.values(log, f"{name} v"), frame["v"])


def test_binary_formats_are_read_inside_an_archive(tmp_path):
    FRAME[:100].write_parquet(tmp_path / "a")
    FRAME[100:200].write_excel(tmp_path / "b.xlsx")
    with closing(sqlite3.connect(tmp_path / "c")) as database, database:
        database.execute("PRAGMA journal_mode=WAL")
        database.execute("CREATE TABLE log (time, room_temp, room_people)")
        database.executemany("INSERT INTO log VALUES (?, ?, ?)", FRAME[200:].cast({"time": pl.String}).rows())
    tree(
        tmp_path, {"all.zip": zipped({name: (tmp_path / name).read_bytes() for name in ("a", "b.xlsx", "c")})}
    )
    samples.assert_same(read_log(tmp_path / "all.zip"), LOG)


@pytest.mark.skipif(os.name != "posix", reason="links and pipes")
def test_links_pipes_and_odd_names(tmp_path):
    root = tree(tmp_path / "in", {"a/room.csv": CSV, "../outside.csv": samples.events().write_csv()})
    for name, target in {"a/up": "..", "a/out": tmp_path, "self": "self", "a/copy.csv": "room.csv"}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    for source in (root, root / "**/*.csv"):
        assert read_log(source).notes[0].startswith("Read 432 rows in 1 file")


def test_errors_name_the_cause(container, tmp_path):
    with pytest.raises(InputError, match=r"Found no log in .*\.jpg \(2\)"):
        read_log(container({"a.jpg": "", "b.jpg": ""}))
    with pytest.raises(InputError, match=r"b\.csv.*--encoding"):
        read_log(container({"a.txt": "x\ny", "b.csv": CSV.encode("utf-16")}))
    with pytest.raises(InputError, match="dayfirst"):
        read_log(
            container({"a.csv": CSV, "c.csv": "day,n\n" + "".join(f"{n}/1/24,{n}\n" for n in range(1, 13))})
        )


@pytest.mark.parametrize("limit", ["MOST_ENTRIES", "MOST_LOGS"])
def test_too_many_files_are_refused(limit, container, monkeypatch):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(LimitError, match="limit"):
        read_log(container(dict.fromkeys("abc", CSV)))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_expansion_adds_up_over_the_files(pack, tmp_path, monkeypatch):
    text = b"time,v\n" + b"2024-03-04,1\n" * 50_000
    tree(tmp_path, {"all.zip": zipped(dict.fromkeys("abc", pack(text)))})
    monkeypatch.setattr(limits, "ANY_EXPANSION", 1 << 20)
    with pytest.raises(LimitError, match="expands over"):
        read_log(tmp_path / "all.zip")


def test_logs_that_lie_years_apart_get_a_step_for_their_whole_span():
    late = samples.wide(432, 10, start=samples.START + timedelta(days=3650)).select("time", other="room_temp")
    assert len(read_log([samples.wide(432, 10), late]).timelines[0]) <= 300_000


def test_a_cluster_passes_over_the_same_files(tmp_path):
    files = {f"{name}.csv": FRAME.with_columns(person=pl.lit(name)).write_csv() for name in "ab"}
    root = tree(tmp_path, files | {"notes.txt": "x\ny", "cut.json": "[{", "a.pdf": ""})
    assert samples.Inline().read(root)[0].notes == read_log(root, ReadOptions(by="person")).notes


def test_a_second_run_reads_neither_results_nor_labels(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tree(tmp_path / "my.logs", {"room.csv": CSV}))
    command("find", ".")
    shutil.copytree("my.logs-landmarks", ".", dirs_exist_ok=True)
    FRAME[::20].select("time", verdict=pl.lit("keep")).write_csv("taught.csv")
    for source in (".", "**/*", ["my.logs-landmarks", "room.csv"]):
        assert logmark.find(source, feedback="taught.csv").model.schema.channels == LOG.schema.channels
    titles = map(title_of, ["*.csv", "room-*.csv", "../my.logs/", ["my.logs-landmarks", "a.csv.gz"]])
    assert list(titles) == ["my.logs", "room", "my.logs", "a"]


def test_a_glob_is_expanded_unless_a_file_has_its_name(tmp_path):
    for name in ("a", "b", "[a]"):
        samples.wide(50).write_csv(tmp_path / f"{name}.csv")

    def people(name):
        return [each.entity for each in read_log(tmp_path / name, ReadOptions(by="file")).timelines]

    assert people("?.csv") == ["a", "b"]
    assert people("[a].csv") == ["[a]"]
    with pytest.raises(InputError, match=r"\*\.txt"):
        people("*.txt")


def test_your_own_files_beside_a_zipped_export_are_read(tmp_path):
    own = {"sensors/room.csv": CSV, "mood.json": FRAME.select("time", mood="room_temp").write_json()}
    tree(tmp_path, own | {"spotify.zip": zipped({"StreamingHistory0.json": PLAYS})})
    assert {"plays", "mood", "room_temp"} <= set(samples.kinds(read_log(tmp_path)))


def test_a_glob_may_start_in_a_folder_with_brackets(tmp_path):
    tree(tmp_path, {"logs [2024]/room.csv": CSV})
    samples.assert_same(read_log(tmp_path / "logs [2024]/*.csv"), LOG)


def test_a_servers_logs_are_read_together(container):
    times = samples.events(200)["time"]
    request = '10.0.0.1 - - [{:%d/%b/%Y:%T} +0000] "GET /{} HTTP/1.1" 200 12\n'
    files = {
        "syslog": "".join(f"{time:%FT%T}+00:00 host cron[1]: it ran\n" for time in times),
        "nginx/access.log": "".join(request.format(time, "ab"[n % 2]) for n, time in enumerate(times)),
        "sensors/room.csv": CSV,
        "app.db-shm": b"\0\1\2",
    }
    log = read_log(container(files))
    assert {"messages", "events", "room_temp"} <= set(samples.kinds(log))
    assert not passed_over(log)


def test_remarks_name_their_file_and_hide_no_other_kind(container):
    days = enumerate(FRAME.with_columns(pl.col("time").dt.epoch("s")).iter_slices(48))
    files = {f"day{n}.csv": day.write_csv() + "1,2,3,4,5\n" for n, day in days}
    notes = read_log(container(files | {"a/x.txt": "x\n" * 20 + "y,z\n", "b/x.txt": ""})).notes
    assert notes[3].startswith("day0: Skipped 1 malformed line")
    assert notes[4].startswith("Times are in UTC")
    assert notes[5:] == [
        "And 8 more remarks like these.",
        "Passed over 2 files with no times, or too few: a/x.txt, b/x.txt.",
    ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "empty archive"),
        ({"b.zip": zipped({"a.csv": CSV})}, "another archive"),
        ({"a.csv": "", "b.csv": ""}, "Found no log.*a.csv, b.csv"),
    ],
)
def test_an_archive_with_no_log_says_why(files, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_log(tree(tmp_path, {"all.zip": zipped(files)}) / "all.zip")


@pytest.mark.parametrize("names", [("xaa", "xab", "xac"), ("z.csv", "a.csv", "b.csv")])
def test_parts_without_a_header_go_on_with_the_file_that_has_it(container, names):
    lines = CSV.splitlines(keepends=True)
    parts = ("".join(lines[start : start + 200]) for start in (0, 200, 400))
    samples.assert_same(read_log(container(dict(zip(names, parts, strict=True)))), LOG)


def test_a_file_without_a_header_for_the_same_times_is_another_device(container):
    other = samples.wide(432, seed=1).select(FRAME.columns).write_csv(include_header=False)
    log = read_log(container({"a.csv": CSV, "b.csv": other}))
    assert list(samples.kinds(log)) == ["room_temp", "room_people", "column 2", "column 3"]


def test_a_folder_may_be_a_person(tmp_path):
    own = {"room.csv": CSV, "music/StreamingHistory0.json": PLAYS, "music/ads.csv": CSV.replace("room", "ad")}
    files = {f"ann/{name}": content for name, content in own.items()} | {"bo.zip": zipped(own)}
    root = tree(tmp_path / "all", files | {"weather.csv": FRAME.select("time", rain="room_temp").write_csv()})
    for given in (root, [root / "ann", root / "bo.zip", root / "weather.csv"]):
        log = read_log(given, ReadOptions(by="folder", step="10m"))
        assert [timeline.entity for timeline in log.timelines] == ["ann", "bo"]
        assert set(samples.kinds(log)) == {"room_temp", "room_people", "rain", "plays", "listening"}
        assert [np.nansum(samples.values(log, "plays", at)) for at in (0, 1)] == [431, 431]
        np.testing.assert_allclose(samples.values(log, "rain", 1)[:432], FRAME["room_temp"], rtol=1e-6)
    assert read_log(root / "ann" / "room.csv", schema=log.schema).timelines[0].entity == "ann"
