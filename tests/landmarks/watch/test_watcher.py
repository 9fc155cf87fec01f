import gzip
import json
import os
import subprocess
import sys
import time
from datetime import datetime, timedelta

import polars as pl
import pytest

import logmark
from benchmarks.simulated import START, planted, wide_log
from benchmarks.workspace import ROOT
from logmark.landmarks import Watcher
from logmark.logs import simulate_phone

DAY = 96
TIMES = [START + timedelta(days=day, hours=18) for day in range(47, 160, 16)]


@pytest.fixture(scope="module")
def log():
    return wide_log(160 * DAY, 900)


@pytest.fixture(scope="module")
def model(log):
    return logmark.find(log.head(42 * DAY)).model


@pytest.fixture(scope="module")
def later(log):
    for at, start in enumerate(TIMES):
        log = planted(log, start, column=f"c{at % 6}")
    return log.slice(42 * DAY)


def lines_of(frame):
    return frame.write_csv().splitlines()


def watched(model, lines, size=100_000):
    watcher = Watcher(model)
    return [
        event for at in range(0, len(lines), size) for event in watcher.feed(lines[at : at + size])
    ] + watcher.close()


def of_kind(events, kind):
    return [event for event in events if event["event"] == kind]


def test_landmarks_open_and_close_with_their_ends(model, later):
    events = watched(model, lines_of(later))
    assert [event["event"] for event in events] == ["open", "close"] * len(TIMES)
    assert [event["id"] for event in events[::2]] == [event["id"] for event in events[1::2]]
    for event, start in zip(events[1::2], TIMES, strict=True):
        assert (event["start"], event["end"]) == (start.isoformat(), (start + timedelta(hours=3)).isoformat())


def test_a_landmark_opens_while_it_is_going_on(model, later):
    so_far = later.filter(pl.col("time") <= TIMES[0] + timedelta(hours=1))
    assert [event["event"] for event in Watcher(model).feed(lines_of(so_far))] == ["open"]


def test_batches_json_and_checkpoints_make_no_difference(model, later, tmp_path):
    lines = lines_of(later.head(25 * DAY))
    expected = watched(model, lines)
    assert watched(model, lines, 53) == expected
    assert watched(model, later.head(25 * DAY).write_ndjson().splitlines()) == expected
    watcher, events = Watcher(model), []
    for at in range(0, len(lines), 280):
        events += watcher.feed(lines[at : at + 280])
        logmark.save(watcher, tmp_path / "state")
        watcher = logmark.load(tmp_path / "state")
    assert events + watcher.close() == expected


def test_bad_and_late_lines_are_reported_and_skipped(model, later):
    lines = lines_of(later.head(10 * DAY))
    events = watched(model, [*lines[:300], "garbage", lines[5], *lines[300:]])
    assert [event["message"][:16] for event in of_kind(events, "skipped")] == [
        "Skipped line 301",
        "Skipped line 302",
    ]
    assert events[2:] == watched(model, lines)


def test_the_state_does_not_grow(model, later):
    watcher, lines, sizes = Watcher(model), lines_of(later), []
    for at in range(0, len(lines), 30 * DAY):
        watcher.feed(lines[at : at + 30 * DAY])
        sizes.append(len(watcher.entities[None].history.store))
    assert max(sizes) <= 130 * DAY


