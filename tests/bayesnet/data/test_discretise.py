import numpy as np
import pytest
from numpy.testing import assert_allclose

from logmark import InputError
from logmark.bayesnet import BayesianNetwork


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
