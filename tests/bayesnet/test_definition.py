import numpy as np
import pandas as pd
import polars as pl
import pytest

from logmark import InputError, LogmarkWarning
from logmark.bayesnet import (
    BayesianNetwork,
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


def test_a_nearly_right_column_is_pointed_out(pair):
    with pytest.warns(LogmarkWarning, match="'B' has no column. If 'b ' is meant"):
        pair.predict_proba({"b ": ["yes"], "C": ["x"]}, "A")


def test_a_node_may_have_an_empty_name():
    net = BayesianNetwork().fit({"": ["a", "b"], "column_0": [1, 2]})
    assert net.impute(net.sample(2, 0)).columns == net.joint(net.nodes).columns[:2] == ["", "column_0"]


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
