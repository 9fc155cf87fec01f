import numpy as np
import polars as pl
import pytest

from benchmarks.online.data import public
from logmark.online import (
    AdaptiveProbit,
    Validation,
)


def test_the_mixture_beats_the_peers_recorded_losses(data):
    # The better of Vowpal Wabbit 9.11 and river 0.28, with labels at once and 50 rows late.
    peers = {"elec2": (0.2448, 0.4928), "weather": (0.4733, 0.4911), "bank": (0.2787, 0.2853)}
    peers |= {"obd": (0.0344, 0.0353), "credit": (0.4329, 0.4092)}
    streams = [public(name) for name in peers]
    ours = [
        [Validation(y, AdaptiveProbit().progressive_proba(X, y, d)).log_loss for d in (0, 50)]
        for X, y in streams
    ]
    ratios = np.array(ours) / list(peers.values())
    assert ratios.max() < 1
    assert ratios[:, 0].mean() < 0.95


def test_the_mixture_turns_restless_when_the_labels_do():
    X, runs = {"ad": ["x"] * 2000}, np.arange(2000) // 40 % 2
    for y, restless in (runs, True), (np.random.default_rng(0).permutation(runs), False):
        members = AdaptiveProbit().fit(X, y).members()
        assert members["share"].sum() == pytest.approx(1)
        assert (members.filter(pl.col("bias_walk") > 0)["share"].item() > 0.5) == restless
