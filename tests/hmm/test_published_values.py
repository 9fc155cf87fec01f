import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from logmark import hmm
from logmark.hmm.families import Bernoulli, Categorical, Gaussian
from tests.hmm.models import gaussian, given


@pytest.mark.parametrize(
    ("rates", "first", "fitted"), [([10, 30], -413.27542, -341.87870), ([10, 20, 30], -342.90781, -328.52748)]
)
def test_earthquakes(data, rates, first, fitted):
    X, size = pl.read_csv(data / "hmm/earthquakes.csv")["count"], len(rates)
    transitions = 0.1 + (1 - 0.1 * size) * np.eye(size)
    model = given(hmm.PoissonHMM(size, tol=1e-9), [1 / size] * size, transitions, lambdas_=np.c_[rates])
    assert model.score(X) == pytest.approx(first, abs=1e-5)
    assert model.fit(X).score(X) == pytest.approx(fitted, abs=1e-5)
    if size == 2:
        assert_allclose(model.lambdas_.ravel(), [15.421, 26.018], atol=1e-3)
    assert hmm.PoissonHMM(size, startprob_prior=1, random_state=0).fit(X).score(X) == pytest.approx(
        fitted, abs=0.01
    )


def test_response_times(data):
    emissions = {
        "rt": Gaussian([[5.52], [6.39]], [[0.202**2], [0.24**2]]),
        "corr": Categorical([[0.528, 0.472], [0.902, 0.098]], ["cor", "inc"]),
    }
    model = given(
        hmm.MixedHMM(2, by="series"), [0, 1], [[0.899, 0.101], [0.084, 0.916]], emissions_=emissions
    )
    assert model.score(pl.read_csv(data / "hmm/speed.csv")) == pytest.approx(-296.115107, abs=1e-6)


def test_federal_funds(data):
    transitions = [[0.9820939, 1 - 0.9820939], [0.0503587, 1 - 0.0503587]]
    model = gaussian([3.70877, 9.556793], transitions, variance=2.107562**2)
    model.startprob_ = model.get_stationary_distribution()
    assert model.score(pl.read_csv(data / "hmm/fedfunds.csv")) == pytest.approx(-508.63592, abs=1e-5)


def test_burglar(data):
    known = json.loads((data / "hmm/burglar.json").read_text())
    cells = np.indices((5, 5)).reshape(2, -1).T
    adjacent = abs(cells[:, None] - cells).sum(axis=2) == 1
    emissions = {
        n: Bernoulli(np.c_[1 - np.array(known[f"p_{n}"]), known[f"p_{n}"]]) for n in ("creak", "bump")
    }
    model = given(
        hmm.MixedHMM(25), [0.04] * 25, adjacent / adjacent.sum(axis=1)[:, None], emissions_=emissions
    )
    heard = {name: known[name] for name in emissions}
    assert model.score(heard) == pytest.approx(-12.672575, abs=1e-6)
    assert model.decode(heard)[0] == pytest.approx(-16.917052, abs=1e-6)
    assert_allclose(model.filter(heard), known["filtered"], atol=1e-12)
    assert_allclose(model.predict_proba(heard), known["smoothed"], atol=1e-12)


def test_switching_autoregression_of_federal_funds(data):
    """Stata's and statsmodels' example, which begins in the stationary distribution."""
    X = pl.read_csv(data / "hmm/fedfunds.csv")
    model = hmm.AutoregressiveHMM(2, covariance_type="tied", random_state=0).fit(X)
    assert model.score(X) > -264.711
    model.set_params(init_params="", params="taic", tol=1e-9)
    for _ in range(3):
        model.startprob_ = model.get_stationary_distribution()
        model.fit(X)
    assert model.score(X) == pytest.approx(-264.711, abs=0.02)
    assert_allclose(np.sort(model.coefs_.ravel()), [0.7631, 1.0612], atol=0.003)
