"""Feature selection by mutual information with the class."""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark.prototypes.grouping import sample_evidence, stratified_sample

SAMPLE_ROWS = 20_000
# The probability that any feature of pure noise is taken for a useful one.
FAMILY_WISE_ERROR = 0.01
# Selection drops a feature with less than this share of the best one's information.
WEAKEST = 0.05
# Pairs of features are tested up to this many multiplications.
PAIR_WORK = 2e10


def _entropy(codes: Array, counts: Array) -> float:
    if codes.max() > 16 * len(codes):  # a full table would be mostly empty
        codes = np.unique(codes, return_inverse=True)[1]
    totals = np.bincount(codes, counts)
    totals = totals[totals > 0]
    total = totals.sum()
    return float(np.log(total) - totals @ np.log(totals) / total)


def interval_information(cube: Array, labels: Array, counts: Array, cells: Array, depths: Array) -> Array:
    """RPA's feature weights: the information in the intervals that the cells' edges cut each feature into."""
    one_per_cell = np.empty(cells.max() + 1, np.intp)
    one_per_cell[cells] = np.arange(len(cells))
    side, counts = 0.5 ** depths[one_per_cell], counts.astype(float)
    lower = np.floor(cube[one_per_cell].T / side) * side
    classes, information = int(labels.max()) + 1, np.full(cube.shape[1], _entropy(labels, counts))
    slices = 2 ** int(depths.max())
    for j, edges in enumerate(np.hstack([lower, lower + side])):
        if slices <= 16 * len(cube):  # the edges lie on a grid, so that a table can replace the search
            is_edge = np.zeros(slices + 1, np.intp)
            is_edge[(edges * slices).astype(np.intp)] = 1
            bins = is_edge.cumsum().take((cube[:, j] * slices).astype(np.intp))
        else:
            bins = np.searchsorted(np.unique(edges), cube[:, j], side="right")
        information[j] += _entropy(bins, counts) - _entropy(bins * classes + labels, counts)
    return np.where(information > 1e-12, information, 0.0)


def normalised_weights(information: Array) -> Array:
    """Weights that sum to 1; equal ones if no feature tells anything alone, as in XOR."""
    weights = information if information.any() else np.ones(len(information))
    return np.asarray(weights / weights.sum())


def relevance(rows: Array, labels: Array, counts: Array | None = None) -> tuple[Array, Array]:
    """G-tests: each feature's bias-corrected information on the class, and whether it is significant.

    A feature counts alone, cut at its quantiles, or as one of a pair whose correlation depends on the
    class. `counts` gives the observations that each row is worth.
    """
    sample, counts = stratified_sample(labels, SAMPLE_ROWS, counts)
    counts = sample_evidence(labels[sample], counts, len(labels))
    rows, labels = rows[sample], np.unique(labels[sample], return_inverse=True)[1]
    (count, width), classes = rows.shape, int(labels.max()) + 1
    pieces = int(np.clip(np.sqrt(count / classes / 2), 2, 16))
    columns = np.ascontiguousarray(rows.T)
    bins = _bins(columns, np.sort(columns).T[np.arange(1, pieces) * count // pieces])
    places = (bins + 2 * pieces * np.arange(width)[:, None]) * classes + labels
    table: Array = np.bincount(places.ravel(), np.tile(counts, width), width * 2 * pieces * classes)
    table, total = table.reshape(width, -1, classes), counts.sum()
    in_bin = table.sum(axis=2, keepdims=True)
    expected = in_bin * (np.bincount(labels, counts) / total)
    ratios = np.divide(table, expected, out=np.ones(table.shape), where=table > 0)
    statistic = 2 * (table * np.log(ratios)).sum(axis=(1, 2)).round(9)
    degrees_of_freedom = ((in_bin > 0).sum(axis=(1, 2)) - 1) * (classes - 1)
    useful = chi_square_tail(statistic, np.maximum(degrees_of_freedom, 1)) < FAMILY_WISE_ERROR / width
    excess = np.maximum(statistic - degrees_of_freedom, 0)
    if width > 1 and not useful.all() and classes > 1 and (count + 20 * classes) * width**2 < PAIR_WORK:
        paired = _pair_statistic(bins.T, labels, counts)
        chance = chi_square_tail(paired, np.full(width, classes - 1))
        interacting = ~useful & (chance < FAMILY_WISE_ERROR / width**2)
        excess[interacting], useful = paired[interacting] / 2, useful | interacting
    return excess / (2 * total), useful


def chi_square_tail(statistics: Array, degrees: Array) -> Array:
    """The chance of each statistic or more, by the finite series for whole degrees of freedom (Abramowitz and
    Stegun 26.4.4-5). SciPy has this, but importing it would add a fifth to the time of a small command."""
    half = np.maximum(statistics / 2, 1e-300)
    tails = degrees % 2 * np.array([math.erfc(root) for root in np.sqrt(half).tolist()])
    for count in set(degrees.tolist()):
        own, powers = half[degrees == count, None], np.arange(count % 2, count, 2) / 2
        log_factorials = np.array([math.lgamma(power + 1) for power in powers.tolist()])
        tails[degrees == count] += np.exp(powers * np.log(own) - own - log_factorials).sum(axis=1)
    return np.asarray(tails)


def informative(rows: Array, labels: Array, counts: Array | None = None) -> Array:
    """Which features are significant, and not far below the best. All, if none is."""
    information, useful = relevance(rows, labels, counts)
    useful &= information >= WEAKEST * information.max()
    return useful if useful.any() else ~useful


def _bins(columns: Array, cuts: Array) -> Array:
    """Bins between cuts[cut, column]. A common value on a cut gets its own, to show a rare 1 among 0s."""
    below, on_common = np.zeros((2, *columns.shape), np.uint8)
    for cut in cuts[:, :, None]:
        below += (columns > cut).view(np.uint8)
        on_cut = (columns == cut).view(np.uint8)
        common = on_cut.sum(axis=1, dtype=np.int32) > columns.shape[1] / (4 * len(cuts) + 4)
        on_common[common] += on_cut[common]
    return np.asarray(2 * below + on_common)


def _pair_statistic(bins: Array, labels: Array, counts: Array) -> Array:
    """For each feature, the largest chi-square of a partner's correlation with it differing by class."""
    total, squares = np.zeros((2, bins.shape[1], bins.shape[1]))
    counted = 0
    for label in np.flatnonzero(np.bincount(labels, counts) >= 10):
        scores, own = bins[labels == label].astype(float), counts[labels == label]
        size = own.sum()
        scores -= own @ scores / size
        sum_of_squares = own @ (squared := scores * scores)
        usual = own @ (squared * squared) * size <= 4 * sum_of_squares**2  # rare values correlate by accident
        scores *= usual / np.sqrt(sum_of_squares + 1e-18)
        scores *= np.sqrt(own)[:, None]
        correlation = scores.T @ scores
        total += size * correlation
        squares += size * correlation**2
        counted += size
    statistic = squares - total**2 / max(counted, 1)
    np.fill_diagonal(statistic, 0)
    return np.asarray(statistic.max(axis=1).round(6))
