"""The final landmark node: a noisy-OR of the groups' nodes.

The groups learn from copies of one label, which only ever agree, so this table cannot be counted. It is
fitted on what the groups say about days that they have not seen.
"""

from collections.abc import Sequence

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.network.discretise import LANDMARK, identifier

MOST_PARENTS = 6  # more groups are joined in a chain, so that tables grow with their number, not as 2^n
PULL = 0.5  # toward equal weights: the precision of each weight's log-odds, against one landmark day's data
ROUNDS = 30


def fit_noisy_or(chances: Array, labels: Array, weights: Array, marked_days: int) -> Array:
    """Each group's weight, and last the leak, from their probabilities by group and row."""
    # Rows of one day are not independent: all the landmark rows together count as their days.
    weights = weights * marked_days / max(weights @ labels, 1e-12)
    usual = np.append(np.full(len(chances), 0.9 / np.sqrt(len(chances))), marked_days / weights.sum() / 4)
    centre = np.log(usual / (1 - usual))
    chances, odds = np.vstack([chances, np.ones(len(labels))]), centre.copy()
    for _ in range(ROUNDS):  # Fisher scoring
        strengths = 1 / (1 + np.exp(-odds))
        misses = 1 - strengths[:, None] * chances
        none = np.clip(misses.prod(axis=0), 1e-12, 1 - 1e-12)
        slopes = none * chances / misses * (strengths * (1 - strengths))[:, None]
        scaled = slopes * (weights / (none * (1 - none)))
        gradient = scaled @ (labels - 1 + none) - PULL * (odds - centre)
        step = np.linalg.solve(scaled @ slopes.T + PULL * np.eye(len(odds)), gradient)
        odds += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 0.01:
            break
    return np.asarray(1 / (1 + np.exp(-odds)))


def noisy_or(chances: Array, weights: Array) -> Array:
    """What the final node gives, for the groups' probabilities by group and row."""
    return np.asarray(1 - (1 - weights[-1]) * (1 - weights[:-1, None] * chances).prod(axis=0))


def final_nodes(
    parents: Sequence[str], weights: Array, taken: set[str]
) -> tuple[list[tuple[str, str]], dict[str, Array]]:
    """The arcs and tables that join the groups' nodes under the final one."""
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
