import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from logmark import InputError, LogmarkWarning
from logmark.bayesnet import BayesianNetwork
from tests.bayesnet.samples import AB, assert_same_tables
from tests.oracles import bayesnet as oracle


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
