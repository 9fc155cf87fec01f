"""Exact inference for rows with missing cells.

Given the discrete nodes, the continuous ones are jointly Gaussian, and the missing ones are integrated out by
Gaussian elimination. The answer is a mixture over the missing discrete nodes that those regressions depend
on, weighted by the junction tree of the discrete part (Lauritzen, 1992).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError, listing
from logmark._core.jit.decorators import kernel, subroutine
from logmark._core.parallel import check_halt
from logmark.bayesnet.hybrid.model import (
    INTERCEPT,
    INVERSE_DEVIATION,
    LOG_CONSTANT,
    LOG_ROOT_TWO_PI,
    SLOPES,
    CLGModel,
    Gaussians,
)
from logmark.bayesnet.inference.exact import ExactQuery

MAX_COMPONENTS = 1 << 20
# Components times nodes in one call of the kernel.
WORK_PER_CALL = 1 << 20


class EnumeratedMixture(NamedTuple):
    """A component per combination of the enumerated nodes' states, of which the last varies fastest."""

    logs: Array  # [row, component]: the log density of the observed cells and the component
    means: Array  # [row, component]: of a continuous target
    variances: Array  # [row, component]: likewise

    def normalised(self) -> tuple[Array, Array]:
        """The components' posterior probabilities, and the log density of the observed cells."""
        highest = self.logs.max(axis=1, keepdims=True)
        if not np.isfinite(highest).all():
            raise InputError("A value is so far from the fitted ones that its density cannot be worked out.")
        weights = np.exp(self.logs - highest)
        totals = weights.sum(axis=1, keepdims=True)
        return weights / totals, (highest + np.log(totals))[:, 0]


class Elimination(NamedTuple):
    """Scratch for one row. Its unknowns are the missing nodes that matter, then the constant 1."""

    states: Array  # [discrete node]
    place: Array  # [continuous node]: its place among the unknowns, or -1
    matrix: Array  # [unknown, unknown]: the lower half of the quadratic form in the exponent
    terms: Array  # [term]: the unknowns in one node's residual
    factors: Array  # [term]: their coefficients


