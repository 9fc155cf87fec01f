import pickle
from importlib.util import find_spec

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import logmark
from benchmarks.bayesnet.hybrid import simulated_mixed
from logmark import InputError, LogmarkWarning
from logmark.bayesnet import HybridNetwork
from tests.oracles import hybrid as oracle

ARCS, FRAME = simulated_mixed(0, 300)


def test_which_columns_are_continuous():
    columns = {"few": np.arange(60) % 12, "many": np.arange(60) % 13, "half": np.arange(60) % 2 / 2}
    columns |= {"flag": np.arange(60) > 9, "enum": pl.Series(["1", "2"] * 30, dtype=pl.Categorical)}
    assert list(HybridNetwork([]).fit(columns).states) == ["few", "flag", "enum"]
    net = HybridNetwork([], continuous="few", discrete=["many", "half"]).fit(columns)
    assert list(net.states) == ["many", "half", "flag", "enum"]
    assert "few (continuous)" in net.summary()
    with pytest.warns(LogmarkWarning, match="nearest count"):
        assert net.query("many", {"many": 99})["many"][12] == 1
    with pytest.warns(LogmarkWarning, match="empty columns 'none'"):
        assert net.fit(columns | {"none": [None] * 60}).nodes == list(columns)


def test_every_kind_of_frame_gives_one_answer():
    gappy = oracle.with_gaps(FRAME, 0.1)
    expected = HybridNetwork(ARCS).fit(gappy).log_likelihood(gappy)
    cells = gappy.to_dict(as_series=False)
    for form in cells, pd.DataFrame(cells), *([gappy.to_arrow()] if find_spec("pyarrow") else []):
        assert_allclose(HybridNetwork(ARCS).fit(form).log_likelihood(gappy[:, ::-1]), expected)
    numbers = FRAME.select(pl.col(float)).to_numpy()
    net = HybridNetwork([("x0", "x1")]).fit(numbers)
    assert_allclose(net.predict(numbers, "x1"), np.polyval(np.polyfit(*numbers.T[:2], 1), numbers[:, 0]))
    by_rows, by_columns = np.ascontiguousarray(numbers), np.asfortranarray(numbers)
    assert_allclose(net.log_likelihood(by_rows[::-1])[::-1], net.log_likelihood(by_columns))


def test_saving_keeps_every_bit(tmp_path):
    net = HybridNetwork().fit(FRAME, method="hill_climb")
    logmark.save(net, tmp_path / "net")
    for loaded in logmark.load(tmp_path / "net"), pickle.loads(pickle.dumps(net)):
        assert loaded.summary() == net.summary()
        assert_array_equal(loaded.log_likelihood(FRAME), net.log_likelihood(FRAME))
        assert loaded.sample(9, 0).equals(net.sample(9, 0))
    logmark.save(HybridNetwork(ARCS), tmp_path / "unfitted")
    assert logmark.load(tmp_path / "unfitted").fit(FRAME).arcs == ARCS


def test_parameters_that_do_not_fit_the_arcs_are_refused():
    state = HybridNetwork(ARCS).fit(FRAME).__getstate__()
    for change in {"arcs": []}, {"centres": np.zeros(1)}:
        with pytest.raises(InputError, match="do not fit"):
            HybridNetwork().__setstate__(state | change)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda net: HybridNetwork([("c0", "d0")]).fit(FRAME),
            "discrete 'd0' cannot have the continuous parent",
        ),
        (lambda net: HybridNetwork().fit(FRAME, required=[("c0", "d0")]), "cannot have the continuous"),
        (lambda net: HybridNetwork().fit(FRAME, score="k2"), '"bic" or "aic"'),
        (lambda net: HybridNetwork(continuous="d0").fit(FRAME), "d0"),
        (lambda net: HybridNetwork().predict(FRAME, "c0"), "fit it first"),
        (lambda net: net.fit(FRAME, method="tabu"), "arcs are given"),
        (lambda net: net.fit(FRAME.drop("c1")), "lacks the columns 'c1'"),
        (lambda net: net.fit(FRAME.clear()), "no rows"),
        (lambda net: net.fit(FRAME.with_columns(c1=None)), "'c1' are empty"),
        (lambda net: net.fit(FRAME.with_columns(c1=np.inf)), "'c1' holds infinity"),
        (lambda net: net.fit(FRAME.with_columns(pl.col("c1") * 1e200)), "'c1' has values too large"),
        (lambda net: net.log_likelihood(FRAME.with_columns(c1=-np.inf)), "'c1' holds infinity"),
        (lambda net: net.predict(FRAME.with_columns(c1=np.inf).drop("d0"), "c3"), "'c1' holds infinity"),
        (lambda net: net.log_likelihood({"c1": [1e200]}), "so far from the fitted"),
        (lambda net: net.predict_proba(FRAME, "c0"), "use predict"),
        (lambda net: net.predict(FRAME, "d0", return_std=True), "use predict_proba"),
        (lambda net: net.log_likelihood({"other": [1]}), "No column is a node"),
        (lambda net: net.log_likelihood({"d0": ["z"]}), "Unknown state of 'd0'"),
        (lambda net: net.query("c0", {"c1": "high"}), "c1.*high"),
        (lambda net: net.query("c0", {"d0": {"a": 1}}), "no soft evidence"),
        (lambda net: net.sample(10**12), "limit"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    net = HybridNetwork(ARCS).fit(FRAME)
    before = net.log_likelihood(FRAME)
    with pytest.raises(InputError, match=message):
        call(net)
    assert_array_equal(net.log_likelihood(FRAME), before)
