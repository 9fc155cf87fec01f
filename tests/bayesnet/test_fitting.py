import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import logmark
from logmark import InputError, LimitError, LogmarkWarning
from logmark.bayesnet import BayesianNetwork
from tests.oracles import bayesnet as oracle

SMALL = {"A": list("aaab"), "B": list("xxyy")}
AB = [("A", "B")]


def assert_same_tables(first, second, atol=1e-12):
    assert first.keys() == second.keys()
    for name in first:
        assert_allclose(first[name], second[name], atol=atol, err_msg=name)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [[3 / 5, 2 / 5], [1 / 3, 2 / 3]]),
        ({"prior": 0}, [[2 / 3, 1 / 3], [0, 1]]),
        ({"prior": "bdeu", "equivalent_sample_size": 2}, [[2.5 / 4, 1.5 / 4], [0.25, 0.75]]),
        ({"prior": {"B": [[0, 1], [3, 0]]}}, [[0.5, 0.5], [0.75, 0.25]]),
    ],
)
def test_counts_with_priors(options, expected):
    assert_allclose(BayesianNetwork(AB, **options).fit(SMALL).tables["B"], expected)


def test_a_weight_is_a_repeated_row():
    frame = (
        oracle.random_network(0)
        .sample(60, 0)
        .with_columns(pl.when(pl.col("v0") == "a").then("v1").alias("v1"))
    )
    arcs, weights = oracle.random_network(0).arcs, np.arange(60) % 3
    repeated = frame[np.repeat(np.arange(60), weights)]
    assert_same_tables(
        BayesianNetwork(arcs).fit(frame, weights).tables, BayesianNetwork(arcs).fit(repeated).tables
    )


@pytest.mark.parametrize("library", [pl, pd])
def test_em_keeps_rows_with_missing_cells(library):
    net = BayesianNetwork(AB).fit(library.DataFrame({"A": list("aaaabbbb"), "B": [*"xyxyxy", None, None]}))
    assert net.states == {"A": ["a", "b"], "B": ["x", "y"]}
    assert_allclose(net.tables["A"], [0.5, 0.5])


def test_em_ends_at_a_fixed_point_of_the_enumerated_step():
    truth, rng = oracle.random_network(4, 5, 0.2), np.random.default_rng(0)
    frame = truth.sample(120, 0)
    frame = frame.select(pl.when(pl.Series(rng.random(120) > 0.3)).then(c).alias(c.name) for c in frame)
    weights = rng.random(120)
    net = BayesianNetwork(truth.arcs, truth.states, prior=0.5).fit(frame, weights, tol=1e-14, max_iter=2000)
    assert_same_tables(net.tables, oracle.em_step(net, frame.to_dicts(), weights, 0.5), atol=1e-6)
    with pytest.warns(LogmarkWarning, match="max_iter"):
        net.fit(frame, max_iter=1)


def test_a_hidden_node_is_recovered():
    arcs = [("H", name) for name in "abcd"]
    tables = {"H": [0.3, 0.7]} | {name: [[0.9, 0.1], [0.2, 0.8]] for name in "abcd"}
    frame = BayesianNetwork(arcs, dict.fromkeys(tables, 2), tables).sample(4000, 0).drop("H")
    net = BayesianNetwork(arcs, {"H": 2}).fit(frame)
    assert_allclose(sorted(net.tables["H"]), [0.3, 0.7], atol=0.03)
    assert_allclose(sorted(net.partial_fit(frame).tables["a"][:, 0]), [0.2, 0.9], atol=0.03)
    with pytest.raises(InputError, match=r"lacks the columns 'H'.*declare its states"):
        BayesianNetwork(arcs).fit(frame)


@pytest.mark.parametrize("seed", range(4))
def test_partial_fit_equals_one_fit_even_as_states_appear(seed, tmp_path):
    truth = oracle.random_network(seed)
    frame = truth.sample(200, 0).cast(pl.String)
    whole, net = BayesianNetwork(truth.arcs).fit(frame), BayesianNetwork(truth.arcs)
    for part in frame[:1], frame[1:3].select(frame.columns[::-1]), frame[3:3], frame[3:]:
        logmark.save(net.partial_fit(part), tmp_path / "net")
        net = logmark.load(tmp_path / "net")
    assert net.states == whole.states
    assert_same_tables(net.tables, whole.tables)


