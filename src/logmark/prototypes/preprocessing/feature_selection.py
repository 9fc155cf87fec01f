"""Feature selection by mutual information with the class."""

import numpy as np

from logmark._core.arrays import Array
from logmark.prototypes.grouping import stratified_sample

SAMPLE_ROWS = 20_000
# The probability that any feature of pure noise is taken for a useful one.
FAMILY_WISE_ERROR = 0.01
# Selection drops a feature with less than this share of the best one's information.
WEAKEST = 0.05
# Pairs of features are tested up to this many multiplications.
PAIR_WORK = 2e10


def mutual_information(bins: Array, labels: Array) -> float:
    """Between two columns of codes, in nats."""

    def entropy(codes: Array) -> float:
        if codes.max() > 16 * len(codes):  # a full table would be mostly empty
            codes = np.unique(codes, return_inverse=True)[1]
        counts = np.bincount(codes)
        shares = counts[counts > 0] / counts.sum()
        return -float(np.sum(shares * np.log(shares)))

    information = entropy(bins) + entropy(labels) - entropy(bins * (int(labels.max()) + 1) + labels)
    return information if information > 1e-12 else 0.0


def interval_information(cube: Array, labels: Array, cells: Array, depths: Array) -> Array:
    """RPA's feature weights: the information in the intervals that the cells' edges cut each feature into."""
    one_per_cell = np.empty(cells.max() + 1, np.intp)
    one_per_cell[cells] = np.arange(len(cells))
    side = 0.5 ** depths[one_per_cell]
    information = []
    for column in cube.T:
        lower = np.floor(column[one_per_cell] / side) * side
        edges = np.unique(np.concatenate([lower, lower + side]))
        information.append(mutual_information(np.searchsorted(edges, column, side="right"), labels))
    return np.array(information)


def normalised_weights(information: Array) -> Array:
    """Weights that sum to 1; equal ones if no feature tells anything alone, as in XOR."""
    weights = information if information.any() else np.ones(len(information))
    return np.asarray(weights / weights.sum())


def relevance(rows: Array, labels: Array) -> tuple[Array, Array]:
    """G-tests: each feature's bias-corrected information on the class, and whether it is significant.

    A feature counts alone, cut at its quantiles, or as one of a pair whose correlation depends on the
    class.
    """
    from scipy.special import chdtri

    sample = stratified_sample(labels, SAMPLE_ROWS)[0]
    rows, labels = rows[sample], np.unique(labels[sample], return_inverse=True)[1]
    (count, width), classes = rows.shape, int(labels.max()) + 1
    pieces = int(np.clip(np.sqrt(count / classes / 2), 2, 16))
    cuts = np.sort(rows, axis=0)[np.arange(1, pieces) * count // pieces]
    bins = _bins(rows, cuts)
    places = (bins + 2 * pieces * np.arange(width)) * classes + labels[:, None]
    table = np.bincount(places.ravel(), minlength=width * 2 * pieces * classes).reshape(width, -1, classes)
    in_bin = table.sum(axis=2, keepdims=True)
    expected = np.maximum(in_bin, 1) * (np.bincount(labels) / count)
    statistic = 2 * (table * np.log(np.maximum(table, 1) / expected)).sum(axis=(1, 2)).round(9)
    degrees_of_freedom = ((in_bin > 0).sum(axis=(1, 2)) - 1) * (classes - 1)
    useful = statistic > chdtri(np.maximum(degrees_of_freedom, 1), FAMILY_WISE_ERROR / width)
    excess = np.maximum(statistic - degrees_of_freedom, 0)
    if width > 1 and classes > 1 and (count + 20 * classes) * width**2 < PAIR_WORK:
        paired = _pair_statistic(bins, labels)
        interacting = ~useful & (paired > chdtri(classes - 1, FAMILY_WISE_ERROR / width**2))
        excess[interacting], useful = paired[interacting] / 2, useful | interacting
    return excess / (2 * count), useful


def informative(rows: Array, labels: Array) -> Array:
    """Which features are significant, and not far below the best. All, if none is."""
    information, useful = relevance(rows, labels)
    useful &= information >= WEAKEST * information.max()
    return useful if useful.any() else ~useful


def _bins(rows: Array, cuts: Array) -> Array:
    """Bins between the cuts. A common value on a cut gets its own, so that a rare 1 among 0s is seen."""
    below, through = np.zeros((2, *rows.shape), np.uint8)
    for cut in cuts:
        below += rows > cut
        through += rows >= cut
    places = below + (len(cuts) + 1) * np.arange(rows.shape[1])
    on_cut = np.bincount(places.ravel(), (through > below).ravel())
    common = on_cut > len(rows) / (4 * len(cuts) + 4)
    return np.asarray(np.where(common[places], below + through, 2 * below))


def _pair_statistic(bins: Array, labels: Array) -> Array:
    """For each feature, the largest chi-square of a partner's correlation with it differing by class."""
    total, squares = np.zeros((2, bins.shape[1], bins.shape[1]))
    counted = 0
    for label in np.flatnonzero(np.bincount(labels) >= 10):
        scores = bins[labels == label].astype(float)
        scores -= scores.mean(axis=0)
        sum_of_squares = (squared := scores * scores).sum(axis=0)
        usual = (squared * squared).sum(axis=0) * len(
            scores
        ) <= 4 * sum_of_squares**2  # rare values correlate by accident
        scores *= usual / np.sqrt(sum_of_squares + 1e-18)
        correlation = scores.T @ scores
        total += len(scores) * correlation
        squares += len(scores) * correlation**2
        counted += len(scores)
    statistic = squares - total**2 / max(counted, 1)
    np.fill_diagonal(statistic, 0)
    return np.asarray(statistic.max(axis=1).round(6))
