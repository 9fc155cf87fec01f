"""Simulated data for the prototype tests."""

import numpy as np
import polars as pl
from hypothesis import strategies as st

from logmark.prototypes import (
    IRPAClassifier,
    PrototypeClassifier,
    RPAClassifier,
)

seeds = st.integers(0, 10_000)
POINTS = [RPAClassifier, IRPAClassifier, PrototypeClassifier]


def blobs(rows=300, features=4, classes=3, gap=5.0, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    return rng.normal(size=(rows, features)) + gap * np.eye(classes, features)[y], y


def visits(rows=600, seed=0):
    """A mixed table whose label follows from `place` and `minutes`, with gaps in the other columns."""
    rng = np.random.default_rng(seed)
    place, minutes = rng.choice(["home", "work", "park"], rows), rng.integers(0, 120, rows)
    noise = np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows))
    weather = [[None, "rain", "sun"][i] for i in rng.integers(3, size=rows)]
    frame = pl.DataFrame({"place": place, "minutes": minutes, "noise": noise, "weather": weather})
    return frame, np.where(place == "park", "outing", np.where(minutes > 60, "stay", "stop"))
