"""The standard normal distribution for kernels, by Taylor series about tabulated points.

Each row waits for these before the next can be scored, and `erfc` and `exp` take three times as long.
Within the tables the relative error is below 1e-11, and beyond them the functions are computed in full.
"""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import subroutine
from logmark._core.jit.intrinsics import row_of

REACH, POINTS_PER_UNIT, COEFFICIENTS = 8, 32, 8


def _taylor_tables() -> tuple[Array, Array]:
    """[point, power] for the cdf, and for the inverse Mills ratio: pdf' = -t pdf, and v' = -v (v + t)."""
    t = np.linspace(-REACH, REACH, 2 * REACH * POINTS_PER_UNIT + 1)
    cdf = np.array([0.5 * math.erfc(-point * math.sqrt(0.5)) for point in t.tolist()])
    pdf = [np.exp(-0.5 * t * t) / math.sqrt(2 * math.pi)]
    v = [pdf[0] / cdf]
    for k in range(COEFFICIENTS - 1):
        square = sum(v[i] * v[k - i] for i in range(k + 1))
        pdf.append(-(t * pdf[k] + (pdf[k - 1] if k else 0)) / (k + 1))
        v.append(-(square + t * v[k] + (v[k - 1] if k else 0)) / (k + 1))
    return np.column_stack([cdf, *(pdf[k] / (k + 1) for k in range(COEFFICIENTS - 1))]), np.column_stack(v)


_CDF, _MILLS = _taylor_tables()


@subroutine
def _series(table: Array, t: float) -> float:
    """By Estrin's scheme, whose steps need not wait for each other."""
    point = np.rint(t * POINTS_PER_UNIT)
    c, d = row_of(table, int(point) + REACH * POINTS_PER_UNIT), t - point * (1 / POINTS_PER_UNIT)
    square = d * d
    low, high = c[0] + c[1] * d + (c[2] + c[3] * d) * square, c[4] + c[5] * d + (c[6] + c[7] * d) * square
    return low + high * (square * square)  # type: ignore[no-any-return]


@subroutine
def normal_cdf(t: float) -> float:
    return _series(_CDF, t) if abs(t) < REACH else 0.5 * math.erfc(-t * math.sqrt(0.5))


@subroutine
def normal_quantile(p: float) -> float:
    """The inverse of `normal_cdf`, to within 4.5e-4 (Abramowitz and Stegun, 26.2.23)."""
    t = math.sqrt(-2.0 * math.log(max(min(p, 1.0 - p), 1e-300)))
    t -= (2.515517 + t * (0.802853 + t * 0.010328)) / (1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
    return -t if p < 0.5 else t


@subroutine
def corrections(t: float) -> tuple[float, float]:
    """v(t) = pdf(t) / cdf(t), the inverse Mills ratio, and w(t) = v (v + t)."""
    if t <= -REACH:  # v + t cancels and the cdf underflows, so take v + t from its continued fraction
        rest = 0.0
        for k in range(24, 0, -1):
            rest = k / (rest - t)
        return rest - t, (rest - t) * rest
    v = _series(_MILLS, t) if t < REACH else math.exp(-0.5 * t * t) / math.sqrt(2.0 * math.pi)
    return v, v * (v + t)
