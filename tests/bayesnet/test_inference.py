import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from logmark import InputError, LimitError, LogmarkWarning
from logmark.bayesnet import BayesianNetwork, ImpossibleEvidenceError
from logmark.bayesnet.inference.exact import Question
from tests.oracles import bayesnet as oracle

EXACT = ["auto", "junction_tree", "elimination"]
seeds, zeros = st.integers(0, 10**6), st.sampled_from([0.0, 0.3])


def random_rows(net, seed, rows, missing):
    """Uniformly random cells, so that some rows are impossible; one column is complete."""
    rng = np.random.default_rng(seed)
    shares = [0, *[missing] * (len(net.nodes) - 1)]
    cells = {
        name: [None if rng.random() < share else str(rng.choice(states)) for _ in range(rows)]
        for (name, states), share in zip(net.states.items(), shares, strict=True)
    }
    return pl.DataFrame(cells, dict.fromkeys(cells, pl.String))


def values(answer):
    return [list(posterior.values()) for posterior in answer.values()]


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


@given(seeds, zeros, st.sampled_from([0.0, 0.4, 0.9]))
def test_batches_agree_with_the_enumerated_joint(seed, zeros, missing):
    net = oracle.random_network(seed, 6, zeros)
    frame = random_rows(net, seed, 12, missing)
    expected = [oracle.posterior(net, ["v3"], row) for row in frame.drop("v3").to_dicts()]
    for method in EXACT:
        assert_allclose(net.predict_proba(frame, "v3", method=method, impossible="nan"), expected, atol=1e-12)
    joints = [oracle.joint(net, row) for row in frame.to_dicts()]
    logs = [math.log(joint.sum()) if joint.any() else math.nan for joint in joints]
    assert_allclose(net.log_likelihood(frame, impossible="nan"), logs, atol=1e-10)
    for joint, row in zip(joints, net.impute(frame, impossible="nan").to_dicts(), strict=True):
        if joint.any():
            assert joint[tuple(net.states[name].index(row[name]) for name in net.nodes)] == pytest.approx(
                joint.max()
            )


@pytest.mark.parametrize("method", EXACT[1:])
@pytest.mark.parametrize("scale", [1, 1e-40])
def test_expected_counts_by_either_plan_and_in_logarithms(method, scale):
    net = oracle.random_network(5, zeros=0.2)
    rows = net.sample(150, 0).with_columns(
        pl.when(pl.int_range(150) % 3 > 0).then(pl.col("v1", "v2", "v5")).name.keep()
    )
    compiled, weights = net._ready(), np.linspace(0, 2, 150)
    compiled.values *= scale
    question = Question(compiled, wanted=range(7), whole=True, task="count", method=method)
    counts = compiled.split(question.answer(net._encode(*net._columns(rows)), weights).counts)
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


def test_bad_batches_are_named(pair):
    for frame in pl.DataFrame, pd.DataFrame:
        with pytest.raises(InputError, match=r"'A' in row 1.*'maybe'.*'no', 'yes'"):
            pair.predict_proba(frame({"A": ["no", "maybe"], "C": ["x", "y"]}), "B")
    with pytest.raises(InputError, match="No column is a node"):
        pair.predict_proba({"D": ["no"]}, "B")
    with pytest.raises(InputError, match="from -1 to 1"):
        pair.predict_proba({"A": [0, 2]}, "B", codes=True)
    with pytest.raises(InputError, match="no table for 'A'"):
        BayesianNetwork([("A", "B")]).query("A")
    assert pair.predict_proba(pl.DataFrame(schema={"A": pl.String}), "B").shape == (0, 2)


def test_every_kind_of_column_gives_one_answer(pair):
    cells = {"A": ["yes", None, "no"], "C": ["x", "y", None]}
    text = pl.DataFrame(cells)
    expected = [[0.2, 0.8], [0.55, 0.45], [0.9, 0.1]]
    for frame in (
        cells,
        text,
        text.cast(pl.Categorical),
        text.cast({"A": pl.Enum(["yes", "unused", "no"])}),
        text.with_columns(pl.col("A") == "yes"),
        pd.DataFrame(cells),
        pd.DataFrame(cells).astype("category"),
        np.array([cells["A"], [None] * 3, cells["C"]], object).T,
    ):
        assert_allclose(pair.predict_proba(frame, "B"), expected)
    for codes in {"A": np.array([1, -1, 0], np.int8)}, pl.DataFrame({"A": [1, None, 0]}):
        assert_allclose(pair.predict_proba(codes, "B", codes=True), expected)


def test_threads_change_no_bit():
    net = oracle.random_network(3)
    frame = net.sample(40_000, 0).with_columns(
        pl.when(pl.col("v1") == "a").then(pl.col("v2", "v3")).name.keep()
    )
    before = pickle.dumps(net)
    assert_array_equal(net.predict_proba(frame, "v0", n_jobs=2), net.predict_proba(frame, "v0"))
    assert net.impute(frame, n_jobs=2).equals(net.impute(frame))
    assert pickle.dumps(net) == before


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


@pytest.mark.parametrize("evidence", [{}, {"v1": "a", "v4": "b"}])
def test_samples_follow_the_posterior(evidence):
    net = oracle.random_network(11, zeros=0.15)
    frame = net.sample(30_000, 0, evidence=evidence)
    counts = np.zeros([len(states) for states in net.states.values()])
    np.add.at(counts, tuple(frame.select(pl.all().to_physical()).to_numpy().T), 1)
    expected = oracle.posterior(net, net.nodes, evidence) * len(frame)
    assert not counts[expected == 0].any()
    assert (abs(counts - expected) < 5 * np.sqrt(expected) + 3).all()
    assert frame.equals(net.sample(30_000, 0, evidence=evidence))
    assert net.sample(0).shape == (0, 7)


def test_likelihood_weighting_nears_the_exact_answer():
    net, options = oracle.random_network(11), {"method": "sampling", "samples": 30_000, "random_state": 0}
    evidence = {"v1": "a", "v4": {"a": 2, "b": 1}}
    assert_allclose(
        np.hstack(values(net.query(None, evidence, **options))),
        np.hstack(values(net.query(None, evidence))),
        atol=0.02,
    )
    assert_allclose(
        *(net.joint(["v3", "v0"], evidence, **how)["probability"] for how in (options, {})), atol=0.02
    )
    assert net.evidence_probability(evidence, **options) == pytest.approx(
        net.evidence_probability(evidence), rel=0.03
    )
    frame = {"v1": ["a", None]}
    assert_allclose(net.predict_proba(frame, "v0", **options), net.predict_proba(frame, "v0"), atol=0.02)


def test_an_estimate_from_few_samples_warns(copying):
    copying.set_table("A", [0.999, 0.001])
    with pytest.warns(LogmarkWarning, match="rests on about"):
        copying.query("A", {"B": "yes"}, method="sampling", samples=10_000, random_state=0)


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


def test_imputing_keeps_numbers_and_other_columns():
    frame = pd.DataFrame({"hot": ["no", "yes"] * 20, "degrees": [10.5, 30.5] * 20})
    net = BayesianNetwork([("hot", "degrees")]).fit(frame)
    gappy = pd.DataFrame({"note": ["a", None], "hot": ["yes", None], "degrees": [None, 11.25]})
    assert net.impute(gappy).rows() == [("a", "yes", 30.5), (None, "no", 11.25)]
