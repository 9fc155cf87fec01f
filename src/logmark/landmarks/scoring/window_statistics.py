"""What each channel does in centred windows around some chosen steps."""

from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark._core.parallel import map_ordered
from logmark.landmarks.baseline.residuals import MANY_STEPS, Residuals, jobs_for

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

    # In a long log, windows are placed only to the nearest block of the shortest one's width.
    unit = int(widths[1]) if len(residuals.timeline) > MANY_STEPS else 1

    def fill(index: int) -> None:
        baseline, own = residuals.baselines[index], residuals.values[index]
        values = for_kernel(own if baseline.rarity else residuals.observed(index))
        units = (0.0, 1.0) if baseline.rarity else (baseline.origin, 1 / baseline.noise)
        _fill(own, residuals.despiked[index], values, *units, unit, widths, steps, out[index])

    list(map_ordered(fill, range(len(out)), jobs_for(residuals.timeline)))
    return WindowStatistics(*out.transpose(1, 2, 0, 3))


COUNT, RESIDUAL, CHANGE, VALUE = range(4)  # columns of the running sums


@kernel
def _fill(
    residuals: Array,  # this and the next two: one channel's steps
    despiked: Array,
    values: Array,
    origin: float,
    factor: float,
    unit: int,
    widths: Array,
    steps: Array,
    out: Array,  # statistics by widths by chosen steps
) -> None:
    running, span = _running_sums(despiked, values, origin, factor, unit), 2 * NEIGHBOURS + 1
    # Single steps are read from a copy of their surroundings, laid end to end.
    near_despiked, near_values = np.empty(span * len(steps), np.float32), np.empty(span * len(steps))
    places, middles = np.empty(len(steps), np.int64), np.empty(len(steps), np.int64)
    for i in range(len(steps)):
        places[i], middles[i] = steps[i] // unit, i * span + NEIGHBOURS
        for offset in range(-NEIGHBOURS, NEIGHBOURS + 1):
            at, inside = steps[i] + offset, 0 <= steps[i] + offset < len(values)
            near_despiked[middles[i] + offset] = despiked[at] if inside else np.nan
            near_values[middles[i] + offset] = values[at] if inside else np.nan
    near = _running_sums(near_despiked, near_values, origin, factor, np.int64(1))  # type: ignore[arg-type]
    for w in range(len(widths)):
        sums, width, chosen = (running, widths[w] // unit, places) if widths[w] > 1 else (near, 1, middles)
        _statistics(sums, width, chosen, out[0, w], out[1, w], out[2, w], out[3, w], out[4, w])
        for i in range(len(steps) if widths[w] == 1 else 0):
            out[1, w, i] += residuals[steps[i]] - out[0, w, i]
            out[0, w, i] = residuals[steps[i]]


@kernel
def _statistics(
    running: Array,  # blocks + 1 by the columns above
    width: int,  # in blocks
    places: Array,  # the chosen blocks; the other arrays have a value for each
    mean: Array,
    local: Array,
    shift: Array,
    jitter: Array,
    value: Array,
) -> None:
    around = np.empty(2 * NEIGHBOURS + 1)
    for i in range(len(places)):
        place, first, held = places[i], places[i] - width // 2, 0
        for offset in range(-NEIGHBOURS, NEIGHBOURS + 1):
            other = _mean(running, RESIDUAL, first + offset * width, width)
            if other == other:  # an insertion sort
                at, held = held, held + 1
                while at and around[at - 1] > other:
                    around[at], at = around[at - 1], at - 1
                around[at] = other
        mean[i] = _mean(running, RESIDUAL, first, width)
        local[i] = mean[i] - around[held // 2] if held else np.nan
        shift[i] = _mean(running, RESIDUAL, place, width) - _mean(running, RESIDUAL, place - width, width)
        jitter[i], value[i] = _mean(running, CHANGE, first, width), _mean(running, VALUE, first, width)


@kernel
def _running_sums(despiked: Array, values: Array, origin: float, factor: float, unit: int) -> Array:
    """The totals before each block of `unit` steps, and after the last. A full block counts one."""
    running = np.empty(((len(despiked) + unit - 1) // unit + 1, 4))
    count = residual = change = value = previous = 0.0
    for block in range(len(running)):
        row = running[block]
        row[COUNT], row[RESIDUAL], row[CHANGE], row[VALUE] = (
            count / unit,
            residual / unit,
            change / unit,
            value / unit,
        )
        for t in range(block * unit, min((block + 1) * unit, len(despiked))):
            if despiked[t] == despiked[t]:
                now = min(max(np.float64(despiked[t]), -LARGEST), LARGEST)
                change += abs(now - previous) if count else 0.0
                value += min(max((values[t] - origin) * factor, -LARGEST), LARGEST)
                count, residual, previous = count + 1, residual + now, now
    return running


@kernel
def _mean(running: Array, column: int, first: int, width: int) -> float:
    last = len(running) - 1
    start, stop = min(max(first, 0), last), min(max(first + width, 0), last)
    count = running[stop, COUNT] - running[start, COUNT]
    return float((running[stop, column] - running[start, column]) / count) if count > 0.3 * width else np.nan
