"""Change points of a channel's level, by the difference of two running medians (Fried 2007).

The median after each block, less the median before it, is compared with that difference elsewhere in the
log. Short windows show that a change is abrupt, and long ones that it lasts.
"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks import settings
from logmark.landmarks.baseline.robust import filled, quantile, window_medians
from logmark.logs.timeline import DAY

FEWEST_BLOCKS = 5  # in a window, for its median to outvote two outliers
FEWEST_LASTING = 15, 56  # blocks in the long window, where they are weeks, and where they are days


@dataclass(frozen=True)
class ChangePoint:
    at: int  # the first block, or step, of the new level
    before: float
    after: float
    z: float  # the difference, in robust standard deviations of such differences
    reach: int  # the length of the window that found it, in blocks


def find_change_points(means: Array, block: float, least_scale: float) -> list[ChangePoint]:
    """In order of time. `means` is of the blocks with data; a block lasts `block` microseconds."""
    count = len(means)
    if count < 4 * FEWEST_BLOCKS:
        return []
    lasting = lasting_blocks(count, block)
    reaches = {max(min(round(days * DAY / block), count // 8), FEWEST_BLOCKS) | 1 for days in (2, 7)}
    reaches.add(max(min(lasting // 2, count // 8), FEWEST_BLOCKS) | 1)  # weeks, where the blocks are days
    # Medians of small counts tie for weeks and then jump by a whole count, so their own spread is no scale.
    moves = np.abs(means[1:] - means[:-1])
    least_scale = max(least_scale, 0.3 * np.minimum(moves, quantile(moves, 0.9)).sum() / len(moves))
    medians_around, found = cache(partial(_medians_around, means)), []
    for reach in sorted(reaches):
        before, after = medians_around(reach)
        step = after - before
        # Where a few blocks span much of a season, its slope would hide any jump.
        sudden = step - _nearby(step, reach) if block > DAY else step
        usual = max(1.4826 * quantile(np.abs(sudden[reach:-reach])), least_scale)
        if np.abs(step).max() <= settings.CHANGE_Z * usual:  # most logs are spared the rest
            continue
        # A steady trend adds to the long differences too, and is no sign that a short excursion lasts.
        (long_before, long_after), drift = medians_around(lasting), quantile(step[reach:-reach]) / reach
        lasts = after - long_before - drift * lasting / 2, long_after - long_before - drift * lasting
        sizes = np.min([each * np.sign(step) for each in (step, sudden, *lasts)], axis=0)
        z = sizes / np.maximum(usual, _nearby(np.abs(sudden), reach))  # growth is noisier where it is steeper
        inner = np.arange(max(reach, lasting // 2), count - reach + 1)
        for at in inner[z[inner] > settings.CHANGE_Z].tolist():
            found.append(ChangePoint(at, float(before[at]), float(after[at]), float(z[at]), reach))
    return _strongest_apart(found, means, lasting // 2)


def lasting_blocks(count: int, block: float) -> int:
    """The long window: twice what a new level must last, in a log of `count` blocks."""
    fewest = min(max(round(FEWEST_LASTING[1] * DAY / block), FEWEST_LASTING[0]), FEWEST_LASTING[1])
    return int(min(max(round(2 * settings.SHORTEST_REGIME / block), fewest), count // 2)) | 1


def _nearby(differences: Array, reach: int) -> Array:
    """The running median of the differences, over so many that one change moves only a fifth of them."""
    half = 3 * reach
    return window_medians(np.pad(differences[reach:-reach], half + reach, "symmetric"), 2 * half + 1)


def _medians_around(values: Array, width: int) -> tuple[Array, Array]:
    """For each position, the median of the odd `width` values before it, and of as many from it on."""
    padded = np.empty(len(values) + 2 * width)
    padded[:width], padded[-width:] = np.sort([values[: width // 2], values[-(width // 2) :]])[:, width // 4]
    padded[width:-width] = values
    medians = window_medians(padded, width)
    return medians[: len(values)], medians[width : width + len(values)]


def _strongest_apart(found: list[ChangePoint], means: Array, apart: int) -> list[ChangePoint]:
    """Non-maximum suppression. A median's difference is flat near a change, so each is first located."""
    kept: list[ChangePoint] = []
    covered = np.zeros(len(means), bool)
    for point in sorted(found, key=lambda each: -each.z):
        if covered[point.at]:
            continue
        low = max(0, point.at - point.reach)
        at = low + locate(means[low : point.at + point.reach], point.before, point.after)
        if 0 < at < len(means) and not covered[at]:
            kept.append(ChangePoint(at, point.before, point.after, point.z, point.reach))
            covered[max(0, at - apart + 1) : at + apart] = True
    return sorted(kept, key=lambda each: each.at)


def locate(values: Array, before: float, after: float) -> int:
    """The split of some values that best fits the two levels, by the least absolute deviations."""
    nearer_after = filled(np.clip((values - (before + after) / 2) / (after - before), -0.5, 0.5))
    return int(np.argmin(np.append(0, np.cumsum(nearer_after))))
