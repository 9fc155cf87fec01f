"""Kernels that score a family's table of counts and its neighbours, under any score of `scores/`."""

from typing import Any

import numpy as np
from numba.extending import overload

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark.bayesnet.structure.scores import FamilyScore


def _of_table(score: FamilyScore, counts: Array, start: Any, configurations: int, states: int) -> float:
    return score.of_table(counts, start, configurations, states)


@overload(
    _of_table, strict=False, jit_options={"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}
)  # type: ignore[untyped-decorator]
def _method_of_class(score: Any, counts: Any, start: Any, configurations: Any, states: Any) -> Any:
    """In a kernel, the score's class picks the method. Unlike a kernel as an argument, this can be cached."""
    return score.instance_class.of_table


@kernel(allocates=False)
def table_score(counts: Array, configurations: int, states: int, score: FamilyScore) -> float:
    """The score of the flat table counts[parent configuration, state]."""
    return _of_table(score, counts, np.int64(0), configurations, states)


@kernel(allocates=False)
def score_additions(
    counts: Array,
    start: int,
    sizes: Array,
    candidates: Array,
    cells: int,
    child: int,
    score: FamilyScore,
    out: Array,
) -> None:
    """Set out[candidate] to the family's score with that parent added, from tables laid end to end."""
    for candidate in candidates:
        configurations = cells // sizes[child] * sizes[candidate]
        out[candidate] = _of_table(score, counts, start, configurations, sizes[child])
        start += cells * sizes[candidate]


@kernel(allocates=False)
def score_removals(
    counts: Array, sizes: Array, family: Array, score: FamilyScore, summed: Array, out: Array
) -> None:
    """Set out[child] to the family's score, and out[parent] to its score without that parent.

    `family` has the child first, which varies fastest in counts[cell]. `summed[cell]` is scratch.
    """
    cells, states, stride = len(summed), sizes[family[0]], 1
    for member in family:
        merged = sizes[member] if member != family[0] else 1
        for cell in range(cells // merged):
            first = cell // stride * stride * merged + cell % stride
            summed[cell] = 0
            for state in range(merged):
                summed[cell] += counts[first + state * stride]
        out[member] = _of_table(score, summed, np.int64(0), cells // merged // states, states)
        stride *= sizes[member]