def mixtures(
    model: CLGModel, codes: Array, values: Array, target: int | None = None
) -> Iterator[tuple[Array, EnumeratedMixture]]:
    """Groups of rows, and their mixtures. A discrete target, unobserved, is the last node enumerated."""
    first, count = len(codes), len(values)
    relevant, enumerated = _what_matters(model, codes, values, target)
    continuous_target = -1 if target is None or target < first else target - first
    # Children go first, which keeps the matrix sparse; the target goes last, where its marginal is left.
    order = model.order[::-1]
    order = order[np.argsort(order == continuous_target, kind="stable")]
    most = int((relevant & np.isnan(values)).sum(axis=0).max()) + 1
    scratch = Elimination(
        np.empty(first, np.int64),
        np.empty(count, np.int64),
        np.empty((most, most)),
        np.empty(most, np.int64),
        np.empty(most),
    )
    for group in _equal_columns(enumerated):
        kept = sorted(np.flatnonzero(enumerated[:, group[0]]).tolist(), key=lambda node: node == target)
        components = _count_components(model, kept)
        query = ExactQuery(model.packed, kept, keep_constants=True) if first else None
        step = max(WORK_PER_CALL // (components * (count + 1)), 1)
        for rows in (group[start : start + step] for start in range(0, len(group), step)):
            check_halt()
            mixture = EnumeratedMixture(*np.zeros((3, len(rows), components)))
            if query:
                answer = query.answer(codes.take(rows, axis=1))
                with np.errstate(divide="ignore"):
                    mixture.logs[:] = np.log(answer.joint) + answer.log_evidence[:, None]
            nodes = np.array(kept, np.int64)
            _integrate(
                model.gaussians, model.sizes, order, nodes, codes, values, relevant, rows, scratch, mixture
            )
            yield rows, mixture


def _what_matters(model: CLGModel, codes: Array, values: Array, target: int | None) -> tuple[Array, Array]:
    """By [node, row]: the continuous nodes that are not barren, and the missing discrete parents of those."""
    needed = np.concatenate([np.zeros(codes.shape, bool), ~np.isnan(values)])
    if target is not None:
        needed[target] = True
    for node in (model.order[::-1] + len(codes)).tolist():
        for parent in model.dag.families[node][:-1]:
            needed[parent] |= needed[node]
    return needed[len(codes) :], needed[: len(codes)] & (codes < 0)


def _equal_columns(flags: Array) -> list[Array]:
    """The rows of flags[node, row], grouped by their pattern."""
    if not flags.any():
        return [np.arange(flags.shape[1])]
    packed = np.packbits(flags, axis=0)
    order = np.lexsort(packed)
    return np.split(order, np.flatnonzero(np.diff(packed[:, order]).any(axis=0)) + 1)


def _count_components(model: CLGModel, kept: list[int]) -> int:
    if (components := math.prod(model.sizes[kept].tolist())) > MAX_COMPONENTS:
        raise LimitError(
            f"An exact answer must go through {components:,} combinations of the unobserved "
            f"{listing(model.dag.names[node] for node in kept)}, and the limit is {MAX_COMPONENTS:,}. "
            "Observe some of them, or estimate the answer from `sample`."
        )
    return components


@kernel(allocates=False)
def _integrate(
    nodes: Gaussians,
    sizes: Array,
    order: Array,
    enumerated: Array,
    codes: Array,
    values: Array,
    relevant: Array,
    rows: Array,
    scratch: Elimination,
    out: EnumeratedMixture,
) -> None:
    """Add each component's log density of the observed values to `out`, with the last unknown's moments."""
    states, place, matrix, _, _ = scratch
    for at, row in enumerate(rows):
        unknowns = 0
        for node in order:
            unknown = relevant[node, row] and np.isnan(values[node, row])
            place[node] = unknowns if unknown else -1
            unknowns += unknown
        for node in range(len(states)):
            states[node] = codes[node, row]
        for component in range(out.logs.shape[1]):
            rest = component
            for node in enumerated[::-1]:
                rest, states[node] = divmod(rest, sizes[node])
            for below in range(unknowns + 1):
                for beside in range(below + 1):
                    matrix[below, beside] = 0.0
            total = 0.0
            for node in order:
                if relevant[node, row]:
                    total += _add_regression(nodes, node, values, row, unknowns, scratch)
            out.logs[at, component] += total + _eliminate(matrix, unknowns)
            if unknowns:
                variance = 1 / matrix[unknowns - 1, unknowns - 1]
                out.variances[at, component] = variance
                out.means[at, component] = -matrix[unknowns, unknowns - 1] * variance


@subroutine
def _add_regression(
    nodes: Gaussians, node: int, values: Array, row: int, unknowns: int, scratch: Elimination
) -> float:
    """Add the square of a node's standardised residual to the matrix, and return its log constant."""
    states, place, matrix, terms, factors = scratch
    run, first = nodes.start[node], nodes.continuous_start[node]
    for at in range(nodes.discrete_start[node], nodes.discrete_start[node + 1]):
        run += nodes.strides[at] * states[nodes.discrete[at]]
    inverse, known, count = nodes.parameters[run + INVERSE_DEVIATION], -nodes.parameters[run + INTERCEPT], 0
    for at in range(first - 1, nodes.continuous_start[node + 1]):  # the node itself, then its parents
        member = node if at < first else nodes.continuous[at]
        factor = 1.0 if at < first else -nodes.parameters[run + SLOPES + at - first]
        if place[member] < 0:
            known += factor * values[member, row]
        else:
            terms[count], factors[count] = place[member], factor * inverse
            count += 1
    terms[count], factors[count] = unknowns, known * inverse
    for one in range(count + 1):
        for other in range(one + 1):
            matrix[max(terms[one], terms[other]), min(terms[one], terms[other])] += (
                factors[one] * factors[other]
            )
    return float(nodes.parameters[run + LOG_CONSTANT])


@subroutine
def _eliminate(matrix: Array, unknowns: int) -> float:
    """The log of the integral of exp(-quadratic form / 2), by Schur complements taken in place."""
    total = 0.0
    for unknown in range(unknowns):
        pivot = matrix[unknown, unknown] = max(matrix[unknown, unknown], 1e-300)
        total += LOG_ROOT_TWO_PI - math.log(pivot) / 2
        for below in range(unknown + 1, unknowns + 1):
            if matrix[below, unknown]:
                ratio = matrix[below, unknown] / pivot
                for beside in range(unknown + 1, below + 1):
                    matrix[below, beside] -= ratio * matrix[beside, unknown]
    return float(total - matrix[unknowns, unknowns] / 2)
