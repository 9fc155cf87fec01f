"""The table of weights: growing it, pruning it and saving it."""

from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark.online.kernels import records as at
from logmark.online.kernels.hash_table import enter_all
from logmark.online.kernels.records import WIDTH

FIRST_ROOM = 2047
FIELDS = {1: at.BELIEFS + 2, WIDTH: at.BELIEFS + 3 * WIDTH}  # of a record, by the number of members


def beliefs_of(records: Array, group: int) -> Array:
    """A view with a column per member. A single model's old means have no columns."""
    members = 1 if records.shape[1] == FIELDS[1] else WIDTH
    return records[:, at.BELIEFS + group * members :][:, :members]


def _groups(records: Array) -> list[tuple[str, int]]:
    groups = [("means", at.MEAN), ("variances", at.VARIANCE), ("snapshot_means", at.OLD_MEAN)]
    return groups[:2] if records.shape[1] == FIELDS[1] else groups


def hash_index(keys: Array, capacity: int) -> Array:
    """Rows of (key, position in `keys`) that stay at most half full with `capacity` keys."""
    index = np.full((1 << (2 * capacity).bit_length(), 2), -1, np.int64)
    if len(keys):
        enter_all(index, np.ascontiguousarray(keys))
    return index


class Weights:
    """A record, a key and a name (column and level) for each weight, in order of first use."""

    def __init__(self, members: int) -> None:
        self.columns: list[str] = []
        self.levels: list[str] = []
        self._hold(np.empty(0, np.int64), np.empty((0, FIELDS[members])), FIRST_ROOM)

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def keys(self) -> Array:
        return self.origins[: len(self), 0]

    @property
    def room(self) -> int:
        """The weights that fit before the table must grow."""
        return min(len(self.records), len(self.index) // 2)

    def _hold(self, keys: Array, records: Array, room: int) -> None:
        """Copy the keys and records. A large table reserves more, which costs nothing until it is used."""
        index, rows = hash_index(keys, room), room if room < 50_000 else min(16 * room, room + 2**21)
        self.index, self.records, self.origins = (
            index,
            np.empty((rows, records.shape[1])),
            np.empty((rows, 3), np.int64),
        )
        self.records[: len(keys)], self.origins[: len(keys), 0] = records, keys

    def grow(self, room: int) -> None:
        if room > len(self.records):
            self._hold(self.keys, self.records[: len(self)], room)
        else:
            self.index = hash_index(self.keys, room)

    def keep(self, chosen: Array) -> None:
        """Drop the weights at which the mask is false."""
        keys, records, wanted = self.keys[chosen], self.records[: len(self)][chosen], chosen.tolist()
        names = list(compress(self.columns, wanted)), list(compress(self.levels, wanted))
        index = hash_index(keys, self.room - 1)
        self.index, self.origins[: len(keys), 0], self.records[: len(keys)] = index, keys, records
        self.columns, self.levels = names

    def checkpoint(self) -> Callable[[], None]:
        """A function that puts the table back as it is now. Names are only added, or replaced whole."""
        keys, records, columns, levels = (
            self.keys.copy(),
            self.records[: len(self)].copy(),
            self.columns,
            self.levels,
        )

        def restore() -> None:
            self._hold(keys, records, max(len(keys), FIRST_ROOM))
            self.columns, self.levels = columns[: len(keys)], levels[: len(keys)]

        return restore

    def __getstate__(self) -> dict[str, Any]:
        records = self.records[: len(self)]
        names = {name: code for code, name in enumerate(dict.fromkeys(self.columns))}
        return {
            "keys": self.keys.copy(),
            "column_names": list(names),
            "columns": np.fromiter(map(names.__getitem__, self.columns), np.int32, len(self)),
            "levels": np.frombuffer("".join(self.levels).encode(errors="surrogatepass"), np.uint8),
            "level_lengths": np.fromiter(map(len, self.levels), np.int32, len(self)),
            "prior_means": records[:, at.PRIOR_MEAN].copy(),
            "prior_shares": records[:, at.SHARE].copy(),
            "last_used": records[:, at.USED].copy(),
            **{name: beliefs_of(records, group).copy() for name, group in _groups(records)},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        size, members = state["means"].shape
        text, ends = (
            state["levels"].tobytes().decode(errors="surrogatepass"),
            np.cumsum(state["level_lengths"]),
        )
        self.levels = [text[a:b] for a, b in zip([0, *ends.tolist()], ends.tolist(), strict=False)]
        self.columns = np.array(state["column_names"], object)[state["columns"]].tolist()
        positive = (state["variances"] > 0).all() and (state["prior_shares"] > 0).all()
        if not (positive and size == len(self.levels) == len(self.columns) == len(state["keys"])):
            raise ValueError("The table of weights is inconsistent.")
        records = np.empty((size, FIELDS[members]))
        records[:, at.PRIOR_MEAN], records[:, at.SHARE] = state["prior_means"], state["prior_shares"]
        records[:, at.USED] = state["last_used"]
        for name, group in _groups(records):
            beliefs_of(records, group)[:] = state[name]
        self._hold(
            for_kernel(state["keys"], np.int64).reshape(size), records, max(size + size // 4, FIRST_ROOM)
        )
