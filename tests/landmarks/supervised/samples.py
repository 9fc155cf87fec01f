"""Small simulated logs with known landmarks."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

START = datetime(2024, 1, 1)  # a Monday


def hours(days):
    return pl.datetime_range(START, START + timedelta(days=days), "1h", closed="left", eager=True)


def inside(log, events):
    times = log["time"]
    return np.any([(times >= start) & (times < end) for start, end in events["start", "end"].rows()], axis=0)


def house(days=42, seed=0, every=3):
    """Parties are loud and busy, and are labelled. Heatwaves stand out more, and are not."""
    rng = np.random.default_rng(seed)
    wave = np.sin(np.arange(24 * days) * np.pi / 12)
    noise, visitors, heat, damp = wave + rng.normal(size=(4, 24 * days))
    starts = 24 * np.arange(1, days, every) + rng.integers(8, 20, len(range(1, days, every)))
    for start in starts.tolist():
        noise[start : start + 4] += 3
        visitors[start : start + 4] += 3
    for start in range(58, 24 * days, 24 * 6):
        heat[start : start + 5] += 12
    columns = {"room_noise": noise, "room_heat": heat, "door_visitors": visitors, "door_damp": damp}
    log = pl.DataFrame({"time": hours(days), **columns})
    events = pl.DataFrame({"start": log["time"].gather(starts)})
    return log, events.with_columns(end=pl.col("start") + timedelta(hours=4))