def test_partial_fit_starts_from_written_tables(pair):
    pair.partial_fit({"A": ["yes"] * 10, "B": ["no"] * 10, "C": ["x"] * 10}, keep=["C"])
    assert_same_tables(pair.tables, {"A": [0.25, 0.75], "B": [[0.9, 0.1], [0.6, 0.4]], "C": [0.3, 0.7]})


def test_partial_fit_builds_on_a_lone_written_table():
    net = BayesianNetwork([*AB, ("A", "C")], {"A": 2, "B": 2}, {"B": [[0.9, 0.1], [0.2, 0.8]]})
    net.partial_fit({"A": [0] * 10, "B": [1] * 10, "C": ["x"] * 9 + ["y"]})
    assert_allclose(net.tables["B"], [[0.45, 0.55], [0.2, 0.8]])
    assert_allclose(net.tables["C"], [[10 / 12, 2 / 12], [0.5, 0.5]])


@pytest.mark.parametrize("start", [[0] * 40, [0, 1, 2, 3] * 10, [0.5] * 40])
def test_a_measurement_that_starts_flat_gets_bins_later(start):
    rain = [*start, *np.arange(400) / 7]
    frame = pl.DataFrame({"A": pl.Series(rain, strict=False, dtype=float), "B": list("xy") * 220})
    net = BayesianNetwork(AB).partial_fit(frame[:40]).partial_fit(frame[40:])
    assert len(net.states["A"]) == 6
    assert_same_tables(net.tables, BayesianNetwork(AB, bins=net.cuts).fit(frame).tables)


def test_bins_from_a_few_rows_are_pointed_out():
    with pytest.warns(LogmarkWarning, match="Only 2 rows set the bins of 'x'"):
        BayesianNetwork().partial_fit({"x": [0.5, 1.5]})


def test_fit_can_keep_tables(pair):
    pair.fit({"B": ["no"] * 340 + ["yes"] * 660, "C": ["x"] * 1000}, keep=["B"], tol=1e-10)
    assert_allclose(pair.tables["A"], [0.2, 0.8], atol=0.01)
    assert_array_equal(pair.tables["B"], [[0.9, 0.1], [0.2, 0.8]])


def test_a_failed_fit_changes_nothing():
    net = BayesianNetwork(AB).fit(SMALL)
    before = net.tables
    for fit in net.fit, net.partial_fit:
        with pytest.raises(InputError, match="negative"):
            fit({"A": ["new"], "B": ["x"], "extra": [1]}, [-1])
    assert net.states == {"A": ["a", "b"], "B": ["x", "y"]}
    assert_same_tables(net.tables, before)
    assert_allclose(net.partial_fit(SMALL).tables["A"], [0.7, 0.3])


def test_a_state_that_comes_late_is_found():
    cells = {"early": ["b", "a", None] * 1000, "late": ["b"] * 2999 + ["a"]}
    ours, plain = (
        BayesianNetwork([("early", "late")]).fit(pl.DataFrame(cells)),
        BayesianNetwork([("early", "late")]).fit(cells),
    )
    assert ours.states == plain.states == {"early": ["a", "b"], "late": ["a", "b"]}
    assert_same_tables(ours.tables, plain.tables)


def test_learning_takes_any_name_and_leaves_out_empty_columns():
    frame = pl.DataFrame({"*": ["x", "y"] * 20, "^a$": ["p", "q"] * 20, "none": [None] * 40})
    with pytest.warns(LogmarkWarning, match="empty columns 'none'"):
        net = BayesianNetwork.learn(frame)
    assert BayesianNetwork.learn(net.sample(50, 0)).states == {"*": ["x", "y"], "^a$": ["p", "q"]}


def test_which_columns_become_nodes():
    frame = SMALL | {"C": [1, 2, 1, 2]}
    net = BayesianNetwork(AB).fit(frame)
    assert net.nodes == ["A", "B", "C"]
    assert net.fit(SMALL).nodes == BayesianNetwork(AB, nodes=[]).fit(frame).nodes == ["A", "B"]
    with pytest.raises(InputError, match="'C' has no states"):
        net.fit(SMALL | {"C": [None] * 4})


