"""What each channel does in centred windows around some chosen steps."""

from typing import NamedTuple, cast

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel, subroutine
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
        _fill(own, residuals.despiked[index], values, *units, unit, widths, steps, steps // unit, out[index])

    list(map_ordered(fill, range(len(out)), jobs_for(residuals.timeline)))
    return WindowStatistics(*out.transpose(1, 2, 0, 3))


# Columns of the running sums. For each plain number, a kernel that takes it would compile again.
COUNT, RESIDUAL, CHANGE, VALUE = cast(list[int], np.arange(4))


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
    places: Array,  # the block of `unit` steps that each chosen step lies in
    out: Array,  # statistics by widths by chosen steps
) -> None:
    running = _running_sums(despiked, values, origin, factor, unit)
    around = np.empty(
        (2 * NEIGHBOURS + 1, len(steps)), np.float32
    )  # each window's mean, amid its neighbours'
    for w in range(len(widths)):
        mean, local, shift, jitter, value = out[0, w], out[1, w], out[2, w], out[3, w], out[4, w]
        if widths[w] == 1:
            for i in range(len(steps)):
                for k in range(len(around)):
                    at = steps[i] + k - NEIGHBOURS
                    around[k, i] = _bounded(despiked[at]) if 0 <= at < len(despiked) else np.nan
                own, before = around[NEIGHBOURS, i], max(steps[i] - 1, 0)
                while before and own == own and despiked[before] != despiked[before]:
                    before -= 1
                last = _bounded(despiked[before]) if despiked[before] == despiked[before] else own
                mean[i], shift[i], jitter[i] = (
                    residuals[steps[i]],
                    own - around[NEIGHBOURS - 1, i],
                    abs(own - last),
                )
                value[i] = _bounded((values[steps[i]] - origin) * factor) if own == own else np.nan
        else:
            width = widths[w] // unit
            for k in range(len(around)):
                _means(running, RESIDUAL, places, (k - NEIGHBOURS) * width - width // 2, width, around[k])
            _means(running, CHANGE, places, -(width // 2), width, jitter)
            _means(running, VALUE, places, -(width // 2), width, value)
            _means(running, RESIDUAL, places, -width, width, mean)
            _means(running, RESIDUAL, places, np.int64(0), width, shift)  # type: ignore[arg-type]
            for i in range(len(steps)):
                mean[i], shift[i] = around[NEIGHBOURS, i], shift[i] - mean[i]
        _upper_medians(around, local)
        for i in range(len(steps)):
            local[i] = mean[i] - local[i]


@kernel(allocates=False)
def _upper_medians(table: Array, out: Array) -> None:
    """Per column, the median or the value just above it, skipping NaN. It sorts the table's lower half, by
    a bubble sort that vectorises across the columns."""
    for i in range(len(out)):
        out[i] = 0  # counts the values for now
    for k in range(len(table)):
        row = table[k]
        for i in range(len(out)):
            out[i] += row[i] == row[i]
            row[i] = row[i] if row[i] == row[i] else np.inf
    for settled in range(len(table) // 2 + 1):
        for k in range(len(table) - 1, settled, -1):
            lower, upper = table[k - 1], table[k]
            for i in range(len(out)):
                low, high = lower[i], upper[i]
                lower[i], upper[i] = low if low < high else high, high if low < high else low
    for i in range(len(out)):
        out[i] = table[int(out[i]) // 2, i] if out[i] else np.nan


@kernel
def _running_sums(despiked: Array, values: Array, origin: float, factor: float, unit: int) -> Array:
    """The totals before each block of `unit` steps, and after the last. A full block counts one."""
    running, share = np.empty(((len(despiked) + unit - 1) // unit + 1, 4)), 1 / unit
    count = residual = change = value = previous = 0.0
    for block in range(len(running)):
        running[block, COUNT], running[block, RESIDUAL] = count * share, residual * share
        running[block, CHANGE], running[block, VALUE] = change * share, value * share
        for t in range(block * unit, min((block + 1) * unit, len(despiked))):
            if despiked[t] == despiked[t]:
                now = _bounded(despiked[t])
                change += abs(now - previous) if count else 0.0
                value += _bounded((values[t] - origin) * factor)
                count, residual, previous = count + 1, residual + now, now
    return running


@kernel(allocates=False)
def _means(running: Array, column: int, places: Array, offset: int, width: int, out: Array) -> None:
    """Of the windows of `width` blocks that start `offset` after each place."""
    last = len(running) - 1
    for i in range(len(places)):
        start = np.uint64(min(max(places[i] + offset, 0), last))
        stop = np.uint64(min(max(places[i] + offset + width, 0), last))
        count = running[stop, COUNT] - running[start, COUNT]
        total = running[stop, np.uint64(column)] - running[start, np.uint64(column)]
        out[i] = total / count if count > 0.3 * width else np.nan


@subroutine
def _bounded(value: float) -> float:
    return LARGEST if value > LARGEST else -LARGEST if value < -LARGEST else float(value)
