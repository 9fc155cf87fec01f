import math

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from logmark import InputError
from logmark.bayesnet import (
    ImpossibleEvidenceError,
)
from tests.bayesnet.samples import EXACT, random_rows, seeds, values, zeros
from tests.oracles import bayesnet as oracle


def test_marginals_without_evidence(pair):
    assert pair.query(["B"]) == {"B": pytest.approx({"no": 0.55, "yes": 0.45})}
    assert_allclose(values(pair.query()), [[0.5, 0.5], [0.55, 0.45], [0.3, 0.7]])


def test_null_is_unobserved(pair):
    assert_allclose(pair.predict_proba(pl.DataFrame({"A": ["no", None]}), target="B")[:, 0], [0.9, 0.55])
    for nothing in None, math.nan, pd.NA:
        assert pair.query("B", {"A": nothing}) == pair.query("B")


@given(seeds, zeros, st.booleans())
def test_queries_agree_with_the_enumerated_joint(seed, zeros, soft):
    net = oracle.random_network(seed, zeros=zeros)
    evidence = random_rows(net, seed, 1, 0.6).row(0, named=True)
    if soft:
        evidence["v2"] = [0.5 + 2 * state for state in range(len(net.states["v2"]))]
    joint = oracle.joint(net, evidence)
    assert net.evidence_probability(evidence) == pytest.approx(joint.sum(), rel=1e-10, abs=0)
    if joint.sum() == 0:
        for targets in None, *net.nodes:
            with pytest.raises(ImpossibleEvidenceError):
                net.query(targets, evidence)
        return
    for method in EXACT:
        for targets in net.nodes, ["v5", "v1"]:
            for name, found in net.query(targets, evidence, method=method).items():
                assert_allclose(list(found.values()), oracle.posterior(net, [name], evidence), atol=1e-12)
    targets = ["v4", "v0", "v2"]
    found = net.joint(targets, evidence)
    assert_allclose(found["probability"], oracle.posterior(net, targets, evidence).ravel(), atol=1e-12)
    best = evidence | net.most_probable(evidence)
    assert joint[tuple(net.states[name].index(best[name]) for name in net.nodes)] == pytest.approx(
        joint.max()
    )


def test_other_questions_refuse_impossible_evidence(copying):
    evidence = {"A": "no", "B": {"yes": 0.3}}
    for ask in (
        copying.most_probable,
        lambda e: copying.sample(3, evidence=e),
        lambda e: copying.explain("C", e),
    ):
        with pytest.raises(ImpossibleEvidenceError):
            ask(evidence)
    with pytest.raises(InputError, match="impossible"):
        copying.query("C", evidence, method="sampling", samples=100)
    assert copying.evidence_probability(evidence, log=True) == -math.inf


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"A": "maybe"}, r"'A'.*'maybe'.*'no', 'yes'"),
        ({"D": "no"}, "Unknown node 'D'"),
        ({"A": [1, 2, 3]}, "needs 2 numbers"),
        ({"A": [0, 0]}, "Soft evidence"),
        ({"A": ["no", "yes"]}, "Soft evidence"),
        ({"A": {"no": -1, "yes": 2}}, "Soft evidence"),
        (["A"], "must map"),
    ],
)
def test_bad_evidence_is_named(pair, evidence, message):
    with pytest.raises(InputError, match=message):
        pair.query("B", evidence)


def test_how_much_each_observation_moved_the_posterior(pair):
    strongest, other = pair.explain("A", {"C": "x", "B": "yes"}).to_dicts()
    assert strongest == pytest.approx(
        {
            "node": "B",
            "value": "yes",
            "state": "yes",
            "probability": 8 / 9,
            "without": 0.5,
            "change": 7 / 18,
            "log_odds": math.log(8),
        }
    )
    assert (other["node"], other["change"]) == ("C", pytest.approx(0))
    assert pair.explain("A", {"B": [0, 3]}, "no")["log_odds"][0] == pytest.approx(-math.log(8))
    shifts = pair.influence({"B": ["yes", "no", None], "C": ["x"] * 3}, "A", "yes")
    assert_allclose(shifts.to_numpy(), [[math.log(8), 0], [math.log(2 / 9), 0], [0, 0]], atol=1e-12)


def test_a_pandas_row_is_evidence(pair):
    row = pd.DataFrame({"A": ["no", None], "B": ["no", "yes"]}).iloc[1]
    assert pair.query("A", row) == pair.query("A", {"B": "yes"})
