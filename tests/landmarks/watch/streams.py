from datetime import timedelta

import polars as pl

from benchmarks.simulated import START
from logmark.landmarks import Watcher

DAY = 96


def at(days, hours=0):
    return START + timedelta(days=days, hours=hours)


TIMES = [at(day, 18) for day in range(47, 160, 16)]


def during(start, hours):
    return pl.col("time").is_between(start, start + timedelta(hours=hours), closed="left")


def lines_of(frame):
    return frame.write_csv().splitlines()


def watched(model, lines, size=100_000, **options):
    watcher, lines = Watcher(model, **options), lines if isinstance(lines, list) else lines_of(lines)
    parts = [watcher.feed(lines[first : first + size]) for first in range(0, len(lines), size)]
    return [event for part in parts for event in part] + watcher.close()


def of_kind(events, kind):
    return [event for event in events if event["event"] == kind]


def spans(events):
    return [(event["start"], event["end"]) for event in of_kind(events, "close")]


def span(start, hours):
    return start.isoformat(), (start + timedelta(hours=hours)).isoformat()
