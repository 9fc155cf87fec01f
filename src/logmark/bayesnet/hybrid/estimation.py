"""Parameters of a CLG model from complete rows: counts for tables, and least squares for regressions."""

import math
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.jit.decorators import kernel, subroutine
from logmark.bayesnet.cpt import check_cells, count_family
from logmark.bayesnet.dag import Dag
from logmark.bayesnet.hybrid.mixed_rows import MixedRows
from logmark.bayesnet.hybrid.model import CLGModel, end_to_end, split_parents
from logmark.bayesnet.parameters.priors import MARGINAL, MARGINAL_ROWS, m_estimate, pseudo_counts

# As a share of a column's variance, anything less is rounding.
NEGLIGIBLE = 1e-10
# A regression with fewer rows than this beyond its slopes borrows the rest from the other regressions.
SPARE_ROWS = 5
LARGEST_SUM = 1e290


class FamilyMoments(NamedTuple):
    """The continuous nodes' families, and their moments end to end."""

    discrete_start: Array  # [node + 1]: offsets into `discrete`
    discrete: Array  # per node: its discrete parents
    members_start: Array  # [node + 1]: offsets into `members`
    members: Array  # per node: its continuous parents, then itself
    start: Array  # [node + 1]: offsets into `sums`
    sums: Array  # per node: the lower half of moments[cell, member, member], with the constant 1 first


def sufficient_statistics(
    dag: Dag, sizes: Array, data: MixedRows, weights: Array | None
) -> list[Array] | None:
    """By node: counts, or moments[discrete parents..., member, member] of (1, continuous parents, node).

    None if a cell is missing.
    """
    if data.codes.min(initial=0) < 0:
        return None
    first = len(sizes)
    parts = [split_parents(family, first) for family in dag.families[first:]]
    shapes = [(*sizes[discrete].tolist(), len(members) + 1, len(members) + 1) for discrete, members in parts]
    for name, shape in zip(data.names, shapes, strict=True):
        check_cells(name, math.prod(shape))
    starts = np.cumsum([0, *map(math.prod, shapes)])
    discrete, members = end_to_end([own for own, _ in parts]), end_to_end([own for _, own in parts])
    families = FamilyMoments(*discrete, *members, starts, np.zeros(starts[-1]))
    for block in data.blocks():
        codes, values = data.take(block)
        own = None if weights is None else weights[block]
        _add_moments(families, codes, sizes, values, own, np.empty(codes.shape[1], np.uint32))
    statistics = [
        count_family(dag.names[n], data.codes, sizes, dag.families[n], weights) for n in range(first)
    ]
    if not np.abs(families.sums).max(initial=0) < LARGEST_SUM:
        if not data.incomplete().any():
            largest = int(np.argmax([np.abs(data.column(node)).max() for node in range(len(shapes))]))
            raise InputError(f"{data.names[largest]!r} has values too large to square. Rescale it.")
        return None
    for shape, start, stop in zip(shapes, starts, starts[1:], strict=False):
        lower = families.sums[start:stop].reshape(shape)
        statistics.append(np.where(lower == 0, lower.swapaxes(-1, -2), lower))
    return statistics


@kernel(allocates=False, reassoc=True)
def _add_moments(
    families: FamilyMoments, codes: Array, sizes: Array, values: Array, weights: Array | None, offsets: Array
) -> None:
    """Add a block of rows to every family's sums. offsets[row] is scratch."""
    total = 0.0
    for row in range(len(offsets)):
        total += _weight(weights, row)
    for node in range(len(values)):
        discrete = families.discrete[families.discrete_start[node] : families.discrete_start[node + 1]]
        members = families.members[families.members_start[node] : families.members_start[node + 1]]
        sums, size = families.sums[families.start[node] :], len(members) + 1
        if len(discrete):
            _locate_moments(codes, sizes, discrete, size * size, offsets)
            _scatter_products(values, members, weights, offsets, sums)
            continue
        sums[0] += total
        for place in range(1, size):
            one, linear, square = members[place - 1], 0.0, 0.0
            for row in range(len(offsets)):
                linear += _weight(weights, row) * values[one, row]
                square += _weight(weights, row) * values[one, row] * values[one, row]
            sums[place * size] += linear
            sums[place * size + place] += square
            for before in range(place - 1):
                other, product = members[before], 0.0
                for row in range(len(offsets)):
                    product += _weight(weights, row) * values[one, row] * values[other, row]
                sums[place * size + before + 1] += product


