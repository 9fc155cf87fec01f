import gzip
import json
import os
import subprocess
import sys
import time

import pytest

import logmark
from tests.landmarks.watch.streams import DAY, TIMES, at, lines_of, span, spans, watched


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


@pytest.mark.parametrize("kept", ["plain", "gzipped", "twice", "deleted"])
def test_rows_rotated_away_while_it_was_down_are_read_or_missed_aloud(model, later, tmp_path, kept):
    path, log = tmp_path / "log.csv", later.head(10 * DAY)

    def run():
        return list(logmark.watch(path, model, follow=False, checkpoint=tmp_path / "state"))

    log.head(2 * DAY).write_csv(path)
    assert run() == []
    old = log.head((4 if kept == "twice" else 8) * DAY).write_csv().encode()
    if kept != "deleted":
        (tmp_path / "log.csv.2").write_bytes(gzip.compress(old) if kept == "gzipped" else old)
        os.utime(tmp_path / "log.csv.2", (0, 0))
    if kept == "twice":
        log.slice(4 * DAY, 4 * DAY).write_csv(tmp_path / "log.csv.1")
    log.slice(8 * DAY).write_csv(path)
    events = run()
    assert "cannot be found" in events[0]["message"] if kept == "deleted" else events == watched(model, log)


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs a list of open files")
def test_the_file_is_not_held_open(model, later, tmp_path):
    later.head(10 * DAY).write_csv(path := tmp_path / "log.csv")
    events = logmark.watch(path, model)
    assert next(events)["event"] == "open"
    assert str(path) not in [
        os.path.realpath(f"/proc/self/fd/{each}") for each in os.listdir("/proc/self/fd")
    ]


@pytest.mark.parametrize(
    ("write", "options"),
    [
        (lambda log, path: log.write_parquet(path), {}),
        (lambda log, path: log.write_json(path), {}),
        (lambda log, path: log.reverse().write_csv(path), {}),
        (lambda log, path: log.sample(fraction=1, shuffle=True, seed=0).write_ndjson(path), {}),
        (lambda log, path: path.mkdir() or log.write_csv(path / "a.csv"), {}),
        (lambda log, path: log.write_csv(path, line_terminator="\r"), {}),
        (lambda log, path: log.write_csv(path, line_terminator="\r\n", include_bom=True), {}),
        (lambda log, path: path.write_bytes(gzip.compress(log.write_csv().encode())), {}),
        (lambda log, path: path.write_text(log.write_csv(), "utf-16"), {"encoding": "utf-16"}),
    ],
    ids=["parquet", "json", "newest first", "shuffled", "folder", "cr", "crlf", "gzip", "utf-16"],
)
def test_it_reads_what_find_reads_and_tells_it_once(model, later, tmp_path, write, options):
    write(log := later.head(10 * DAY), path := tmp_path / "log")
    options = options | {"follow": False, "checkpoint": tmp_path / "state"}
    assert list(logmark.watch(path, model, **options)) == watched(model, log)
    assert list(logmark.watch(path, model, **options)) == []


def test_a_file_that_cannot_be_followed_says_so(model, later, tmp_path):
    later.head(2 * DAY).reverse().write_csv(path := tmp_path / "log.csv")
    assert ["not followed" in event["message"] for event in logmark.watch(path, model)] == [True]


def test_a_column_may_have_another_separator_in_its_name(log, later):
    names = {"c0": "heart; bpm"}
    model = logmark.find(log.head(42 * DAY).select("time", "c0", "c1").rename(names)).model
    assert spans(watched(model, later.head(10 * DAY).select("time", "c0", "c1").rename(names))) == [
        span(TIMES[0], 3)
    ]


@pytest.mark.parametrize("piped", [False, True])
def test_a_live_source_that_falls_silent_is_told(model, calm, tmp_path, monkeypatch, piped):
    calm.head(DAY).write_csv(path := tmp_path / "log.csv")
    real, (reader, writer) = time.monotonic, os.pipe()
    monkeypatch.setattr("logmark.landmarks.watch.follow.monotonic", lambda: real() * 20_000)
    with open(reader, "rb", buffering=0) as source, open(writer, "wb", buffering=0) as sink:
        sink.write(path.read_bytes())
        event = next(logmark.watch(source if piped else path, model))
    assert (event["type"], event["start"]) == ("silence", at(43).isoformat())


def test_a_terminal_gets_lines_to_read(model, later, tmp_path, command, monkeypatch):
    logmark.save(model, tmp_path / "model")
    later.head(10 * DAY).write_csv(path := tmp_path / "log.csv")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    opened, closed = command("watch", path, "--model", tmp_path / "model", "--no-follow").splitlines()
    assert opened.startswith("OPEN   2023-02-18 18:00  c0 ")
    assert closed.startswith("CLOSE  2023-02-18 18:00 to 21:00  c0 ")


def test_a_log_too_short_to_learn_from_says_so(calm, tmp_path):
    calm.head(100).write_csv(tmp_path / "log.csv")
    (event,) = logmark.watch(tmp_path / "log.csv", follow=False)
    assert "before a routine was learned" in event["message"]
