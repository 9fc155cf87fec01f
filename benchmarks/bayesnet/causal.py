"""Interventions, d-separation and Markov blankets."""

import logging
import warnings
from functools import partial

import numpy as np

from benchmarks.bayesnet.common import agrum, agrum_engine, agrum_posterior, as_agrum, network
from benchmarks.harness import Result, timed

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


def _graph_questions(name, rng):
    net = network(name)
    peer, graph = as_agrum(net), _as_pgmpy(net)
    picks = [rng.permutation(net.nodes)[:7].tolist() for _ in range(100)]
    pairs, nodes = [(a, b, given) for a, b, *given in picks], [(a,) for a, *_ in picks]
    net.d_separated(*pairs[0])  # compiles
    separations = net.d_separated, peer.isIndependent, lambda *question: not graph.is_dconnected(*question)
    blankets = net.markov_blanket, partial(agrum().MarkovBlanket, peer), graph.get_markov_blanket
    for title, questions, ways in ("d-separation", pairs, separations), ("Markov blanket", nodes, blankets):
        (ours, found), *others = (timed(partial(_each, ask, questions), 0.2) for ask in ways)
        assert found == [
            sorted(each, key=net.nodes.index) if ways is blankets else each for each in others[1][1]
        ]
        yield [name, title, ours / len(questions) * 1e6, *(theirs / ours for theirs, _ in others)]


def graph_questions():
    rng = np.random.default_rng(0)
    return Result(
        "d-separation and Markov blankets",
        "100 random questions, checked equal to pgmpy's answers. d-separation is given five nodes. "
        "logmark keeps each blanket that it has found, and the time is that of asking again.",
        ["network", "question", "logmark, µs", "ratio to pyAgrum", "ratio to pgmpy"],
        [row for name in ("alarm", "andes", "link") for row in _graph_questions(name, rng)],
    )
