from dataclasses import replace

import numpy as np
import polars as pl

from logmark.logs import read_log
from tests.logs import samples

DISTANCE = "distance from usual place"


def test_the_jitter_of_fixes_is_neither_distance_nor_movement():
    log = read_log(frame := samples.phone())
    place, movement = samples.values(log, "place"), samples.values(log, "movement")
    assert len(np.unique(samples.values(log, DISTANCE)[~np.isnan(place)])) == 3
    assert (movement > 1).sum() == 2 * 4 + 1
    assert np.mean(movement == 0) > 0.97
    older = replace(log.schema, specs=tuple(replace(spec, denoised=False) for spec in log.schema.specs))
    assert (samples.values(read_log(frame, schema=older), "movement")[1:] > 0).all()


def test_slow_travel_is_movement():
    frame = pl.DataFrame({"time": samples.clock(50, 3600), "lat": 48 + 0.003 * np.arange(50), "lon": 2.0})
    np.testing.assert_allclose(samples.values(read_log(frame), "movement")[1:], 0.334, atol=1e-3)
