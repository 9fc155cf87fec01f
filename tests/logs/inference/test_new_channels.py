import numpy as np
import polars as pl
import pytest

from logmark.logs import ReadOptions, read_log
from tests.logs import samples

HOURLY = ReadOptions(step="1h")


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize(("name", "low"), [("steps", 0), ("amount", -50)])
def test_irregular_rows_of_amounts_are_summed(name, low, labelled):
    amounts = pl.Series(name, np.random.default_rng(1).integers(low, 500, 1500))
    frame = samples.events().with_columns(amounts)
    found = samples.values(read_log(frame if labelled else frame.drop("what"), HOURLY), name)
    hours = frame["time"].dt.epoch("s").to_numpy() // 3600
    np.testing.assert_allclose(found, np.bincount(hours - hours[0], amounts))


def test_irregular_levels_are_not_summed():
    frame = samples.events().select("time", open_orders=np.random.default_rng(1).normal(50, 1, 1500))
    assert np.nanmax(samples.values(read_log(frame, HOURLY), "open_orders")) < 60


def test_a_sparse_reading_counts_once():
    weights = np.full(1500, np.nan)
    weights[::100] = np.random.default_rng(0).normal(70, 1, 15)
    frame = samples.wide().with_columns(weight=pl.Series(weights, nan_to_null=True))
    np.testing.assert_array_equal(samples.values(read_log(frame), "weight"), weights)


def test_directions_either_side_of_north_average_to_north():
    frame = pl.DataFrame({"time": samples.clock(120), "heading": [350, 10, 350, 350, 10, 350] * 20})
    np.testing.assert_allclose(samples.values(read_log(frame, HOURLY), "heading"), 360 - 10 / 3)


def test_directions_all_round_become_two_components():
    degrees = np.random.default_rng(0).uniform(0, 360, 120)
    log = read_log(pl.DataFrame({"time": samples.clock(120), "heading": degrees}), HOURLY)
    found = samples.values(log, "heading north") + 1j * samples.values(log, "heading east")
    np.testing.assert_allclose(found, np.exp(1j * np.radians(degrees)).reshape(-1, 6).mean(axis=1))


def test_rows_days_apart_count_once_and_days_without_an_amount_are_zero():
    random = np.random.default_rng(0)
    time = samples.at((random.exponential(3 * 86_400, 100) + 86_400).cumsum().round())
    frame = pl.DataFrame({"time": time, "pace": random.normal(size=100).cumsum()})
    assert np.isfinite(samples.values(read_log(frame), "pace")).sum() == 100
    calories = random.integers(200, 900, 100)
    assert (
        samples.values(read_log(frame.select("time", calories=calories)), "calories").sum() == calories.sum()
    )


@pytest.mark.parametrize("labelled", [False, True])
def test_a_run_of_one_code_does_not_make_events_readings(labelled):
    status = np.where(np.arange(1500) // 300 == 2, 404, 200)
    frame = samples.events().with_columns(status=status, ms=np.random.default_rng(1).lognormal(size=1500))
    log = read_log(frame if labelled else frame.drop("what"))
    assert [np.nansum(samples.values(log, name)) for name in ("events", "status 404")] == [1500, 300]
    channels = {channel.name: channel for channel in log.schema.channels}
    assert channels["status 404"].title == "status 404 events"
    assert [name for name, channel in channels.items() if channel.occasional] == ["ms"]
