"""The weights of sequences, made ready for a fit."""

from dataclasses import replace

import numpy as np

from logmark._core.errors import InputError
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.fitting.partitions import Partitions


def weighed(partitions: Partitions, *, rescale: bool = True) -> Partitions:
    """The partitions without the sequences of weight zero, so that no start or floor is taken from them.

    With `rescale`, weights that average less than one are raised to that: `tol` and the priors are in
    units of sequences, and would swamp weights that add up to one.
    """
    if partitions.client is None and partitions.items[0].weights is None:
        return partitions
    totals, counts, weighted = zip(*partitions.collect(_totals), strict=True)
    if not any(weighted):
        return partitions
    if not any(counts):
        raise InputError("Every sequence has a weight of zero.")
    filled = replace(partitions, items=[item for item, n in zip(partitions.items, counts, strict=True) if n])
    return filled.mapped(_scaled, factor=max(sum(counts) / sum(totals), 1) if rescale else 1)


def _totals(data: Sequences) -> tuple[float, int, bool]:
    """The sum of the weights, how many are not zero, and whether any were given."""
    if data.weights is None:
        return len(data), len(data), False
    return data.weights.sum(), int(np.count_nonzero(data.weights)), True


def _scaled(data: Sequences, factor: float) -> Sequences:
    weights = factor * (np.ones(len(data)) if data.weights is None else data.weights)
    data = replace(data, weights=weights)
    return data if weights.all() else data.subset(weights > 0)
