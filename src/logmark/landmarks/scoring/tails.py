"""How heavy each tail of a channel's residuals is, as Tukey's g fitted to quantiles (Hoaglin 1985).

The quantile at a normal score z lies about B z exp(g z / 2) from the median. So g is the slope of the
logarithm of that distance over z: 0 for a normal tail, and 1 for that of exp(z). B is common to both sides.
"""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks import settings
from logmark.landmarks.baseline.robust import lower_quantiles

QUANTILES = 5  # on each side


def fit_tails(values: Array, count: int) -> Array:
    """g, and g / B, by side (low, high) and channel. `values` are a sample of `count` steps.

    Frequent landmarks reach into the outer quantiles, so the lower of an inner and an outer fit counts.
    """
    tails = np.minimum(*(_fit(values, count, *shares) for shares in settings.TAIL_QUANTILES))
    # A routine learned from few days takes in some of the heavier tail, which then shows on the other side.
    return np.asarray(np.maximum(tails, tails[:, ::-1] * min(0.3, 8 / np.sqrt(count))))


def tail_indices(tails: Array) -> Array:
    """By side and channel: the index of the power law that stands in for each tail, far out."""
    return np.asarray(np.interp(tails[0], [0, 1], settings.TAIL_INDICES))


def _fit(values: Array, count: int, first: float, last: float) -> Array:
    shares, sizes, projection = _design(count, first, last)
    quantiles = lower_quantiles(values, shares)
    fitted = projection @ np.log((np.abs(quantiles[1:] - quantiles[0]) + 1e-3) / sizes)
    g = fitted[1:].clip(0) + settings.TAIL_DOUBT / np.sqrt(count)
    return np.array([g, (g / np.exp(fitted[0])).clip(0.02, 2.5)])


@lru_cache(maxsize=64)
def _design(count: int, first: float, last: float) -> tuple[Array, Array, Array]:
    """The shares of the median and the quantiles, their normal distances, and a ridge regression."""
    normal = NormalDist()
    z = np.linspace(normal.inv_cdf(first), normal.inv_cdf(np.clip(1 - 4 / count, 0.88, last)), QUANTILES)
    scores = np.concatenate([-z, z])
    design = np.column_stack([np.ones(len(scores)), (-scores).clip(0) / 2, scores.clip(0) / 2])
    projection = np.linalg.solve(design.T @ design + np.diag([0, 20, 20]) / count, design.T)
    shares = np.array([normal.cdf(each) for each in (0, *scores)]) + 0.5 / count
    return shares, np.abs(scores)[:, None], projection
