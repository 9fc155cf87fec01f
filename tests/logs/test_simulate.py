import polars as pl
import pytest

import logmark
from logmark.logs import simulate_phone


def test_the_simulated_phone_has_its_groups_gaps_and_landmarks():
    log, events = simulate_phone(14, step_seconds=600)
    assert {name.partition("_")[0] for name in log.columns} == {"time", "place", "surroundings", "phone"}
    assert log.width == 26
    assert (log["time"].diff() > pl.Series([600_000_000]).cast(pl.Duration("us"))[0]).sum() == 2
    start, end = events.filter(what="party").select("start", "end").row(0)
    assert log.filter(pl.col("time").is_between(start, end, "left"))["surroundings_noise_db"].mean() > 70
    assert log.equals(simulate_phone(14, step_seconds=600)[0])


def test_too_many_landmarks_for_the_days():
    with pytest.raises(logmark.InputError, match="3 days cannot hold"):
        simulate_phone(3)
