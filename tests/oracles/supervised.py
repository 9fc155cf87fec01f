"""Slow, obvious versions of what learning from labels computes."""

from itertools import product

import numpy as np


def posterior(network, target, evidence):
    """P(target = "yes"), by summing the joint over every state of the unobserved nodes."""
    states, tables, totals = network.states, network.tables, {"no": 0.0, "yes": 0.0}
    free = [node for node in network.nodes if evidence.get(node) is None]
    for values in product(*(states[node] for node in free)):
        world = evidence | dict(zip(free, values, strict=True))
        cells = [
            tables[node][tuple(states[each].index(world[each]) for each in (*parents, node))]
            for node, parents in network.parents.items()
        ]
        totals[world[target]] += np.prod(cells)
    return totals["yes"] / sum(totals.values())


def mean_around(values, steps, width):
    windows = [values[max(0, step - width // 2) : step + width // 2 + 1] for step in steps]
    return np.array([np.nan if np.isnan(window).all() else np.nanmean(window) for window in windows])


def bins(values, cuts):
    return [-1 if np.isnan(value) else sum(value > cut for cut in cuts) for value in values]
