import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logmark.bayesnet import (
    structure_score,
)
from logmark.bayesnet.structure.delta_scores import DeltaScorer
from logmark.bayesnet.structure.scores import make_score, score_names
from logmark.bayesnet.structure.weighted_scores import WeightedScorer
from tests.bayesnet.samples import TRUTH, chain
from tests.oracles import bayesnet as oracle

SCORES = score_names()


@given(st.integers(0, 10**6), st.sampled_from(list(SCORES)), st.integers(0, 3), st.booleans())
def test_one_pass_scores_every_neighbouring_family(seed, score, parents, weighted):
    rng = np.random.default_rng(seed)
    sizes = rng.permutation([2, 2, 3, 5, 9, 40])
    rows = int(rng.integers(60, 300))
    codes = np.array([rng.permutation(np.arange(rows) % size) for size in sizes], np.int16)
    columns, own = dict(enumerate(codes.tolist())), list(range(1, parents + 1))
    weights = rng.choice([0.3, 1, 2.5, 5000], rows) if weighted else np.ones(rows)
    rule = make_score(score, weights.sum(), 4.0)
    scorer = WeightedScorer(codes, sizes, rule, weights) if weighted else DeltaScorer(codes, sizes, rule)
    gains = scorer.gains(0, own, np.arange(parents + 1, 6))
    base = oracle.family_score(columns, 0, own, score, 4.0, weights)
    assert gains[0] == pytest.approx(base)
    for other in range(1, 6):
        gain = oracle.family_score(columns, 0, set(own) ^ {other}, score, 4.0, weights) - base
        assert gains[other] == pytest.approx(gain, abs=1e-6) or (gains[other] == -np.inf and gain < 0)


@pytest.mark.parametrize("score", SCORES)
def test_large_counts_and_several_blocks_of_rows(score):
    frame = chain(40_000).select("a", "b", "c")
    columns, codes = frame.to_dict(as_series=False), frame.select(pl.all().to_physical()).to_numpy().T
    gains = DeltaScorer(
        np.ascontiguousarray(codes, np.int16), np.full(3, 2), make_score(score, 40_000, 1)
    ).gains(2, [0], np.array([1]))
    assert gains[2] + gains[1] == pytest.approx(oracle.family_score(columns, "c", "ab", score), abs=1e-6)
    assert structure_score(frame, TRUTH[:2], score) == pytest.approx(
        oracle.graph_score(columns, TRUTH[:2], score), abs=1e-6
    )


def test_rare_cells_are_counted_as_common_ones_are():
    rng, sizes = np.random.default_rng(0), np.full(4, 3)
    codes = rng.choice(3, (4, 40_000), p=[0.96, 0.039, 0.001]).astype(np.int16)
    rule, candidates = make_score("k2", 40_000, 1), np.array([2, 3])
    expected = WeightedScorer(codes, sizes, rule, np.ones(40_000)).gains(0, [1], candidates)
    assert DeltaScorer(codes, sizes, rule).gains(0, [1], candidates) == pytest.approx(expected, abs=1e-6)
