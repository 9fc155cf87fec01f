"""Decomposable network scores. Each is one file here, named as users name the score.

A file has a function `make(rows, sample_size)`, which gives a named tuple with the method of `FamilyScore`.
Numba compiles that method into the search's kernels, so it may call only subroutines.
"""

import importlib
import pkgutil
from functools import cache
from typing import Protocol

from logmark._core.arrays import Array
from logmark._core.validation import check_choice, check_float

# Whole counts below this have their logarithms looked up.
LOOKUP_SIZE = 4096


class FamilyScore(Protocol):
    def of_table(self, counts: Array, start: int, configurations: int, states: int) -> float:
        """The score of counts[parent configuration, state], which lies flat from `start` on.

        Counts are integers, or floats if the rows have weights.
        """


@cache
def score_names() -> tuple[str, ...]:
    return tuple(module.name for module in pkgutil.iter_modules(__path__))


def make_score(name: str, rows: float, equivalent_sample_size: float) -> FamilyScore:
    check_choice("score", name, score_names())
    sample_size = check_float("equivalent_sample_size", equivalent_sample_size, 0, ends="(]")
    score: FamilyScore = importlib.import_module(f"{__name__}.{name}").make(rows, sample_size)
    return score
