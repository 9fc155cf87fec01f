"""Every path of a chain with a minimum stay and covariates, enumerated."""

from itertools import product

import numpy as np
from scipy.special import logsumexp


def transitions_at(model, covariates):
    odds = np.array(model.transmat_, float)
    if covariates is not None:
        odds = odds * np.exp(model.transition_coefs_ @ np.nan_to_num(covariates - model.covariate_means_))
    return odds / odds.sum(axis=1, keepdims=True)


def log_prior(model, path, covariates):
    probability, age = model.startprob_[path[0]], model.min_stay
    for t in range(1, len(path)):
        if age < model.min_stay:
            probability *= path[t] == path[t - 1]
        else:
            probability *= transitions_at(model, None if covariates is None else covariates[t])[
                path[t - 1], path[t]
            ]
        age = age + 1 if path[t] == path[t - 1] else 1
    return np.log(probability) if probability else -np.inf


def enumerated(model, log_emissions, covariates=None):
    """The log-likelihood, all paths, and the posterior probability of each."""
    steps, states = log_emissions.shape
    paths = np.array(list(product(range(states), repeat=steps)))
    joint = [log_prior(model, path, covariates) + log_emissions[range(steps), path].sum() for path in paths]
    score = logsumexp(joint)
    return score, paths, np.exp(joint - score)


def marginals(paths, probabilities, states):
    return np.einsum("p,ptk->tk", probabilities, np.eye(states)[paths])
