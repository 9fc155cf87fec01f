import numpy as np
import polars as pl
import pytest

import logmark
from tests.landmarks.watch.streams import DAY, at, during, of_kind, span, spans, watched


@pytest.fixture(scope="module")
def home(log):
    """The window is open whenever the heating is off."""
    cold = pl.Series(np.random.default_rng(0).integers(2, size=len(log) // 12).repeat(12).astype(bool))
    return log.select("time", "c0", heating=cold, window=~cold).head(100 * DAY)


@pytest.mark.parametrize("size", [7, 100_000])
def test_a_rare_combination_is_told_the_first_time_alone(home, size):
    model, both = logmark.find(home.head(70 * DAY)).model, during(at(72, 9), 3) | during(at(74, 9), 3)
    later = home.with_columns(pl.col("heating", "window") | both).slice(70 * DAY, 6 * DAY)
    events = watched(model, later, size)
    assert spans(events) == [span(at(72, 9), 3)]
    assert "heating on together with window on" in of_kind(events, "open")[0]["reasons"]
