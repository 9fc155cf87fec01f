"""Sample weights and class weights."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, unknown
from logmark._core.estimators import read_weights
from logmark._core.frames.spellings import CategoryIndex
from logmark._core.validation import check_float
from logmark.prototypes.grouping import factorize_labels, poisson_sample

# A row worth less than this many observations is light.
LIGHT = 0.25


class Weights(NamedTuple):
    """counts[row] is how many observations a row is worth, and classes[label] how much a class matters.

    Only the counts are evidence in a test of significance. Times `unit`, they are the user's sample weights.
    """

    counts: Array
    classes: Array
    unit: float = 1

    @classmethod
    def of(cls, sample_weights: Array, class_weights: Array, sizes: Array) -> "Weights":
        """From positive weights, and each class's sum of sample weights.

        Integers count repeated rows. Other sample weights are relative, and are scaled to sum to Kish's
        effective sample size, (sum w)^2 / sum w^2.
        """
        counts, unit = sample_weights, 1.0
        if counts.dtype.kind == "f":
            relative = counts / counts.max()
            unit = float(counts.max() * (relative @ relative / relative.sum()))
            counts = np.maximum(counts / unit, 1e-100)
        if not np.ptp(class_weights):
            return cls(counts, np.ones(len(class_weights)), unit)
        classes = np.maximum(class_weights / class_weights.max(), 1e-100)
        return cls(counts, classes / (classes @ (sizes / sizes.sum())), unit)

    def of_rows(self, labels: Array) -> Array:
        """Each row's count times its class's weight. The total is that of the counts."""
        return np.asarray(self.counts * self.classes[labels])

    def without_light_rows(self, labels: Array) -> tuple[Array | slice, "Weights"]:
        """Rejection sampling, for methods in which any row can become a prototype, however light.

        A light row stays with a chance in proportion to its count. Each class keeps its total.
        """
        if self.counts.min() >= LIGHT:
            return slice(None), self
        heaviest = np.zeros(len(self.classes))
        np.maximum.at(heaviest, labels, self.counts)
        least = np.minimum(heaviest, LIGHT)[labels]
        kept = poisson_sample(self.counts / least, draw=2)
        own, counts = labels[kept], np.maximum(self.counts, least)[kept]
        return kept, self._replace(
            counts=counts * (np.bincount(labels, self.counts) / np.bincount(own, counts))[own]
        )

    def as_given(self, counts: Array) -> Array:
        """Sums of counts, in the units of the sample weights."""
        return counts if counts.dtype.kind == "i" else counts * self.unit


def weigh_examples(
    codes: Array, classes: Sequence[Any], sample_weight: Any, class_weight: Any, *, final: bool = True
) -> tuple[Array | slice, Array, Weights, Array]:
    """The rows of positive weight; their labels, by first appearance; their weights; each label's code."""
    sample_weights = read_sample_weights(sample_weight, len(codes))
    sizes = np.bincount(codes, sample_weights, len(classes))
    class_weights = read_class_weights(class_weight, classes, sizes, final=final)
    used = weighted_rows(sample_weights, class_weights, codes)
    if not len(codes[used]):
        raise InputError("Every row has a weight of zero, so there is nothing to learn from.")
    labels, code_of = factorize_labels(codes[used])
    return used, labels, Weights.of(sample_weights[used], class_weights[code_of], sizes[code_of]), code_of


def read_sample_weights(sample_weight: Any, rows: int) -> Array:
    """A weight for each row: integers if all are whole numbers."""
    if sample_weight is None:
        return np.ones(rows, np.int64)
    weights = read_weights(sample_weight, rows)
    if weights.max(initial=0) > 1e300 / max(rows, 1):
        raise InputError("sample_weight is too large to sum. Divide it by a constant.")
    return weights.astype(np.int64) if weights.sum() < 2**53 and not (weights % 1).any() else weights


def read_class_weights(class_weight: Any, classes: Sequence[Any], sizes: Array, *, final: bool) -> Array:
    """A weight for each class, from None, "balanced" or a mapping. Unless `final`, more classes may come."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.asarray(sizes.max() / np.where(sizes > 0, sizes, np.inf))
    if not isinstance(class_weight, Mapping):
        raise InputError(
            f'class_weight must be None, "balanced" or a dict from class to weight, not {class_weight!r}.'
        )
    known, weights, strays = CategoryIndex(classes), np.full(len(classes), np.nan), []
    for label, weight in class_weight.items():
        weight = check_float(f"The class_weight of {label!r}", weight, 0)
        if (index := known.find(label)) < 0:
            strays.append(label)
        else:
            weights[index] = weight
    # As in scikit-learn, a mapping that covers every class may name more: a fold can lack a class.
    if final and strays and np.isnan(weights).any():
        raise unknown("class in class_weight", strays[0], classes)
    return np.where(np.isnan(weights), 1.0, weights)


def weighted_rows(sample_weights: Array, class_weights: Array, codes: Array) -> Array | slice:
    """The rows whose weight is not zero. The others take no part in learning."""
    if sample_weights.all() and class_weights.all():
        return slice(None)
    return np.flatnonzero((sample_weights > 0) & (class_weights > 0)[codes])
