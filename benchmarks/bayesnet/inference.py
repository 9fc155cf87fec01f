"""Exact inference."""

import time
from functools import partial

import numpy as np
import polars as pl

from benchmarks.bayesnet.common import (
    agrum,
    agrum_engine,
    agrum_posterior,
    as_agrum,
    as_pandas,
    blanked,
    geometric_mean,
    network,
    observations,
    path_of,
    simulated,
)
from benchmarks.harness import Result, timed
from logmark.bayesnet import BayesianNetwork

TARGETS = {"alarm": "HYPOVOLEMIA", "hepar2": "Cirrhosis", "andes": "GOAL_72"}
ROWS = 2000
PEER_ROWS = 400


def batch_posteriors():
    rows = []
    for name, target in TARGETS.items():
        net, engine = network(name), agrum_engine(as_agrum(network(name)), target)
        for missing in 0.0, 0.3, 0.9:
            frame = simulated(name, ROWS, missing).drop(target)
            ours = net.predict_proba(frame, target)
            cases = observations(frame.head(PEER_ROWS))
            seconds, theirs = timed(lambda: [agrum_posterior(engine, target, case) for case in cases])  # noqa: B023
            np.testing.assert_allclose(ours[:PEER_ROWS], theirs, atol=1e-6)
            seconds *= ROWS / PEER_ROWS
            forms = frame, as_pandas(frame), frame.cast(pl.String)
            times = [timed(partial(net.predict_proba, form, target), 0.15)[0] for form in forms]
            rows.append(
                [name, f"{missing:.0%}", times[0] * 1e3, seconds * 1e3, *(seconds / own for own in times)]
            )
    return Result(
        "Posteriors for a batch",
        f"One target for {ROWS:,} simulated rows, checked equal. logmark starts from a "
        "frame. pyAgrum reuses one "
        f"LazyPropagation on ready dictionaries, and is timed on {PEER_ROWS} rows and scaled.",
        [
            "network",
            "missing",
            "logmark, ms",
            "pyAgrum, ms",
            "ratio, Polars Enum",
            "ratio, pandas",
            "ratio, Polars text",
        ],
        rows,
    )


def _random_network(seed, nodes):
    rng, names = np.random.default_rng(seed), [f"n{node}" for node in range(nodes)]
    states = {name: [f"state{code}" for code in range(rng.integers(2, 5))] for name in names}
    degrees = rng.choice([0, 1, 1, 2, 2, 3], nodes)
    arcs = [
        (names[parent], names[node])
        for node in range(nodes)
        for parent in rng.permutation(node)[: degrees[node]]
    ]
    net = BayesianNetwork(arcs, states)
    for name, parents in net.parents.items():
        net.set_table(
            name, rng.dirichlet(np.full(len(states[name]), 0.7), [len(states[each]) for each in parents])
        )
    return net


def random_networks():
    rows = []
    for seed, nodes in enumerate((50, 60, 70, 80), 100):
        net, rng, ratios = _random_network(seed, nodes), np.random.default_rng(0), []
        frame = blanked(net.sample(ROWS, 0), 0.3, rng).cast(pl.String)
        engine = agrum().VariableElimination(peer := as_agrum(net))
        for target in rng.choice(sorted(peer.names()), 3, replace=False).tolist():
            others = frame.drop(target)
            engine.setTargets({target})
            ours, cases = net.predict_proba(others, target), observations(others.head(100))
            seconds, theirs = timed(lambda: [agrum_posterior(engine, target, case) for case in cases], 0.1)  # noqa: B023
            np.testing.assert_allclose(ours[:100], theirs, atol=1e-6)
            ratios.append(seconds * ROWS / 100 / timed(partial(net.predict_proba, others, target), 0.1)[0])
        rows.append([nodes, len(net.arcs), min(ratios), geometric_mean(ratios)])
    return Result(
        "Posteriors for a batch, on random networks",
        f"{ROWS:,} simulated rows of Polars text with 30% missing, for each of three random targets, checked "
        "equal. pyAgrum's VariableElimination is timed on 100 ready dictionaries and scaled.",
        ["nodes", "arcs", "lowest ratio", "geometric mean"],
        rows,
    )


def _first(load, ask):
    """The best time of a first question, each to a newly loaded network."""
    times = []
    for _ in range(7):
        loaded = load()
        start = time.perf_counter()
        ask(loaded)
        times.append(time.perf_counter() - start)
    return min(times)


