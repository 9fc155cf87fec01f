from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from logmark.logs import LogStream, read_log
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
