import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from logmark import LogmarkWarning
from tests.bayesnet.samples import values
from tests.oracles import bayesnet as oracle


@pytest.mark.parametrize("evidence", [{}, {"v1": "a", "v4": "b"}])
def test_samples_follow_the_posterior(evidence):
    net = oracle.random_network(11, zeros=0.15)
    frame = net.sample(30_000, 0, evidence=evidence)
    counts = np.zeros([len(states) for states in net.states.values()])
    np.add.at(counts, tuple(frame.select(pl.all().to_physical()).to_numpy().T), 1)
    expected = oracle.posterior(net, net.nodes, evidence) * len(frame)
    assert not counts[expected == 0].any()
    assert (abs(counts - expected) < 5 * np.sqrt(expected) + 3).all()
    assert frame.equals(net.sample(30_000, 0, evidence=evidence))
    assert net.sample(0).shape == (0, 7)


def test_likelihood_weighting_nears_the_exact_answer():
    net, options = oracle.random_network(11), {"method": "sampling", "samples": 30_000, "random_state": 0}
    evidence = {"v1": "a", "v4": {"a": 2, "b": 1}}
    assert_allclose(
        np.hstack(values(net.query(None, evidence, **options))),
        np.hstack(values(net.query(None, evidence))),
        atol=0.02,
    )
    assert_allclose(
        *(net.joint(["v3", "v0"], evidence, **how)["probability"] for how in (options, {})), atol=0.02
    )
    assert net.evidence_probability(evidence, **options) == pytest.approx(
        net.evidence_probability(evidence), rel=0.03
    )
    frame = {"v1": ["a", None]}
    assert_allclose(net.predict_proba(frame, "v0", **options), net.predict_proba(frame, "v0"), atol=0.02)


def test_an_estimate_from_few_samples_warns(copying):
    copying.set_table("A", [0.999, 0.001])
    with pytest.warns(LogmarkWarning, match="rests on about"):
        copying.query("A", {"B": "yes"}, method="sampling", samples=10_000, random_state=0)
