import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from benchmarks.bayesnet.hybrid import as_peer_frame, simulated_mixed
from logmark.bayesnet import HybridNetwork, structural_distance
from logmark.bayesnet.hybrid.gaussian_scores import HybridScorer
from logmark.bayesnet.hybrid.moments import MomentCounter
from tests.oracles import hybrid as oracle

SEVEN = [("a", "c"), ("b", "c"), ("b", "d"), ("a", "f"), ("d", "f"), ("e", "f"), ("g", "f")]


def gaussian_rows(rows, seed=0):
    rng, columns = np.random.default_rng(seed), {}
    for name in "abegcdf":
        columns[name] = rng.normal(size=rows) + sum(0.8 * columns[a] for a, b in SEVEN if b == name)
    return pl.DataFrame({name: columns[name] for name in "fdcgeba"})


def links(arcs):
    return set(map(frozenset, arcs))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("parents", [[], [3], [0, 1], [1, 2, 3, 5]])
def test_one_pass_scores_every_neighbouring_regression(parents, weighted):
    frame = simulated_mixed(0, 1500)[1].select("d0", "d1", "d2", "c0", "c1", "c2", "c3")
    weights = np.random.default_rng(0).gamma(4, size=1500) if weighted else np.ones(1500)
    codes = np.array([np.unique(frame[name], return_inverse=True)[1] for name in frame.columns[:3]], np.int16)
    values, penalty = np.array(frame[:, 3:].get_columns()), np.log(weights.sum()) / 2
    scorer = HybridScorer(
        codes, codes.max(axis=1).astype(int) + 1, values, weights if weighted else None, penalty, None
    )
    gains = scorer.gains(6, parents, np.setdiff1d(range(6), parents))

    def score(nodes):
        return oracle.regression_bic(frame, "c3", [frame.columns[node] for node in nodes], weights)

    assert_allclose(
        gains[:6], [score({*parents} ^ {other}) - score(parents) for other in range(6)], atol=1e-6
    )


@pytest.mark.parametrize("width", [4, 7, 8, 20])
def test_fewer_rows_keep_the_sums_of_products_in_every_cell(width):
    rng = np.random.default_rng(0)
    codes = rng.choice(3, (2, 5000), p=[0.8, 0.19, 0.01]).astype(np.int16)
    values, weights = rng.normal(size=(width, 5000)), rng.gamma(4, size=5000)
    values[0], values[1], values[2] = 0, codes[0], 2 * values[3]  # empty, constant in a cell, collinear
    counter = MomentCounter(codes, np.array([3, 3]), values, weights)
    assert len(counter.design) < 1000
    design = np.vstack([np.ones(5000), values])
    design[2:] /= np.sqrt((design[2:] ** 2).mean(axis=1, keepdims=True))
    found = counter.with_every_column([0, 1], np.arange(width + 1))[:, :-1, : width + 1]
    expected = [design * weights * (3 * codes[0] + codes[1] == cell) @ design.T for cell in range(9)]
    assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize("method", ["aco", "tabu", "hill_climb", "b"])
def test_seven_links_in_500_gaussian_rows(method):
    found = HybridNetwork().fit(gaussian_rows(500), method=method).arcs
    assert links(found) >= links(SEVEN)
    assert method != "aco" or structural_distance(found, SEVEN) == 0


@pytest.mark.parametrize("missing", [0, 0.15])
def test_a_mixed_structure_is_recovered(missing):
    arcs, frame = simulated_mixed(2, 3000)
    found = HybridNetwork().fit(oracle.with_gaps(frame, missing)).arcs
    assert links(found) <= links(arcs)
    assert len(found) >= len(arcs) - bool(missing)  # gaps hide the faintest link
    assert not [arc for arc in found if arc[0][0] + arc[1][0] == "cd"]


def test_constraints_hold():
    options = {
        "required": [("c", "g")],
        "forbidden": [("b", "d"), ("d", "b")],
        "tiers": ["f", "a"],
        "max_parents": 2,
    }
    net = HybridNetwork().fit(gaussian_rows(300), rounds=5, time_limit=60, **options)
    assert ("c", "g") in net.arcs
    assert {("b", "d"), ("d", "b"), ("a", "f")}.isdisjoint(net.arcs)
    assert max(map(len, net.parents.values())) == 2


