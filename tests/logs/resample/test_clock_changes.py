from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest

from logmark.logs import read_log
from tests.logs import samples

COUNTS = np.random.default_rng(0).poisson(200, 300)


def meter(zone, start, seconds=900):
    utc = samples.clock(300, seconds, start).dt.replace_time_zone("UTC")
    wall = utc.dt.convert_time_zone(zone).dt.replace_time_zone(None)
    return pl.DataFrame({"time": wall, "meter": COUNTS.cumsum()})


@pytest.mark.parametrize("seconds", [900, 3600])
@pytest.mark.parametrize(
    ("zone", "start"),
    [
        ("Europe/Berlin", datetime(2024, 3, 30)),
        ("Europe/Dublin", datetime(2024, 10, 26)),
        ("America/Denver", datetime(2023, 3, 11)),
        ("America/Denver", datetime(2023, 11, 4)),
        ("Australia/Adelaide", datetime(2024, 4, 5, 0, 30)),
        ("UTC", datetime(2024, 10, 26)),
    ],
)
def test_a_meter_rises_as_usual_through_a_clock_change(zone, start, seconds):
    frame = meter(zone, start, seconds)
    for rows in (frame, frame.reverse()):
        log = read_log(rows)
        np.testing.assert_array_equal(log.timelines[0].clock, frame["time"].dt.epoch("us"))
        np.testing.assert_array_equal(samples.values(log, "meter")[1:], COUNTS[1:])
        assert not log.schema.clocks


def test_two_sensors_one_after_the_other_repeat_no_hour():
    wide = samples.wide(300, start=datetime(2024, 10, 26)).select("time", "room_temp", "room_people")
    assert len(read_log(wide.unpivot(index="time", variable_name="sensor")).timelines[0]) == 300


def test_an_earlier_schema_reads_times_as_written():
    frame = meter("Europe/Berlin", datetime(2024, 3, 30))
    schema = replace(read_log(frame).schema, infers_clock=False)
    assert len(read_log(frame, schema=schema).timelines[0]) == 304
