from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from logmark.logs import LogStream, ReadOptions, read_log
from tests.logs import samples

COUNTS = np.random.default_rng(0).poisson(20, 400)


def meter(total, name="meter"):
    return pl.DataFrame({"time": samples.clock(len(total)), name: total})


@pytest.mark.parametrize("length", [1, 2, 12])
@pytest.mark.parametrize("resets", [False, True])
def test_a_drop_out_is_no_reset_whole_or_streamed(length, resets):
    total = COUNTS.cumsum() + 10**5
    if resets:
        total[300:] -= total[299]
    total[100 : 100 + length] = 0
    log = read_log(meter(total))
    found = samples.values(log, "meter")
    np.testing.assert_array_equal(found[101 + length :], COUNTS[101 + length :])
    missed = COUNTS[100 : 101 + length]
    assert found[100 + length] == pytest.approx(missed.sum() if resets else missed.mean())
    lines = meter(total).write_csv().splitlines(True)
    samples.assert_chunks(samples.run(LogStream(log.schema), lines, (101, *[2] * 8, 300))[0], log)


def test_a_reset_that_soon_passes_a_small_total_is_a_reset():
    rain = np.tile([0, 0, 0, 0, 0, 1, 1, 1], 4)
    log = read_log(meter(np.r_[np.arange(30) ** 2, rain]))
    assert samples.values(log, "meter")[30:].sum() == 4


def test_an_earlier_schema_forgives_only_one_low_reading():
    total = COUNTS.cumsum() + 10**5
    total[[50, 100, 101]] = 0
    schema = read_log(meter(total)).schema
    schema = replace(schema, specs=(replace(schema.specs[0], drop_outs="single"),))
    found = samples.values(read_log(meter(total), schema=schema), "meter")
    assert found[[50, 51, 102]].tolist() == [0, COUNTS[50:52].sum(), total[102]]


def test_a_total_that_rarely_rises_is_known_by_its_name():
    total = np.repeat([7, 8, 11], 100)
    assert np.nansum(samples.values(read_log(meter(total, "errors_total")), "errors_total")) == 4
    np.testing.assert_array_equal(samples.values(read_log(meter(total, "setting")), "setting"), total)


def test_a_ramp_with_a_dip_is_a_measurement():
    ramp = np.arange(1000.0)
    ramp[900:910] = 600
    np.testing.assert_array_equal(samples.values(read_log(meter(ramp)), "meter"), ramp)


def irregular_meter(seed):
    """Readings at any time from one midnight to another, and each one's seconds and total."""
    rng = np.random.default_rng(seed)
    waits = [rng.exponential(600, 300), rng.lognormal(5, 1.5, 300), 600 * rng.geometric(0.7, 300)][seed % 3]
    seconds = np.unique(waits.cumsum().round())
    seconds = np.r_[0, seconds, (seconds[-1] // 86_400 + 1) * 86_400]
    total = rng.gamma(1, 0.5, len(seconds)).cumsum() + 1000
    return pl.DataFrame({"time": samples.at(seconds), "meter": total}), seconds, total


@pytest.mark.parametrize("step", [None, "5m", "1d"])
@pytest.mark.parametrize("seed", range(6))
def test_the_steps_of_irregular_readings_add_up_to_the_whole_rise(seed, step):
    frame, seconds, total = irregular_meter(seed)
    log = read_log(frame, ReadOptions(step=step))
    found = samples.values(log, "meter")
    assert np.nansum(found) == pytest.approx(total[-1] - total[0])
    edges = np.arange(len(found)) * log.schema.step / 1e6
    np.testing.assert_allclose(found[:-1], np.diff(np.interp(edges, seconds, total)))


def test_irregular_readings_keep_their_sum_through_a_reset_but_not_in_part_of_a_step():
    frame, _, total = irregular_meter(0)
    frame = frame.with_columns(meter=np.r_[total[:200], total[200:] - total[199]])
    assert np.nansum(samples.values(read_log(frame), "meter")) == pytest.approx(total[-1] - total[0])
    assert np.isnan(samples.values(read_log(frame[1:-1]), "meter")[[0, -1]]).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_stream_waits_for_the_next_reading_of_an_irregular_total(seed):
    frame = irregular_meter(seed)[0][:-1].select("time", sensor=pl.lit("meter"), value="meter")
    other = samples.wide(200).select("time", sensor=pl.lit("warmth"), value="room_temp")
    frame = pl.concat([frame, other]).sort("time")
    log = read_log(frame)
    chunks, messages = samples.run(LogStream(log.schema), frame.write_csv().splitlines(True), (1, 2, 15))
    found, whole = np.hstack([chunk.values for chunk in chunks]), log.timelines[0].values
    assert messages == []
    # Where a reading is long overdue, the stream goes on without it.
    np.testing.assert_allclose(np.where(np.isnan(found), whole, found), whole)
    assert seed == 1 or np.isnan(found).sum() == np.isnan(whole).sum()
