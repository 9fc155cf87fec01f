import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from benchmarks.hmm.problems import Problem
from benchmarks.hmm.quality import HARD, hard, separated
from logmark import hmm
from tests.hmm.models import gaussian, given, quiet, two


def test_starts_are_compared_on_part_of_long_data_and_lose_nothing_rare():
    X, states = gaussian([0, 6]).sample(150_000, random_state=0)
    words = np.array(["low", "high"], object)[states]
    words[np.arange(20) * 7001] = [f"rare {i}" for i in range(20)]
    frame = pl.DataFrame({"x": X[:, 0], "word": words.tolist()})
    model = hmm.MixedHMM(2, random_state=0).fit(frame)
    assert np.mean(model.predict(frame) == states) > 0.9999
    assert_allclose(model.transmat_, [[0.9, 0.1], [0.1, 0.9]], atol=0.005)


def test_every_seed_gives_one_optimum_in_one_order():
    X, states = two()
    models = [hmm.GaussianHMM(2, random_state=seed).fit(X) for seed in range(20)]
    for model in models:
        assert model.monitor_.converged
        assert model.score(X) == pytest.approx(models[0].score(X), abs=1e-6)
        assert_array_equal(model.predict(X), states)


@pytest.mark.parametrize("sticky", [True, False])
@pytest.mark.parametrize("states", [2, 4, 8])
def test_a_default_fit_finds_the_optimum(states, sticky):
    for seed in range(5):
        X, best = separated(states, sticky, seed)
        assert hmm.GaussianHMM(states, random_state=seed).fit(X).score(X) > best - 0.1


@pytest.mark.filterwarnings("ignore::logmark.LogmarkWarning")
@pytest.mark.parametrize(("kind", "least"), list(zip(HARD, [10, 18, 10], strict=True)))
def test_most_default_fits_find_a_hard_optimum(kind, least):
    problems = [hard(kind, sticky=False, seed=seed) for seed in range(20)]
    assert sum(model.fit(X).score(X) > best - 1 for model, X, best in problems) >= least


@quiet
@pytest.mark.parametrize(
    "problem",
    [
        Problem("", "CategoricalHMM", 3, 24, 4000),
        Problem("", "PoissonHMM", 4, 3, 2000),
        Problem("", "MultinomialHMM", 4, 6, 2000, 1, {"n_trials": 20}),
        Problem("", "GaussianHMM", 5, 6, 2000, 1, {"covariance_type": "full"}),
        Problem("", "GMMHMM", 2, 2, 3000, 1, {"n_mix": 2}),
    ],
    ids=lambda problem: problem.kind,
)
def test_a_default_fit_does_as_well_as_one_from_the_truth(problem):
    X = problem.data()[0]
    model = getattr(hmm, problem.kind)(problem.states, startprob_prior=1, random_state=0, **problem.arguments)
    assert model.fit(X).score(X) > problem.model().fit(X).score(X) - 0.5


FAINT = {
    "means": (hmm.GaussianHMM(2), {"means_": [[0], [0.25]], "covars_": [[1], [1]]}),
    "variances": (hmm.GaussianHMM(2), {"means_": [[0], [0]], "covars_": [[1], [1.4]]}),
    "beside a far state": (hmm.GaussianHMM(3), {"means_": [[0], [0.3], [8]], "covars_": [[1]] * 3}),
    "rates": (hmm.PoissonHMM(2), {"lambdas_": [[0.3], [0.45]]}),
    "bases": (hmm.CategoricalHMM(2), {"emissionprob_": [[0.29, 0.21, 0.21, 0.29], [0.21, 0.29, 0.29, 0.21]]}),
}


@pytest.mark.parametrize(("name", "steps"), [*((name, 20_000) for name in FAINT), ("bases", 120_000)])
def test_long_faint_regimes_are_found(name, steps):
    model, emissions = FAINT[name]
    size = model.n_components
    for seed in 4, 5:
        truth = given(clone(model), [1 / size] * size, 0.997 * np.eye(size) + 0.003 / size, **emissions)
        X = truth.sample(steps, random_state=seed)[0]
        assert clone(model).set_params(random_state=seed).fit(X).score(X) > truth.fit(X).score(X) - 1
