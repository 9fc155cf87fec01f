"""The final landmark node: a leaky noisy-OR of the groups' nodes.

The groups learn from copies of one label, which only ever agree, so this table cannot be counted. It is
fitted to the groups' out-of-fold probabilities.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from logmark._core.arrays import Array
from logmark.landmarks.network.attributes import LANDMARK, identifier

MOST_PARENTS = 6  # more groups are joined in a chain, so that tables grow with their number, not as 2^n
PRIOR_PRECISION = 0.5  # of each weight's log-odds, around equal weights, against one landmark day's data


def fit_noisy_or(probabilities: Array, labels: Array, weights: Array, positive_days: int) -> Array:
    """MAP estimate of each group's weight, and last the leak. `probabilities` is (groups, rows)."""
    from scipy.optimize import minimize  # applying a model is spared its import

    # Rows of one day are not independent: all the landmark rows together count as their days.
    weights = weights * positive_days / max(weights @ labels, 1e-12)
    equal = np.full(len(probabilities), 0.9 / np.sqrt(len(probabilities)))
    centre = logit(np.append(equal, positive_days / weights.sum() / 4))
    causes = np.vstack([probabilities, np.ones(len(labels))])
    positive, negative = weights * labels, weights * (1 - labels)

    def loss_and_gradient(odds: Array) -> tuple[float, Array]:
        strengths, pull = expit(odds), PRIOR_PRECISION * (odds - centre)
        misses = 1 - strengths[:, None] * causes
        none = np.clip(misses.prod(axis=0), 1e-12, 1 - 1e-12)
        loss = pull @ (odds - centre) / 2 - positive @ np.log1p(-none) - negative @ np.log(none)
        slopes = (causes / misses) @ (negative - positive * none / (1 - none))
        return loss, pull + slopes * strengths * (1 - strengths)

    # The bounds keep each miss above 0.
    fitted = minimize(
        loss_and_gradient, centre, jac=True, method="L-BFGS-B", bounds=[(-30, 30)] * len(centre), tol=1e-7
    )
    return np.asarray(expit(fitted.x))


def noisy_or(probabilities: Array, weights: Array) -> Array:
    """The final node's probability, from those of the groups as (groups, rows)."""
    return np.asarray(1 - (1 - weights[-1]) * (1 - weights[:-1, None] * probabilities).prod(axis=0))


def final_nodes(
    parents: Sequence[str], weights: Array, taken: set[str]
) -> tuple[list[tuple[str, str]], dict[str, Array]]:
    """The arcs and tables that join the groups' nodes under the final one, by parent divorcing."""
    arcs, tables, carried = [], {}, list[tuple[str, float]]()
    for start in range(0, len(parents), MOST_PARENTS):
        stop = start + MOST_PARENTS
        last = stop >= len(parents)
        node = LANDMARK if last else identifier("any_landmark", taken)
        own = [*carried, *zip(parents[start:stop], weights[start:stop], strict=False)]
        none = np.array(1 - weights[-1] if last else 1.0)
        for parent, weight in own:
            arcs.append((parent, node))
            none = np.multiply.outer(none, [1, 1 - weight])
        tables[node], carried = np.stack([none, 1 - none], axis=-1), [(node, 1.0)]
    return arcs, tables
