"""`logmark watch`: how much of what `find` gives it finds, and how fast it reads."""

import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import polars as pl

import logmark
from benchmarks.harness import Result, run_process, timed
from benchmarks.simulated import START, planted, wide_log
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


def speed() -> Result:
    rows = []
    cases = [  # steps, their seconds, channels, noise, landmarks, and whether the model is from labels
        (10**6, 60, 6, "normal", 49, False),
        (10**6, 60, 20, "heavy-tailed", 49, False),
        (10**6, 300, 6, "Poisson", 49, False),
        (3 * 10**6, 10, 6, "normal", 49, False),
        (10**6, 60, 6, "normal", 700, False),
        (10**6, 60, 6, "normal", 49, True),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        path, model, state = (Path(scratch, name) for name in ("log.csv", "model", "state"))
        for steps, seconds, channels, noise, landmarks, labelled in cases:
            log, learned = wide_log(steps, seconds, channels, noise, seed=9), 42 * 86_400 // seconds
            logmark.save(_model(log.head(learned), labelled), model)
            for part in range(1, landmarks + 1):
                start = START + timedelta(seconds=seconds * (steps * part // (landmarks + 1)))
                log = planted(log, start, column=f"c{part % 6}")
            log.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
            lines = log.head(2000).write_csv().splitlines()
            watcher, rest = Watcher(logmark.load(model)), iter(lines[1000:])
            watcher.feed(lines[:1000])
            one = timed(lambda watcher=watcher, rest=rest: watcher.feed([next(rest)]), 0.2)[0]
            state.unlink(missing_ok=True)
            words = ["watch", path, "--model", model, "--no-follow", "--checkpoint", state]
            took, memory = run_process([sys.executable, "-m", "logmark", *words])
            name = f"{steps:,} rows of {seconds} s, {channels} channels, {noise}, {landmarks} landmarks"
            rows.append([name + ", labels" * labelled, steps / took, memory, 1000 * one])
    return Result(
        "Speed",
        "The whole command on a simulated CSV file with planted landmarks, with checkpoints, and "
        "`Watcher.feed` of one line.",
        ["log", "rows a second", "peak MB", "one line, ms"],
        rows,
    )


def _model(log: pl.DataFrame, labelled: bool) -> LandmarkModel:
    starts = [START + timedelta(days=day, hours=18) for day in range(3, 42, 5)] * labelled
    for start in starts:
        log = planted(log, start)
    labels = pl.DataFrame({"start": starts, "end": [start + timedelta(hours=3) for start in starts]})
    return logmark.find(log, labels=labels if labelled else None).model


BENCHMARKS = [agreement, speed]
