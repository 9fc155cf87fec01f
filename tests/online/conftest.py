import numpy as np
import polars as pl
import pytest
from scipy.special import ndtr

from logmark.online.linear import batches


@pytest.fixture(scope="session")
def stream():
    """Simulated rows of text, numbers and flags with gaps, and their labels."""
    rng, rows = np.random.default_rng(0), 600
    ad, price = rng.integers(0, 4, rows), rng.normal(10, 3, rows)
    X = pl.DataFrame(
        {
            "ad": pl.Series(["good", "New York", "12:30", "a rather long level, ünïcödé"]).gather(ad),
            "user": [None if rng.random() < 0.1 else f"u{rng.integers(150)}" for _ in range(rows)],
            "price": np.where(rng.random(rows) < 0.1, np.nan, price),
            "mobile": rng.random(rows) < 0.5,
        }
    )
    return X, (rng.random(rows) < ndtr(1.5 * (ad == 0) - 0.3 * (price - 10))).astype(int)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(batches, "BLOCK_CELLS", 400)
