from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logmark import InputError, hmm
from logmark.hmm.families import Bernoulli, Categorical, Family, Gaussian, Poisson
from tests.hmm.models import quiet, simulated, started, table, two


def test_mixed_columns():
    frame = table()
    model = hmm.MixedHMM(2, {"calls": "poisson"}, random_state=0).fit(frame)
    assert [type(family) for family in model.emissions_.values()] == [
        Gaussian,
        Poisson,
        Categorical,
        Bernoulli,
    ]
    assert_array_equal(model.predict(frame), two()[1])
    assert_allclose(model.emissions_["calls"].rates.ravel(), [1, 8], rtol=0.25)
    gappy = frame.with_columns(pl.when(pl.int_range(200) % 3 > 0).then(pl.all()).name.keep())
    assert model.score(pd.DataFrame(gappy.to_dict(as_series=False))) == pytest.approx(model.score(gappy))
    stream = model.stream()
    assert_allclose(
        [stream.update(row) for row in gappy.iter_rows(named=True)], model.filter(gappy), atol=1e-12
    )
    assert model.sample(50)[0].schema == frame.schema
    assert model.forecast(frame).to_frame()["place_likeliest"].item() == "work"
    assert model.state_table()["place=home"][0] > 0.8
    assert "home" in model.summary()


@dataclass(frozen=True)
class Exponential(Family):
    means: np.ndarray

    @classmethod
    def blank(cls, states, stats):
        return cls(np.tile(stats.centre, (states, 1)))

    def log_likelihoods(self, X):
        return -X / self.means.T - np.log(self.means.T)

    def statistics(self, X, posteriors):
        return posteriors.T @ X, posteriors.sum(axis=0)

    def updated(self, statistics, settings):
        return Exponential(statistics[0] / statistics[1][:, None])

    def sample(self, states, rng):
        return rng.exponential(self.means[states])

    def moments(self):
        return self.means, self.means**2


@quiet
def test_a_user_can_add_a_family():
    X = np.random.default_rng(0).exponential(1 + 99 * two()[1])
    model = hmm.MixedHMM(2, [Exponential], random_state=0).fit(X)
    assert_allclose(model.emissions_["x0"].means.ravel(), [1, 100], rtol=0.25)
    with pytest.raises(InputError, match="NaN"):
        model.score([1, np.nan])


@quiet
@pytest.mark.parametrize(
    ("family", "model"),
    [
        ("gaussian", hmm.GaussianHMM(3)),
        ("poisson", hmm.PoissonHMM(3)),
        ("categorical", hmm.CategoricalHMM(3)),
    ],
)
def test_mixed_columns_learn_what_their_own_models_do(family, model):
    X = simulated(model, 0.1)
    mixed = hmm.MixedHMM(3, [family] * X.shape[1])
    ours, theirs = (started(each, X, 300).score(X) for each in (mixed, model))
    assert ours == pytest.approx(theirs, abs=1e-4)


def test_an_edit_to_a_family_takes_effect_at_once():
    X = {"x": np.repeat([0.0, 5.0] * 2, 10) + np.linspace(0, 1, 40)}
    model = hmm.MixedHMM(2, random_state=0).fit(X)
    before = model.predict(X)
    model.emissions_["x"].means[:] = model.emissions_["x"].means[::-1].copy()
    assert_array_equal(model.predict(X), 1 - before)
