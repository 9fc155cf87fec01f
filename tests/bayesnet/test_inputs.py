"""Data and arguments in the forms that people bring."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from logmark import InputError, LogmarkWarning
from logmark.bayesnet import (
    BayesianNetwork,
    BayesNetClassifier,
    ImpossibleEvidenceError,
    learn_structure,
    structure_score,
)


@pytest.mark.parametrize("form", [pd.DataFrame, np.array, lambda rows: pd.DataFrame(rows)[[1, 0]]])
def test_numbered_nodes_take_the_columns_of_their_numbers(form):
    rows = form([["a", "x"], ["b", "y"], ["b", "y"]])
    net = BayesianNetwork([(1, 0)], prior=0).fit(rows)
    assert net.states == {"0": ["a", "b"], "1": ["x", "y"]}
    assert net.query(0, {1: "y"}) == {"0": {"a": 0, "b": 1}}
    assert net.predict(rows, 0).to_list() == ["a", "b", "b"]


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


def test_a_pandas_row_is_evidence(pair):
    row = pd.DataFrame({"A": ["no", None], "B": ["no", "yes"]}).iloc[1]
    assert pair.query("A", row) == pair.query("A", {"B": "yes"})


def test_text_is_not_mistaken_for_other_text_of_the_same_value():
    long = "12345678901234567890"
    net = BayesianNetwork([], {"code": ["250.0", "007", long]}, {"code": [0.5, 0.3, 0.2]})
    assert [net.evidence_probability({"code": value}) for value in (250, 7, " 007")] == [0.5, 0.3, 0.3]
    for value in "250.00", "7", int(long) + 1:
        with pytest.raises(InputError, match="Unknown state"):
            net.evidence_probability({"code": value})


@pytest.mark.parametrize(
    "values", [[datetime.datetime(2024, 1, day) for day in (1, 2)], [datetime.timedelta(n) for n in (1, 2)]]
)
def test_times_are_the_same_states_in_every_library(values):
    series = pl.Series(values)
    for column in series, pd.Series(values), series.dt.cast_time_unit("ns").to_numpy():
        assert BayesianNetwork().fit({"t": column}).states == {"t": values}


def test_a_nearly_right_column_is_pointed_out(pair):
    with pytest.warns(LogmarkWarning, match="'B' has no column. If 'b ' is meant"):
        pair.predict_proba({"b ": ["yes"], "C": ["x"]}, "A")


def test_a_node_may_have_an_empty_name():
    net = BayesianNetwork().fit({"": ["a", "b"], "column_0": [1, 2]})
    assert net.impute(net.sample(2, 0)).columns == net.joint(net.nodes).columns[:2] == ["", "column_0"]


def test_impute_leaves_other_columns_as_they_are(pair):
    others = {"id": pd.array([2**60 + 1, None]), "tags": [["a"], ["b", "c"]]}
    filled = pair.impute(pd.DataFrame({"A": ["no", None]} | others))
    assert filled.select("id", "tags").rows() == [(2**60 + 1, ["a"]), (None, ["b", "c"])]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: net.query({"B": "yes"}), "targets must be a name or a list"),
        (lambda net: net.set_table("B", [[0.9, 0.2], [0.1, 0.8]]), "transpose it"),
        (lambda net: net.set_table("C", [[0.3], [0.7]]), "transpose it"),
        (lambda net: net.log_likelihood(pd.DataFrame({"A": [["no"]]})), "'A' holds lists"),
        (lambda _: BayesianNetwork().fit(pl.DataFrame({"x": [{"a": 1}]})), "'x' holds lists or records"),
        (lambda _: BayesianNetwork([], {"A": {"no", "yes"}}), "must be a list"),
        (lambda _: BayesianNetwork([], ["A"]), "states must map"),
        (lambda _: BayesianNetwork(bins={"x": ["low"]}).fit({"x": [1.5]}), "must hold numbers"),
        (lambda _: learn_structure(np.zeros((3, 0))), "no columns"),
        (lambda _: structure_score({"A": [0, 1, None], "B": [None, None, 0]}, [("B", "A")]), "no row has it"),
    ],
)
def test_mistakes_are_named(pair, call, message):
    with pytest.raises(InputError, match=message):
        call(pair)


def test_rows_without_an_answer_say_why(copying):
    with pytest.raises(ImpossibleEvidenceError, match=r"Row 1 .*impossible, or too rare"):
        copying.predict_proba({"A": ["no", "no"], "B": ["no", "yes"]}, "C", method="sampling")
    model = BayesNetClassifier("naive", prior=0).fit({"a": ["x", "y"], "b": ["x", "y"]}, [0, 1])
    with pytest.raises(ImpossibleEvidenceError, match="prior above 0"):
        model.predict({"a": ["x"], "b": ["y"]})
