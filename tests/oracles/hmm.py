"""Slow, obvious hidden Markov inference."""

import itertools

import numpy as np
from scipy.special import logsumexp


def log(values):
    with np.errstate(divide="ignore"):
        return np.log(values)


def all_paths(start, transitions, logs):
    """Every path, and the log-probability of each together with the data."""
    steps, states = logs.shape
    paths = np.array(list(itertools.product(range(states), repeat=steps)))
    moves = log(transitions)[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    return paths, log(start)[paths[:, 0]] + moves + logs[np.arange(steps), paths].sum(axis=1)


def enumerated(start, transitions, logs):
    """Log-likelihood, posteriors and expected moves, by summing over every path."""
    paths, joint = all_paths(start, transitions, logs)
    total = logsumexp(joint)
    posteriors, moves = np.zeros(logs.shape), np.zeros(transitions.shape)
    if total > -np.inf:
        weights = np.exp(joint - total)[:, None]
        np.add.at(posteriors, (np.arange(len(logs)), paths), weights)
        np.add.at(moves, (paths[:, :-1], paths[:, 1:]), weights)
    return total, posteriors, moves


def forward(start, transitions, logs, combine=np.logaddexp.reduce):
    rows = [log(start) + logs[0]]
    for row in logs[1:]:
        rows.append(combine(rows[-1][:, None] + log(transitions), axis=0) + row)
    return np.array(rows)


def textbook(start, transitions, logs):
    """Log-likelihood, filtered and smoothed probabilities and expected moves, step by step in logarithms."""
    alpha, beta = forward(start, transitions, logs), np.zeros(logs.shape)
    total, moves = logsumexp(alpha[-1]), np.zeros(transitions.shape)
    for t in reversed(range(len(logs) - 1)):
        onward = log(transitions) + logs[t + 1] + beta[t + 1]
        beta[t] = np.logaddexp.reduce(onward, axis=1)
        moves += np.exp(alpha[t][:, None] + onward - total)
    return total, np.exp(alpha - logsumexp(alpha, axis=1, keepdims=True)), np.exp(alpha + beta - total), moves


def path_log_probability(start, transitions, logs, path):
    emitted = logs[np.arange(len(logs)), path].sum()
    return log(start)[path[0]] + log(transitions)[path[:-1], path[1:]].sum() + emitted
