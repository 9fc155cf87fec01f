"""`logmark watch`: how much of what `find` gives it finds, and how fast it reads."""

import sys
import tempfile
from datetime import timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import logmark
from benchmarks.harness import Result, run_process, timed
from benchmarks.simulated import NOISES, START, planted, wide_log
from benchmarks.workspace import DATA, ROOT
from logmark.landmarks import LandmarkModel, Watcher

TITLE = "Watching"


def agreement() -> Result:
    logs = {"airports": ROOT / "examples" / "airports.csv.gz"}
    logs |= {name: next((DATA / "logs" / name).glob("*.csv.gz")) for name in ("building", "taxi", "bike")}
    rows = []
    for name, path in logs.items():
        model = logmark.find(path).model
        landmarks = logmark.find(path, model=model).landmarks
        closed = [event for event in logmark.watch(path, model) if event["event"] == "close"]
        top = [
            (start.isoformat(), end.isoformat())
            for start, end in landmarks.head(20).select("start", "end").rows()
        ]
        found = sum(any(e["start"] < end and e["end"] > start for e in closed) for start, end in top)
        rows.append([name, len(landmarks), len(closed), f"{found} of {len(top)}"])
    return Result(
        "Agreement with find",
        "Of the first 20 landmarks that `find --model` gives on a real log, those that overlap one that "
        "`watch` closes on the same rows.",
        ["log", "find's landmarks", "watch's", "found"],
        rows,
    )


def false_alarms() -> Result:
    rates, weeks, rows = (0.01, 0.1, 1), 26, []
    for noise, (seconds, channels) in product(NOISES, [(300, 1), (3600, 6)]):
        week = 7 * 86_400 // seconds
        log = wide_log((4 + weeks) * week, seconds, channels, noise, seed=3)
        model, lines = logmark.find(log.head(4 * week)).model, log.slice(4 * week).write_csv().splitlines()
        events = [Watcher(model, sensitivity=rate).feed(lines) for rate in rates]
        opened = [round(sum(each["event"] == "open" for each in own) / weeks, 2) for own in events]
        rows.append([noise, f"{channels} of {seconds // 60} minutes", *opened])
    return Result(
        "False alarms a week",
        f"In {weeks} simulated weeks without an event, after a model of four weeks, by `--sensitivity`.",
        ["noise", "channels", *map(str, rates)],
        rows,
    )


class Case(NamedTuple):
    rows: int = 10**6
    seconds: int = 60  # in a step
    channels: int = 6
    noise: str = "normal"
    events: int = 49
    outages: bool = False  # which no repeat excuses, so that each is told
    labelled: bool = False

    def __str__(self) -> str:
        events = f"{self.events} {'outages' if self.outages else 'rises'}" + ", labels" * self.labelled
        return f"{self.rows:,} rows of {self.seconds} s, {self.channels} channels, {self.noise}, {events}"


CASES = [
    Case(),
    Case(rows=3 * 10**6, events=149),
    Case(channels=20, noise="heavy-tailed"),
    Case(seconds=300, noise="Poisson"),
    Case(rows=3 * 10**6, seconds=10),
    Case(events=700),
    Case(events=700, outages=True),
    Case(labelled=True),
    Case(events=700, labelled=True),
]


def speed() -> Result:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        path, model, state = (Path(scratch, name) for name in ("log.csv", "model", "state"))
        words = [sys.executable, "-m", "logmark", "watch", path, "--model", model, "--no-follow"]
        for case in CASES:
            log = wide_log(case.rows, case.seconds, case.channels, case.noise, seed=9)
            logmark.save(_model(log.head(42 * 86_400 // case.seconds), case.labelled), model)
            lines = log.head(2000).write_csv().splitlines()
            watcher, rest = Watcher(logmark.load(model)), iter(lines[1000:])
            watcher.feed(lines[:1000])
            one = timed(lambda watcher=watcher, rest=rest: watcher.feed([next(rest)]), 0.2)[0]
            _with_events(log, case).write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
            state.unlink(missing_ok=True)
            took, memory = run_process([*words, "--checkpoint", state])
            rows.append([str(case), case.rows / took, memory, 1000 * one])
    return Result(
        "Speed",
        "The whole command, start-up and checkpoints included, on a simulated CSV file; and `Watcher.feed` "
        "of one line. Events last three hours, and go round six channels. Rises that repeat stop being told, "
        "unless they are in the labelled channel; outages never do.",
        ["log", "rows a second", "peak MB", "one line, ms"],
        rows,
    )


def _with_events(log: pl.DataFrame, case: Case) -> pl.DataFrame:
    """Evenly spread. A rise is of six standard deviations."""
    channel = np.full(case.rows, -1)
    for event in range(1, case.events + 1):
        channel[case.rows * event // (case.events + 1) :][: 3 * 3600 // case.seconds] = event % 6
    rise = round(6 * 10**0.5) if case.noise == "Poisson" else 6
    return log.with_columns(
        pl.when(pl.Series(channel == index))
        .then(0 if case.outages else own + rise)
        .otherwise(own)
        .alias(f"c{index}")
        for index in range(6)
        for own in [pl.col(f"c{index}")]
    )


def _model(log: pl.DataFrame, labelled: bool) -> LandmarkModel:
    starts = [START + timedelta(days=day, hours=18) for day in range(3, 42, 5)] * labelled
    for start in starts:
        log = planted(log, start)
    labels = pl.DataFrame({"start": starts, "end": [start + timedelta(hours=3) for start in starts]})
    return logmark.find(log, labels=labels if labelled else None).model


BENCHMARKS = [agreement, false_alarms, speed]
