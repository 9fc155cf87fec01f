"""Slow, obvious Bayesian networks: the enumerated joint, scores from dictionaries, and every small graph."""

import math
from collections import Counter
from itertools import combinations, product

import numpy as np

from logmark.bayesnet import BayesianNetwork


def random_network(seed, nodes=7, zeros=0.0, density=0.45):
    """Nodes of one to four states, in an order that is not topological."""
    rng = np.random.default_rng(seed)
    names = [f"v{node}" for node in rng.permutation(nodes)]
    arcs = [pair for pair in combinations(names, 2) if rng.random() < density]
    arcs = [arcs[place] for place in rng.permutation(len(arcs))]
    states = {name: list("abcd"[: rng.choice([1, 2, 2, 3, 3, 4])]) for name in sorted(names)}
    net = BayesianNetwork(arcs, states)
    for name, parents in net.parents.items():
        table = rng.random([len(states[member]) for member in (*parents, name)]) + 0.01
        table[(rng.random(table.shape) < zeros) & (table < table.max(axis=-1, keepdims=True))] = 0
        net.set_table(name, table / table.sum(axis=-1, keepdims=True))
    return net


def joint(net, evidence=None):
    """P(every node, evidence), with an axis per node. A list as evidence is a likelihood."""
    axis, states = {name: place for place, name in enumerate(net.nodes)}, net.states
    factors = []
    for name, table in net.tables.items():
        factors += [table, [axis[member] for member in (*net.parents[name], name)]]
    for name, value in (evidence or {}).items():
        if value is not None:
            likelihood = value if isinstance(value, list) else [state == value for state in states[name]]
            factors += [np.array(likelihood, float), [axis[name]]]
    return np.einsum(*factors, list(axis.values()))


def posterior(net, targets, evidence=None):
    table = joint(net, evidence)
    with np.errstate(invalid="ignore"):
        return np.einsum(table, range(table.ndim), [net.nodes.index(name) for name in targets]) / table.sum()


def mutilated(net, do):
    """The network in which each node of `do` has no parents and only its imposed state."""
    tables = net.tables | {name: {state: 1} for name, state in do.items()}
    return BayesianNetwork([arc for arc in net.arcs if arc[1] not in do], net.states, tables)


def d_separated(arcs, first, second, given):
    """No path joins them in the moral graph of the ancestors, less the given nodes (Lauritzen, 1990)."""
    kept = {*first, *second, *given}
    while more := {parent for parent, child in arcs if child in kept} - kept:
        kept |= more
    families = [{node, *(parent for parent, child in arcs if child == node)} - set(given) for node in kept]
    reached = set(first)
    while more := {node for family in families if family & reached for node in family} - reached:
        reached |= more
    return reached.isdisjoint(second)


def em_step(net, rows, weights, prior):
    """The tables after one round of EM."""
    expected = sum(weight * posterior(net, net.nodes, row) for row, weight in zip(rows, weights, strict=True))
    tables = {}
    for name, parents in net.parents.items():
        axes = [net.nodes.index(member) for member in (*parents, name)]
        counts = np.einsum(expected, range(expected.ndim), axes) + prior
        tables[name] = counts / counts.sum(axis=-1, keepdims=True)
    return tables


def family_score(columns, child, parents, score, sample_size=1.0, weights=None):
    rows = list(zip(*(columns[name] for name in (*parents, child)), strict=True))
    cells, totals = Counter(), Counter()
    for row, weight in zip(rows, [1] * len(rows) if weights is None else weights, strict=True):
        cells[row] += weight
        totals[row[:-1]] += weight
    states = len(set(columns[child]))
    configurations = math.prod(len(set(columns[name])) for name in parents)
    if score in ("bic", "aic"):
        likelihood = sum(count * math.log(count / totals[cell[:-1]]) for cell, count in cells.items())
        return likelihood - configurations * (states - 1) * (
            math.log(cells.total()) / 2 if score == "bic" else 1
        )
    prior = 1 if score == "k2" else sample_size / configurations / states
    return sum(math.lgamma(count + prior) - math.lgamma(prior) for count in cells.values()) + sum(
        math.lgamma(states * prior) - math.lgamma(total + states * prior) for total in totals.values()
    )


def graph_score(columns, arcs, score, sample_size=1.0):
    return sum(
        family_score(columns, name, [parent for parent, child in arcs if child == name], score, sample_size)
        for name in columns
    )


def is_acyclic(arcs):
    while arcs:
        children = {child for _, child in arcs}
        rest = [arc for arc in arcs if arc[0] in children]
        if len(rest) == len(arcs):
            return False
        arcs = rest
    return True


def all_graphs(names):
    choices = [([], [(a, b)], [(b, a)]) for a, b in combinations(names, 2)]
    graphs = ([arc for chosen in choice for arc in chosen] for choice in product(*choices))
    return [arcs for arcs in graphs if is_acyclic(arcs)]


def equivalence_class(arcs):
    """The skeleton and the unshielded colliders (Verma and Pearl, 1990)."""
    skeleton = frozenset(map(frozenset, arcs))
    colliders = frozenset(
        (frozenset((a, b)), child)
        for (a, child), (b, other) in combinations(arcs, 2)
        if child == other and frozenset((a, b)) not in skeleton
    )
    return skeleton, colliders


def algorithm_b(columns, score):
    arcs = []
    while True:
        options = [[*arcs, (a, b)] for a, b in product(columns, repeat=2) if a != b and (a, b) not in arcs]
        best = max([arcs, *filter(is_acyclic, options)], key=lambda graph: graph_score(columns, graph, score))
        if best is arcs:
            return arcs
        arcs = best
