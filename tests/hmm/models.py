"""Small models and simulated data that several test files use."""

import numpy as np

from logmark import hmm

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
