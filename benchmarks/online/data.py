"""Simulated streams, and tables as Vowpal Wabbit reads them."""

from functools import cache

import numpy as np
import polars as pl
from scipy.special import ndtr

from benchmarks.workspace import DATA

CLICKS = (
    "The click log is simulated: 20 text columns of 3 to 150,000 Zipf-distributed levels, each with a small "
    "effect on the label; 1M rows hold about 284,000 levels."
)


@cache
def clicks(rows=1_000_000):
    rng = np.random.default_rng(0)
    score, columns = np.full(rows, -0.8), {}
    for number, size in enumerate(np.geomspace(3, 150_000, 20).astype(int)):
        odds = 1 / np.arange(1, size + 1)
        codes = rng.choice(size, rows, p=odds / odds.sum())
        score += rng.normal(0, 0.2, size)[codes]
        levels = pl.Series([f"{level:08x}" for level in rng.integers(0, 2**32, size)])
        columns[f"c{number}"] = pl.Series(levels.gather(codes).to_list())
    return pl.DataFrame(columns), (rng.random(rows) < ndtr(score)).astype(np.int8)


def measurements(rows=1_000_000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 20)).round(4)
    y = rng.random(rows) < ndtr(X @ rng.normal(0, 0.3, 20))
    return pl.DataFrame(X, [f"n{i}" for i in range(20)], orient="row"), y.astype(np.int8)


def changing(rows=30_000):
    """Five numeric columns whose effects are drawn afresh twice, and which wander in between."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 5))
    effects = np.repeat(rng.normal(size=(3, 5)), rows // 3, axis=0) + rng.normal(0, 0.005, X.shape).cumsum(
        axis=0
    )
    return X, (rng.random(rows) < ndtr((X * effects).sum(axis=1))).astype(np.int8)


def public(name):
    frame = pl.read_parquet(DATA / "streams" / f"{name}.parquet")
    if name == "credit":
        frame = frame[np.random.default_rng(0).permutation(len(frame))]
    return frame.drop("y", "ts", "propensity_score", "duration", strict=False), frame["y"].to_numpy()


def vw_lines(X):
    """One namespace, `name=level` for text and `name:value` for numbers."""
    cells = [
        f"{name}:" + pl.col(name).cast(str)
        if kind.is_numeric()
        else f"{name}=" + pl.col(name).str.replace_all(r"[ :|]", "_")
        for name, kind in X.schema.items()
    ]
    return X.select(pl.concat_str([pl.lit("|"), *cells], separator=" ", ignore_nulls=True)).to_series()


def write_vw(X, y, path):
    lines = pl.Series(2 * y - 1).cast(str) + " " + vw_lines(X)
    lines.to_frame().write_csv(path, include_header=False, quote_style="never")
