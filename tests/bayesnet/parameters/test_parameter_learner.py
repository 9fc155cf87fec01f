import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logmark import InputError, LogmarkWarning
from logmark.bayesnet import BayesianNetwork
from tests.bayesnet.samples import AB, assert_same_tables
from tests.oracles import bayesnet as oracle

SMALL = {"A": list("aaab"), "B": list("xxyy")}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [[3.25 / 5.5, 2.25 / 5.5], [1.25 / 3.5, 2.25 / 3.5]]),
        ({"prior": 1}, [[3 / 5, 2 / 5], [1 / 3, 2 / 3]]),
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


def test_partial_fit_starts_from_written_tables(pair):
    pair.partial_fit({"A": ["yes"] * 10, "B": ["no"] * 10, "C": ["x"] * 10}, keep=["C"])
    assert_same_tables(pair.tables, {"A": [0.25, 0.75], "B": [[0.9, 0.1], [0.6, 0.4]], "C": [0.3, 0.7]})


def test_partial_fit_builds_on_a_lone_written_table():
    net = BayesianNetwork([*AB, ("A", "C")], {"A": 2, "B": 2}, {"B": [[0.9, 0.1], [0.2, 0.8]]})
    net.partial_fit({"A": [0] * 10, "B": [1] * 10, "C": ["x"] * 9 + ["y"]})
    assert_allclose(net.tables["B"], [[0.45, 0.55], [0.2, 0.8]])
    assert_allclose(
        net.tables["C"],
        np.array([[9.25, 1.25], [0.25, 0.25]] + 2 * np.array([9.5, 1.5]) / 11) / [[12.5], [2.5]],
    )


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
    assert_allclose(net.partial_fit(SMALL).tables["A"], [6.5 / 9, 2.5 / 9])


def test_a_state_that_comes_late_is_found():
    cells = {"early": ["b", "a", None] * 1000, "late": ["b"] * 2999 + ["a"]}
    ours, plain = (
        BayesianNetwork([("early", "late")]).fit(pl.DataFrame(cells)),
        BayesianNetwork([("early", "late")]).fit(cells),
    )
    assert ours.states == plain.states == {"early": ["a", "b"], "late": ["a", "b"]}
    assert_same_tables(ours.tables, plain.tables)


def test_which_columns_become_nodes():
    frame = SMALL | {"C": [1, 2, 1, 2]}
    net = BayesianNetwork(AB).fit(frame)
    assert net.nodes == ["A", "B", "C"]
    assert net.fit(SMALL).nodes == BayesianNetwork(AB, nodes=[]).fit(frame).nodes == ["A", "B"]
    with pytest.raises(InputError, match="'C' has no states"):
        net.fit(SMALL | {"C": [None] * 4})