@subroutine
def _weight(weights: Array | None, row: int) -> float:
    return 1.0 if weights is None else weights[row]


@subroutine
def _locate_moments(codes: Array, sizes: Array, discrete: Array, stride: int, offsets: Array) -> None:
    for row in range(len(offsets)):
        offsets[row] = 0
    for parent in discrete[::-1]:
        for row in range(len(offsets)):
            offsets[row] += stride * np.int64(codes[parent, row])
        stride *= sizes[parent]


@subroutine
def _scatter_products(
    values: Array, members: Array, weights: Array | None, offsets: Array, sums: Array
) -> None:
    """Add each row's products to the moments that begin at offsets[row]."""
    size = len(members) + 1
    for row in range(len(offsets)):
        sums[offsets[row]] += _weight(weights, row)
        for place in range(len(members)):
            at, weighted = (
                offsets[row] + (place + 1) * size,
                _weight(weights, row) * values[np.uint64(members[place]), row],
            )
            sums[np.uint64(at)] += weighted
            for before in range(place + 1):
                sums[np.uint64(at + before + 1)] += weighted * values[np.uint64(members[before]), row]


def estimate(dag: Dag, discrete_nodes: int, statistics: list[Array]) -> CLGModel:
    tables = [
        m_estimate(counts + pseudo_counts(MARGINAL, 1.0, "", counts.shape), MARGINAL_ROWS)
        for counts in statistics[:discrete_nodes]
    ]
    return CLGModel(dag, tables, [least_squares(moments) for moments in statistics[discrete_nodes:]])


def least_squares(moments: Array) -> Array:
    """A node's regressions, laid out as in `CLGModel`, with unbiased variances.

    One with too few rows gets imaginary ones, which have the covariance within all the regressions. One
    with no rows is the regression of all rows. One without any spread has that of one row like the others'.
    """
    flat, slopes = moments.reshape(-1, *moments.shape[-2:]), moments.shape[-1] - 2
    rows, means, scatter = _about_the_means(np.concatenate([flat, flat.sum(axis=0, keepdims=True)]))
    scale = np.sqrt(np.maximum(scatter[-1].diagonal() / rows[-1], 0))
    scale[scale == 0] = 1
    scatter /= np.outer(scale, scale)
    overall, empty = scatter[-1] / max(rows[-1] - 1, 1), rows[:-1, None] == 0
    rows, means, scatter = rows[:-1], np.where(empty, means[-1], means[:-1]), scatter[:-1]
    freedom = np.maximum(rows - 1, 0)
    within = (scatter.sum(axis=0) + overall) / (freedom.sum() + 1)
    imaginary = np.maximum(slopes + SPARE_ROWS - 1 - freedom, 0)
    scatter += imaginary[:, None, None] * np.where(empty[..., None], overall, within)
    freedom += imaginary - slopes
    ridge = NEGLIGIBLE * freedom[:, None, None] * np.eye(slopes)  # for parents that are constant or collinear
    found = np.linalg.solve(scatter[:, :-1, :-1] + ridge, scatter[:, :-1, -1:])[..., 0]
    residual = np.column_stack([-found, np.ones(len(rows))])
    squares = np.einsum("ci,cij,cj->c", residual, scatter, residual)
    pooled = squares[rows > 0].sum() / freedom[rows > 0].sum()
    variances = np.where(squares > NEGLIGIBLE * freedom, squares, pooled) / freedom
    found *= scale[-1] / scale[:-1]
    intercepts = means[:, -1] - (found * means[:, :-1]).sum(axis=1)
    deviations = np.sqrt(np.maximum(variances, NEGLIGIBLE)) * scale[-1]
    return np.column_stack([deviations, intercepts, found]).reshape(*moments.shape[:-2], -1)


def _about_the_means(moments: Array) -> tuple[Array, Array, Array]:
    """By cell: the rows, the means, and the scatter matrix."""
    rows, sums = moments[:, 0, 0], moments[:, 0, 1:]
    means = sums / np.where(rows > 0, rows, 1)[:, None]
    return rows, means, moments[:, 1:, 1:] - sums[:, :, None] * means[:, None, :]
