"""Conditional linear Gaussian networks, beside PyBNesian and pgmpy."""

import logging
import warnings
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.bayesnet.common import as_pandas, blanked
from benchmarks.harness import Result, timed
from logmark.bayesnet import HybridNetwork, structural_distance

# Discrete nodes, continuous nodes.
SHAPES = {"30 continuous": (0, 30), "8 discrete, 16 continuous": (8, 16)}
ROWS = 500_000


def simulated_mixed(seed, rows, discrete=3, continuous=4, density=0.4):
    """The arcs of a random network, and rows from it with the columns shuffled."""
    rng = np.random.default_rng(seed)
    sizes = {f"d{node}": int(rng.integers(2, 4)) for node in range(discrete)}
    names = [*sizes, *(f"c{node}" for node in range(continuous))]
    arcs, columns = [pair for pair in combinations(names, 2) if rng.random() < density], {}
    for name in names:
        parents = [parent for parent, child in arcs if child == name]
        cell, cells = np.zeros(rows, int), 1
        for parent in (each for each in parents if each in sizes):
            cell, cells = cell * sizes[parent] + columns[parent], cells * sizes[parent]
        if name in sizes:
            running = rng.dirichlet(np.full(sizes[name], 3.0), cells).cumsum(axis=1)[cell]
            columns[name] = (running[:, :-1] < rng.random((rows, 1))).sum(axis=1)
            continue
        columns[name] = rng.normal(rng.normal(0, 2, cells)[cell], rng.uniform(0.5, 1.5, cells)[cell])
        for parent in (each for each in parents if each not in sizes):
            slopes = rng.choice([-1, 1]) * rng.uniform(0.5, 1, cells) / columns[parent].std()
            columns[name] += slopes[cell] * columns[parent]
    columns |= {name: np.array(list("abc"))[columns[name]] for name in sizes}
    return arcs, pl.DataFrame({name: columns[name] for name in rng.permutation(names).tolist()})


def as_peer_frame(frame):
    """A pandas frame of floats and categories."""
    text = frame.select(c.cast(pl.Enum(c.unique().sort())) for c in frame if c.dtype == pl.String)
    categories = as_pandas(text)
    return pd.DataFrame({c.name: categories[c.name] if c.name in text else c.to_numpy() for c in frame})


def _data(shape, rows):
    arcs, frame = simulated_mixed(0, rows, *shape, density=2.6 / sum(shape))
    return arcs, as_peer_frame(frame)


def _peer_class(shape):
    import pybnesian

    return pybnesian.CLGNetwork if shape[0] else pybnesian.GaussianNetwork


def _search_by_peer(shape, frame):
    import pybnesian

    kind = pybnesian.CLGNetworkType() if shape[0] else pybnesian.GaussianNetworkType()
    return pybnesian.hc(frame, bn_type=kind, score="bic", operators=["arcs"]).arcs()


def hybrid_structures():
    rows = []
    for (name, shape), size in zip(SHAPES.items(), (50_000, 200_000), strict=True):
        truth, frame = _data(shape, size)
        HybridNetwork().fit(frame.iloc[:500], rounds=1)
        theirs, by_peer = timed(partial(_search_by_peer, shape, frame))
        climbing, climbed = timed(partial(HybridNetwork().fit, frame, method="hill_climb"))
        colony, found = timed(partial(HybridNetwork().fit, frame))
        distances = [structural_distance(each, truth) for each in (found, climbed, by_peer)]
        rows.append([name, size, *distances, colony, climbing, theirs / climbing])
    return Result(
        "Hybrid structures",
        "Rows simulated from a random network, in a pandas frame, under BIC. "
        "The middle three columns are structural distances from that network. "
        "logmark's times include fitting the parameters.",
        [
            "nodes",
            "rows",
            "ant colony",
            "hill climbing",
            "PyBNesian",
            "ant colony, s",
            "hill climbing, s",
            "ratio to PyBNesian",
        ],
        rows,
    )


def _fit_peer(shape, arcs, frame):
    peer = _peer_class(shape)(list(frame), arcs)
    peer.fit(frame)
    return peer


def _pgmpy_prediction(arcs, frame, target):
    logging.getLogger("pgmpy").disabled = True
    with warnings.catch_warnings(action="ignore"):
        from pgmpy.models import LinearGaussianBayesianNetwork

        peer = LinearGaussianBayesianNetwork(arcs)
        peer.add_nodes_from(frame)
        peer.fit(frame)
    return partial(peer.predict, frame.drop(columns=target))


def hybrid_operations():
    rows = []
    for name, shape in SHAPES.items():
        arcs, frame = _data(shape, ROWS)
        net, peer = HybridNetwork(arcs).fit(frame), _fit_peer(shape, arcs, frame)
        np.testing.assert_allclose(net.log_likelihood(frame).mean(), peer.logl(frame).mean(), rtol=1e-5)
        calls = [
            ("fit", partial(net.fit, frame), "PyBNesian", partial(_fit_peer, shape, arcs, frame)),
            ("log-likelihood", partial(net.log_likelihood, frame), "PyBNesian", partial(peer.logl, frame)),
            ("sample", partial(net.sample, ROWS, 0), "PyBNesian", partial(peer.sample, ROWS, 0)),
        ]
        if not shape[0]:
            target = max(net.nodes, key=lambda node: len(net.markov_blanket(node)))
            theirs = _pgmpy_prediction(arcs, frame, target)
            np.testing.assert_allclose(net.predict(frame, target), np.ravel(theirs()), atol=1e-4)
            calls.append(("predict", partial(net.predict, frame, target), "pgmpy", theirs))
        for operation, ours, by, theirs in calls:
            ours()
            seconds = timed(ours)[0]
            rows.append([name, operation, seconds * 1e3, by, timed(theirs)[0] / seconds])
    return Result(
        "Hybrid networks",
        f"{ROWS:,} rows simulated from a random network whose arcs are given, in a pandas frame. "
        "Likelihoods and predictions are checked equal. The node predicted has the largest Markov blanket. "
        "PyBNesian does not predict, and pgmpy has no mixed networks.",
        ["nodes", "operation", "logmark, ms", "peer", "ratio"],
        rows,
    )


def hybrid_interfaces():
    arcs, frame = simulated_mixed(7, 100_000, 5, 12, density=0.22)
    net, rng = HybridNetwork(arcs).fit(frame), np.random.default_rng(0)
    forms = {
        "100,000 rows, Polars": frame,
        "the same in pandas": frame.to_pandas(),
        "the same with 5% of cells missing": blanked(frame, 0.05, rng),
        "200 rows, Polars": frame[:200],
        "one row, Polars": frame[:1],
    }
    rows = []
    for title, data in forms.items():
        calls = [
            partial(net.log_likelihood, data),
            partial(net.predict, data, "c5"),
            partial(net.predict, data, "d1"),
        ]
        calls += [partial(HybridNetwork(arcs).fit, data)] * (len(data) > 1)
        for call in calls:
            call()
        rows.append([title, *(timed(call, 0.05)[0] * 1e3 for call in calls), None][:5])
    return Result(
        "Hybrid networks through each interface",
        "Milliseconds on a random network of 5 discrete and 12 continuous nodes, with simulated rows and "
        "text for the states. The arcs are given.",
        ["input", "log-likelihood", "predict a number", "predict a state", "fit"],
        rows,
    )
