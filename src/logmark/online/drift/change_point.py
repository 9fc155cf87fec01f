"""Change-point detection by binomial likelihood ratio tests on the bins of each column, over blocks of rows.

`totals[block, column, bin]` counts rows up to that block. Bin PRESENT counts the rows that are present. For
a numeric column, bin b counts those above edge b. For levels it counts those equal to it, and the last bins
share out the rest. A column that was all but empty at first is binned only once it has shown `SAMPLE`
values, so a further field counts the rows that were binned. Two more hold a loss's moments.
`values` is [column, row], `edges` is [column, bin] and `samples` is [column, value].
"""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel, subroutine

BINS = 16
PRESENT = 0
BINNED, SUM, SQUARES, FIELDS = range(BINS, BINS + 4)
NAMED_LEVELS = 11
SAMPLE = 50
NUMBERS, LEVELS, LOSS = range(3)
QUANTILES = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 1])


def bin_edges(values: Array, kind: int) -> Array:
    """The edges of a column's bins, from its first rows. The first is NaN if they hold too few values."""
    edges, rows, values = np.full(BINS, np.nan), len(values), np.sort(values[~np.isnan(values)])
    if len(values) < min(SAMPLE, rows / 2):
        return edges
    edges[PRESENT] = 0.0
    if kind == LEVELS:
        levels, counts = np.unique(values, return_counts=True)
        common = np.argsort(-counts, kind="stable")[:NAMED_LEVELS]
        common = common[counts[common] > 2]  # a level picked for one lucky row would seem to fade
        edges[1 : 1 + len(common)] = levels[common]
    else:
        edges[1:] = values[np.round(QUANTILES * (len(values) - 1)).astype(int)]
        # Ties lie above the low edges and below the high ones, so a constant can be seen to fall or rise.
        edges[1 : BINS // 2] = np.nextafter(edges[1 : BINS // 2], -np.inf)
    return edges


@subroutine
def count_block(
    values: Array,
    start: int,
    step: int,
    kinds: Array,
    edges: Array,
    samples: Array,
    totals: Array,
    block: int,
) -> bool:
    """Add a block to `totals`. Returns whether a column without edges has filled its sample."""
    filled = False
    for column in range(len(kinds)):
        for b in range(FIELDS):
            totals[block + 1, column, b] = totals[block, column, b]
        for row in range(start, start + step):
            value = values[column, row]
            if math.isnan(value):
                continue
            totals[block + 1, column, PRESENT] += 1
            if math.isnan(edges[column, PRESENT]):
                for place in range(SAMPLE):
                    if math.isnan(samples[column, place]):
                        samples[column, place] = value
                        filled |= place == SAMPLE - 1
                        break
                continue
            totals[block + 1, column, BINNED] += 1
            if kinds[column] == LOSS:  # clipped, so that one wild value cannot swamp the running sums
                low, high = edges[column, 1], edges[column, BINS - 1]
                limit = max(100.0 * (high - low), 1.0)
                gap = min(max(value - low, -limit), limit)
                totals[block + 1, column, SUM] += gap
                totals[block + 1, column, SQUARES] += gap * gap
            if kinds[column] == LEVELS:
                found = 1 + NAMED_LEVELS + int(value) % (BINS - 1 - NAMED_LEVELS)
                for b in range(1, 1 + NAMED_LEVELS):
                    found = b if value == edges[column, b] else found
                totals[block + 1, column, found] += 1
            else:
                for b in range(1, BINS):
                    totals[block + 1, column, b] += value > edges[column, b]
    return filled


@subroutine
def _half_deviance(hits: float, rows: float, share: float) -> float:
    """Half the binomial deviance: rows times the KL divergence of hits / rows from `share`."""
    misses = rows - hits
    high = hits * math.log(hits / (rows * share)) if hits > 0 else 0.0
    return high + (misses * math.log(misses / (rows * (1 - share))) if misses > 0 else 0.0)


@subroutine
def _counts(totals: Array, first: int, last: int, column: int, b: int, step: int) -> tuple[float, float]:
    """The hits of a bin over some blocks, and the rows that could have hit it."""
    binned = totals[last, column, BINNED] - totals[first, column, BINNED]
    rows = float((last - first) * step) if b == PRESENT else binned
    return totals[last, column, b] - totals[first, column, b], rows


@subroutine
def log_likelihood_ratio(
    totals: Array, first: int, split: int, last: int, column: int, b: int, step: int, gap: int
) -> float:
    """The log-likelihood ratio for a change in a bin's share at `split`, signed by its direction.

    The `gap` blocks before the split, which may hold some of each side, are left out.
    """
    old, old_rows = _counts(totals, first, split - gap, column, b, step)
    new, new_rows = _counts(totals, split, last, column, b, step)
    if old * new_rows == new * old_rows:
        return 0.0
    share = (old + new) / (old_rows + new_rows)
    ratio = _half_deviance(old, old_rows, share) + _half_deviance(new, new_rows, share)
    return ratio if new * old_rows > old * new_rows else -ratio


@subroutine
def dispersion(totals: Array, first: int, split: int, last: int, column: int, b: int, step: int) -> float:
    """The variance inflation factor: how many times more the blocks vary than independent rows would."""
    squares, lagged, expected = 0.0, 0.0, 0.0
    for low, high in ((first, split - 1), (split, last)):
        hits, rows = _counts(totals, low, high, column, b, step)
        share, previous = hits / max(rows, 1.0), 0.0
        expected += rows * share * (1 - share) * (high - low - 1) / (high - low)
        for block in range(low, high):
            hits, rows = _counts(totals, block, block + 1, column, b, step)
            residual = hits - rows * share
            squares += residual * residual
            lagged += residual * previous
            previous = residual
    if squares <= expected or expected == 0.0:
        return 1.0
    excess = squares / expected
    # Centring each side biases the correlation down, and only the excess can be correlated.
    correlation = min(max(lagged / squares + 4.0 / (last - first), 0.0), 0.9, 1.0 - 1.0 / excess)
    # An estimate from few blocks may be far too low. The margin follows the tail of Student's t.
    return 1 + (excess * (1 + correlation) / (1 - correlation) - 1) * (1 + 30.0 / (last - first))


@subroutine
def _mean_rose(totals: Array, first: int, split: int, last: int, column: int) -> bool:
    """A z-test at three standard errors. A model that grows surer has worse tail losses but a lower mean."""
    rise, variance = 0.0, 0.0
    for sign, low, high in ((-1, first, split - 1), (1, split, last)):
        rows = max(totals[high, column, BINNED] - totals[low, column, BINNED], 1.0)
        mean = (totals[high, column, SUM] - totals[low, column, SUM]) / rows
        rise += sign * mean
        variance += (
            (totals[high, column, SQUARES] - totals[low, column, SQUARES]) / rows - mean * mean
        ) / rows
    return rise > 3.0 * math.sqrt(max(variance, 0.0))


@subroutine
def statistic(
    totals: Array, first: int, split: int, last: int, column: int, b: int, step: int, kind: int
) -> float:
    """The quasi-likelihood ratio, which allows for dependent rows. Only a rise in a loss counts."""
    ratio = log_likelihood_ratio(totals, first, split, last, column, b, step, 1)
    if kind == LOSS and (b == PRESENT or ratio < 0 or not _mean_rose(totals, first, split, last, column)):
        return 0.0
    # A rare bin shows little of its column's autocorrelation, so the central bin's dispersion is a floor.
    central = PRESENT if b == PRESENT else 1 if kind == LEVELS else BINS // 2
    own = dispersion(totals, first, split, last, column, b, step)
    return ratio / max(own, dispersion(totals, first, split, last, column, central, step))


@kernel
def profile(totals: Array, split: int, kinds: Array, step: int) -> tuple[Array, Array]:
    """The statistic of every [column, bin] at a split, and the largest one's likelihood ratio by split."""
    last = len(totals) - 1
    first, statistics, ratios = 0, np.empty((len(kinds), BINS)), np.empty(last)
    best, best_column, best_bin = -1.0, 0, 0
    for column in range(len(kinds)):
        for b in range(BINS):
            statistics[column, b] = statistic(totals, first, split, last, column, b, step, kinds[column])
            if abs(statistics[column, b]) > best:
                best, best_column, best_bin = abs(statistics[column, b]), column, b
    for other in range(last):
        ratios[other] = (
            abs(log_likelihood_ratio(totals, first, other, last, best_column, best_bin, step, 0))
            if other > 1
            else -1.0
        )
    return statistics, ratios


@subroutine
def _is_shifted(
    totals: Array, first: int, split: int, last: int, kinds: Array, step: int, threshold: float
) -> bool:
    for column in range(len(kinds)):
        for b in range(BINS):
            old, old_rows = _counts(totals, first, split - 1, column, b, step)
            new, new_rows = _counts(totals, split, last, column, b, step)
            gap, rows, hits = new * old_rows - old * new_rows, old_rows + new_rows, old + new
            # Pearson's statistic is at least the log-likelihood ratio, and needs no logarithm.
            if gap * gap * rows > threshold * old_rows * new_rows * hits * (rows - hits) and (
                abs(log_likelihood_ratio(totals, first, split, last, column, b, step, 1)) > threshold
                and abs(statistic(totals, first, split, last, column, b, step, kinds[column])) > threshold
            ):
                return True
    return False


@kernel
def scan(
    values: Array,
    start: int,
    kinds: Array,
    edges: Array,
    samples: Array,
    totals: Array,
    blocks: int,
    step: int,
    window: int,
    warmup: int,
    lengths: Array,
    threshold: float,
) -> tuple[int, int, int]:
    """Add blocks until rows or room run out, a sample fills, or the last blocks, of any length, differ.

    Returns the next row, the blocks held, and the split at which a shift was found, or 0.
    """
    while start + step <= values.shape[1] and blocks + 1 < len(totals):
        filled = count_block(values, start, step, kinds, edges, samples, totals, blocks)
        start, blocks = start + step, blocks + 1
        first = max(blocks - window, 0)
        for length in lengths:
            split = blocks - length
            if split - first >= warmup and _is_shifted(totals, first, split, blocks, kinds, step, threshold):
                return start, blocks, split
        if filled:
            break
    return start, blocks, 0
