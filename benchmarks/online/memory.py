"""What a cap on the weights saves, and what it costs."""

import copy
import sys

import numpy as np
import polars as pl

from benchmarks.harness import Result, run_process
from benchmarks.online.data import CLICKS, clicks
from logmark.online import OnlineProbit, Validation

CAP = 100_000


def pruning():
    X, y = clicks()
    whole, early = OnlineProbit(), OnlineProbit().fit(X[:900_000], y[:900_000])
    free = Validation(y, whole.progressive_proba(X, y)).log_loss
    capped, pruned = OnlineProbit(max_weights=whole.n_weights_ // 10), copy.deepcopy(early)
    bound = Validation(y, capped.progressive_proba(X, y)).log_loss
    pruned.prune(keep=early.n_weights_ // 10)
    before, after = (
        Validation(y[900_000:], m.predict_proba(X[900_000:])[:, 1]).log_loss for m in (early, pruned)
    )
    cases = [
        ("`max_weights`, progressive", whole.n_weights_, capped.max_weights, free, bound),
        (
            "`prune(keep=...)` after 900,000 rows, on the rest",
            early.n_weights_,
            pruned.n_weights_,
            before,
            after,
        ),
    ]
    return Result(
        "Keeping a tenth of the weights",
        CLICKS,
        ["method", "weights", "kept", "log-loss with all", "with a tenth", "cost"],
        [[*case, f"{old:.4f}", f"{new:.4f}", f"{new / old - 1:.2%}"] for *case, old, new in cases],
    )


def endless(rows, size=100_000):
    model, rng = OnlineProbit(max_weights=CAP), np.random.default_rng(0)
    for start in range(0, rows, size):
        X = pl.DataFrame({"visit": np.arange(start, start + size), "site": rng.integers(0, 100, size)})
        model.partial_fit(X.cast(str), rng.random(size) < X["site"].to_numpy() / 100)
        assert model.n_weights_ <= CAP


def cap():
    code = "from benchmarks.online.memory import endless; endless({})"
    return Result(
        "Ever new levels",
        f"Every simulated row brings a new level, and `max_weights` is {CAP:,}. Memory is that of the whole "
        "process.",
        ["rows", "seconds", "peak MB"],
        [[rows, *run_process([sys.executable, "-c", code.format(rows)])] for rows in (1_000_000, 10_000_000)],
    )
