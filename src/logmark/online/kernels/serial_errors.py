"""What a regression makes of errors that run to one side: a lasting shift, or a passing one.

A run far beyond the usual ones makes the bias unsure, as in adaptive Kalman filtering. The usual runs of a
time series say much about the next row and nothing about rows far ahead. So they leave the weights alone, and
correct only the very next prediction. `serial` is a SERIAL, and `size` an error over the errors' mean size.
"""

import math
from typing import Any

from logmark._core.jit.decorators import subroutine

MEMORY = 1000  # rows
TREND_GAIN, TREND_LIMIT = 0.2, 3.0  # an EWMA control chart's usual smoothing, and its standard deviations
INDEPENDENT_TREND = math.pi / 2 * TREND_GAIN / (2 - TREND_GAIN)  # its variance under Gaussian noise
RECENT_GAIN = 0.5
SIGNIFICANT = 5.0  # standard errors; it is tested at every row


@subroutine
def unexplained_trend(serial: Any, size: float, rows: int) -> float:
    """How far the square of the errors' moving average exceeds the square of the chart's limit."""
    usual = max(serial.trend_square, INDEPENDENT_TREND)
    most = TREND_LIMIT * math.sqrt(usual / INDEPENDENT_TREND)  # one outlier is no trend
    serial.trend += TREND_GAIN * (min(max(size, -most), most) - serial.trend)
    serial.trend_square += (serial.trend**2 - serial.trend_square) / min(rows, MEMORY)
    return serial.trend**2 - TREND_LIMIT**2 * usual  # type: ignore[no-any-return]


@subroutine
def note_error(serial: Any, error: float, size: float, rows: int) -> None:
    """Update the regression of an error on the moving average of those before it."""
    size, share = min(max(size, -TREND_LIMIT), TREND_LIMIT), 1.0 / min(rows, MEMORY)
    serial.product += share * (size * serial.recent_size - serial.product)
    serial.recent_square += share * (serial.recent_size**2 - serial.recent_square)
    serial.square += share * (size * size - serial.square)
    serial.recent_size += RECENT_GAIN * (size - serial.recent_size)
    serial.recent += RECENT_GAIN * (error - serial.recent)


@subroutine
def next_error(serial: Any, rows: int) -> float:
    """The error to expect of the next row: exactly 0 unless errors are clearly correlated."""
    evidence = serial.product * abs(serial.product) * min(rows, MEMORY)
    if evidence <= SIGNIFICANT**2 * serial.recent_square * serial.square or serial.recent_square <= 0.0:
        return 0.0
    return min(serial.product / serial.recent_square, 1.0) * serial.recent  # type: ignore[no-any-return]
