"""What the user knows about a structure before any search."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, unknown
from logmark._core.validation import check_int
from logmark.bayesnet.cpt import check_cells
from logmark.bayesnet.dag import Arc, parents_of, read_arcs, read_names, topological_order


class Constraints:
    """Required and allowed arcs, as matrices [child, parent], and the parent limit."""

    def __init__(
        self,
        names: Sequence[str],
        sizes: Array,
        required: Iterable[Arc] = (),
        forbidden: Iterable[Arc] = (),
        tiers: Iterable[Iterable[str]] = (),
        max_parents: int | None = None,
    ) -> None:
        self._index = {name: place for place, name in enumerate(names)}
        self.max_parents = len(names) if max_parents is None else check_int("max_parents", max_parents)
        self.allowed = ~np.eye(len(names), dtype=bool)
        for parent, child in read_arcs(forbidden, "forbidden"):
            self.allowed[self._place(child), self._place(parent)] = False
        self._forbid_backward(tiers)
        self.required = np.zeros(self.allowed.shape, np.uint8)
        self.required_parents: list[list[int]] = [[] for _ in names]
        parents = parents_of(read_arcs(required, "required"))
        topological_order(parents)
        for child, own in parents.items():
            self._require(child, own, sizes)
        self.allowed &= np.outer(sizes > 1, sizes > 1)

    def _place(self, name: str) -> int:
        if name not in self._index:
            raise unknown("column", name, self._index)
        return self._index[name]

    def _forbid_backward(self, tiers: Iterable[Iterable[str]]) -> None:
        earlier: list[int] = []
        for tier in tiers:
            names = read_names(tier, "A tier")
            if twice := [name for name in names if self._place(name) in earlier]:
                raise InputError(f"{twice[0]!r} is in two tiers.")
            places = [self._place(name) for name in names]
            self.allowed[np.ix_(earlier, places)] = False
            earlier += places

    def _require(self, child: str, parents: Sequence[str], sizes: Array) -> None:
        row, places = self._place(child), [self._place(parent) for parent in parents]
        for parent, place in zip(parents, places, strict=True):
            if not self.allowed[row, place]:
                raise InputError(
                    f"The arc {parent} -> {child} is required, but forbidden or against the tiers."
                )
        if len(parents) > self.max_parents:
            raise InputError(
                f"{child!r} has {len(parents)} required parents, but max_parents is {self.max_parents}."
            )
        check_cells(child, math.prod(sizes[[row, *places]].tolist()))
        self.required[row, places] = 1
        self.required_parents[row] = places

    def candidates(self, child: int, arcs: Array, parents: list[int]) -> Array:
        """The nodes that may join a child's parents, cycles aside."""
        if len(parents) >= self.max_parents:
            return np.empty(0, np.int64)
        return np.array((self.allowed[child] > arcs).nonzero()[0])