def _agrum_marginals(peer, evidence):
    engine = agrum().LazyPropagation(peer)
    engine.setEvidence(evidence)
    engine.makeInference()
    return {name: engine.posterior(name).toarray() for name in peer.names()}


def _first_queries(name, target):
    net = network(name)
    evidence = observations(simulated(name, 1, 0.9).drop(target))[0]
    published = BayesianNetwork.read(path_of(name)).states
    given = {node: published[node][int(state[1:])] for node, state in evidence.items()}
    ours, theirs = partial(BayesianNetwork.read, path_of(name)), partial(as_agrum, net)
    one = _first(ours, lambda fresh: fresh.query(target, given))
    every = _first(ours, lambda fresh: fresh.query(None, given))
    peer_one = _first(theirs, lambda fresh: agrum_posterior(agrum_engine(fresh, target), target, evidence))
    peer_every = _first(theirs, lambda fresh: _agrum_marginals(fresh, evidence))
    return [name, one * 1e3, peer_one / one, every * 1e3, peer_every / every]


def first_query():
    return Result(
        "The first query",
        "On a network just read, with a tenth of the nodes observed, in a process that has "
        "loaded its kernels.",
        ["network", "one target, ms", "ratio to pyAgrum", "all marginals, ms", "ratio to pyAgrum"],
        [_first_queries(name, target) for name, target in TARGETS.items()],
    )


def _single_queries(name, target):
    net, gum = network(name), agrum()
    peer = as_agrum(net)
    other = net.nodes[-1]
    evidence = observations(simulated(name, 1, 0.7).drop(target, other))[0]
    targeted, engine, paired = (
        agrum_engine(peer, target),
        gum.LazyPropagation(peer),
        gum.LazyPropagation(peer),
    )
    paired.eraseAllTargets()
    paired.addJointTarget({target, other})

    def ask(engine, call):
        engine.setEvidence(evidence)
        return call()

    def explanation(case):
        fresh = gum.LazyPropagation(peer)
        fresh.setEvidence(case)
        return fresh.mpe()

    def is_explained(case):
        try:
            explanation(case)
        except gum.FatalError:
            return False
        return True

    cases = observations(simulated(name, 10, 0.7)) + observations(simulated(name, 10, 0.97))
    solved = next(filter(is_explained, cases), evidence)

    def weighted():
        sampler = gum.WeightedSampling(peer)
        sampler.setEvidence(few)
        sampler.setMaxIter(2000)
        sampler.setEpsilon(1e-300)
        sampler.setMinEpsilonRate(1e-300)
        sampler.makeInference()

    few = dict(list(evidence.items())[:2])
    pairs = {
        "one target": (
            lambda: net.query(target, evidence),
            lambda: agrum_posterior(targeted, target, evidence),
        ),
        "all marginals": (lambda: net.query(None, evidence), lambda: _agrum_marginals(peer, evidence)),
        "joint of two": (
            lambda: net.joint([target, other], evidence),
            lambda: ask(paired, lambda: paired.jointPosterior({target, other})),
        ),
        "probability of evidence": (
            lambda: net.evidence_probability(evidence),
            lambda: ask(engine, engine.evidenceProbability),
        ),
        "most probable explanation": (lambda: net.most_probable(solved), partial(explanation, solved)),
        "likelihood weighting, 2,000 samples": (
            lambda: net.query(None, few, method="sampling", samples=2000),
            weighted,
        ),
    }
    np.testing.assert_allclose(*(call() for call in pairs["probability of evidence"]), rtol=1e-4)
    for what, (ours, theirs) in pairs.items():
        ours()
        seconds = timed(ours, 0.08)[0]
        try:
            ratio = timed(theirs, 0.08)[0] / seconds
        except gum.FatalError:
            ratio = "pyAgrum fails"
        yield [name, what, seconds * 1e3, ratio]


def single_queries():
    return Result(
        "Single queries",
        "Repeated queries with 30% of the nodes observed (two nodes for likelihood weighting). pyAgrum's "
        "most probable explanation often fails, so it gets the first of 20 cases that it can answer.",
        ["network", "query", "logmark, ms", "ratio to pyAgrum"],
        [row for name, target in TARGETS.items() for row in _single_queries(name, target)],
    )