@pytest.mark.parametrize("changed", [pl.col("c1") + 5, pl.col("c1").shift(DAY // 3), pl.col("c1") * 3])
@pytest.mark.xfail(reason="a routine learned from one week gives a stray alarm")
def test_a_lasting_change_is_told_once_and_then_it_is_quiet(log, model, changed):
    new = log.with_columns(
        c1=pl.when(pl.col("time") >= datetime(2023, 3, 15, 10)).then(changed).otherwise("c1")
    )
    events = watched(
        model, lines_of(planted(new, datetime(2023, 5, 10, 12), size=30, column="c1").slice(42 * DAY))
    )
    assert [(event["start"][:10], event["channels"]) for event in of_kind(events, "change")] == [
        ("2023-03-15", ["c1"])
    ]
    after = [event["start"] for event in of_kind(events, "close") if event["start"] > "2023-03-27"]
    assert after == ["2023-05-10T12:00:00"]
    assert min(event["score"] for event in of_kind(events, "close")) > 1


def test_a_new_person_is_learned_on_the_way(log, later):
    model = logmark.find(log.head(14 * DAY).with_columns(who=pl.lit("ann")), by="who").model
    events = of_kind(watched(model, lines_of(later.with_columns(who=pl.lit("bob")))), "close")
    assert {(start.isoformat(), "bob") for start in TIMES[1:]} <= {(e["start"], e["entity"]) for e in events}
    assert len(events) <= len(TIMES) + 3


def test_a_new_place_is_new_only_once():
    model = logmark.find(simulate_phone(landmarks=())[0]).model
    log, events = simulate_phone(7, landmarks=["new place"], gaps=0, random_state=1)
    again = log.with_columns(pl.col("time") + timedelta(days=7))
    closed = of_kind(watched(model, lines_of(pl.concat([log, again]))), "close")
    told = [event["start"][:10] for event in closed if "first time" in event["reasons"]]
    assert told == [events["start"][0].date().isoformat()]
    assert any("no part of the routine" in event["reasons"] for event in closed)


def test_a_model_learned_from_labels_is_followed(log, later):
    early = [START + timedelta(days=day, hours=18) for day in range(3, 42, 5)]
    for start in early:
        log = planted(log, start)
    labels = pl.DataFrame({"start": early, "end": [start + timedelta(hours=3) for start in early]})
    model = logmark.find(log.head(42 * DAY), labels=labels).model
    closed = of_kind(watched(model, lines_of(later.slice(4 * DAY, 3 * DAY))), "close")
    assert [event["start"][:13] for event in closed] in ([TIMES[0].isoformat()[:13]], ["2023-02-18T17"])


@pytest.mark.xfail(reason="repeats are still alarms")
def test_it_finds_most_of_what_find_does():
    path = ROOT / "examples" / "airports.csv.gz"
    findings = logmark.find(path)
    closed = of_kind(
        watched(findings.model, gzip.decompress(path.read_bytes()).decode().splitlines()), "close"
    )
    top = [
        (a.isoformat(), b.isoformat()) for a, b in findings.landmarks.head(20).select("start", "end").rows()
    ]
    assert sum(any(e["start"] < end and e["end"] > start for e in closed) for start, end in top) >= 16
    assert len(closed) < 2 * findings.count


def test_a_growing_file_is_followed_through_a_half_line_and_a_rotation(model, later, tmp_path, monkeypatch):
    path, text = tmp_path / "log.csv", later.head(12 * DAY).write_csv()
    path.write_text(text[:5003])

    def grow():
        path.write_text(text[:9000])
        yield
        path.write_text(text)  # just before it is rotated
        path.rename(tmp_path / "old.csv")
        later.slice(12 * DAY, 14 * DAY).write_csv(path)
        yield
        raise KeyboardInterrupt

    steps, events = grow(), []
    monkeypatch.setattr(time, "sleep", lambda _: next(steps))
    with pytest.raises(KeyboardInterrupt):
        events.extend(logmark.watch(path, model))
    assert events == watched(model, lines_of(later.head(26 * DAY)))


def test_the_command_reads_a_pipe_and_refuses_another_models_checkpoint(log, model, later, tmp_path, command):
    logmark.save(model, tmp_path / "model")
    words = ["watch", "--model", tmp_path / "model", "--checkpoint", tmp_path / "state"]
    text = later.head(10 * DAY).write_csv()
    done = subprocess.run(
        [sys.executable, "-m", "logmark", *words], input=text, capture_output=True, text=True
    )
    assert [json.loads(line) for line in done.stdout.splitlines()] == watched(model, text.splitlines())
    logmark.save(logmark.find(log.head(9 * DAY)).model, tmp_path / "model")
    assert "another model" in command(*words, status=1)


@pytest.mark.skipif(os.name != "posix", reason="needs kill -9")
def test_after_being_killed_it_resumes_and_loses_nothing(model, later, tmp_path):
    logmark.save(model, tmp_path / "model")
    path, text, printed = tmp_path / "log.csv", later.write_csv(), []
    words = [
        sys.executable,
        "-m",
        "logmark",
        "watch",
        path,
        "--model",
        tmp_path / "model",
        "--checkpoint",
        tmp_path / "state",
    ]
    for share, pause in (0.3, 0.0), (0.6, 0.02), (0.9, 0.3):
        path.write_text(text[: int(share * len(text))])
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
            printed.append(process.stdout.readline())
            time.sleep(pause)
            process.kill()
            printed += process.stdout.readlines()
    path.write_text(text)
    last = subprocess.run(
        [*words, "--no-follow"], capture_output=True, text=True, check=True
    ).stdout.splitlines(True)
    expected = [json.dumps(event) + "\n" for event in watched(model, text.splitlines())]
    assert list(dict.fromkeys(printed + last)) == expected
