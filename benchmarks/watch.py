"""`logmark watch`: what it tells of, what it raises on noise, and how fast it reads."""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import logmark
from benchmarks.alarm_scores import incidents
from benchmarks.harness import Result, run_process, timed
from benchmarks.ranker import planting
from benchmarks.ranker.examples import public_timelines
from benchmarks.simulated import NOISES, START, planted, wide_log
from benchmarks.workspace import DATA, ROOT
from logmark.landmarks import LandmarkModel, Watcher
from logmark.logs import Timeline, read_log
from logmark.logs.timeline import DAY

TITLE = "Watching"
FAULTS = ("outage", "silence", "stuck")


def agreement() -> Result:
    logs = {"airports": (ROOT / "examples" / "airports.csv.gz", [])}
    for name in "building", "taxi", "bike", "interstate", "cycle-bridge", "auckland":
        path = next((DATA / "logs" / name).glob("*.csv.gz"))
        events = pl.read_csv(str(path).replace(".csv.gz", ".events.csv"), try_parse_dates=True)
        logs[name] = path, events.select(pl.col("start", "end").cast(pl.Datetime("us"))).rows()
    rows = []
    for name, (path, known) in logs.items():
        model, timeline = logmark.find(path).model, read_log(path).timelines[0]
        listed = logmark.find(path, model=model).landmarks.select("start", "end").rows()
        closed = _closed(logmark.watch(path, model, follow=False))
        found = sum(_overlaps(each, closed) for each in listed[:20])
        short = [(start, end) for start, end in listed if end - start < timedelta(60)]
        extra = [each for each in closed if not _overlaps(each, short)]
        unknown = [each for each in extra if not _overlaps(each, known)]
        rest, weeks = (
            sum(each[2] not in FAULTS for each in unknown),
            len(timeline) * timeline.step / (7 * DAY),
        )
        counts = len(extra) - len(unknown), len(unknown) - rest, rest, round(rest / weeks, 2)
        rows.append([name, round(weeks), len(listed), len(closed), f"{found} of {len(listed[:20])}", *counts])
    return Result(
        "Agreement with find",
        "`find --model` and `watch` on the same rows of a real log. Found are those of find's first 20 "
        "landmarks that overlap one of watch's. The last four columns divide watch's extra landmarks, which "
        "overlap none of find's of under 60 days: events that the set's makers list; outages, silences and "
        "stuck values, which always alarm; and the rest, of which the sensitivity allows "
        "0.1 a week by chance.",
        ["log", "weeks", "find's", "watch's", "found", "known events", "faults", "the rest", "a week"],
        rows,
    )


def plain_events() -> Result:
    rng, backgrounds, figures = np.random.default_rng(0), {}, defaultdict(list)
    for name, timeline, _ in public_timelines():
        backgrounds[name] = backgrounds.get(name) or planting.background_of(timeline, rng)
    for background in filter(None, backgrounds.values()):
        for kind, timeline, spans in planting.planted(background, rng):
            if later := [each for each in spans if each[0] >= len(timeline) // 5]:
                figures[kind.replace("_", " ")].append(_planted_figures(timeline, later))
    figures["all"] = list(chain(*figures.values()))
    return Result(
        "Plain events planted in real logs",
        "Simulated events, each alone in a few weeks of a real log. The model is from the first fifth. An "
        "event is opened if a landmark overlaps it that began at most a day before it. The last two columns "
        "count the landmarks after that fifth; `find` sees the whole log.",
        ["event", "logs", "opened", "watch's landmarks", "find's"],
        [
            [kind, len(own), round(float(np.mean(opened)), 2), sum(watched), sum(listed)]
            for kind, own in figures.items()
            for opened, watched, listed in [zip(*own, strict=True)]
        ],
    )


def _planted_figures(timeline: Timeline, spans: list[tuple[int, int]]) -> tuple[float, int, int]:
    log = pl.DataFrame({"time": timeline.clock.astype("datetime64[us]")})
    for channel, values in zip(timeline.channels, timeline.values, strict=True):
        column = pl.Series(channel.name, values, nan_to_null=True)
        log = log.with_columns(
            column.cast(pl.Int64).replace_strict(dict(enumerate(channel.levels)))
            if channel.levels
            else column
        )
    step, learning = timedelta(microseconds=timeline.step), len(timeline) // 5
    events = [(log["time"][int(a)], log["time"][int(b) - 1] + step) for a, b in spans]
    cut, log = log["time"][learning], log.filter(timeline.observed)
    watcher = Watcher(logmark.find(log.filter(pl.col("time") < cut)).model)
    lines = log.filter(pl.col("time") >= cut).write_csv().splitlines()
    closed = _closed(watcher.feed(lines) + watcher.close())
    opened = [_overlaps(each, [own for own in closed if own[0] >= each[0] - timedelta(1)]) for each in events]
    return float(np.mean(opened)), len(closed), int((logmark.find(log).landmarks["end"] > cut).sum())


def _closed(events: Iterable[dict]) -> list[tuple[datetime, datetime, str]]:
    return [
        (datetime.fromisoformat(each["start"]), datetime.fromisoformat(each["end"]), each["type"])
        for each in events
        if each["event"] == "close"
    ]


def _overlaps(span: tuple, others: list) -> bool:
    return any(span[0] < other[1] and other[0] < span[1] for other in others)


def false_alarms() -> Result:
    rates, weeks, seeds, rows = (0.01, 0.1, 1), 26, (3, 4, 5, 6), []
    for noise, (seconds, channels) in product(NOISES, [(300, 1), (3600, 6)]):
        week, opened = 7 * 86_400 // seconds, np.zeros(len(rates))
        for seed in seeds:
            log = wide_log((4 + weeks) * week, seconds, channels, noise, seed)
            model, lines = (
                logmark.find(log.head(4 * week)).model,
                log.slice(4 * week).write_csv().splitlines(),
            )
            events = [Watcher(model, sensitivity=rate).feed(lines) for rate in rates]
            opened += [sum(each["event"] == "open" for each in own) for own in events]
        rows.append(
            [noise, f"{channels} of {seconds // 60} minutes", *(opened / weeks / len(seeds)).round(2)]
        )
    return Result(
        "False alarms a week",
        f"In {len(seeds)} simulated logs of {weeks} weeks without an event, each after a model of four "
        "weeks, by `--sensitivity`. The heavy tail is Student's t(3), and the skewed one log-normal.",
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


BENCHMARKS = [incidents, plain_events, agreement, false_alarms, speed]
