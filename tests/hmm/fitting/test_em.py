import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from logmark import hmm
from tests.hmm.models import COVARIANCES, each_model, quiet, simulated, started


@quiet
@each_model
@pytest.mark.parametrize("missing", [0, 0.25])
def test_the_likelihood_never_falls(model, missing):
    gains = np.diff(started(model, simulated(model, missing), 15, startprob_prior=1).monitor_.history)
    assert gains.min() > -1e-8
    assert gains[0] > 0


CHAIN_PRIORS = {"startprob_prior": 2.0, "transmat_prior": np.arange(1.0, 10).reshape(3, 3)}


MEAN_PRIORS = {"means_prior": 1.0, "means_weight": 3.0}


PEER_CASES = [
    *(
        ("GaussianHMM", {"covariance_type": k, "covars_prior": 0.5, "covars_weight": 7, **MEAN_PRIORS})
        for k in COVARIANCES
    ),
    # hmmlearn takes a mixture's variances about the old means, so the two agree when only one is learned.
    *(
        (
            "GMMHMM",
            {
                "n_mix": 2,
                "covariance_type": k,
                "params": params,
                "weights_prior": 3.0,
                **MEAN_PRIORS,
                "covars_prior": 0.5,
                "covars_weight": 2.0,
            },
        )
        for k in COVARIANCES
        for params in ("stmw", "stcw")
    ),
    ("CategoricalHMM", {"emissionprob_prior": 1.5}),
    ("MultinomialHMM", {"n_trials": 12}),
    ("PoissonHMM", {}),
]


@quiet
@pytest.mark.parametrize(("name", "arguments"), PEER_CASES, ids=str)
def test_iterations_with_priors_match_hmmlearn(name, arguments):
    peer = pytest.importorskip("hmmlearn.hmm")
    arguments = arguments | CHAIN_PRIORS | {"n_iter": 3, "tol": -np.inf, "init_params": ""}
    ours, theirs = getattr(hmm, name)(3, **arguments), getattr(peer, name)(3, **arguments)
    X, lengths = simulated(ours), [100, 1, 199]
    start = started(clone(ours).set_params(params="stmcwel"), X)
    names = ["startprob_", "transmat_", *ours._emission_attributes.values()]
    for model in ours, theirs:
        for attribute in names:
            setattr(model, attribute, vars(start)[attribute].copy())
        model.fit(X, lengths)
    for attribute in names:
        expected = getattr(theirs, attribute)
        if len(expected) == 9:  # hmmlearn repeats each spherical matrix once for every column
            expected = expected[::3]
        assert_allclose(getattr(ours, attribute), expected, rtol=1e-7, atol=1e-10)
    assert ours.decode(X, lengths)[0] == pytest.approx(theirs.decode(X, lengths)[0])
    if name != "GMMHMM":
        assert (ours.aic(X), ours.bic(X)) == pytest.approx((theirs.aic(X), theirs.bic(X)))
