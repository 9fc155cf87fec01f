import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from logmark import InputError
from logmark.bayesnet import (
    BayesianNetwork,
    BayesNetClassifier,
    ImpossibleEvidenceError,
)
from tests.bayesnet.samples import EXACT, random_rows, seeds, zeros
from tests.oracles import bayesnet as oracle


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


def test_imputing_keeps_numbers_and_other_columns():
    frame = pd.DataFrame({"hot": ["no", "yes"] * 20, "degrees": [10.5, 30.5] * 20})
    net = BayesianNetwork([("hot", "degrees")]).fit(frame)
    gappy = pd.DataFrame({"note": ["a", None], "hot": ["yes", None], "degrees": [None, 11.25]})
    assert net.impute(gappy).rows() == [("a", "yes", 30.5), (None, "no", 11.25)]


def test_impute_leaves_other_columns_as_they_are(pair):
    others = {"id": pd.array([2**60 + 1, None]), "tags": [["a"], ["b", "c"]]}
    filled = pair.impute(pd.DataFrame({"A": ["no", None]} | others))
    assert filled.select("id", "tags").rows() == [(2**60 + 1, ["a"]), (None, ["b", "c"])]


def test_rows_without_an_answer_say_why(copying):
    with pytest.raises(ImpossibleEvidenceError, match=r"Row 1 .*impossible, or too rare"):
        copying.predict_proba({"A": ["no", "no"], "B": ["no", "yes"]}, "C", method="sampling")
    model = BayesNetClassifier("naive", prior=0).fit({"a": ["x", "y"], "b": ["x", "y"]}, [0, 1])
    with pytest.raises(ImpossibleEvidenceError, match="prior above 0"):
        model.predict({"a": ["x"], "b": ["y"]})
