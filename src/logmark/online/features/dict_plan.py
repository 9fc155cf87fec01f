"""Packing a dict's cells for the kernel."""

import math
import struct
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from logmark._core.frames.spellings import boolean_spellings
from logmark._core.jit.intrinsics import descriptor
from logmark.online.features.cells import (
    number_of,
    other_spellings,
    respelled,
)
from logmark.online.features.column_registry import ColumnRegistry
from logmark.online.features.hashing import level_text
from logmark.online.kernels import record_types as at

Getter = Callable[[Any], Sequence[Any]]


def _getter(keys: Sequence[Any]) -> Getter:
    return itemgetter(*keys) if len(keys) > 1 else lambda row: [row[key] for key in keys]


def _respelling(get: Getter, spellings: list[dict[Any, str]], pairs: set[tuple[str, str]]) -> Getter:
    """A getter whose cells spell false and true as their columns do. Most rows need no change."""
    others = frozenset().union(*map(other_spellings, pairs))

    def get_respelled(row: Any) -> Sequence[Any]:
        cells = get(row)
        try:
            return cells if others.isdisjoint(cells) else respelled(cells, spellings)
        except TypeError:  # a list or the like, which hashing refuses by name
            return cells

    return get_respelled


class DictPlan:
    """How to read dicts that have the same keys."""

    def __init__(self, columns: list[tuple[int, str]], keys: list[Any], registry: ColumnRegistry) -> None:
        self.names, self.keys, self.layout = [name for _, name in columns], keys, registry.layout(columns)
        self.width, self.count = len(keys), sum(kind != at.TEXT for kind, _ in columns)
        self.numbers, self.texts = _getter(keys[: self.count]), _getter(keys[self.count :])
        pairs = [registry.booleans.get(name) for name in self.names[self.count :]]
        self.spellings = [boolean_spellings(pair) if pair else {} for pair in pairs]
        self.given_texts, self.pairs = self.texts, set(filter(None, pairs))
        if self.pairs:
            self.texts = _respelling(self.texts, self.spellings, self.pairs)
        self._packing = np.array([*descriptor(self.layout)[:2], self.count], np.int64)
        self.address = descriptor(self._packing)[0]  # of its PACKING
        self.pack = struct.Struct(f"{self.count}d").pack

    def quickly_packed(self, row: Mapping[Any, Any], fits: bool = False) -> bytes | None:
        """The row for `read_cells`, if its cells are plain and it has just these keys, or `fits`."""
        if not (fits or (type(row) is dict and len(row) == self.width)):
            return None
        try:
            if self.count == self.width:
                return self.pack(*self.numbers(row))
            texts = "\0".join(self.texts(row)).encode()
            return self.pack(*self.numbers(row)) + texts if self.count else texts
        except (KeyError, TypeError, ValueError, OverflowError, struct.error):
            return None

    def packed_numbers(self, row: Mapping[Any, Any], number: int = 0) -> bytes:
        values = self.numbers(row)
        try:
            if math.isfinite(math.fsum(values)):
                return self.pack(*values)
        except (TypeError, ValueError, OverflowError):
            pass
        return self.pack(*(number_of(v, name, number) for v, name in zip(values, self.names, strict=False)))

    def level(self, row: Mapping[Any, Any], cell: int) -> str | None:
        """That of a text cell."""
        text = row[self.keys[cell]]
        text = text if type(text) is str else level_text(text)
        return self.spellings[cell - self.count].get(text, text) if self.pairs else text