def test_a_weight_is_a_repeated_row():
    frame, weights = simulated_mixed(2, 600)[1], np.arange(600) % 4
    weighted = HybridNetwork().fit(frame, weights, method="hill_climb")
    repeated = HybridNetwork().fit(frame[np.repeat(np.arange(600), weights)], method="hill_climb")
    assert weighted.arcs == repeated.arcs
    assert_allclose(weighted.log_likelihood(frame), repeated.log_likelihood(frame))


def test_regressions_and_likelihoods_are_pybnesians():
    pybnesian = pytest.importorskip("pybnesian")
    arcs, frame = simulated_mixed(0, 2000)
    rows, net = as_peer_frame(frame), HybridNetwork(arcs).fit(frame)
    peer = pybnesian.CLGNetwork(frame.columns, arcs)
    peer.fit(rows)
    densities = sum(peer.cpd(name).logl(rows) for name in frame.columns if name not in net.states)
    assert_allclose(
        net.log_likelihood(frame) - net.log_likelihood(frame.select(*net.states)), densities, atol=1e-6
    )


def test_cells_that_are_missing_at_random_bias_nothing():
    """Rows that have both x and y would give too flat a slope and too low a mean."""
    rng = np.random.default_rng(0)
    kind = rng.integers(0, 2, 4000)
    x = rng.normal(2.0 * kind)
    y = rng.normal(1 + 2 * x)
    hidden = (y > 3) & (rng.random(4000) < 0.7)
    columns = {
        "kind": np.where(rng.random(4000) < 0.2, np.nan, kind),
        "x": np.where(hidden, np.nan, x),
        "y": y,
    }
    net = HybridNetwork([("kind", "x"), ("x", "y")]).fit(columns)
    assert_allclose(net.table("y"), [[1, 2, 1]], atol=0.05)
    assert_allclose(net.table("x"), [[0, 0, 1], [1, 2, 1]], atol=0.08)
    assert_allclose(net.table("kind")["probability"], 0.5, atol=0.03)


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-12), (0, 1e12)])
def test_units_change_no_decision(shift, scale):
    frame = simulated_mixed(2, 1000)[1]
    moved = frame.with_columns(pl.col(float) * scale + shift)
    first, second = (HybridNetwork().fit(each, rounds=5) for each in (frame, moved))
    assert first.arcs == second.arcs
    gappy, moved = (oracle.with_gaps(each.head(50), 0.3) for each in (frame, moved))
    assert_allclose(first.predict_proba(gappy, "d0"), second.predict_proba(moved, "d0"), atol=1e-5)


def test_degenerate_columns():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 400))
    on = rng.random(400) < 0.5
    columns = {"a": a, "b": b, "sum": a + b, "copy": a, "constant": np.full(400, 0.1), "on": on}
    columns |= {"power": on * rng.normal(50, 5, 400), "id": [f"n{row // 2}" for row in range(400)]}
    net = HybridNetwork().fit(columns, rounds=5)
    assert ("on", "power") in net.arcs
    assert not net.markov_blanket("constant")
    assert not net.markov_blanket("id")
    assert np.isfinite(net.log_likelihood(columns)).all()
    assert_allclose(net.predict({"copy": a, "b": b}, "sum"), a + b, atol=1e-5)
    assert net.predict({"power": [0.01, 45]}, "on").to_list() == [False, True]


def test_rare_and_unseen_combinations_borrow_from_the_rest():
    rng = np.random.default_rng(0)
    kind = pl.Series(["usual"] * 299 + ["rare"], dtype=pl.Enum(["usual", "rare", "unseen"]))
    x = rng.normal(size=300)
    y = 2 * x + rng.normal(size=300) + 5 * (kind == "rare").to_numpy()
    table = HybridNetwork([("kind", "y"), ("x", "y")]).fit({"kind": kind, "x": x, "y": y}).table("y")
    assert_allclose(table.select("x", "std"), [[2, 1]] * 3, atol=0.2)
    assert table["intercept"].to_list() == pytest.approx([0, 5, 0], abs=2)
