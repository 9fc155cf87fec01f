"""Small models and simulated data that several test files use."""

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

from logmark import hmm
from logmark.hmm.inference import passes
from logmark.hmm.transitions import MarkovChain

STICKY = [[0.9, 0.1], [0.1, 0.9]]
LEFT_TO_RIGHT = [[0.5, 0.5], [0, 1]]
UNIFORM = [[0.5, 0.5], [0.5, 0.5]]
COVARIANCES = ["spherical", "diag", "full", "tied"]


def given(model, start=(0.5, 0.5), transitions=STICKY, **emissions):
    model.set_params(init_params="")
    model.startprob_, model.transmat_ = np.array(start), np.array(transitions)
    for name, value in emissions.items():
        setattr(model, name, value)
    return model


def gaussian(means, transitions=STICKY, start=(0.5, 0.5), variance=1.0, **arguments):
    means = np.array(means, float)[:, None]
    model = hmm.GaussianHMM(len(means), **arguments)
    return given(model, start, transitions, means_=means, covars_=np.full(means.shape, variance))


def two(columns=1, seed=0):
    """Fifty steps each at 0, 10, 0 and 10, plus unit noise; and the states."""
    states = np.repeat([0, 1, 0, 1], 50)
    return 10 * states[:, None] + np.random.default_rng(seed).normal(size=(200, columns)), states


quiet = pytest.mark.filterwarnings("ignore::logmark.LogmarkWarning")


def table():
    X, states = two()
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "level": X[:, 0],
            "calls": rng.poisson(1 + 7 * states),
            "place": np.where(rng.random(200) < 0.1, "bus", np.array(["home", "work"])[states]),
            "awake": rng.random(200) < 0.1 + 0.8 * states,
        }
    )


def problem(rng, states, steps, zeros=0.0, spread=1.0, forbidden=0.0):
    table = rng.random((states + 1, states)) * (rng.random((states + 1, states)) >= zeros)
    table[np.arange(states + 1), rng.integers(states, size=states + 1)] += 0.1
    table /= table.sum(axis=1, keepdims=True)
    logs = spread * rng.normal(size=(steps, states))
    logs[rng.random(logs.shape) < forbidden] = -np.inf
    return table[0], table[1:], logs


def counted(start, transitions, logs, bounds, n_jobs=None):
    walk = passes.EStep(
        MarkovChain(start, transitions), lambda a, b: logs[a:b].copy(), np.array(bounds), n_jobs
    )
    walk.summarise = lambda low, high, weights: [weights.sum(axis=0)]
    return walk.run()


MODELS = [
    *(hmm.GaussianHMM(3, kind) for kind in COVARIANCES),
    *(hmm.GMMHMM(3, 2, covariance_type=kind) for kind in COVARIANCES),
    hmm.GaussianHMM(11, "full"),
    hmm.GMMHMM(9, 3),
    hmm.PoissonHMM(3),
    hmm.PoissonHMM(9),
    hmm.MultinomialHMM(3),
    hmm.CategoricalHMM(3),
    hmm.CategoricalHMM(10),
]


each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def simulated(model, missing=0.0, steps=300):
    rng = np.random.default_rng(0)
    level = np.repeat(rng.integers(3, size=steps // 10), 10)
    if isinstance(model, hmm.CategoricalHMM):
        X = (level + rng.integers(3, size=steps))[:, None]
    elif isinstance(model, hmm.PoissonHMM):
        X = rng.poisson(np.array([[0.2, 3, 1100], [4, 1, 1120], [9, 5, 1000]])[level])
    elif isinstance(model, hmm.MultinomialHMM):
        X = rng.multinomial(12, (np.eye(3)[level] + 0.5) / 2.5)
    else:
        X = rng.normal(size=(steps, 3)) @ rng.normal(size=(3, 3)) + 2 * level[:, None]
    return np.where(rng.random(X.shape) < missing, np.nan, X) if missing else X


def started(model, X, n_iter=1, **arguments):
    return clone(model).set_params(n_iter=n_iter, n_init=1, random_state=0, tol=-np.inf, **arguments).fit(X)
