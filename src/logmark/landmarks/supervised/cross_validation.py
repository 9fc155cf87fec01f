"""Cross-validation in blocks of whole days, stratified subsampling, and the day types that get networks."""

import numpy as np

from logmark._core.arrays import Array

POOLED = "all days"
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# For each split, the name of the network of each weekday.
SPLITS = {"none": (POOLED,) * 7, "weekend": ("working days",) * 5 + ("weekend",) * 2, "weekday": WEEKDAYS}
SPLIT_WORDS = {"none": "for all days", "weekend": "for working days and weekends", "weekday": "per weekday"}
FOLDS = 5
RUNS = 100


def pseudo_days(rows: int) -> Array:
    """For rows without times: short runs, numbered so that each fold draws on all parts of the table."""
    run = np.arange(rows) * RUNS // max(rows, 1)
    return run % FOLDS * RUNS + run


def day_starts(days: Array) -> Array:
    """Where each run of one day begins."""
    return np.flatnonzero(np.append(True, days[1:] != days[:-1])[: len(days)])


def take_rows(codes: Array, rows: Array) -> Array:
    """Codes at some rows, in order. Whole days are copied in one piece, which is several times quicker."""
    ends = np.flatnonzero(rows[1:] - rows[:-1] > 1)
    if 500 * (len(ends) + 1) > len(rows):
        return codes.take(rows, axis=1)
    spans = zip(rows[np.append(0, ends + 1)], rows[np.append(ends, -1)] + 1, strict=True)
    return np.hstack([codes[:, start:stop] for start, stop in spans])


def day_folds(days: Array, labels: Array) -> tuple[Array, int]:
    """Each row's fold, and the number of days with a landmark.

    A fold is a run of whole days, because neighbouring rows repeat each other. Folds share both the days
    and the days with a landmark about equally.
    """
    starts = day_starts(days)
    distinct, day = np.unique(days[starts], return_inverse=True)
    marked = np.bincount(day, np.maximum.reduceat(labels, starts)) > 0
    share = 0.25 / len(distinct) + 0.75 * marked / max(int(marked.sum()), 1)
    folds = ((np.cumsum(share) - share / 2) * FOLDS).astype(np.int16)
    return np.repeat(folds[day], np.diff(starts, append=len(days))), int(marked.sum())


def stratified_subsample(labels: Array, most: int) -> tuple[Array, Array]:
    """Up to `most` evenly spread rows of each class, in order, and how many rows each stands for."""
    classes = [np.flatnonzero(labels == value) for value in (0, 1)]
    kept = [rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)] for rows in classes]
    rows = np.sort(np.concatenate(kept))
    weights = np.array([len(whole) / max(len(part), 1) for whole, part in zip(classes, kept, strict=True)])
    return rows, weights[labels[rows].astype(np.intp)]


def average_precision(labels: Array, scores: Array, weights: Array | None = None) -> float:
    """As scikit-learn defines it, without its checks, which cost more than the sum on small samples."""
    order = np.argsort(-scores, kind="stable")
    weights = np.ones(len(order)) if weights is None else weights[order]
    last = np.append(np.diff(scores[order]) != 0, True)
    found, listed = np.cumsum(weights * labels[order])[last], np.cumsum(weights)[last]
    return float(np.diff(found, prepend=0) @ (found / np.maximum(listed, 1e-300)) / max(found[-1], 1e-300))
