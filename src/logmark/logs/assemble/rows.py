"""Rows with their times read: split by entity, on one clock, in order."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import LimitError
from logmark.logs.inference.time_column import read_times
from logmark.logs.parsing.column_types import without
from logmark.logs.resample.grid import NO_OFFSET, Clock
from logmark.logs.schema import TimeColumns
from logmark.logs.table_reader import stack
from logmark.logs.timeline import DAY

MOST_ENTITIES = 50_000
LONGEST_INTERVAL = 366 * DAY


@dataclass(frozen=True)
class Rows:
    """`times` are as written until `on_clock` makes them instants. `origin` is a row's place in the input."""

    frame: pl.DataFrame
    times: Array
    offsets: Array | None = None
    lengths: Array | None = None  # of intervals
    origin: Array | None = None

    def __len__(self) -> int:
        return len(self.times)

    def take(self, which: Array | slice) -> "Rows":
        if not isinstance(which, slice) and which.dtype == bool:
            if which.all():
                return self
            which = np.flatnonzero(which)
        if not isinstance(which, slice) and len(which) and (np.diff(which) == 1).all():
            which = slice(int(which[0]), int(which[-1]) + 1)
        times = self.times[which]
        rest = (None if part is None else part[which] for part in (self.offsets, self.lengths, self.origin))
        return Rows(self.frame[which] if self.frame.width else self.frame, times, *rest)

    def in_order(self) -> "Rows":
        return (
            self
            if (self.times[1:] >= self.times[:-1]).all()
            else self.take(np.argsort(self.times, kind="stable"))
        )

    def on_clock(self, clock: Clock) -> "Rows":
        if self.offsets is None:
            return replace(self, times=clock.instants(self.times, in_order=True))
        naive = self.offsets == NO_OFFSET
        instants = self.times - np.where(naive, 0, self.offsets)
        instants[naive] = clock.instants(self.times[naive], in_order=True)
        return replace(self, times=instants)

    def teach(self, clock: Clock) -> None:
        """Let a clock follow the offsets written in these rows."""
        if self.offsets is not None and not clock.zone:
            stated = self.offsets != NO_OFFSET
            instants, offsets = (self.times - self.offsets)[stated], self.offsets[stated]
            order = np.argsort(instants, kind="stable")
            clock.learn(instants[order], offsets[order])


def timed(
    frame: pl.DataFrame, spec: TimeColumns, steady: bool = True
) -> tuple[Rows, TimeColumns, str | None]:
    """The rows whose time can be read, the decision with its date order, and the zone that a frame names."""
    start = read_times(frame, spec.start, spec, steady)
    spec = replace(spec, order=start.order or spec.order)
    lengths = None
    if spec.end:
        end = read_times(frame, spec.end, spec, steady)
        length = end.written - start.written
        if start.offset is not None and end.offset is not None:
            length -= (end.offset - start.offset).fill_null(0)
        lengths = length.fill_null(0).to_numpy()
        lengths = lengths % DAY if spec.end[0] == spec.start[0] else lengths  # past midnight
        lengths = np.where((lengths < 0) | (lengths > LONGEST_INTERVAL), 0, lengths)
    rows = Rows(
        without(frame, (*spec.start, *spec.end)),
        start.written.fill_null(0).to_numpy(),
        None if start.offset is None else start.offset.fill_null(NO_OFFSET).to_numpy(),
        lengths,
        np.arange(len(frame), dtype=np.uint32),
    )
    if start.written.null_count():
        rows = rows.take(start.written.is_not_null().to_numpy())
    return rows, spec, start.zone


def stack_rows(parts: list[Rows]) -> Rows:
    """Rows one under another. Where only some have offsets or lengths, the others have none, or zero."""

    def joined(arrays: list[Array | None], absent: int) -> Array | None:
        pairs = zip(arrays, parts, strict=True)
        filled = [np.full(len(part), absent) if array is None else array for array, part in pairs]
        return None if all(array is None for array in arrays) else np.concatenate(filled)

    return Rows(
        stack(part.frame for part in parts),
        np.concatenate([part.times for part in parts]),
        joined([part.offsets for part in parts], NO_OFFSET),
        joined([part.lengths for part in parts], 0),
    )


def positions(labels: pl.Series) -> dict[str, Array]:
    """The rows that carry each label, in order of first appearance."""
    found = labels.unique(maintain_order=True).drop_nulls()
    # Small codes are sorted by counting, and a null comes last.
    codes = labels.cast(pl.Enum(found)).to_physical().cast(pl.UInt16 if len(found) < 2**16 else pl.UInt32)
    codes = codes.fill_null(len(found))
    sizes = codes.alias("code").value_counts().sort("code")["count"].to_numpy()
    rows = np.argsort(codes.to_numpy(), kind="stable")
    return dict(zip(found, np.split(rows, np.cumsum(sizes)), strict=False))


def by_entity(rows: Rows, labels: pl.Series | None) -> dict[str | None, Rows]:
    if labels is None:
        return {None: rows}
    if labels.n_unique() > MOST_ENTITIES:
        raise LimitError(
            f"--by {labels.name} gives {labels.n_unique():,} entities, and the limit is {MOST_ENTITIES:,}. "
            "Choose another column, or split the log."
        )
    return {entity: rows.take(which) for entity, which in positions(labels).items()}


def without_strays(rows: Rows) -> Rows:
    """Without a few rows dated far outside the log, such as 1970.

    They are at most a twentieth at either end, beyond a gap that is longer than the rest and than 30 days.
    """
    times, edge = rows.times, max(1, len(rows) // 20)
    if len(times) < 5:
        return rows
    far = max(times[-edge - 1] - times[edge], 30 * DAY)
    early = np.flatnonzero(np.diff(times[: edge + 1]) > far)
    late = np.flatnonzero(np.diff(times[-edge - 1 :]) > far)
    first, stop = early[-1] + 1 if len(early) else 0, len(times) - edge + late[0] if len(late) else len(times)
    return rows.take(slice(int(first), int(stop))) if len(early) or len(late) else rows
