"""Interventions, d-separation and Markov blankets."""

import logging
import time
import warnings
from functools import partial

import numpy as np

from benchmarks.bayesnet.common import agrum, agrum_engine, agrum_posterior, as_agrum, network
from benchmarks.harness import Result, timed
from logmark.bayesnet import BayesianNetwork

QUESTIONS = 20


def _each(ask, questions):
    return [ask(*question) for question in questions]


def _by_agrum(peer, target, evidence, do):
    """Cutting arcs in a copy is pyAgrum's quickest way; its `causalImpact` is far slower."""
    cut = agrum().BayesNet(peer)
    for name in do:
        for parent in cut.parents(name):
            cut.eraseArc(parent, cut.idFromName(name))
        cut.cpt(name).fillWith(1).normalize()
    return agrum_posterior(agrum_engine(cut, target), target, evidence | do)


def _by_logmark(net, target, evidence, do):
    return list(net.query(target, evidence, do=do)[target].values())


def interventions():
    rows, rng = [], np.random.default_rng(0)
    for name in "alarm", "hepar2", "andes":
        net, questions = network(name), []
        for place in rng.permutation(len(net.arcs))[:QUESTIONS]:
            cause, target = net.arcs[place]
            do = {cause: "s0"}
            case = net.sample(1, rng, do=do).drop(cause, target).row(0, named=True)
            questions.append((target, {node: case[node] for node in rng.choice(list(case), 3).tolist()}, do))
        _by_logmark(net, *questions[-1])
        ours, found = timed(partial(_each, partial(_by_logmark, net), questions))
        theirs, expected = timed(partial(_each, partial(_by_agrum, as_agrum(net)), questions))
        np.testing.assert_allclose(np.concatenate(found), np.concatenate(expected), atol=1e-6)
        rows.append([name, ours / QUESTIONS * 1e6, theirs / ours])
    return Result(
        "Interventions",
        f"{QUESTIONS} questions, checked equal. Each sets a node, observes three at random, and asks "
        "about a child of the first. pyAgrum cuts the arcs in a copy and runs LazyPropagation.",
        ["network", "logmark, µs a question", "ratio to pyAgrum"],
        rows,
    )


def _as_pgmpy(net):
    logging.getLogger("pgmpy").disabled = True
    with warnings.catch_warnings(action="ignore"):
        from pgmpy.base import DAG

    graph = DAG(net.arcs)
    graph.add_nodes_from(net.nodes)
    return graph


def _first_blankets(make, ask, nodes):
    """The best time, and the answers, for every node once on a graph that has been asked nothing."""
    runs = []
    for graph in [make() for _ in range(7)]:
        start = time.perf_counter()
        found = [ask(graph, node) for node in nodes]
        runs.append((time.perf_counter() - start, found))
    return min(runs, key=lambda run: run[0])


def _graph_questions(name, rng):
    net = network(name)
    peer, graph = as_agrum(net), _as_pgmpy(net)
    picks = [rng.permutation(net.nodes)[:7].tolist() for _ in range(100)]
    pairs, nodes = [(a, b, given) for a, b, *given in picks], [(node,) for node in net.nodes]
    net.d_separated(*pairs[0])  # compiles
    separations = net.d_separated, peer.isIndependent, lambda *question: not graph.is_dconnected(*question)
    blankets = net.markov_blanket, partial(agrum().MarkovBlanket, peer), graph.get_markov_blanket
    fresh = (
        (partial(BayesianNetwork, net.arcs, nodes=net.nodes), BayesianNetwork.markov_blanket),
        (lambda: peer, agrum().MarkovBlanket),
        (partial(_as_pgmpy, net), type(graph).get_markov_blanket),
    )
    for title, count, runs in (
        ("d-separation", len(pairs), [timed(partial(_each, ask, pairs), 0.2) for ask in separations]),
        ("Markov blanket, first", len(nodes), [_first_blankets(*way, net.nodes) for way in fresh]),
        ("Markov blanket, again", len(nodes), [timed(partial(_each, ask, nodes), 0.2) for ask in blankets]),
    ):
        (ours, found), *others = runs
        assert found == [sorted(x, key=net.nodes.index) if type(x) is list else x for x in others[1][1]]
        yield [name, title, ours / count * 1e6, *(theirs / ours for theirs, _ in others)]


def graph_questions():
    rng = np.random.default_rng(0)
    return Result(
        "d-separation and Markov blankets",
        "Checked equal to pgmpy's answers. d-separation is 100 random questions, each given five nodes. "
        "The blankets are every node's: first on a network just built, and again once logmark has kept them.",
        ["network", "question", "logmark, µs", "ratio to pyAgrum", "ratio to pgmpy"],
        [row for name in ("alarm", "andes", "link") for row in _graph_questions(name, rng)],
    )
