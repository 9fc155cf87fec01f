import numpy as np
import polars as pl
import pytest

import logmark

HOME, LAKE, TOWN = (
    (60.0, 179.9),
    (60.09, 179.9),
    (60.0, -179.74),
)  # 10 km north; 20 km east, over the date line


def test_a_day_away_has_its_stops_in_order_in_km_from_the_first():
    rng, fixes = np.random.default_rng(0), np.tile(HOME, (28 * 48, 1))
    fixes[500:508], fixes[508:516] = LAKE, TOWN
    noise = rng.normal(40, 1, len(fixes))
    noise[900:908] += 30
    fixes += rng.normal(0, 1e-4, fixes.shape)
    times = np.datetime64("2024-03-04", "us") + np.arange(len(fixes)) * np.timedelta64(30, "m")
    found = logmark.find(
        pl.DataFrame({"time": times, "lat": fixes[:, 0], "lon": fixes[:, 1], "noise": noise})
    )
    routes = [moment.route for moment in found.moments[: found.count] if moment.route]
    assert 0 < len(routes) < found.count
    longest = max(routes, key=len)
    assert longest[0][0] == longest[-1][0] == "place 1"
    assert np.array([stop[1:] for stop in longest]) == pytest.approx(
        np.array([(0, 0), (0, 10), (20, 0), (0, 0)]), abs=0.3
    )
