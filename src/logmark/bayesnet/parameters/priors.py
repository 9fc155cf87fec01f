"""Dirichlet priors of tables: flat, BDeu, given cell by cell, or centred on the node's own frequencies."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.jit.decorators import kernel
from logmark._core.validation import check_choice, check_float

Prior: TypeAlias = float | str | Mapping[str, Any]
MARGINAL = "marginal"
# The m of the m-estimate: as many imaginary cases as Laplace's rule gives to two states.
MARGINAL_ROWS = 2.0


def _own(prior: Prior, name: str) -> Any:
    return prior.get(name, MARGINAL) if isinstance(prior, Mapping) else prior


def is_marginal(prior: Prior, name: str) -> bool:
    return isinstance(own := _own(prior, name), str) and own == MARGINAL


def pseudo_counts(prior: Prior, sample_size: float, name: str, shape: tuple[int, ...]) -> Array:
    """The part of a table's prior that does not depend on the data. For "marginal" that is BDeu's."""
    own = _own(prior, name)
    if isinstance(own, str):
        check_choice("prior", own, [MARGINAL, "bdeu"])
        return np.full(shape, check_float("equivalent_sample_size", sample_size, 0) / math.prod(shape))
    if isinstance(own, int | float):
        return np.full(shape, check_float("prior", own, 0))
    try:
        counts = np.broadcast_to(np.array(own, float), shape)
    except (TypeError, ValueError):
        raise InputError(f"The prior of {name!r} must be a number or an array of shape {shape}.") from None
    if not (np.isfinite(counts).all() and counts.min() >= 0):
        raise InputError(f"The prior of {name!r} must be finite and not negative.")
    return counts


def m_estimate(counts: Array, m: float) -> Array:
    """The m-estimate (Cestnik, 1990): each row gains m cases, shared out as the whole table's are.

    Unlike a flat prior, this leaves a rare state rare in the rows that have few cases. With m = 0 the rows
    are only scaled to sum to one. A row with nothing in it is uniform.
    """
    table = np.array(counts, float, order="C")
    _shrink_rows(table.reshape(-1, table.shape[-1]), m, np.zeros(table.shape[-1]))
    return table


@kernel(allocates=False)
def _shrink_rows(table: Array, m: float, marginal: Array) -> None:
    """Turn the counts in table[row, state] into probabilities. marginal[state] is scratch, and zero."""
    rows, states = table.shape
    whole = 0.0
    for row in range(rows):
        for state in range(states):
            marginal[state] += table[row, state]
            whole += table[row, state]
    for row in range(rows):
        total = 0.0
        for state in range(states):
            table[row, state] += m * (marginal[state] / whole) if whole else 0.0
            total += table[row, state]
        for state in range(states):
            table[row, state] = table[row, state] / total if total else 1 / states
