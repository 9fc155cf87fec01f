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

# The rows that share one look at a node's parents and parameters, as `simd` takes a number of lanes.
STRIP = (0,) * 32
TILE_ROWS, FETCHED_AHEAD = 512, 3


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

    In topological `order` a node's parents are in the cache, and a later node's tile is fetched meanwhile.
    """
    rows, parameters = len(logs), nodes.parameters
    sums = array_at(address_of(logs), np.float64, 1, rows)
    for low in range(0, rows, TILE_ROWS):
        for step, node in enumerate(order):
            tiles, later = divmod(step + FETCHED_AHEAD, len(order))
            coming, run = addresses[order[later]] + 8 * TILE_ROWS * tiles, nodes.start[node]
            first, stop = nodes.continuous_start[node], nodes.continuous_start[node + 1]
            for row in range(low, min(low + TILE_ROWS, rows), len(STRIP)):
                for line in range(0, len(STRIP), v.LANES):
                    prefetch_line(coming + 8 * (row + line))
                residual = _centred(addresses[node], centres[node], row, rows) - parameters[run + INTERCEPT]
                for place in range(first, stop):
                    parent, slope = (
                        np.uint64(nodes.continuous[place]),
                        parameters[run + SLOPES + place - first],
                    )
                    residual -= slope * _centred(addresses[parent], centres[parent], row, rows)
                z = residual * parameters[run + INVERSE_DEVIATION]
                density = parameters[run + LOG_CONSTANT] - 0.5 * z * z
                v.store_masked(sums, 0, row, v.load_masked(sums, 0, row, STRIP) + density)


@subroutine
def _centred(address: int, centre: float, row: int, rows: int) -> Any:
    return v.load_masked(array_at(address, np.float64, 1, rows), 0, row, STRIP) - centre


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
