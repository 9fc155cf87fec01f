import numpy as np
import pytest
from numpy.testing import assert_allclose

import logmark
from logmark.bayesnet import BayesianNetwork
from logmark.bayesnet.parameters.priors import m_estimate


def test_the_m_estimate():
    counts = np.random.default_rng(0).poisson(1.0, (3, 4, 2)).astype(float)
    marginal = counts.sum(axis=(0, 1)) / counts.sum()
    assert_allclose(m_estimate(counts, 3), (counts + 3 * marginal) / (counts.sum(-1, keepdims=True) + 3))
    assert_allclose(m_estimate(np.zeros((2, 4)), 2), 0.25)


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("rate", [0.5, 0.05, 0.005])
def test_many_parents_do_not_inflate_a_rare_outcome(rate, missing):
    rng = np.random.default_rng(0)
    columns = {name: rng.integers(0, size, 2000) for name, size in zip("abcde", (2, 9, 3, 4, 5), strict=True)}
    y = np.where(rng.random(2000) < missing, np.nan, rng.random(2000) < rate)
    net = BayesianNetwork([(name, "y") for name in columns]).fit(columns | {"y": y})
    assert net.query("y")["y"][1] == pytest.approx(np.nanmean(y), rel=0.2, abs=1 / 2000)


def test_a_written_table_stays_its_own_prior(copying, tmp_path):
    rows = {"A": ["no"], "B": ["no"], "C": ["x"]}
    logmark.save(copying.partial_fit(rows), tmp_path / "net")
    assert_allclose(logmark.load(tmp_path / "net").partial_fit(rows).tables["B"], np.eye(2), atol=1e-15)
    assert copying.fit(rows).tables["B"].min() > 0
