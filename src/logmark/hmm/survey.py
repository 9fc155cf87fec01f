"""The location and scale of each column, from which starts and floors take their units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array

SAMPLE_ROWS = 2048


@dataclass(frozen=True)
class Survey:
    """Estimates from evenly spaced rows, with one entry for each column.

    `grain` is the usual width of a thirty-second of the distinct values. Unlike the variance, it follows
    the spread within clusters however far apart they lie. It is zero for a constant column.
    """

    count: Array
    centre: Array
    variance: Array
    grain: Array

    @classmethod
    def of(cls, X: Array) -> "Survey":
        stride = (len(X) // SAMPLE_ROWS) | 1
        rows = []
        for i, column in enumerate(np.sort(X[::stride].T)):
            row = _describe(column, stride)
            rows.append(row if row[3] or stride == 1 else _describe(np.sort(X[:, i]), 1))
        return cls(*np.array(rows).T)

    @classmethod
    def merged(cls, parts: Sequence["Survey"]) -> "Survey":
        if len(parts) == 1:
            return parts[0]
        counts, centres, variances, grains = np.array([list(vars(p).values()) for p in parts]).swapaxes(0, 1)
        shares = counts / np.maximum(counts.sum(axis=0), 1)
        origin = centres[counts.argmax(axis=0), np.arange(counts.shape[1])]  # keeps a constant exact
        centre = origin + (shares * (centres - origin)).sum(axis=0)
        variance = (shares * (variances + (centres - centre) ** 2)).sum(axis=0)
        grain = np.minimum(np.where(grains > 0, grains, np.inf).min(axis=0), np.sqrt(variance))
        return cls(counts.sum(axis=0), centre, variance, grain)

    def column(self, i: int) -> "Survey":
        return Survey(*(values[i : i + 1] for values in vars(self).values()))

    def floor(self) -> Array:
        """The least variance a state may have: about a millionth of a cluster's, and above rounding."""
        spread = np.where(self.grain > 0, 0.01 * self.grain, 0.001 * np.where(self.centre, self.centre, 1))
        return np.asarray(np.maximum(spread**2, (1e-15 * self.centre) ** 2 + 1e-300))


def _describe(ordered: Array, stride: int) -> tuple[float, float, float, float]:
    values = ordered[: ordered.searchsorted(np.nan)]
    if not len(values):
        return 0, 0, 0, 0
    if values[0] == values[-1]:
        return len(values) * stride, values[0], 0, 0
    centre = values.sum() / len(values)
    deviations = values - centre
    distinct = values[np.concatenate(([True], values[1:] != values[:-1]))]
    reach = len(distinct) // 32 + 1
    widths = distinct[reach:] - distinct[:-reach]
    widths.sort()
    return len(values) * stride, centre, deviations @ deviations / len(values), widths[(len(widths) - 1) // 2]
