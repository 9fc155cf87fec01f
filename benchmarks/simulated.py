"""Simulated wide logs with a daily and weekly routine, for the landmark benchmarks and tests."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
from scipy.signal import lfilter

NOISES = ("normal", "autocorrelated", "Poisson", "heavy-tailed", "skewed")
START = datetime(2023, 1, 2)


def wide_log(
    steps: int, seconds: int = 300, channels: int = 6, noise: str = "normal", seed: int = 0
) -> pl.DataFrame:
    """Channels c0, c1, ... whose noise has a standard deviation of 1; counts have that of Poisson's law."""
    rng = np.random.default_rng(seed)
    days = np.arange(steps) * seconds / 86_400
    height = np.where(days % 7 < 5, 4.0, 2.0)
    columns = {"time": np.datetime64(START, "us") + np.arange(steps) * np.timedelta64(seconds, "s")}
    for channel in range(channels):
        routine = 10 + height * np.sin(2 * np.pi * (days + rng.random()))
        values = (
            rng.poisson(routine) if noise == "Poisson" else (routine + _noise(noise, steps, rng)).round(3)
        )
        columns[f"c{channel}"] = values
    return pl.DataFrame(columns)


def _noise(kind: str, steps: int, rng: np.random.Generator) -> np.ndarray:
    if kind == "heavy-tailed":
        return rng.standard_t(3, steps) / np.sqrt(3)
    white = rng.normal(size=steps)
    if kind == "autocorrelated":
        return lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], white)
    return np.exp(white) / np.sqrt(np.e * (np.e - 1)) if kind == "skewed" else white


def planted(
    log: pl.DataFrame, start: datetime, hours: float = 3, size: float = 6, column: str = "c0"
) -> pl.DataFrame:
    """The log with one column raised by `size` standard deviations of its noise for some hours."""
    during = pl.col("time").is_between(start, start + timedelta(hours=hours), closed="left")
    rise = round(size * 10**0.5) if log[column].dtype.is_integer() else size
    return log.with_columns(pl.col(column) + during.cast(pl.Int64) * rise)
