"""Forward sampling and likelihood weighting."""

import math
from collections.abc import Sequence

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, warn
from logmark._core.jit import kernel
from logmark.bayesnet.counting import locate_rows
from logmark.bayesnet.layout import Compiled
from logmark.bayesnet.tables import check_cells

BLOCK_ROWS = 16384
FEW_SAMPLES = 100


@kernel
def _draw(running: Array, row_of: Array, chances: Array, out: Array) -> None:
    """Draw the states that are missing in `out`, from rows of running sums."""
    for row in range(len(out)):
        state, given = 0, np.uint64(row_of[row])
        for below in range(running.shape[1] - 1):
            state += running[given, below] <= chances[row]
        out[row] = state if out[row] < 0 else out[row]


def forward(network: Compiled, codes: Array, rng: np.random.Generator, nodes: Sequence[int]) -> None:
    """Fill in the unobserved cells of some nodes, given parents first."""
    row_of = np.empty(codes.shape[1], np.int32)
    for node in nodes:
        if codes[node].min(initial=0) < 0:
            table = network.tables[node]
            running = table.reshape(-1, table.shape[-1]).cumsum(axis=1)
            locate_rows(
                codes, network.layout.sizes, np.array(network.families[node][-2::-1], np.int64), row_of
            )
            _draw(running / running[:, -1:], row_of, rng.random(len(row_of)), codes[node])


def weigh(
    network: Compiled,
    evidence: Array,
    groups: Sequence[Sequence[int]],
    samples: int,
    rng: np.random.Generator,
) -> tuple[list[Array], float]:
    """Estimates of each group of nodes' joint posterior, and of the log probability of the evidence."""
    observed = np.flatnonzero(evidence >= 0).tolist()
    needed = {*observed, *(node for group in groups for node in group)}
    for node in reversed(network.order):
        if node in needed:
            needed.update(network.families[node])
    sizes, logs = network.layout.sizes, network.split(network.logs)
    spans = [math.prod(sizes[list(group)].tolist()) for group in groups]
    check_cells("the joint query", max(spans, default=0))
    sums = [np.zeros(span) for span in spans]
    shift, total, squares = -1e300, 0.0, 0.0  # weights are held relative to the largest so far
    for start in range(0, samples, BLOCK_ROWS):
        codes = np.repeat(evidence[:, None], min(BLOCK_ROWS, samples - start), axis=1)
        forward(network, codes, rng, [node for node in network.order if node in needed])
        cell_of, log_weights = np.empty(codes.shape[1], np.int32), np.zeros(codes.shape[1])
        for node in observed:
            locate_rows(codes, sizes, np.array(network.families[node][::-1]), cell_of)
            log_weights += logs[node].take(cell_of)
        highest = max(shift, log_weights.max())
        weights, shrink, shift = np.exp(log_weights - highest), math.exp(shift - highest), highest
        total, squares = total * shrink + weights.sum(), squares * shrink**2 + (weights**2).sum()
        for group, found in zip(groups, sums, strict=True):
            locate_rows(codes, sizes, np.array(group[::-1], np.int64), cell_of)
            found[:] = found * shrink + np.bincount(cell_of, weights, len(found))
    if total == 0:
        raise InputError(
            f"None of {samples:,} samples agrees with the evidence: it is impossible, or too rare."
        )
    if total**2 / squares < min(FEW_SAMPLES, samples / 2):
        warn(
            f"The evidence is so unlikely that the estimate rests on about {total**2 / squares:.0f} samples."
        )
    return [found / total for found in sums], shift + math.log(total / samples)
