"""The table of weights: growing it, pruning it and saving it."""

from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.intrinsics import descriptor
from logmark.online.kernels import record_types as at
from logmark.online.kernels.hash_table import insert_all
from logmark.online.kernels.record_types import N_MEMBERS

FIRST_ROOM = 2047
MIXTURE_WIDTH = at.BELIEFS + 3 * N_MEMBERS  # odd, unlike that of any other record


def _record_width(lanes: int) -> int:
    return MIXTURE_WIDTH if lanes == N_MEMBERS else at.BELIEFS + 2 * lanes


def beliefs_of(records: Array, moment: int) -> Array:
    """A view as [weight, lane]. SNAPSHOT_MU has no lanes but in a mixture."""
    lanes = N_MEMBERS if records.shape[1] == MIXTURE_WIDTH else (records.shape[1] - at.BELIEFS) // 2
    return records[:, at.BELIEFS + moment * lanes :][:, :lanes]


def _moments(records: Array) -> list[tuple[str, int]]:
    moments = [("means", at.MU), ("variances", at.SIGMA2), ("snapshot_means", at.SNAPSHOT_MU)]
    return moments if records.shape[1] == MIXTURE_WIDTH else moments[:2]


def hash_index(keys: Array, capacity: int) -> Array:
    """BUCKETs that map each key to its position, and stay at most half full with `capacity` keys."""
    index = np.full((1 << (2 * capacity).bit_length(), 2), -1, np.int64).view(at.BUCKET).ravel()
    if len(keys):
        insert_all(descriptor(index)[0], len(index), np.ascontiguousarray(keys))
    return index


class WeightTable:
    """A record, a key and a name (column and level) for each weight, in order of first use."""

    def __init__(self, lanes: int) -> None:
        self.columns: list[str] = []
        self.levels: list[str] = []
        self._allocate(np.empty(0, np.int64), np.empty((0, _record_width(lanes))), FIRST_ROOM)

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def lanes(self) -> int:
        return beliefs_of(self.records, at.MU).shape[1]  # type: ignore[no-any-return]

    @property
    def keys(self) -> Array:
        return self.origins["key"][: len(self)]

    @property
    def room(self) -> int:
        """The weights that fit before the table must grow."""
        return min(len(self.records), len(self.index) // 2)

    def _allocate(self, keys: Array, records: Array, room: int) -> None:
        """Copy the keys and records. A large table reserves more, which costs nothing until it is used."""
        index, rows = hash_index(keys, room), room
        if room >= 50_000:
            rows = min(16 * room, room + 2**21 * MIXTURE_WIDTH // max(records.shape[1], MIXTURE_WIDTH))
        self.index, self.records, self.origins = (
            index,
            np.empty((rows, records.shape[1])),
            np.empty(rows, at.ORIGIN),
        )
        self.records[: len(keys)], self.origins["key"][: len(keys)] = records, keys

    def grow(self, room: int) -> None:
        if room > len(self.records):
            self._allocate(self.keys, self.records[: len(self)], room)
        else:
            self.index = hash_index(self.keys, room)

    def widen(self, lanes: int) -> None:
        """Make room for more classes. The new lanes are filled with copies of the first."""
        old = self.records[: len(self)]
        records = np.empty((len(old), _record_width(lanes)))
        records[:, : at.BELIEFS] = old[:, : at.BELIEFS]
        for _, moment in _moments(old):
            beliefs_of(records, moment)[:, self.lanes :] = beliefs_of(old, moment)[:, :1]
            beliefs_of(records, moment)[:, : self.lanes] = beliefs_of(old, moment)
        self._allocate(self.keys, records, self.room - 1 + self.room % 2)

    def keep(self, chosen: Array) -> None:
        """Drop the weights at which the mask is false."""
        keys, records, wanted = self.keys[chosen], self.records[: len(self)][chosen], chosen.tolist()
        names = list(compress(self.columns, wanted)), list(compress(self.levels, wanted))
        index = hash_index(keys, self.room - 1)
        self.index, self.origins["key"][: len(keys)], self.records[: len(keys)] = index, keys, records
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
            self._allocate(keys, records, max(len(keys), FIRST_ROOM))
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
            "prior_means": records[:, at.PRIOR_MU].copy(),
            "prior_shares": records[:, at.PRIOR_SHARE].copy(),
            "last_used": records[:, at.LAST_USED].copy(),
            "weighted_values": records[:, at.WEIGHTED_X].copy(),
            **{name: beliefs_of(records, moment).copy() for name, moment in _moments(records)},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        size, lanes = state["means"].shape
        text, ends = (
            state["levels"].tobytes().decode(errors="surrogatepass"),
            np.cumsum(state["level_lengths"]),
        )
        self.levels = [text[a:b] for a, b in zip([0, *ends.tolist()], ends.tolist(), strict=False)]
        self.columns = np.array(state["column_names"], object)[state["columns"]].tolist()
        positive = (state["variances"] > 0).all() and (state["prior_shares"] > 0).all()
        if not (positive and size == len(self.levels) == len(self.columns) == len(state["keys"])):
            raise ValueError("The table of weights is inconsistent.")
        records = np.empty((size, _record_width(lanes)))
        records[:, at.PRIOR_MU], records[:, at.PRIOR_SHARE] = state["prior_means"], state["prior_shares"]
        records[:, at.LAST_USED] = state["last_used"]
        records[:, at.WEIGHTED_X] = state["weighted_values"]
        for name, moment in _moments(records):
            beliefs_of(records, moment)[:] = state[name]
        self._allocate(
            for_kernel(state["keys"], np.int64).reshape(size), records, max(size + size // 4, FIRST_ROOM)
        )
