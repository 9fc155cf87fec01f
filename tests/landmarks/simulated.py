"""Small simulated logs for the finder's tests."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

import logmark
from logmark.landmarks.evidence import Evidence
from logmark.logs import read_log

MONDAY = datetime(2024, 1, 1)


class Home:
    """Weeks of a home's power, with a daily rhythm and normal noise, to draw events on."""

    def __init__(self, days=42, minutes=15, seed=0):
        self.rng, self.minutes = np.random.default_rng(seed), minutes
        self.hours = np.arange(days * 1440 // minutes) * minutes / 60
        self.wave = np.sin((self.hours - 9) / 24 * 2 * np.pi)
        self.power = 300 + 80 * self.wave + self.noise(20)

    def noise(self, scale):
        return self.rng.normal(0, scale, len(self.hours))

    def during(self, day, hour=0, hours=24):
        return (self.hours >= 24 * day + hour) & (self.hours < 24 * day + hour + hours)

    def frame(self, **columns):
        times = np.datetime64(MONDAY, "us") + np.arange(len(self.hours)) * np.timedelta64(self.minutes, "m")
        return pl.DataFrame({"time": times, "power": self.power} | columns)

    def find(self, **columns):
        return logmark.find(self.frame(**columns))


def evidence_of(frame):
    return Evidence.fit(read_log(frame).timelines[0], "both")


def at(day, hour=0):
    return MONDAY + timedelta(days=day, hours=hour)


def told(findings):
    """The type, start and end of each landmark, in order of time."""
    return findings.landmarks.sort("start").select("type", "start", "end").rows()


def only(findings, kind, start, end, slack=0):
    """Check that there is one landmark, with its ends right to `slack` hours, and return its reasons."""
    assert findings.count == 1, findings.landmarks
    found, began, ended = told(findings)[0]
    assert found == kind
    assert max(abs(began - start), abs(ended - end)) <= timedelta(hours=slack), (began, ended)
    return findings.landmarks["reasons"][0]
