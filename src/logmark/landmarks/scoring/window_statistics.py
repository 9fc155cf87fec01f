"""What each channel does in centred windows around some chosen steps."""

from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark._core.parallel import map_ordered
from logmark.landmarks.baseline.residuals import Residuals, jobs_for

NEIGHBOURS = 5  # windows on each side, in the running median
LARGEST = 1e6  # in scales; running sums would lose their precision past it


class WindowStatistics(NamedTuple):
    """Each is float32: widths by channels by steps. NaN where a window is mostly missing."""

    mean: Array  # of the residuals
    local: Array  # that mean, less the median of the windows around it
    shift: Array  # the mean residual after the step, less the mean before it
    jitter: Array  # the mean absolute change from step to step
    value: Array  # the mean of the values themselves, in the baseline's units


def window_statistics(residuals: Residuals, widths: Array, steps: Array) -> WindowStatistics:
    shape = len(residuals.baselines), len(WindowStatistics._fields), len(widths), len(steps)
    out, widths, steps = (
        np.empty(shape, np.float32),
        for_kernel(widths, np.int64),
        for_kernel(steps, np.int64),
    )

    def fill(index: int) -> None:
        baseline, own = residuals.baselines[index], residuals.values[index]
        values = for_kernel(own if baseline.rarity else residuals.observed(index))
        units = (0.0, 1.0) if baseline.rarity else (baseline.origin, 1 / baseline.noise)
        _statistics(own, residuals.despiked[index], values, *units, widths, steps, *out[index])

    list(map_ordered(fill, range(len(out)), jobs_for(residuals.timeline)))
    return WindowStatistics(*out.transpose(1, 2, 0, 3))


COUNT, RESIDUAL, CHANGE, VALUE = range(4)  # columns of the running sums


@kernel
def _statistics(
    raw: Array,  # steps
    despiked: Array,  # steps
    values: Array,  # steps
    origin: float,
    factor: float,
    widths: Array,
    steps: Array,
    mean: Array,  # this and the rest: widths by chosen steps
    local: Array,
    shift: Array,
    jitter: Array,
    value: Array,
) -> None:
    running = _running_sums(despiked, values, origin, factor)
    around = np.empty(2 * NEIGHBOURS + 1)
    for w in range(len(widths)):
        width = widths[w]
        for i in range(len(steps)):
            step, first, held = steps[i], steps[i] - width // 2, 0
            own = raw[step] if width == 1 else _mean(running, RESIDUAL, first, width)
            for offset in range(-NEIGHBOURS, NEIGHBOURS + 1):
                other = _mean(running, RESIDUAL, first + offset * width, width)
                if other == other:  # an insertion sort
                    at, held = held, held + 1
                    while at and around[at - 1] > other:
                        around[at], at = around[at - 1], at - 1
                    around[at] = other
            mean[w, i], local[w, i] = own, own - around[held // 2] if held else np.nan
            shift[w, i] = _mean(running, RESIDUAL, step, width) - _mean(
                running, RESIDUAL, step - width, width
            )
            jitter[w, i], value[w, i] = (
                _mean(running, CHANGE, first, width),
                _mean(running, VALUE, first, width),
            )


@kernel
def _running_sums(despiked: Array, values: Array, origin: float, factor: float) -> Array:
    running = np.empty((len(despiked) + 1, 4))
    count = residual = change = value = previous = 0.0
    for t in range(len(despiked) + 1):
        running[t, COUNT], running[t, RESIDUAL], running[t, CHANGE], running[t, VALUE] = (
            count,
            residual,
            change,
            value,
        )
        if t < len(despiked) and despiked[t] == despiked[t]:
            now = min(max(np.float64(despiked[t]), -LARGEST), LARGEST)
            change += abs(now - previous) if count else 0.0
            value += min(max((values[t] - origin) * factor, -LARGEST), LARGEST)
            count, residual, previous = count + 1, residual + now, now
    return running


@kernel(inline=True)
def _mean(running: Array, column: int, first: int, width: int) -> float:
    last = len(running) - 1
    start, stop = min(max(first, 0), last), min(max(first + width, 0), last)
    count = running[stop, COUNT] - running[start, COUNT]
    return float((running[stop, column] - running[start, column]) / count) if count > 0.3 * width else np.nan
