"""Moments made to order, so that tests do not hang on how logs are scored."""

from datetime import datetime, timedelta
from types import SimpleNamespace

import polars as pl

from logmark.landmarks import LandmarkModel, Moment
from logmark.landmarks.results import Reason
from logmark.landmarks.similarity.clustering import cluster_moments
from logmark.logs import Channel, Schema
from logmark.logs.timeline import HOUR

CHANNELS = {
    "noise": Channel("room_noise_db", "measurement", "room"),
    "heat": Channel("room_temperature", "measurement", "room"),
    "inward": Channel("people_in", "count", "people"),
    "outward": Channel("people_out", "count", "people"),
    "wifi": Channel("wifi", "flag", "wifi"),
    "sky": Channel("sky", "category", "sky"),
    "place": Channel("place", "place", "place"),
}
SCHEMA = Schema(HOUR, channels=tuple(CHANNELS.values()))
EPOCH = datetime(1970, 1, 1)


def moment(start, hours=2, score=2.0, entity=None, name=None, **did):
    """`did` gives channels a signed strength, or a state. An integer `start` is a noon in March 2024."""
    if isinstance(start, int):
        start = f"{datetime(2024, 2, 29, 12) + timedelta(start)}"
    begins = (datetime.fromisoformat(start) - EPOCH) // timedelta(microseconds=1)
    signature, shares, clues = {channel.name: 0.0 for channel in CHANNELS.values()}, {}, []
    for key, value in did.items():
        channel, state = CHANNELS[key], value if isinstance(value, str) else None
        signature[channel.name] = 8.0 if state else float(value)
        shares[channel.group] = shares.get(channel.group, 0) + 1 / len(did)
        direction = "rare" if state else "high" if value > 0 else "low"
        text = f"{state} for the first time" if state else f"{channel.name} {value}, usually 0"
        clues.append(Reason(channel, direction, abs(signature[channel.name]), state, text, None))
    end = begins + int(hours * HOUR)
    return Moment(entity, begins, end, begins, score, True, clues, shares, signature, name=name)


def ranked(moments):
    for rank, each in enumerate(moments, 1):
        each.rank = rank
    return moments


def findings(moments, count=None, schema=SCHEMA):
    count = len(moments) if count is None else count
    kinds = cluster_moments(ranked(moments), count)
    return SimpleNamespace(model=LandmarkModel(schema), moments=moments, count=count, kinds=kinds)


def said(*rows):
    """Feedback from (moment, verdict) or (moment, verdict, name)."""
    return pl.DataFrame(
        {
            "start": [EPOCH + timedelta(microseconds=row[0].start) for row in rows],
            "end": [EPOCH + timedelta(microseconds=row[0].end) for row in rows],
            "verdict": pl.Series([row[1] for row in rows], dtype=pl.String),
            "name": pl.Series([row[2] if len(row) > 2 else None for row in rows], dtype=pl.String),
        }
    )


def at(findings, planted, what):
    """The best moment that overlaps each planted landmark of one sort."""
    spans = planted.filter(pl.col("what") == what).select(pl.col("start", "end").dt.epoch("us")).rows()
    return [next(m for m in findings.moments if m.start < end and start < m.end) for start, end in spans]
