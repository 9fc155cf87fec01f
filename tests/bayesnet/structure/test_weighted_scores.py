import math

import numpy as np
import polars as pl
import pytest

from logmark import InputError, LogmarkWarning
from logmark.bayesnet import BayesianNetwork, arc_strength, learn_structure, structure_score
from logmark.bayesnet.structure import weighted_scores
from logmark.bayesnet.structure.scores import score_names
from tests.bayesnet.samples import TRUTH, assert_same_tables, chain
from tests.oracles import bayesnet as oracle


def tallied(frame):
    """Each distinct row once, and how often it occurs."""
    rows = frame.group_by(pl.all(), maintain_order=True).len()
    return rows.drop("len"), rows["len"]


@pytest.mark.parametrize("score", score_names())
def test_a_weight_is_a_repeated_row(score):
    frame = oracle.random_network(3, 60, density=0.04).sample(300, 0)  # more states than a word has bits
    weights = np.arange(300) % 4
    repeated = frame[np.repeat(np.arange(300), weights)]
    arcs = learn_structure(frame, "hill_climb", score, sample_weight=weights, max_parents=2)
    assert arcs == learn_structure(repeated, "hill_climb", score, max_parents=2)
    assert structure_score(frame, arcs, score, sample_weight=weights) == pytest.approx(
        structure_score(repeated, arcs, score)
    )


def test_a_table_of_frequencies(monkeypatch):
    rows, counts = tallied(chain())
    monkeypatch.setattr(weighted_scores, "CHUNK_ROWS", 16)
    net = BayesianNetwork.learn(rows, sample_weight=counts, random_state=0, n_jobs=2)
    assert set(net.arcs) == set(TRUTH)
    assert_same_tables(net.tables, BayesianNetwork(net.arcs).fit(chain()).tables)
    strong = arc_strength(rows, 10, sample_weight=counts, random_state=0).filter(pl.col("strength") == 1)
    assert set(map(frozenset, strong.select("parent", "child").rows())) >= set(map(frozenset, TRUTH))


def test_heavy_rows_with_missing_cells_add_no_arcs():
    rng = np.random.default_rng(1)
    rows, counts = tallied(
        chain().select(pl.when(pl.Series(rng.random(3000) > 0.2)).then(c).alias(c.name) for c in chain())
    )
    assert set(learn_structure(rows, sample_weight=counts, random_state=0)) == set(TRUTH)


def test_scores_are_pyagrums(tmp_path):
    gum, frame = pytest.importorskip("pyagrum"), chain(200)
    frame.write_csv(tmp_path / "rows.csv")
    learner, weights = gum.BNLearner(str(tmp_path / "rows.csv")), np.random.default_rng(0).gamma(2, size=200)
    for row, weight in enumerate(weights):
        learner.setRecordWeight(row, weight)
    learner.useScoreBIC()
    learner.useNoPrior()
    bits = sum(learner.score(node, [a for a, b in TRUTH if b == node]) for node in frame.columns)
    assert structure_score(frame, TRUTH, "bic", sample_weight=weights) == pytest.approx(bits * math.log(2))


def test_bad_weights():
    for weights, message in ([0] * 3000, "sums to 0"), ([-1] * 3000, "negative"), ([1], "has 1"):
        with pytest.raises(InputError, match=message):
            learn_structure(chain(), sample_weight=weights)
    with pytest.warns(LogmarkWarning, match="sum to one at most"):
        learn_structure(chain(), "hill_climb", sample_weight=np.full(3000, 1 / 3000))
