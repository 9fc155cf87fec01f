"""Forward sampling and likelihood weighting."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import warn
from logmark._core.jit.decorators import kernel
from logmark.bayesnet.cpt import check_cells
from logmark.bayesnet.inference.exact import ImpossibleEvidenceError
from logmark.bayesnet.inference.packed import PackedNetwork, Topology
from logmark.bayesnet.structure.counting import locate_rows

BLOCK_ROWS = 4096
FEW_SAMPLES = 100


@kernel(allocates=False)
def _ancestral_sample(
    topology: Topology,
    values: Array,
    nodes: Array,
    uniforms: Array,
    cell_of: Array,
    codes: Array,
    logs: Array,
) -> None:
    """Draw the nodes' unobserved cells in turn, and add the log probabilities of observed ones to `logs`.

    values[cell], nodes[turn], uniforms[turn, row], codes[node, row], logs[row]; cell_of[row] is scratch.
    """
    for turn in range(len(nodes)):
        node = nodes[turn]
        for row in range(len(cell_of)):
            cell_of[row] = topology.table_start[node]
        for place in range(topology.family_start[node], topology.family_start[node + 1] - 1):
            parent, stride = topology.family[place], topology.strides[place]
            for row in range(len(cell_of)):
                cell_of[row] += stride * codes[parent, row]
        for row in range(len(cell_of)):
            if codes[node, row] < 0:
                state, left = 0, uniforms[turn, row]
                for below in range(topology.sizes[node] - 1):
                    left -= values[np.uint64(cell_of[row] + below)]
                    state += left >= 0
                codes[node, row] = state
            elif len(logs):
                logs[row] += np.log(values[cell_of[row] + codes[node, row]])


def forward_sample(
    network: PackedNetwork,
    codes: Array,
    rng: np.random.Generator,
    nodes: Sequence[int],
    *,
    weighted: bool = False,
) -> Array:
    """Fill in the unobserved cells of nodes listed parents first. Return the log weights if `weighted`."""
    rows = codes.shape[1]
    logs, uniforms = np.zeros(rows if weighted else 0), rng.random((len(nodes), rows))
    _ancestral_sample(
        network.topology,
        network.values,
        np.array(nodes, np.int64),
        uniforms,
        np.empty(rows, np.int64),
        codes,
        logs,
    )
    return logs


def likelihood_weighting(
    network: PackedNetwork,
    evidence: Array,
    groups: Sequence[Sequence[int]],
    samples: int,
    rng: np.random.Generator,
    intervened: Collection[int] = (),
) -> tuple[list[Array], float]:
    """Estimates of each group of nodes' joint posterior, and of the log probability of the evidence."""
    observed = np.flatnonzero(evidence >= 0).tolist()
    needed = {*observed, *(node for group in groups for node in group)}
    for node in reversed(network.order):
        if node in intervened:
            needed.discard(node)
        elif node in needed:
            needed.update(network.families[node])
    sizes, nodes = network.topology.sizes, [node for node in network.order if node in needed]
    spans = [math.prod(sizes[list(group)].tolist()) for group in groups]
    check_cells("the joint query", max(spans, default=0))
    sums = [np.zeros(size) for size in spans]
    shift, total, squares = -1e300, 0.0, 0.0  # weights are held relative to the largest so far
    for start in range(0, samples, BLOCK_ROWS):
        codes = np.repeat(evidence[:, None], min(BLOCK_ROWS, samples - start), axis=1)
        log_weights = forward_sample(network, codes, rng, nodes, weighted=True)
        cell_of = np.empty(codes.shape[1], np.int32)
        highest = max(shift, log_weights.max())
        weights, shrink, shift = np.exp(log_weights - highest), math.exp(shift - highest), highest
        total, squares = total * shrink + weights.sum(), squares * shrink**2 + (weights**2).sum()
        for group, found in zip(groups, sums, strict=True):
            locate_rows(codes, sizes, np.array(group[::-1], np.int64), cell_of)
            found[:] = found * shrink + np.bincount(cell_of, weights, len(found))
    if total == 0:
        raise ImpossibleEvidenceError(
            f"None of {samples:,} samples agrees with the evidence: it is impossible, or too rare."
        )
    if total**2 / squares < min(FEW_SAMPLES, samples / 2):
        warn(
            f"The evidence is so unlikely that the estimate rests on about {total**2 / squares:.0f} samples."
        )
    return [found / total for found in sums], shift + math.log(total / samples)
