"""The columns that a model has met, and their running statistics."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import LimitError
from logmark._core.jit.simd import aligned
from logmark.online.features.hashing import column_seed
from logmark.online.features.quantile_sketch import (
    COUNT,
    MEAN,
    PIVOTS,
    SAMPLE,
    SAMPLE_SIZE,
    SKETCH_SIZE,
    VARIANCE,
)
from logmark.online.kernels import record_types as at

MOST_COLUMNS = 200_000
KINDS = ("numeric", "raw", "text")


def _doubled(array: Array) -> Array:
    return np.concatenate([array, np.zeros_like(array)])


class ColumnRegistry:
    """A column keeps the kind of its first value. Sketch 0 stays empty, for columns never learned from."""

    def __init__(self) -> None:
        self.known: dict[str, tuple[int, int, int, int]] = {}  # name -> its row of a layout
        self.names: list[str] = []
        # How a categorical column spells false and true, if its first value was one of them.
        self.booleans: dict[str, tuple[str, str]] = {}
        self.columns = np.zeros(32, at.COLUMN)
        self.sketches = aligned(2, SKETCH_SIZE)
        self.sketched = 0

    def kind(self, name: str) -> int | None:
        return self.known[name][at.KIND] if name in self.known else None

    def usual(self) -> set[str]:
        """The columns that most rows have held, which have a missing indicator."""
        return {self.names[place] for place in np.flatnonzero(self.columns["indicator"][: len(self.names)])}

    def add(self, name: str, kind: int, booleans: tuple[str, str] | None = None) -> None:
        if name in self.known:
            return
        place = len(self.names)
        if place == MOST_COLUMNS:
            raise LimitError(
                f"A model takes up to {MOST_COLUMNS:,} columns. Put open-ended names in the values of a "
                "text column, or pass a sparse matrix."
            )
        if place == len(self.columns):
            self.columns = _doubled(self.columns)
        if kind == at.NUMERIC:
            self.sketched += 1
            if self.sketched == len(self.sketches):
                old, self.sketches = self.sketches, aligned(2 * self.sketched, SKETCH_SIZE)
                self.sketches[: len(old)] = old
            self.sketches[self.sketched, PIVOTS:] = np.inf
        self.columns["seed"][place] = seed = column_seed(name)
        self.known[name] = (seed, kind, place, self.sketched if kind == at.NUMERIC else 0)
        self.names.append(name)
        if booleans:
            self.booleans[name] = booleans

    def truncate(self, count: int) -> None:
        """Take back the newest columns, before anything was learned from them."""
        while len(self.names) > count:
            self.booleans.pop(self.names[-1], None)
            self.sketched -= self.known.pop(self.names.pop())[at.KIND] == at.NUMERIC

    def layout(self, columns: Iterable[tuple[int, str]]) -> Array:
        """The CELL of each (kind, name), as [cell, field]."""
        rows = [self.known.get(name) or (column_seed(name), kind, -1, 0) for kind, name in columns]
        return np.array(rows, np.int64).reshape(-1, 4)

    def __getstate__(self) -> dict[str, Any]:
        columns, sketches = self.columns[: len(self.names)], self.sketches[1 : self.sketched + 1]
        return {
            "names": list(self.names),
            "kinds": [KINDS[row[at.KIND]] for row in self.known.values()],
            "booleans": dict(self.booleans),
            "rows_present": columns["rows_present"].copy(),
            "with_missing_weight": columns["with_indicator"][: np.count_nonzero(columns["indicator"])].copy(),
            "counts": sketches[:, COUNT].copy(),
            "means": sketches[:, MEAN].copy(),
            "variances": sketches[:, VARIANCE].copy(),
            "samples": sketches[:, SAMPLE:].copy(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        ColumnRegistry.__init__(self)
        for name, kind in zip(state["names"], state["kinds"], strict=True):
            self.add(name, KINDS.index(kind), state["booleans"].get(name))
        columns, sketches = self.columns[: len(self.names)], self.sketches[1 : self.sketched + 1]
        usual = state["with_missing_weight"]
        unused = np.arange(SAMPLE_SIZE) >= state["counts"][:, None]
        if not (  # the kernel uses these as indices
            len(self.names) == len(state["names"])
            and len(np.intersect1d(usual, np.arange(len(columns)))) == len(usual)
            and ((state["counts"] >= 0) & (state["counts"] < 2**53)).all()
            and np.array_equal(state["samples"] == np.inf, unused)
        ):
            raise ValueError("The statistics of the columns are inconsistent.")
        columns["rows_present"], columns["with_indicator"][: len(usual)] = state["rows_present"], usual
        columns["indicator"][usual] = np.arange(1, len(usual) + 1)
        sketches[:, COUNT], sketches[:, MEAN] = state["counts"], state["means"]
        sketches[:, VARIANCE], sketches[:, SAMPLE:] = state["variances"], state["samples"]
        sketches[:, PIVOTS:SAMPLE] = sketches[:, SAMPLE + 15 :: 16]
