import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from logmark import InputError, hmm
from logmark.hmm.families import Gamma, LogNormal, NegativeBinomial, StudentT, VonMises
from logmark.hmm.families.negative_binomial import _trigamma
from tests.hmm.models import given, quiet

# Each family, its two states' parameters in the order of their means, and SciPy's distribution.
CASES = {
    "gamma": (Gamma, [[0.8, 6], [1, 2]], lambda shape, scale: stats.gamma(shape, scale=scale)),
    "lognormal": (LogNormal, [[-1, 2], [1, 0.3]], lambda m, v: stats.lognorm(np.sqrt(v), scale=np.exp(m))),
    "von_mises": (VonMises, [[0, 3], [8, 1.5]], lambda mean, kappa: stats.vonmises(kappa, mean)),
    "student_t": (StudentT, [[0, 5], [1, 2], [2.5, 6]], lambda at, scale, df: stats.t(df, at, scale)),
    "negative_binomial": (NegativeBinomial, [[2, 25], [1.5, 6]], lambda m, r: stats.nbinom(r, r / (r + m))),
}
each_family = pytest.mark.parametrize("name", CASES)


def family_of(name):
    kind, parameters, _ = CASES[name]
    return kind(*np.array(parameters, float)[:, :, None])


def parameters_of(family):
    return np.array(list(family.__getstate__().values()))[..., 0]


def log_density(name, parameters, x):
    peer = CASES[name][2](*parameters)
    return peer.logpmf(x) if name == "negative_binomial" else peer.logpdf(x)


def drawn(name, steps):
    return given(hmm.MixedHMM(2), emissions_={"x": family_of(name)}).sample(steps, random_state=0)


@each_family
@pytest.mark.parametrize("steps", [20, 2000])
def test_densities_and_moments_match_scipy(name, steps):
    family, X = family_of(name), drawn(name, steps)[0].to_numpy().astype(float)
    X[3] = np.nan
    expected = log_density(name, parameters_of(family), X)
    assert_allclose(family.log_likelihoods(X), np.nan_to_num(expected), atol=1e-12)
    if name != "von_mises":
        assert_allclose(np.array(family.moments())[..., 0], CASES[name][2](*parameters_of(family)).stats())


@each_family
def test_known_states_give_the_maximum_that_an_optimiser_finds(name):
    frame, states = drawn(name, 1000)
    gappy = frame.with_columns(pl.col("x").shift(-1).shift(1))
    found = parameters_of(hmm.MixedHMM(2, {"x": name}, tol=1e-10).fit(gappy, states=states).emissions_["x"])
    for state, truth in enumerate(parameters_of(family_of(name)).T):
        x = frame["x"].to_numpy()[1:][states[1:] == state]
        best = optimize.minimize(
            lambda p, x=x: -log_density(name, p, x).sum(),
            truth,
            method="Nelder-Mead",
            options={"xatol": 1e-5},
        )
        assert_allclose(found[:, state], best.x, rtol=2e-3, atol=1e-3)


@each_family
def test_simulated_parameters_are_recovered(name):
    model = hmm.MixedHMM(2, {"x": name}, startprob_prior=1, random_state=0).fit(drawn(name, 30_000)[0])
    assert_allclose(
        parameters_of(model.emissions_["x"]), parameters_of(family_of(name)), rtol=0.15, atol=0.04
    )
    assert np.diff(model.monitor_.history).min() > -1e-6
    assert model.monitor_.iter < 60
    assert len(model.state_table().columns) == 8


@quiet
@each_family
@pytest.mark.parametrize("values", [[2] * 40, [1, 3] * 20, [1, 2, 3], [1] * 30 + [6] * 30])
def test_degenerate_data_gives_a_finite_model(name, values):
    model = hmm.MixedHMM(3, [name], random_state=0).fit(values)
    assert np.isfinite(model.score(values))
    assert np.isfinite(model.forecast(values, 2).mean).all()


def test_light_tails_reach_the_normal_and_poisson_limits():
    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(size=500), rng.binomial(10, 0.5, 500)]
    model = hmm.MixedHMM(1, ["student_t", "negative_binomial"]).fit(X)
    assert model.score(X) == pytest.approx(hmm.MixedHMM(1, ["gaussian", "poisson"]).fit(X).score(X), abs=0.5)


def test_outliers_do_not_take_a_state():
    states = np.repeat([0, 1] * 10, 100)
    for seed in range(5):
        X = 4 * states + np.random.default_rng(seed).standard_cauchy(2000)
        model = hmm.MixedHMM(2, ["student_t"], random_state=seed).fit(X)
        assert np.mean(model.predict(X) == states) > 0.98


def test_a_forecast_of_angles_is_circular():
    model = given(hmm.MixedHMM(2), emissions_={"x": VonMises([[3.1], [-3.1]], [[50], [50]])})
    ahead = model.forecast([np.nan])
    assert abs(ahead.mean.item()) == pytest.approx(np.pi)
    assert ahead.std.item() == pytest.approx(0.148, abs=0.002)


def test_angles_beside_symbols():
    frame, states = drawn("von_mises", 500)
    frame = frame.with_columns(word=np.array(["a", "b"])[states])
    assert np.mean(hmm.MixedHMM(2, ["von_mises"], random_state=0).fit(frame).predict(frame) == states) == 1


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("gamma", [1, 0], "above 0 .* row 1 is 0"),
        ("lognormal", [-1, 1], "above 0 .* row 0 is -1"),
        ("von_mises", [1, 90], "radians.* row 1 is 90"),
        ("negative_binomial", [1, 0.5], "counts"),
    ],
)
def test_a_value_outside_the_family_is_named(name, values, message):
    with pytest.raises(InputError, match=message):
        hmm.MixedHMM(2, [name]).fit(values)


def test_parameters_set_by_hand_are_checked():
    with pytest.raises(InputError, match=r"shapes of emissions_\['x'\] must be positive"):
        given(hmm.MixedHMM(2), emissions_={"x": Gamma([[1], [0]], [[1], [1]])}).score([1.0])


def test_the_series_for_large_counts_is_the_trigamma_function():
    z = np.geomspace(1e-4, 1e12, 500)
    assert_allclose(_trigamma(z), special.polygamma(1, z), rtol=1e-14)


def test_angles_at_half_and_whole_turns_have_their_density():
    angles = np.pi * np.arange(-2, 2.5, 0.5)[:, None]
    found = VonMises(np.array([[1.0]]), np.array([[5.0]])).log_likelihoods(angles)
    assert_allclose(found, stats.vonmises(5, 1).logpdf(angles), atol=1e-13)
