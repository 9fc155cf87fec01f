"""Kernels for rows in which the continuous nodes' families are observed.

They read codes[discrete node, row] and centred values[continuous node, row]. A missing value gives NaN. A
missing code is read as the first state, so the caller must redo its row.
"""

from typing import Any, NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel, subroutine
from logmark._core.jit.intrinsics import address_of, array_at, prefetch_line
from logmark.bayesnet.hybrid.model import INTERCEPT, INVERSE_DEVIATION, LOG_CONSTANT, SLOPES, Gaussians


class NodeResiduals(NamedTuple):
    """Scratch for one node at a time."""

    run: Array  # [row]: where its regression begins in `Gaussians.parameters`
    residual: Array  # [row]: its value less its mean


def empty_residuals(rows: int) -> NodeResiduals:
    return NodeResiduals(np.empty(rows, np.uint32), np.empty(rows))


@subroutine
def _find_residuals(nodes: Gaussians, node: int, codes: Array, values: Array, out: NodeResiduals) -> bool:
    """Fill `out`. Returns whether the rows' regressions can differ."""
    (run, residual), parameters, start = out, nodes.parameters, nodes.start[node]
    varies = nodes.discrete_start[node + 1] > nodes.discrete_start[node]
    for row in range(len(run) if varies else 0):
        run[row] = start
    for place in range(nodes.discrete_start[node], nodes.discrete_start[node + 1]):
        parent, stride = nodes.discrete[place], nodes.strides[place]
        for row in range(len(run)):
            run[row] += np.uint32(stride * max(np.int64(codes[parent, row]), 0))
    intercepts, intercept = parameters[INTERCEPT:], parameters[start + INTERCEPT]
    for row in range(len(run)):
        residual[row] = values[node, row] - (intercepts[run[row]] if varies else intercept)
    for place in range(nodes.continuous_start[node], nodes.continuous_start[node + 1]):
        parent, slopes = nodes.continuous[place], parameters[SLOPES + place - nodes.continuous_start[node] :]
        slope = slopes[start]
        for row in range(len(run)):
            residual[row] -= values[parent, row] * (slopes[run[row]] if varies else slope)
    return bool(varies)


@kernel(allocates=False)
def add_log_densities(
    nodes: Gaussians, chosen: Array, codes: Array, values: Array, scratch: NodeResiduals, logs: Array
) -> None:
    """Add to logs[row] the log density of each chosen node given its parents."""
    run, residual = scratch
    constants, inverses = nodes.parameters[LOG_CONSTANT:], nodes.parameters[INVERSE_DEVIATION:]
    for node in chosen:
        varies = _find_residuals(nodes, node, codes, values, scratch)
        constant, inverse = constants[nodes.start[node]], inverses[nodes.start[node]]
        for row in range(len(logs)):
            z = residual[row] * (inverses[run[row]] if varies else inverse)
            logs[row] += (constants[run[row]] if varies else constant) - z * z / 2


@kernel(allocates=False)
def add_gaussian_log_densities(
    nodes: Gaussians, order: Array, addresses: Array, centres: Array, logs: Array
) -> None:
    """`add_log_densities` for a network with no discrete node, on the user's own columns at addresses[node].

    In topological `order` a node's parents are in the cache, and the next node is fetched meanwhile.
    """
    rows = len(logs)
    sums = array_at(address_of(logs), np.float64, 1, rows)
    for step, node in enumerate(order):
        parameters, coming = nodes.parameters[nodes.start[node] :], addresses[order[(step + 1) % len(order)]]
        parents = nodes.continuous[nodes.continuous_start[node] : nodes.continuous_start[node + 1]]
        constant, inverse = v.fill(parameters[LOG_CONSTANT]), v.fill(parameters[INVERSE_DEVIATION])
        own, centre, intercept = addresses[node], centres[node], v.fill(parameters[INTERCEPT])
        for row in range(0, rows, v.LANES):
            prefetch_line(coming + 8 * row)
            residual = _centred(own, centre, row, rows) - intercept
            for place in range(len(parents)):
                parent = np.uint64(parents[place])
                residual -= v.fill(parameters[SLOPES + place]) * _centred(
                    addresses[parent], centres[parent], row, rows
                )
            z = residual * inverse
            v.store_masked(sums, 0, row, v.load_masked(sums, 0, row) + constant - v.fill(0.5) * z * z)


@subroutine
def _centred(address: int, centre: float, row: int, rows: int) -> Any:
    return v.load_masked(array_at(address, np.float64, 1, rows), 0, row) - v.fill(centre)


@kernel(allocates=False)
def add_information(
    nodes: Gaussians,
    target: int,
    chosen: Array,
    codes: Array,
    values: Array,
    scratch: NodeResiduals,
    precision: Array,
    shift: Array,
) -> None:
    """Add what the target's own regression and its children's say of it, with its value set to 0.

    This is the information form: its variance is 1 / precision[row], and its mean shift[row] times that.
    """
    run, residual = scratch
    inverses = nodes.parameters[INVERSE_DEVIATION:]
    for node in chosen:
        varies, slopes = _find_residuals(nodes, node, codes, values, scratch), inverses
        for place in range(nodes.continuous_start[node], nodes.continuous_start[node + 1]):
            if nodes.continuous[place] == target:
                slopes = nodes.parameters[SLOPES + place - nodes.continuous_start[node] :]
        only_slope, only_inverse = slopes[nodes.start[node]], inverses[nodes.start[node]]
        for row in range(len(shift)):
            slope = -1.0 if node == target else slopes[run[row]] if varies else only_slope
            inverse = inverses[run[row]] if varies else only_inverse
            precision[row] += (slope * inverse) ** 2
            shift[row] += slope * inverse * (residual[row] * inverse)


@kernel(allocates=False)
def draw_values(nodes: Gaussians, chosen: Array, codes: Array, values: Array, scratch: NodeResiduals) -> None:
    """Ancestral sampling: turn standard normal values of the chosen nodes, parents first, into draws."""
    run, residual = scratch
    inverses = nodes.parameters[INVERSE_DEVIATION:]
    for node in chosen:
        varies = _find_residuals(nodes, node, codes, values, scratch)
        inverse = inverses[nodes.start[node]]
        for row in range(len(run)):
            noise = values[node, row]
            values[node, row] = noise - residual[row] + noise / (inverses[run[row]] if varies else inverse)
