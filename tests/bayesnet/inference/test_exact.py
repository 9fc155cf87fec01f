import math

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from logmark import LimitError
from logmark.bayesnet import BayesianNetwork, ImpossibleEvidenceError
from logmark.bayesnet.inference.exact import ExactQuery
from tests.bayesnet.samples import EXACT, values
from tests.oracles import bayesnet as oracle


def grid(side):
    arcs = [
        (f"{r},{c}", f"{r + dr},{c + dc}")
        for r in range(side)
        for c in range(side)
        for dr, dc in ((0, 1), (1, 0))
        if max(r + dr, c + dc) < side
    ]
    nodes = BayesianNetwork(arcs).parents
    return BayesianNetwork(
        arcs,
        dict.fromkeys(nodes, 2),
        {n: [[0.4, 0.6]] * 2 ** len(own) if own else [0.4, 0.6] for n, own in nodes.items()},
    )


@pytest.mark.parametrize("method", EXACT[1:])
@pytest.mark.parametrize("scale", [1, 1e-40])
def test_expected_counts_by_either_plan_and_in_logarithms(method, scale):
    net = oracle.random_network(5, zeros=0.2)
    rows = net.sample(150, 0).with_columns(
        pl.when(pl.int_range(150) % 3 > 0).then(pl.col("v1", "v2", "v5")).name.keep()
    )
    compiled, weights = net._definition.packed(), np.linspace(0, 2, 150)
    compiled.values *= scale
    question = ExactQuery(compiled, targets=range(7), keep_constants=True, task="count", method=method)
    counts = compiled.split(
        question.answer(net._definition.encode(*net._definition.columns(rows)), weights).counts
    )
    for name, found in zip(net.nodes, counts, strict=True):
        family = [*net.parents[name], name]
        expected = sum(
            w * oracle.posterior(net, family, row) for w, row in zip(weights, rows.to_dicts(), strict=True)
        )
        assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize("seed", range(4))
def test_plans_agree_on_networks_that_need_a_good_order(seed):
    net = oracle.random_network(seed, 40, 0.05, density=0.1)
    frame = net.sample(40, 0).select(net.nodes[::7])
    target = net.nodes[3]
    one_by_one = [list(net.query(None, row)[target].values()) for row in frame.to_dicts()]
    for method in EXACT:
        assert_allclose(net.predict_proba(frame, target, method=method), one_by_one, atol=1e-12)


def test_two_thousand_children_do_not_underflow():
    children = [f"c{i}" for i in range(2000)]
    tables = {"root": [0.3, 0.7]} | {name: [[0.9, 0.1], [0.1, 0.9]] for name in children}
    net = BayesianNetwork([("root", name) for name in children], dict.fromkeys(tables, 2), tables)
    evidence = {name: place // 1000 for place, name in enumerate(children)}
    assert_allclose(values(net.query("root", evidence)), [[0.3, 0.7]])
    assert_allclose(values(net.query(None, evidence))[0], [0.3, 0.7])
    assert_allclose(net.predict_proba({k: [v, None] for k, v in evidence.items()}, "root"), [[0.3, 0.7]] * 2)
    assert net.evidence_probability(evidence, log=True) == pytest.approx(1000 * math.log(0.09))
    assert net.most_probable(evidence) == {"root": 1}
    assert net.sample(400, 0, evidence=evidence)["root"].mean() == pytest.approx(0.7, abs=0.07)
    estimate = net.query("root", evidence, method="sampling", samples=1000, random_state=0)
    assert estimate["root"][1] == pytest.approx(0.7, abs=0.05)


@pytest.mark.parametrize("method", EXACT)
def test_pruning_does_not_hide_impossible_evidence(copying, method):
    with pytest.raises(ImpossibleEvidenceError, match=r"impossible.*'A', 'no'"):
        copying.query("C", {"A": "no", "B": "yes"}, method=method)
    frame = {"A": ["no", None, "no"], "B": ["no", "yes", "yes"]}
    with pytest.raises(ImpossibleEvidenceError, match="row 2"):
        copying.predict_proba(frame, "C", method=method)
    found = copying.predict_proba(frame, "C", method=method, impossible="nan")
    assert_allclose(found, [[0.3, 0.7], [0.3, 0.7], [np.nan, np.nan]])
    assert copying.predict(frame, "C", impossible="nan").to_list() == ["y", "y", None]


def test_a_large_grid_is_refused_and_can_be_sampled():
    net = grid(40)
    with pytest.raises(LimitError, match=r'needs [\d.e+]+ GiB.*method="sampling"'):
        net.query("39,39")
    with pytest.raises(LimitError):
        net.predict_proba({"0,0": [0, None]}, "39,39")
    assert net.query("1,1")["1,1"][1] == pytest.approx(0.6)
    assert net.query("39,39", method="sampling", samples=2000, random_state=0)["39,39"][1] == pytest.approx(
        0.6, abs=0.04
    )


def test_the_memory_limit_can_be_set():
    net = grid(10)
    assert net.query("9,9")["9,9"][1] == pytest.approx(0.6)
    net.memory_limit = 10_000
    with pytest.raises(LimitError):
        net.query("9,9")
