"""Slow, obvious conditional linear Gaussian networks: a dense normal per state of the discrete nodes."""

import math
from itertools import product

import numpy as np
import polars as pl
from scipy.stats import multivariate_normal

from benchmarks.bayesnet.common import blanked


def with_gaps(frame, share, seed=1):
    return blanked(frame, share, np.random.default_rng(seed))


def components(net, do=None):
    """The continuous nodes, and each state of the others with its probability, mean and covariance."""
    states, do = net.states, do or {}
    names, tables = [n for n in net.nodes if n not in states], {n: net.table(n).to_dicts() for n in net.nodes}
    found = []
    for case in (dict(zip(states, each, strict=True)) for each in product(*states.values())):
        own = {
            n: next(row for row in tables[n] if all(case.get(k, v) == v for k, v in row.items()))
            for n in tables
        }
        own |= {
            n: {"probability": case.get(n) == value, "intercept": value, "std": 0} for n, value in do.items()
        }
        spread = np.linalg.inv(
            np.eye(len(names)) - [[own[n].get(parent, 0) for parent in names] for n in names]
        )
        mean, noise = spread @ [own[n]["intercept"] for n in names], spread * [own[n]["std"] for n in names]
        found.append((case, math.prod(own[n]["probability"] for n in states), mean, noise @ noise.T))
    return names, found


def infer(network, row):
    """From `components`: the log density of a row's observed cells, and each node's posterior."""
    names, parts = network
    seen = [place for place, name in enumerate(names) if row.get(name) is not None]
    values, fitting = np.array([row[names[place]] for place in seen]), []
    for case, weight, mean, covariance in parts:
        if any(row.get(name) not in (None, state) for name, state in case.items()):
            continue
        if seen:
            weight *= multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)]).pdf(values)
            gain = covariance[:, seen] @ np.linalg.inv(covariance[np.ix_(seen, seen)])
            mean, covariance = mean + gain @ (values - mean[seen]), covariance - gain @ covariance[seen]
        fitting.append((case, weight, mean, covariance.diagonal()))
    cases, weights, means, variances = zip(*fitting, strict=True)
    mean = np.average(means, axis=0, weights=weights)
    variance = np.average(np.add(variances, np.subtract(means, mean) ** 2), axis=0, weights=weights)
    found = {
        n: {"mean": m, "std": math.sqrt(max(v, 0))} for n, m, v in zip(names, mean, variance, strict=True)
    }
    for name in cases[0]:
        found[name] = dict.fromkeys((case[name] for case, *_ in parts), 0.0)
        for case, weight in zip(cases, weights, strict=True):
            found[name][case[name]] += weight / sum(weights)
    return math.log(sum(weights)), found


def regression_bic(frame, child, parents, weights):
    """By least squares in each group of rows."""
    discrete = [name for name in parents if frame[name].dtype == pl.String]
    continuous, frame = [name for name in parents if name not in discrete], frame.with_columns(weight=weights)
    cells = math.prod(frame[name].n_unique() for name in discrete)
    total = -math.log(weights.sum()) / 2 * cells * (len(continuous) + 2)
    for group in frame.partition_by(discrete) if discrete else [frame]:
        root, rows = np.sqrt(group["weight"].to_numpy()), group["weight"].sum()
        design = np.column_stack([np.ones(len(group)), *(group[name] for name in continuous)])
        squares = np.linalg.lstsq(design * root[:, None], group[child].to_numpy() * root)[1][0]
        total -= rows / 2 * (math.log(2 * math.pi * squares / rows) + 1)
    return total