def test_tables_written_by_hand():
    net = BayesianNetwork([("B", "C"), ("A", "C")], {"A": 2, "B": ["x", "y"], "C": [False, True]})
    rows = {("y", 1): [0.1, 0.9], ("x", 0): {True: 1}, ("x", 1): [0.5, 0.5], ("y", 0): [0.333, 0.666]}
    net.set_table("C", rows)
    assert_allclose(net.tables["C"], [[[0, 1], [0.5, 0.5]], [[1 / 3, 2 / 3], [0.1, 0.9]]])
    assert net.table("C").row(-1, named=True) == {"B": "y", "A": 1, "C": True, "probability": 0.9}
    with pytest.raises(ValueError, match="read-only"):
        net.tables["C"][0, 0, 0] = 1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[0.5, 0.5], [0.9, 0.6]], r"'B' for A='yes'.*\[0.9, 0.6\] sum to 1.5"),
        ([[1.5, -0.5], [0.5, 0.5]], "negative"),
        ([[np.nan, 1], [0.5, 0.5]], "sum to nan"),
        ([0.5, 0.5], r"shape \(2,\).*needs \(2, 2\)"),
        ([[0.5, 0.5], [1]], "rows of 2"),
        ({"no": [0.5, 0.5]}, "no row in the table of 'B' for A='yes'"),
        ({("no", "no"): [0.5, 0.5]}, r"a state for \(A\)"),
    ],
)
def test_bad_tables_are_named(pair, table, message):
    with pytest.raises(InputError, match=message):
        pair.set_table("B", table)


def test_bad_structures_are_named():
    with pytest.raises(InputError, match="cycle: A -> B -> C -> A"):
        BayesianNetwork([("A", "B"), ("B", "C"), ("C", "A")])
    with pytest.raises(InputError, match="repeat"):
        BayesianNetwork(AB, {"A": ["x", "x"]})
    with pytest.raises(LimitError, match="table of 'y'"):
        BayesianNetwork([(f"x{i}", "y") for i in range(70)]).fit(
            {n: [0, 1] for n in ["y", *(f"x{i}" for i in range(70))]}
        )


def test_bins_keep_the_extremes():
    numbers = np.arange(1000) / 10
    net = BayesianNetwork(prior=0).fit({"x": numbers})
    assert net.states["x"] == ["<3.45", "3.45..20.9", "20.9..50", "50..79", "79..96.5", ">=96.5"]
    assert_allclose(net.tables["x"], [0.035, 0.175, 0.29, 0.29, 0.175, 0.035])
    assert (
        net.evidence_probability({"x": -1e9})
        == net.evidence_probability({"x": "<3.45"})
        == pytest.approx(0.035)
    )
    assert net.partial_fit(net.sample(5, 0)).cuts["x"][0] == pytest.approx(3.45)
    for moved in numbers + 1e9, numbers * 1e-12:
        other = BayesianNetwork(prior=0).fit({"x": moved})
        assert_allclose(other.tables["x"], [0.035, 0.175, 0.29, 0.29, 0.175, 0.035])
        assert len(set(other.states["x"])) == 6


def test_which_numbers_are_binned():
    rows = np.arange(200)
    frame = {"few": rows % 3 * 10.0, "codes": rows % 50, "ages": rows % 60 + 18, "halves": rows % 2 + 0.5}
    net = BayesianNetwork().fit(frame)
    assert (net.states["few"], net.states["codes"]) == ([0, 10, 20], list(range(50)))
    assert net.cuts.keys() == {"ages", "halves"}
    chosen = BayesianNetwork(bins={"codes": [10, 20], "ages": None, "few": 2}).fit(frame)
    assert chosen.states["codes"] == ["<10", "10..20", ">=20"]
    assert chosen.query("codes", {"codes": 10})["codes"]["10..20"] == 1
    assert [len(chosen.states[name]) for name in ("ages", "few")] == [60, 2]
    with pytest.raises(InputError, match="increasing"):
        BayesianNetwork(bins={"ages": [2, 1]}).fit(frame)
    with pytest.raises(InputError, match="infinity"):
        net.log_likelihood({"ages": [np.inf]})


def test_unusual_states_survive_a_model_file(tmp_path):
    frame = pd.DataFrame(
        {
            "cut": pd.cut([1, 7, 8], [0, 5, 10]),
            "day": [datetime.date(2024, 1, d) for d in (1, 2, 2)],
            "x": [0.5, 1.5, 2.5],
        }
    )
    net = BayesianNetwork([("cut", "day")]).fit(frame)
    logmark.save(net, tmp_path / "net")
    loaded = logmark.load(tmp_path / "net")
    assert loaded.states["cut"] == ["(0, 5]", "(5, 10]"]
    assert_array_equal(loaded.log_likelihood(frame), net.log_likelihood(frame))
    assert loaded.summary() == net.summary()


def test_scikit_learn_is_not_imported():
    code = "from logmark.bayesnet import BayesianNetwork, learn_structure\n"
    code += "import sys; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
