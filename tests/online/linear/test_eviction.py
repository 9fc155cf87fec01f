import numpy as np
import polars as pl

from logmark.online import (
    OnlineProbit,
    Validation,
)


def test_pruning_drops_the_weights_nearest_their_prior(stream):
    model = OnlineProbit().fit(*stream)
    table = model.weights()[1:]
    assert model.prune(0.1) == (table["information"] <= 0.1).sum() > 0
    assert model.weights()[1:].equals(table.filter(pl.col("information") > 0.1))
    model.prune(keep=3)
    assert model.n_weights_ == 3
    assert "good" in model.weights()["level"]
    model.prune(keep=0)
    assert model.partial_fit(*stream).n_weights_ == len(table)


def test_the_cap_holds_and_keeps_what_matters():
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"visit": np.arange(60_000), "site": rng.integers(0, 50, 60_000)}).cast(str)
    y = rng.random(60_000) < X["site"].cast(int).to_numpy() / 50
    capped, free = OnlineProbit(max_weights=3000), OnlineProbit()
    losses = [Validation(y, model.progressive_proba(X, y)).log_loss for model in (capped, free)]
    assert capped.n_weights_ <= 3000
    assert free.n_weights_ == 60_050
    assert losses[0] < 1.005 * losses[1]


def test_a_row_wider_than_the_cap_is_survived():
    X = np.random.default_rng(0).normal(size=(50, 30))
    assert OnlineProbit(max_weights=10).fit(X, X[:, 0] > 0).n_weights_ == 10
