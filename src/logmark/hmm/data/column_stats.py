"""The location and scale of each column, from which initial values and variance floors take their units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.jit.decorators import kernel

SAMPLE_ROWS = 2048
# The fields, as rows of the kernel's result.
COUNT, CENTRE, VARIANCE, LOCAL_SCALE, RESOLUTION, REPEATS = range(6)


@dataclass(frozen=True)
class ColumnStats:
    """Summary statistics of evenly spaced rows. Each array is (columns,).

    count, centre, variance: the number, mean and variance of the values that are not missing.
    local_scale: the width of a thirty-second of the distinct values, at their usual density. Unlike the
        variance, it follows the scale within clusters however far apart they lie. Zero for a constant column.
    resolution: the unit that the values are rounded to, or zero.
    repeats: how often the commonest value occurs among those rows.
    """

    count: Array
    centre: Array
    variance: Array
    local_scale: Array
    resolution: Array
    repeats: Array

    @classmethod
    def of(cls, X: Array) -> "ColumnStats":
        stride = sample_stride(X)
        found = _described(X[::stride])
        if stride > 1:
            found[COUNT] *= stride
            # The sample may have missed the few values that differ.
            for i in np.flatnonzero(found[LOCAL_SCALE] == 0):
                found[:, i : i + 1] = _described(X[:, i : i + 1])
        return cls(*found)

    @classmethod
    def exact(cls, columns: Array) -> "ColumnStats":
        """Only the count, centre and variance, but of every row. `columns` is (columns, steps)."""
        count, centre, variance = np.zeros((3, len(columns)))
        with np.errstate(over="ignore", invalid="ignore"):  # `check` names the column
            for i, column in enumerate(columns):
                if len(values := column[column == column]):
                    shifted = values - (origin := values.min())  # keeps a constant exact
                    count[i], centre[i], variance[i] = len(values), origin + shifted.mean(), shifted.var()
        return cls(count, centre, variance, *np.zeros((3, len(columns))))

    @classmethod
    def merged(cls, parts: Sequence["ColumnStats"]) -> "ColumnStats":
        if len(parts) == 1:
            return parts[0]
        counts, centres, variances, local_scales, resolutions, repeats = np.array(
            [list(vars(p).values()) for p in parts]
        ).swapaxes(0, 1)
        shares = counts / np.maximum(counts.sum(axis=0), 1)
        origin = centres[counts.argmax(axis=0), np.arange(counts.shape[1])]  # keeps a constant exact
        centre = origin + (shares * (centres - origin)).sum(axis=0)
        variance = (shares * (variances + (centres - centre) ** 2)).sum(axis=0)
        local_scale = np.minimum(
            np.where(local_scales > 0, local_scales, np.inf).min(axis=0), np.sqrt(variance)
        )
        resolution = np.minimum(
            np.where(local_scales > 0, resolutions, np.inf).min(axis=0), resolutions.max(axis=0)
        )
        return cls(counts.sum(axis=0), centre, variance, local_scale, resolution, repeats.max(axis=0))

    def check(self, names: Sequence[str]) -> None:
        for name, count, variance in zip(names, self.count.tolist(), self.variance.tolist(), strict=True):
            if not count:
                raise InputError(f"Column {name!r} has no values.")
            if not math.isfinite(variance):
                raise InputError(f"Column {name!r} is too large to square.")

    def column(self, i: int) -> "ColumnStats":
        return ColumnStats(*(values[i : i + 1] for values in self.__dict__.values()))

    def variance_floor(self) -> Array:
        """The least variance a state may have: about a millionth of a cluster's, or what rounding adds.

        Without the second, states would shrink onto single values of a rounded column.
        """
        floors = []
        for centre, local_scale, resolution in zip(
            self.centre.tolist(), self.local_scale.tolist(), self.resolution.tolist(), strict=True
        ):
            scale = max(
                0.01 * local_scale or 0.001 * abs(centre) or 0.001,
                resolution / 12**0.5,
                1e-15 * abs(centre),
                1e-150,
            )
            floors.append(scale * scale)
        return np.array(floors)


def sample_stride(X: Array) -> int:
    return (len(X) // SAMPLE_ROWS) | 1


@kernel
def _describe(ordered: Array, out: Array) -> None:
    """Fill `out` (6, columns) from `ordered` (columns, steps), whose sorted rows are overwritten."""
    for i in range(len(ordered)):
        count = distinct = run = 0
        first, total, squares, gap = ordered[i, 0], 0.0, 0.0, math.inf
        for j in range(ordered.shape[1]):
            x = ordered[i, j]
            if x != x:
                break
            count, total, squares = count + 1, total + (x - first), squares + (x - first) * (x - first)
            if distinct == 0 or x > ordered[i, distinct - 1]:
                if distinct and x - ordered[i, distinct - 1] < gap:
                    gap = x - ordered[i, distinct - 1]
                ordered[i, distinct] = x
                distinct, run = distinct + 1, 0
            run += 1
            out[REPEATS, i] = run if run > out[REPEATS, i] else out[REPEATS, i]
        if count:
            out[COUNT, i], out[CENTRE, i] = count, first + total / count
            out[VARIANCE, i] = (squares - total * total / count) / count
        reach, on_grid = distinct // 256 + 1, 0
        for j in range(reach, distinct, reach):
            out[LOCAL_SCALE, i] += math.log(ordered[i, j] - ordered[i, j - reach]) / ((distinct - 1) // reach)
        out[LOCAL_SCALE, i] = math.exp(out[LOCAL_SCALE, i]) * (distinct / reach / 32) if distinct > 1 else 0.0
        for j in range(1, distinct):
            on_grid += ordered[i, j] - ordered[i, j - 1] < 1.5 * gap
        out[RESOLUTION, i] = gap if distinct >= 4 and 2 * on_grid >= distinct else 0.0


def _described(X: Array) -> Array:
    ordered, out = X.T.copy(), np.zeros((6, X.shape[1]))
    ordered.sort()
    _describe(ordered, out)
    return out
