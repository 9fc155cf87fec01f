import numpy as np
import polars as pl
import pytest

import logmark
from logmark.bayesnet import BayesianNetwork
from tests.bayesnet.samples import AB, assert_same_tables
from tests.oracles import bayesnet as oracle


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


@pytest.mark.parametrize("start", [[0] * 40, [0, 1, 2, 3] * 10, [0.5] * 40])
def test_a_measurement_that_starts_flat_gets_bins_later(start):
    rain = [*start, *np.arange(400) / 7]
    frame = pl.DataFrame({"A": pl.Series(rain, strict=False, dtype=float), "B": list("xy") * 220})
    net = BayesianNetwork(AB).partial_fit(frame[:40]).partial_fit(frame[40:])
    assert len(net.states["A"]) == 6
    assert_same_tables(net.tables, BayesianNetwork(AB, bins=net.cuts).fit(frame).tables)
