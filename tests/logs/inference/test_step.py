import numpy as np
import polars as pl
import pytest

from logmark.logs import read_log
from logmark.logs.timeline import DAY, HOUR, MINUTE, SECOND
from tests.logs import samples


def step_of(seconds):
    values = np.random.default_rng(0).normal(size=len(seconds))
    return read_log(pl.DataFrame({"time": samples.at(seconds), "x": values})).schema.step


def test_a_year_of_short_recordings_gets_few_steps():
    assert step_of((np.arange(52)[:, None] * 7 * 86_400 + np.arange(100)).ravel()) == 2 * MINUTE


def test_two_recordings_in_a_day_keep_their_step():
    assert step_of(np.r_[:300, 40_000:40_300]) == SECOND


def test_a_list_of_runs_gets_days():
    assert step_of(np.random.default_rng(0).exponential(8 * 86_400, 60).cumsum().round()) == DAY


@pytest.mark.parametrize("apart", [1, 20])
def test_rows_in_pairs_are_on_no_clock(apart):
    seconds = (
        np.random.default_rng(0).exponential(20_000, (300, 1)).cumsum(0).round() + np.array([0, apart])
    ).ravel()
    assert step_of(seconds) >= HOUR
    log = read_log(pl.DataFrame({"time": samples.at(seconds), "door": ["open", "closed"] * 300}))
    assert (log.schema.sources[0].shape, log.schema.step) == ("event", HOUR)
    assert np.nansum(samples.values(log, "door")) == 300
    assert [channel.title for channel in log.schema.channels] == ["", "door events"]


def test_a_clock_with_every_third_row_missing_keeps_its_step():
    assert step_of(60 * np.flatnonzero(np.arange(600) % 3)) == MINUTE
