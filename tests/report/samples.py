"""Findings made to order, so that these tests do not depend on how the finder ranks."""

from copy import copy
from dataclasses import replace

import numpy as np
import polars as pl

from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.pipeline import rank_findings
from logmark.landmarks.results import Cluster, Curve, Findings, Moment, Reason, UsualWeek, entity_column
from logmark.logs.schema import Schema
from logmark.logs.timeline import HOUR, Channel
from logmark.workflow.output_folder import write_folder

NOISE = Channel("noise", "measurement", "room", unit="dB")
APP = Channel("app", "category", "phone", ("idle", "maps", "music", "never drawn"))
KINDS = [Cluster("loud", "Noise is high", 1, 2), Cluster("music", "The app is music", 2, 1)]


def at(text):
    return int(np.datetime64(text, "us").astype(np.int64))


def moment(start, steps=3, *, channel=NOISE, step=HOUR, entity=None, text=None, score=3.0, **fields):
    start = at(start) if isinstance(start, str) else start
    times = start + step * np.arange(-steps, 2 * steps)
    inside, flat = (times >= start) & (times < start + steps * step), np.zeros(len(times))
    if channel.levels:
        curve = Curve(times, 2.0 * inside, flat, flat + np.nan, flat + np.nan)
        clue = Reason(channel, "rare", 5.0, channel.levels[2], text or f"app {channel.levels[2]}", curve)
    else:
        curve = Curve(times, 40 + 45.0 * inside, flat + 40, flat + 35, flat + 45)
        clue = Reason(channel, "high", 5.0, None, text or f"{channel.name} 85, usually 40", curve)
    shares = {"other": 0.25, channel.group: 0.75}
    span, signature = (start, start + steps * step, start), {channel.name: 5.0}
    return Moment(entity, *span, score, score >= 2, [clue], shares, signature, **fields)


def findings(moments, count=None, *, first="2024-03-01", steps=61 * 24, step=HOUR, by=None, gap=None, **rest):
    """The moments, ranked as given, over flat scores. `gap` is a pair of times without data."""
    times = at(first) + step * np.arange(steps)
    if gap:
        times = times[(times < at(gap[0])) | (times >= at(gap[1]))]
    scores = {
        entity: np.full(len(times), 0.5, np.float32) for entity in {m.entity: 0 for m in moments} or [None]
    }
    for rank, each in enumerate(moments, 1):
        each.rank = rank
        scores[each.entity][slice(*np.searchsorted(times, [each.start, each.end]))] = each.score
    frame = pl.concat(
        pl.DataFrame({"time": times.astype("M8[us]"), "score": values}).with_columns(
            [pl.lit(entity).alias(entity_column(by))] if by else []
        )
        for entity, values in scores.items()
    )
    channels = tuple(dict.fromkeys([*(clue.channel for each in moments for clue in each.clues), NOISE, APP]))
    slots = np.arange(7 * int(np.clip(24 * HOUR // step, 1, 24)))
    usual = 1.0 * (slots >= 5 * len(slots) // 7)  # the weekend differs
    weeks = [
        UsualWeek(entity, channel, usual, usual - 1, usual + 1) for entity in scores for channel in channels
    ]
    parts = {"title": "home", "notes": ["Read some rows."], "kinds": [], "scores": frame, "weeks": weeks}
    parts |= {"model": LandmarkModel(Schema(step, by, channels)), "moments": moments, "fingerprint": "0"}
    return Findings(count=len(moments) if count is None else count, **parts | rest)


def folder_of(path, moments, **options):
    """An output folder, in which these moments are ranked by their scores."""
    made = findings(list(map(copy, moments)), **options)
    write_folder(rank_findings(replace(made, untaught=moments)), path)
    return path


def various(**fields):
    """Six landmarks, each of its own channel, and two weaker episodes."""
    channels = [replace(NOISE, name=name) for name in ("wind", "rain", "heat", "dust", "smoke", "glare")]
    return [
        moment(f"2024-03-{10 + i}T19:00", channel=channels[i % 6], score=score, **fields)
        for i, score in enumerate([9, 8, 7, 6, 5, 4, 1.5, 1.2])
    ]


def spring():
    """Three landmarks and two weaker episodes in March and April 2024, and two days without data."""
    moments = [
        moment("2024-03-09T19:00", kind=0, similar=[3, 5]),
        moment("2024-04-16T08:00", channel=APP, kind=1),
        moment("2024-03-31T02:00", 30, kind=0),  # in the hour that Europe skips
        moment("2024-03-05T13:00"),
        moment("2024-04-25T13:00"),
    ]
    return findings(moments, 3, gap=("2024-03-20", "2024-03-22"), kinds=KINDS)
