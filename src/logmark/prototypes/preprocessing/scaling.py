"""Features scaled to about 0..1, with missing cells imputed and outliers compressed."""

import math
from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark.prototypes.preprocessing.matrix import as_rows

SAMPLE_ROWS = 20_000
# A value this many ranges outside the middle 98% does not count towards a feature's range.
FENCE = 3
# Distances grow only with the logarithm beyond this many ranges from the middle of the range.
LINEAR = 2.0


@kernel(allocates=False)
def _scale(rows: Array, middle: Array, factor: Array, fill: Array, scaled: Array) -> bool:
    """Fill scaled[row, feature]; the other arrays are by feature. Returns whether a value was infinite."""
    unusual = False
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            scaled[i, j] = (rows[i, j] - middle[j]) * factor[j]
            unusual |= not abs(scaled[i, j]) <= LINEAR
    for i in range(len(rows) if unusual else 0):
        for j in range(rows.shape[1]):
            if abs(scaled[i, j]) <= LINEAR:
                continue
            if abs(rows[i, j]) == np.inf:
                return True
            if scaled[i, j] != scaled[i, j]:
                scaled[i, j] = (fill[j] - middle[j]) * factor[j]
            else:
                excess = min(abs(scaled[i, j]) - LINEAR, 1e300)
                scaled[i, j] = math.copysign(LINEAR + math.log1p(excess), scaled[i, j])
    return False


@dataclass
class Scaling:
    """Robust min-max scaling: maps `low` to `high` onto -0.5..0.5. `fill` stands in for a missing value.

    A feature that was never seen has NaN for all three, and like a constant one maps to 0.
    """

    low: Array
    high: Array
    fill: Array

    def __post_init__(self) -> None:
        parts = np.array([self.low / 2 + self.high / 2, self.high / 2 - self.low / 2, self.fill])
        self._middle, self._half, self._fill = np.where(np.isnan(parts), 0, parts)
        self._factor = np.divide(0.5, self._half, out=np.zeros(len(self.low)), where=self._half > 1e-300)

    def __getstate__(self) -> dict[str, Array]:
        return {"low": self.low, "high": self.high, "fill": self.fill}

    def __setstate__(self, state: dict[str, Array]) -> None:
        self.low, self.high, self.fill = np.array([state["low"], state["high"], state["fill"]], float)
        self.__post_init__()

    @classmethod
    def of(cls, rows: Array, is_category: Array) -> "Scaling":
        sample = rows
        if len(rows) > SAMPLE_ROWS:
            sample = rows[np.random.default_rng(0).integers(len(rows), size=SAMPLE_ROWS)]
        ordered = np.sort(sample, axis=0)  # NaN sorts last
        present = np.count_nonzero(~np.isnan(ordered), axis=0)
        trim = np.where(present >= 10, np.maximum(present // 100, 1), 0)
        features = np.arange(rows.shape[1])
        low, high = ordered[trim, features], ordered[present - 1 - trim, features]
        with np.errstate(over="ignore"):
            usual = np.where(
                (ordered >= low - FENCE * (high - low)) & (ordered <= high + FENCE * (high - low)),
                ordered,
                np.nan,
            )
        flat = ~(high > low)
        low, high = np.fmin.reduce(usual), np.fmax.reduce(usual)
        if flat.any():
            low[flat], high[flat] = np.fmin.reduce(rows[:, flat]), np.fmax.reduce(rows[:, flat])
        fill = ordered[(present - 1) // 2, features] / 2 + ordered[present // 2, features] / 2
        if is_category.any():
            fill[is_category] = np.nansum(sample[:, is_category], axis=0) / np.maximum(
                present[is_category], 1
            )
        return cls(low, high, np.where(present > 0, fill, low))

    def widened(self, newer: "Scaling", share: float) -> "Scaling":
        """Covers both ranges. `newer`, which saw `share` of all rows, may end with new 0/1 features."""
        low, high, fill = np.pad(
            [self.low, self.high, self.fill], ((0, 0), (0, len(newer.low) - len(self.low)))
        )
        mixed = fill + share * (newer.fill - fill)
        fill = np.where(np.isnan(mixed), np.fmin(fill, newer.fill), mixed)
        return Scaling(np.fmin(low, newer.low), np.fmax(high, newer.high), fill)

    def apply(self, rows: Array) -> Array:
        """Raises FloatingPointError on infinity."""
        scaled = np.empty((len(rows), len(self.low)))
        if rows.shape != scaled.shape:
            raise ValueError(f"Expected {len(self.low)} features, not {rows.shape[1]}.")
        if _scale(as_rows(rows), self._middle, self._factor, self._fill, scaled):
            raise FloatingPointError
        return scaled

    def undo(self, scaled: Array) -> Array:
        excess = np.maximum(np.abs(scaled) - LINEAR, 0)
        ranges = np.where(excess > 0, np.copysign(LINEAR + np.expm1(excess), scaled), scaled)
        return np.where(np.isnan(self.low), np.nan, self._middle + 2 * ranges * self._half)
