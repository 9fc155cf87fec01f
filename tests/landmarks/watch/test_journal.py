"""A service's messages, as journalctl prints them."""

import io
import json
import os
from datetime import UTC, timedelta

import numpy as np
import pytest

import logmark
from benchmarks.simulated import START
from logmark.landmarks import Watcher
from tests.landmarks.watch.streams import at, of_kind, span, spans, watched

HOUR = 3600
LAYOUTS = {
    "json": lambda time, text: json.dumps(
        {"__REALTIME_TIMESTAMP": str(int(time.replace(tzinfo=UTC).timestamp() * 1e6)), "MESSAGE": text}
    ),
    "short-iso": lambda time, text: f"{time:%Y-%m-%dT%H:%M:%S}+0000 web app[7]: {text}",
    "short": lambda time, text: f"{time:%b %d %H:%M:%S} web app[7]: {text}",
}
SECONDS = np.sort(np.random.default_rng(0).integers(0, 12 * 86_400, 16_000)).tolist()
# It is idle every night.
TIMES = [time for second in SECONDS if (time := START + timedelta(seconds=second)).hour >= 5]


def journal(start, end, layout="short-iso", failing=lambda _: False):
    return [
        LAYOUTS[layout](time, "no space left on /var" if failing(time) else f"job {time.second} done")
        for time in TIMES
        if start <= time < end
    ]


def learned(folder, layout="short-iso"):
    (folder / "app.log").write_text("\n".join(journal(START, at(9), layout)))
    return logmark.find(folder / "app.log", step="15m", year=2023).model


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return learned(tmp_path_factory.mktemp("journal"))


@pytest.mark.parametrize("layout", ["json", "short-iso"])
def test_a_message_never_seen_is_told_once(tmp_path, layout):
    model = learned(tmp_path, layout)
    lines = journal(at(9), at(12), layout, lambda time: time.hour in (10, 11))
    events = watched(model, lines)
    assert [event["reasons"] for event in events] == [
        "message 'no space left on /var' for the first time"
    ] * 2
    assert spans(events) == [span(at(9, 10), 2)]
    assert watched(model, lines, 170) == events


def test_without_a_model_messages_are_learned_first():
    lines = journal(START, at(5), failing=lambda time: time > at(3, 10) and time.hour == 10)
    told = [
        event["start"] for event in of_kind(watched(None, lines), "open") if "message '" in event["reasons"]
    ]
    assert told == [at(3, 10).isoformat()]


def test_the_wall_clock_tells_an_idle_night_from_a_dead_service(model):
    watcher = Watcher(model)
    assert watcher.feed(journal(at(9), at(10))) + watcher.wait(4 * HOUR) == []
    assert watcher.feed(journal(at(10), at(10, 12))) == []
    (opened,) = watcher.wait(2 * HOUR)
    assert watcher.wait(3 * HOUR) == []
    (closed,) = watcher.feed(journal(at(10, 15), at(11)))
    assert (closed["id"], spans([closed])) == (opened["id"], [span(at(10, 12), 3)])


def test_rows_that_a_pipe_repeats_after_a_restart_count_once(model, tmp_path):
    def run(end, name):
        pipe = io.BytesIO("\n".join([*journal(at(9), end), ""]).encode())
        assert list(logmark.watch(pipe, model, checkpoint=tmp_path / name)) == []
        return logmark.load(tmp_path / name).entities[None].history.store.values

    run(at(9, 12.2), "twice")
    np.testing.assert_array_equal(run(at(10), "twice"), run(at(10), "once"))


def test_lines_without_a_year_take_it_from_the_option_or_the_file(tmp_path, command):
    logmark.save(learned(tmp_path, "short"), tmp_path / "model")
    (path := tmp_path / "app.log").write_text(
        "\n".join(journal(at(9), at(10), "short", lambda t: t.hour == 10))
    )
    words = "watch", path, "--model", tmp_path / "model", "--no-follow"
    assert at(9, 10).isoformat() in (printed := command(*words, "--year", "2023"))
    os.utime(path, (at(40).timestamp(),) * 2)
    assert command(*words) == printed
