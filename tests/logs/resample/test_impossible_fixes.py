import numpy as np
import polars as pl
import pytest

from logmark.logs import LogStream, ReadOptions, read_log
from logmark.logs.resample.stay_points import Trajectory
from logmark.logs.timeline import MINUTE
from tests.logs import samples
from tests.logs.exports.checks import channel

SPOTS = {"h": (48.0, 2.0), "T": (35.7, 139.7), "N": (40.7, -74.0)}


def kept(track):
    """A letter is a fix, ten minutes after the last, and a dash is a night without any."""
    minutes = np.cumsum([600 if letter == "-" else 10 for letter in track])
    rows = [at for at, letter in enumerate(track) if letter != "-"]
    found = Trajectory.of_fixes(minutes[rows] * MINUTE, np.array([SPOTS[track[at]] for at in rows]))
    return "".join(track[at] for at in rows if minutes[at] * MINUTE in found.times)


@pytest.mark.parametrize(
    "track",
    ["hhThh", "Thhh", "hhhT", "hhTNThh", "hhThThThh", "hh-Thhhhhhh", "hhhhhT-hh", "hh" + "T" * 30 + "h" * 40],
)
def test_false_excursions_are_dropped(track):
    assert kept(track) == "h" * track.count("h")


@pytest.mark.parametrize("track", ["hhh-TTT-hhh", "hhhTTT", "hhh" + "T" * 200 + "hhh", "hT" * 100])
def test_flights_stale_positions_and_scattered_events_are_kept(track):
    assert kept(track) == track.replace("-", "")


def track(size=600):
    rng = np.random.default_rng(0)
    degrees = np.where(np.arange(size)[:, None] % 144 < 60, (48.0, 2.0), (48.02, 2.03))
    north, east = (degrees + rng.normal(0, 1e-4, (size, 2))).T
    columns = {"lat": north, "lon": east, "accuracy": rng.integers(5, 50, size)}
    return pl.DataFrame({"time": samples.at(np.arange(size) * 600), **columns})


def test_accuracy_only_filters_and_a_stream_agrees():
    frame = track()
    frame[100, "lat"], frame[100, "accuracy"], frame[300, "lon"] = 48.3, 3000, 120.0
    log = read_log(frame.with_columns(verticalAccuracy=pl.col("accuracy") * 2))
    assert [each.name for each in log.schema.channels] == ["place", "distance from usual place", "movement"]
    assert np.flatnonzero(np.isnan(channel(log, "distance from usual place"))).tolist() == [100, 300]
    assert np.nanmax(channel(log, "movement")) < 20
    assert "no vehicle could reach" in " ".join(log.notes)
    chunks, _ = samples.run(LogStream(log.schema), frame.write_csv().splitlines(True), (1, 1, 7))
    samples.assert_chunks(chunks, log)
    assert len(read_log(frame, ReadOptions(types={"accuracy": "measurement"})).schema.channels) == 4


def test_an_accuracy_that_would_drop_most_fixes_drops_none():
    log = read_log(track().with_columns(pl.col("accuracy") * 1000))
    assert not np.isnan(channel(log, "distance from usual place")).any()


@pytest.mark.parametrize(("apart", "step"), [(600, 10), (3600, 60), (2 * 86_400, 5)])
def test_bursts_get_a_step_that_suits_a_person(apart, step):
    rng = np.random.default_rng(0)
    starts = (apart * rng.uniform(0.8, 1.1, 300)).round().cumsum()
    seconds = (starts[:, None] + np.arange(30)).ravel()
    log = read_log(track(len(seconds)).with_columns(time=samples.at(seconds)))
    assert log.schema.step == step * MINUTE
