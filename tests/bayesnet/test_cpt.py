import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from logmark import InputError
from logmark.bayesnet import (
    BayesianNetwork,
)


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


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"yes": [0.8, 0.1], "no": [0.2, 0.9]}, index=["yes", "no"]),
        pd.DataFrame({"yes": [0.1, 0.8], "no": [0.9, 0.2]}),
        pd.DataFrame([[0.9, 0.1], [0.2, 0.8]]),
        pl.DataFrame({"yes": [0.1, 0.8], "no": [0.9, 0.2]}),
        [{"yes": 0.1, "no": 0.9}, [0.2, 0.8]],
    ],
)
def test_the_labels_of_a_table_count(pair, table):
    pair.set_table("B", table)
    assert_allclose(pair.tables["B"], [[0.9, 0.1], [0.2, 0.8]])


@pytest.mark.parametrize("states", [["no", "yes"], [0, 1], [1, 0]])
def test_the_labels_of_a_series_count(states):
    shares = pd.Series([states[1]] * 3 + [states[0]]).value_counts(normalize=True)
    net = BayesianNetwork([], {"A": states}, {"A": shares})
    assert_allclose(net.tables["A"], [0.25, 0.75])
    assert net.query("A", {"A": shares})["A"][states[1]] == pytest.approx(0.9)
