"""Running totals: their rises, through resets and drop-outs."""

import numpy as np

from logmark._core.arrays import Array
from logmark.logs.resample.intervals import covered, shared_out
from logmark.logs.schema import DropOuts


def is_reset(before: Array, after: Array) -> Array:
    reset: Array = (after < before) & (after <= 0.5 * before)
    return reset


def drop_outs(totals: Array) -> tuple[Array, Array]:
    """The last reading before, and the first after, each time that a total falls, sticks and comes back.

    A total that was reset may pass a small old level in one reading. So after more than three low
    readings, only a return to just above the old level counts.
    """
    moves = np.flatnonzero(np.diff(totals))
    before, after = moves[:-1], moves[1:] + 1
    old, low, new = totals[before], totals[before + 1], totals[after]
    plausible = (after - before <= 4) | ~is_reset(old, low) | ((new > old) & (new < 1.25 * old))
    back = (low < old) & (new >= old) & plausible
    return before[back], after[back]


def restarts_near_zero(totals: Array) -> bool:
    """Whether most resets leave no more than a few rises. A disk that is cleaned up stays partly full."""
    reset = is_reset(totals[:-1], totals[1:])
    reset[drop_outs(totals)[0]] = False
    before, after = totals[:-1][reset], totals[1:][reset]
    near_zero = after <= np.maximum(5 * np.diff(totals).max(initial=0), 0.02 * before)
    return bool(2 * near_zero.sum() >= len(near_zero))


def rises(times: Array, totals: Array, handling: DropOuts) -> tuple[Array, Array]:
    """The times of a running total's readings, and its rise from each to the next."""
    known = ~np.isnan(totals)
    if handling == "missing":
        known &= (totals != 0) | ~np.logical_or.accumulate(totals > 0)
    times, totals = times[known], totals[known]
    first = np.diff(times, prepend=times[:1] - 1) > 0
    times, totals = times[first], totals[first]
    change = np.diff(totals)
    # After a reset the total is itself the rise. A small fall is a correction, of unknown meaning.
    reset = is_reset(totals[:-1], totals[1:])
    change = np.where(reset, totals[1:], np.where(change < 0, np.nan, change))
    before, after = drop_outs(totals)
    if handling == "single":
        single = reset[before] & (after - before == 2)
        before, after = before[single], after[single]
    change[after - 1] = totals[after] - totals[before]
    return times, change


def rises_by_step(times: Array, change: Array, edges: Array, longest: int) -> Array:
    """The rise in each step, by linear interpolation between readings at most `longest` apart.

    A step that they cover only in part is missing, since it would look like a fall.
    """
    known = ~np.isnan(change) & (np.diff(times) <= longest)
    starts, ends = times[:-1][known], times[1:][known]
    whole = np.diff(covered(starts, ends, edges)) == np.diff(edges)
    return np.where(whole, shared_out(starts, ends, change[known], edges), np.nan)
