import numpy as np
import polars as pl
import pytest

import logmark
from benchmarks.simulated import planted, wide_log
from logmark.landmarks import Watcher
from tests.landmarks.watch.streams import DAY, at, during, lines_of, of_kind, span, spans, watched

HOUR = 3600


@pytest.mark.parametrize(
    ("fault", "reasons"),
    [
        (lambda log, bad: log.filter(~bad), "no data for 30 hours"),
        (lambda log, bad: log.with_columns(c1=pl.when(~bad).then("c1")), "no data from c1 for 30 hours"),
        (
            lambda log, bad: log.with_columns(c1=pl.when(bad).then(10).otherwise("c1")),
            "c1 stuck at 10 for 30 hours",
        ),
    ],
    ids=["gap", "dead", "stuck"],
)
def test_a_fault_opens_within_hours_and_closes_when_data_is_back(model, calm, fault, reasons):
    log = fault(calm.head(12 * DAY), during(at(50), 30))
    events = watched(model, log)
    assert [event["event"] for event in events] == ["open", "close"]
    assert (spans(events), events[1]["reasons"]) == ([span(at(50), 30)], reasons)
    so_far = Watcher(model)
    assert len(so_far.feed(lines_of(log.filter(pl.col("time") <= at(50, 2)))) or so_far.wait(2 * HOUR)) == 1
    assert Watcher(model).feed(lines_of(log.filter(pl.col("time") <= at(50, 31)))) == events
    assert watched(model, log, 41) == events


def test_the_wall_clock_opens_the_silence_that_the_log_then_closes(model, calm):
    watcher, log = Watcher(model), calm.head(4 * DAY).filter(~during(at(44), 9))
    before = lines_of(log.filter(pl.col("time") < at(44)))
    assert watcher.feed(before) + watcher.wait(HOUR / 2) == []
    (opened,) = watcher.wait(3 * HOUR)
    assert (opened["start"], opened["type"]) == (at(44).isoformat(), "silence")
    assert watcher.wait(8 * HOUR) == []
    (closed,) = watcher.feed(lines_of(log)[len(before) :])
    assert closed == watched(model, log)[1]
    assert closed["id"] == opened["id"]


def test_rows_that_come_in_batches_are_waited_for_after_the_first_time(model, calm):
    watcher, lines, events = Watcher(model), lines_of(calm.head(2 * DAY)), []
    for first in range(0, len(lines), 16):
        events += watcher.feed(lines[first : first + 16]) + watcher.wait(4 * HOUR)
    assert [event["event"] for event in events] == ["open", "close"]


def test_a_phone_that_is_off_every_night_is_routine(log):
    log = log.head(30 * DAY).filter(pl.col("time").dt.hour() >= 7)
    model = logmark.find(log.filter(pl.col("time") < at(21))).model
    watcher = Watcher(model)
    assert watcher.feed(lines_of(log.filter(pl.col("time") >= at(21)))) + watcher.wait(7 * HOUR) == []
    assert [event["type"] for event in watcher.wait(11 * HOUR)] == ["silence"]


def test_one_machine_that_falls_silent_among_others(log):
    both = pl.concat([log.head(20 * DAY).with_columns(host=pl.lit(name)) for name in "ab"]).sort(
        "time", "host"
    )
    model = logmark.find(both.filter(pl.col("time") < at(14)), by="host").model
    lines = lines_of(
        both.filter(pl.col("time") >= at(14), (pl.col("host") == "a") | (pl.col("time") < at(19)))
    )
    watcher = Watcher(model)
    assert [(event["entity"], event["type"]) for event in watcher.feed(lines) + watcher.wait(0)] == [
        ("b", "silence")
    ]
    assert [(e["event"], e["entity"], e["start"]) for e in watched(model, lines)] == [
        (what, "b", at(19).isoformat()) for what in ("open", "close")
    ]


def test_a_nightly_job_that_does_not_run_is_told_but_not_one_that_is_late(log):
    late, missed = during(at(33), 24), during(at(36), 24)
    runs = (pl.col("time") - pl.duration(minutes=late * 15)).dt.hour() == 3
    log = log.head(40 * DAY).select("time", c0=pl.col("c0") + 30 * (runs & ~missed))
    model, rest = logmark.find(log.head(28 * DAY)).model, log.slice(28 * DAY)
    events = watched(model, rest)
    assert [(event["type"], event["start"]) for event in events] == [("missed", at(36, 3).isoformat())] * 2
    assert watched(model, rest, 13) == events


def test_a_channel_that_dies_during_its_own_landmark_is_told(model, calm):
    log = planted(calm.head(12 * DAY), at(50), 1, 15, "c1").with_columns(
        c1=pl.when(~during(at(50, 1), 9)).then("c1")
    )
    events = [event for event in watched(model, log) if event["type"] == "silence"]
    assert (len(events), spans(events)) == (2, [span(at(50, 1), 9)])


def test_a_channel_that_sticks_during_its_own_landmark_is_told(model, calm):
    log = planted(calm.head(12 * DAY), at(46), 96, 8)
    log = log.with_columns(c0=pl.when(during(at(48), 24)).then(18).otherwise("c0"))
    stuck = [event for event in watched(model, log) if event["type"] == "stuck"]
    assert [event["event"] for event in stuck] == ["open", "close"]
    assert spans(stuck) == [span(at(48), 24)]


def test_an_absence_within_the_noise_is_told_and_is_no_change():
    rng, log = np.random.default_rng(0), wide_log(70 * 24, 3600, 1)
    days = np.repeat(rng.lognormal(0, 0.5, 70), 24)
    log = log.with_columns(c0=pl.Series(1 + days * rng.exponential(size=len(log))))
    log = log.with_columns(c0=pl.when(during(at(50), 240)).then(1 + pl.col("c0") / 100).otherwise("c0"))
    model = logmark.find(log.head(42 * 24)).model
    events = watched(model, log.slice(42 * 24))
    assert not of_kind(events, "change")
    assert spans([event for event in events if event["type"] == "absence"]) == [span(at(50), 240)]
