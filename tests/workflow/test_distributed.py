"""`find` on a cluster gives what it gives on one machine."""

import os
import re
import shlex
import signal
import socket
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import logmark
from benchmarks.workspace import ROOT
from logmark._core.errors import InputError, LogmarkError
from logmark.logs import ReadOptions, read_log, simulate_phone
from logmark.workflow import distributed as _cluster
from tests.logs.samples import Inline

START = datetime(2024, 3, 4)


def person(name, seed=0, days=6, minutes=30, **columns):
    """A small log. A column is a constant, or a function of the generator and the length."""
    rng, size = np.random.default_rng(seed), days * 1440 // minutes
    warmth = np.sin(np.arange(size) * minutes / 1440 * 2 * np.pi) + rng.normal(0, 0.2, size)
    warmth[size // 2 : size // 2 + 6] += 5
    table = {
        "time": [START + timedelta(minutes=minutes * at) for at in range(size)],
        "person": name,
        "warmth": warmth.round(3),
        "glow": (warmth + rng.normal(0, 0.3, size)).round(3),
        "hum": rng.normal(size=size).round(3),
    }
    return pl.DataFrame(table | {k: v(rng, size) if callable(v) else v for k, v in columns.items()})


def among(*levels, p=None):
    return lambda rng, size: rng.choice(levels, size, p=p)


def phone(name, seed):
    log, _ = simulate_phone(7, step_seconds=900, landmarks=["new place"] * seed, gaps=1, random_state=seed)
    return log.with_columns(person=pl.lit(name))


def events(name, seed, size, *kinds):
    rng = np.random.default_rng(seed)
    times = [START + timedelta(seconds=int(at)) for at in np.sort(rng.uniform(0, 8 * 86400, size))]
    return pl.DataFrame({"time": times, "person": name, "event": rng.choice(kinds, size)})


def long(log):
    return log.unpivot(index=["time", "person"], variable_name="sensor").sort("time", maintain_order=True)


def jittered(log):
    return log.with_columns(pl.col("time") - pl.duration(seconds=pl.int_range(pl.len()) % 2))


def mixed():
    """Different levels and places, a constant and an absent column, shared files and shared people."""
    ann, bob, cy, dee = (phone(name, seed) for seed, name in enumerate(["ann", "bob", "cy", "dee"]))
    bob = bob.with_columns(pl.col("phone_app").replace("chat", "maps"), phone_screen=0)
    return {
        "dee": dee.drop("surroundings_noise_db"),
        "early": pl.concat([ann.head(300), cy]),
        "bob": bob,
        "late": ann.tail(-280),
        "brief": phone("eve", 0).head(10),
    }


def write(folder, frames):
    paths = [folder / (name if "." in name else f"{name}.csv") for name in frames]
    for path, frame in zip(paths, frames.values(), strict=True):
        path.parent.mkdir(exist_ok=True)
        frame.write_parquet(path) if path.suffix == ".parquet" else frame.write_csv(path)
    return paths


def assert_same(found, local):
    assert found.model.schema == local.model.schema
    assert found.notes == local.notes
    assert found.fingerprint == local.fingerprint
    assert len(local.landmarks)
    assert_frame_equal(found.landmarks, local.landmarks, check_exact=True)
    assert_frame_equal(found.scores, local.scores, check_exact=True)


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    """Files, and what one machine finds in them."""
    paths = write(tmp_path_factory.mktemp("people"), mixed())
    return paths, logmark.find(paths, by="person")


def test_gives_the_local_findings(cluster, people):
    paths, local = people
    done = []
    found = logmark.find(paths, by="person", scheduler=cluster, progress=lambda at, _: done.append(at))
    assert_same(found, local)
    assert any("eve" in note for note in found.notes)
    assert done == sorted(done)
    assert cluster.status == "running"


def test_context_is_told_as_on_one_machine(cluster, tmp_path):
    def north(_, size):
        return np.where(abs(np.arange(size) - size // 2) < 20, 51.5, 53.8)

    paths = write(tmp_path, {name: person(name, days=20, lat=north, lon=-0.12) for name in "ab"})
    local = logmark.find(paths, by="person", top=4)
    assert "London" in local.landmarks["context"]
    assert_frame_equal(logmark.find(paths, by="person", top=4, scheduler=cluster).landmarks, local.landmarks)


def test_its_model_applies_to_later_logs_here_and_there(cluster, people, tmp_path):
    paths, local = people
    logmark.find(paths, by="person", scheduler=cluster, out=tmp_path / "out")
    later = {
        name: phone(name, seed).with_columns(
            pl.col("phone_app").replace("video", app), extra=pl.col("phone_data_mb")
        )
        for name, seed, app in [("bob", 3, "news"), ("ann", 2, "games"), ("zed", 1, "bank")]
    }
    paths, model = write(tmp_path, later), tmp_path / "out" / "model.logmark"
    expected = logmark.find(paths, model=local.model, top=6)
    assert_same(logmark.find(paths, model=model, top=6), expected)
    assert_same(logmark.find(paths, model=model, top=6, scheduler=cluster), expected)


def test_the_command_in_the_docs_writes_the_local_files(cluster, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # not the workers' folder
    write(tmp_path, {f"logs/{name}": person(name, seed) for seed, name in enumerate("abc")})
    [line] = re.findall(r"^logmark find .*--scheduler.*$", (ROOT / "docs" / "cluster.md").read_text(), re.M)
    *words, flag, _ = shlex.split(line)[1:]
    words = [each for word in words for each in sorted(map(str, Path().glob(word))) or [word]]
    printed = command(*words, flag, cluster.scheduler.address, "--out", "there")
    assert printed.replace("there", "here") == command(*words, "--out", "here")
    for name in "landmarks.csv", "scores.csv":
        assert (tmp_path / "there" / name).read_text() == (tmp_path / "here" / name).read_text()


def test_a_model_learned_from_labels_applies(cluster, tmp_path):
    paths = write(tmp_path, {name: person(name, seed, days=10) for seed, name in enumerate("abc")})
    labels = pl.DataFrame({"person": list("abc"), "start": "2024-03-09 00:00", "end": "2024-03-09 03:00"})
    model = logmark.find(paths, by="person", labels=labels).model
    assert_same(
        logmark.find(paths, model=model, top=3, scheduler=cluster), logmark.find(paths, model=model, top=3)
    )


def test_bad_files_are_named(cluster, command, tmp_path):
    [good] = write(tmp_path, {"good": person("a")})
    (tmp_path / "bad.csv").write_text("person,colour\nb,red\nb,blue\n")
    for name, message in ("gone.csv", r"A worker on .* cannot see .*gone\.csv"), ("bad.csv", "bad: .*--time"):
        words = good, tmp_path / name, "--by", "person", "--out", tmp_path / "out"
        printed = command("find", *words, "--scheduler", cluster.scheduler.address, status=1)
        assert re.search(message, " ".join(printed.split()))
    assert not (tmp_path / "out").exists()


def test_a_failed_run_leaves_nothing_on_the_workers(cluster, people, tmp_path):
    with pytest.raises(InputError, match="cannot see") as failure:
        logmark.find([*people[0], tmp_path / "gone.csv"], by="person", scheduler=cluster)
    assert failure.traceback
    deadline = time.monotonic() + 20
    while any(str(key).startswith("logmark") for key in cluster.who_has()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_workers_with_another_release_are_refused(cluster, monkeypatch):
    monkeypatch.setattr(cluster, "run", lambda *_, **__: {"there": "0.0.0"})
    with pytest.raises(InputError, match="worker at there has logmark 0"):
        logmark.find("a.csv", by="person", scheduler=cluster)


def test_survives_a_killed_worker(cluster, people):
    paths, local = people
    before, killed = cluster.run(os.getpid), []

    def kill_one(done, _):
        if done >= 35 and not killed:  # the workers hold timelines by now
            held = cluster.has_what()
            killed.append(before[max(held, key=lambda worker: len(held[worker]))])
            os.kill(killed[0], signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

    try:
        assert_same(logmark.find(paths, by="person", scheduler=cluster, progress=kill_one), local)
    finally:
        cluster.wait_for_workers(2, timeout=60)
    assert killed[0] not in cluster.run(os.getpid).values()


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(_cluster, "CONNECT", 0.3)
    with socket.socket() as closed:  # ours, and not listening
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at {address}"):
            logmark.find("a.csv", by="person", scheduler=address)


def test_a_cluster_that_has_no_workers_or_loses_them(monkeypatch, tmp_path):
    import distributed

    monkeypatch.setattr(_cluster, "CONNECT", 0.5)
    monkeypatch.setattr(_cluster, "FIRST_WORKER", 0.1)
    monkeypatch.setattr(_cluster, "PATIENCE", 0)
    paths = write(tmp_path, {"a": person("a")})
    ports = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        distributed.LocalCluster(n_workers=0, processes=False, protocol="tcp", **ports) as empty,
        distributed.Client(empty, set_as_default=False) as client,
    ):
        with (
            pytest.warns(UserWarning, match="Waiting"),
            pytest.raises(InputError, match=r"no workers.*: dask worker tcp://127"),
        ):
            logmark.find(paths, by="person", scheduler=client)
        with monkeypatch.context() as patch:
            patch.setattr(_cluster._Workers, "await_first", lambda *_: None)  # as if one had just left
            with pytest.raises(LogmarkError, match="Every worker has left"):
                logmark.find(paths, by="person", scheduler=client)
        monkeypatch.undo()
        empty.adapt(minimum=0, maximum=1, interval="200ms")
        assert logmark.find(paths, by="person", top=1, scheduler=client).count == 1
    with pytest.raises(InputError, match="client is closed"):
        logmark.find(paths, by="person", scheduler=client)


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (person("a"), {"by": "person"}, "paths of files"),
        ([], {"by": "person"}, "No log"),
        ("a.csv", {}, "Add --by"),
        ("a.csv", {"by": "person", "labels": "b.csv"}, "one machine, then apply that with --model"),
        ("a.csv", {"by": "person", "step": "7m"}, "--step"),
        ("a.csv", {"by": "person"}, "takes an address"),
    ],
)
def test_refusals_come_before_any_connection(log, options, message):
    with pytest.raises(InputError, match=message):
        logmark.find(log, scheduler="", **options)


def test_without_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(LogmarkError, match=r"pip install .*cluster"):
        logmark.find("a.csv", by="person", scheduler="")


def two(first, second):
    return {"b": person("b", 1, **first), "a": person("a", 2, **second)}


WEATHER = person("", 5).select("time", rain="hum", wind="glow")
CASES = {
    "flag or count": (two({"x": among(0, 1)}, {"x": among(0, 1, 2, 5)}), {}),
    "count or measurement": (two({"x": among(0, 3, 9)}, {"x": among(0.5, 3.0)}), {}),
    "low or high numbers": (two({"x": among(*range(900))}, {"x": among(*range(5000, 6000))}), {}),
    "two constants": (two({"x": 0, "y": "red", "z": 7}, {"x": 1, "y": "blue", "z": 7}), {}),
    "numbers or words": (two({"x": among(1, 2, 3)}, {"x": among("few", "many")}), {}),
    "fractions or words": (two({"x": among(0.5, 1.5)}, {"x": among("low", "high")}), {}),
    "levels": (two({"x": among("Red", "tan", p=[0.9, 0.1])}, {"x": among("red", "blue")}), {}),
    "total": (two(*[{"x": lambda rng, size: rng.poisson(3, size).cumsum()}] * 2), {}),
    "row numbers and text": (
        two(*[{"n": lambda _, n: range(n), "t": lambda _, n: [f"w{i}" for i in range(n)]}] * 2),
        {},
    ),
    "absent column": (two({"x": among(1.5, 2.5)}, {"y": among(0, 1)}), {"types": {"x": "category"}}),
    "other spelling": (two({"Room temp": among(1.5, 2.5)}, {"room_temp": among(1.5, 3.5)}), {}),
    "one stays put": (two({"lat": among(48.85, 48.95), "lon": 2.35}, {"lat": 40.75, "lon": 3.55}), {}),
    "options": (
        two({"x": among(1, -9)}, {"y": among(0, 1)}),
        {"ignore": "y", "na": "-9", "groups": {"g": "h*"}},
    ),
    "no reading": (two({"x": among(1.5, 2.5, -999)}, {"x": lambda _, n: [-999.0, *[1.5] * (n - 1)]}), {}),
    "units": (two({"x": among("1.5 kW", "2.5 kW")}, {"x": among("800 W", "950 W")}), {}),
    "marks": (two(*[{"x": lambda _, n: ["x", None, None] * (n // 3)}] * 2), {}),
    "weeks": (two({}, {}), {"step": "7d"}),
    "absent place": (two({"lat": among(48.85, 48.95), "lon": 2.35}, {}), {}),
    "absent and slower": (
        {n: person(n, minutes=m, **x) for n, m, x in [("a", 10, {"x": among(2.5, 3)}), ("b", 60, {})]},
        {},
    ),
    "steps": ({n: person(n, m, minutes=m) for n, m in zip("abc", (10, 60, 30), strict=True)}, {}),
    "given step": (two({}, {}), {"step": "2h", "tz": "Europe/Paris"}),
    "jitter": ({"a": person("a"), "b": jittered(person("b", 1))}, {}),
    "events": ({"a": events("a", 0, 300, "call", "text"), "b": events("b", 1, 9000, "text", "mail")}, {}),
    "long": ({"b": long(person("b", x=among(1.5, 2.5))), "a": long(person("a", 1, y=among(0.0, 1.0)))}, {}),
    "by file": ({f"{n}/log": person(n, i).drop("person") for i, n in enumerate("ba")}, {"by": "file"}),
    "by folder": (
        {
            f"{n}/{day}": part
            for i, n in enumerate("ba")
            for day, part in enumerate(person(n, i).drop("person").iter_slices(500))
        },
        {"by": "folder"},
    ),
    "weather for all": (two({}, {}) | {"weather": WEATHER}, {}),
    "empty file": (two({}, {}) | {"c": person("c").clear()}, {}),
    "one ends too soon": (two({}, {}) | {"c": person("c", days=1)}, {"start": "2024-03-06"}),
    "one has a zone": (
        {"a.parquet": person("a").with_columns(pl.col("time").dt.replace_time_zone("Asia/Seoul"))}
        | {"b": WEATHER.with_columns(person=pl.lit("b"))},
        {},
    ),
    "two devices": (
        {f"phone_{n}": person(n, i) for i, n in enumerate("abc")}
        | {f"watch_{n}": person(n, 7).select("person", "hum", pulse="glow", at="time") for n in "bc"},
        {"time": ["time", "at"]},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_merged_reading_is_the_local_one(case, tmp_path):
    frames, options = CASES[case]
    paths = write(tmp_path, frames)
    local = read_log(paths, ReadOptions(**{"by": "person"} | options))
    whole, timelines = Inline().read(paths, **options)
    assert whole.schema == local.schema
    assert whole.notes == local.notes
    assert len(timelines) == len(local.timelines)
    for expected in local.timelines:
        np.testing.assert_array_equal(timelines[expected.entity].clock, expected.clock)
        np.testing.assert_array_equal(timelines[expected.entity].values, expected.values)


def test_merging_reads_a_persons_only_file_once(tmp_path):
    workers = Inline()
    workers.read(write(tmp_path, CASES["levels"][0]))
    assert workers.reads == 2


def dated(log, pattern):
    return log.with_columns(pl.col("time").dt.strftime(pattern))


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        (two({}, {}), {"by": "who"}, "Unknown --by column"),
        (two({}, {}), {"types": {"nothing": "flag"}}, "Unknown --type column"),
        (two({}, {}), {"groups": {"g": "nothing"}}, "matches no channel"),
        (two({}, {}), {"start": "2030-01-01"}, "No row lies between"),
        (two({}, {}) | {"north": WEATHER, "south": WEATHER.with_columns(-pl.col("rain"))}, {}, "one file"),
        (
            {
                "a": dated(person("a", days=14), "%d/%m/%Y %H:%M"),
                "b": dated(person("b", days=14), "%m/%d/%Y %H:%M"),
            },
            {},
            "--time-format",
        ),
    ],
)
def test_merging_refuses_and_names_the_option(frames, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Inline().read(write(tmp_path, frames), **options)


def test_merging_refuses_a_part_without_its_header(tmp_path):
    log, paths = person("a"), [tmp_path / "a1.csv", tmp_path / "a2.csv"]
    log.head(100).write_csv(paths[0])
    log.slice(100).write_csv(paths[1], include_header=False)
    with pytest.raises(InputError, match=r"a2.* has no header"):
        Inline().read(paths)
