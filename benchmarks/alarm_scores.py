"""Alarms on public streams, scored as the Numenta Anomaly Benchmark does (Lavin and Ahmad 2015)."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import polars as pl

import logmark
from benchmarks.harness import Result
from benchmarks.ranker.examples import public_logs
from logmark.landmarks import LandmarkModel, Watcher

NAB = "metrics and taxi (NAB)"
SETS = {"metrics": NAB, "taxi": NAB} | {
    name: name for name in ("microsoft-hourly", "nek", "aiops-kpi", "asd", "jumpstarter")
}
BLOCKS = 1536, 96, 6  # rows that are fed at once
FALSE_ALARM = 0.11  # its cost under the standard profile


def incidents() -> Result:
    totals = defaultdict(lambda: np.zeros(6))
    for name, log, events in public_logs():
        if name in SETS:
            totals[SETS[name]] += _figures(log.unique("time", keep="first").sort("time"), events)
    return Result(
        "Known incidents",
        "Scored as the Numenta Anomaly Benchmark (NAB) scores, with its standard profile: 0 for no alarm, "
        "and 100 for an alarm at the start of each incident's window and no other. The model is from a log's "
        "first 15% of rows, 750 at most; the rest is fed six rows at a time, with the default sensitivity. "
        "The last column counts the windows that overlap a landmark of `find`, which sees the whole log. The "
        "defaults were chosen with NAB's logs and every second log of the other sets in view.",
        ["set", "weeks", "score", "windows", "hit", "false alarms", "listed by find"],
        [
            [name, round(weeks), round(50 + 50 * earned / windows, 1), *map(int, (windows, *counts))]
            for name in dict.fromkeys(SETS.values())
            for weeks, earned, windows, *counts in [totals[name].tolist()]
        ],
    )


def _figures(log: pl.DataFrame, events: pl.DataFrame) -> tuple[float, ...]:
    times, learning = log["time"].to_numpy(), min(750, int(0.15 * len(log)))
    windows = _rows_of(times, events.sort("start"), "right")
    windows = windows[windows[:, 1] > learning]
    lines = log.slice(learning).write_csv().splitlines()
    alarms = learning + _alarm_rows(logmark.find(log.head(learning)).model, lines)
    listed = _rows_of(times, logmark.find(log).landmarks, "left")
    seen = sum(((listed[:, 0] < stop) & (listed[:, 1] > start)).any() for start, stop in windows)
    earned, hit, false = _score(alarms, windows)
    return (times[-1] - times[learning]) / np.timedelta64(1, "W"), earned, len(windows), hit, false, seen


def _rows_of(times: np.ndarray, spans: pl.DataFrame, side: str) -> np.ndarray:
    starts, ends = (spans[name].cast(pl.Datetime("us")).to_numpy() for name in ("start", "end"))
    return np.column_stack([times.searchsorted(starts), times.searchsorted(ends, side)])


def _alarm_rows(model: LandmarkModel, lines: list[str]) -> np.ndarray:
    """The last row of each smallest block that raises an alarm.

    Events do not depend on the cuts, so each pass cuts finer only the blocks that raised one before.
    """
    header, *rows = lines
    loud = [(0, len(rows))]
    for size in BLOCKS:
        cuts = sorted({0, *(at for start, stop in loud for at in (*range(start, stop, size), stop))})
        watcher = Watcher(model)
        watcher.feed([header])
        loud = [
            (start, stop)
            for start, stop in pairwise(cuts)
            if {"open", "change"} & {each["event"] for each in watcher.feed(rows[start:stop])}
        ]
    return np.array([stop - 1 for _, stop in loud], int)


def _score(alarms: np.ndarray, windows: np.ndarray) -> tuple[float, int, int]:
    """What is earned, the windows hit and the false alarms. One that follows a window closely costs less."""
    if not len(windows):
        return -FALSE_ALARM * len(alarms), 0, len(alarms)
    own = windows[:, 0].searchsorted(alarms, "right") - 1
    stops, widths = windows[own, 1], np.diff(windows)[own, 0].clip(1)
    inside, best = (own >= 0) & (alarms < stops), np.full(len(windows), -1.0)
    np.maximum.at(best, own[inside], (_sigmoid((alarms - stops) / widths) / _sigmoid(-1.0))[inside])
    costs = _sigmoid(np.where(own < 0, np.inf, (alarms - stops + 1) / widths))[~inside]
    return best.sum() + FALSE_ALARM * costs.sum(), int((best > -1).sum()), len(costs)


def _sigmoid(position: np.ndarray | float) -> np.ndarray:
    """From 1 long before a window's end to -1 long after it. Positions are in the window's widths."""
    return -np.tanh(2.5 * position)
