"""One entity of a stream: which rows are in time, and the few that later steps still need."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark.logs.assemble.rows import Rows
from logmark.logs.assemble.signals import Signal, Signals
from logmark.logs.column_names import fold
from logmark.logs.parsing.cell_values import floats
from logmark.logs.resample.clock_changes import shifts_between
from logmark.logs.resample.grid import Clock, Grid
from logmark.logs.resample.stay_points import STAY
from logmark.logs.resample.totals import rises
from logmark.logs.schema import ChannelSpec
from logmark.logs.timeline import DAY, HOUR

# The lines that must follow a leap of the clock before it is believed.
CONFIRMING_ROWS = 20
REMOTE = (
    30 * DAY
)  # a shorter leap is believed after an hour of steps, so that the return of data is soon told
NEVER = -(2**62)
# A running total looks two readings back, and a held value one more.
PAST_READINGS = 4
AWAITED_PERIODS = 10
LATE, STRAY = "it is older than the lines before it", "its time is far ahead of the lines after it"


@dataclass
class EntityBuffer:
    """The rows that an entity's open steps need. `next` is its watermark: earlier rows are late."""

    clock: Clock
    next: int | None = None  # the first step that is not yet given out
    newest: int | None = None  # the newest row's instant
    signals: Signals = field(default_factory=dict)
    # The steps that the last far leap passed over. Rows that go on there show that the leap was a mistake.
    leapt: tuple[int, int] | None = None
    repeated: int = NEVER  # rows up to this instant were read before the source started again; never saved

    def without_repeats(self, rows: Rows) -> Rows:
        """From the first row that is new."""
        if self.repeated == NEVER:
            return rows
        new = np.flatnonzero(rows.on_clock(self.clock).times > self.repeated)
        self.repeated = NEVER if len(new) else self.repeated
        return rows.take(slice(int(new[0]) if len(new) else len(rows), None))

    def with_clock_changes(self, rows: Rows, hourly: bool) -> Rows:
        """Local times that name no zone get offsets, from when they first skip or repeat an hour."""
        if self.clock.zone or rows.offsets is not None:
            return rows
        offset = self.clock.offsets[-1] if self.clock.offsets else 0
        last = rows.times[0] - 1 if self.newest is None else self.newest + offset
        shifts = shifts_between(np.append(last, rows.times), hourly)
        if shifts.any() and not self.clock.offsets:
            self.clock.changes, self.clock.offsets = [NEVER], [0]
        return replace(rows, offsets=offset + HOUR * np.cumsum(shifts)) if self.clock.offsets else rows

    def on_clock(self, rows: Rows, clock: Clock, one_row_a_time: bool) -> Rows:
        """As `Rows.on_clock`, but the first pass of the hour that comes twice may lie in earlier lines."""
        placed = rows.on_clock(clock)
        if not clock.zone or rows.offsets is not None or self.newest is None:
            return placed
        times = placed.times
        behind = times < self.newest + one_row_a_time
        if behind.any():
            times = times + HOUR * (behind & (clock.offset(times) - clock.offset(times + HOUR) == HOUR))
        return replace(placed, times=times)

    def sift(self, index: Array, step: int, closing: bool) -> tuple[dict[int, str], int]:
        """The rows to skip and why, and the first row that must wait for later ones to confirm its time."""
        skipped: dict[int, str] = {}
        moves = np.diff(index, prepend=NEVER if self.next is None else self.next)
        if ((moves >= 0) & (moves <= 2)).all():
            return skipped, len(index)
        latest, steps, day = self.next, index.tolist(), max(100, DAY // step)
        for at, own in enumerate(steps):
            if latest is not None and own <= latest + 2:
                if own >= latest:
                    latest = own
                elif (
                    returned := self._has_returned(steps[at : at + CONFIRMING_ROWS], latest, day)
                ) is None and not closing:
                    return skipped, at
                elif returned:
                    latest, self.leapt = own, None
                else:
                    skipped[at] = LATE
                continue
            far = latest is not None and own - latest > day
            remote = far and latest is not None and (own - latest) * step > REMOTE
            needed = CONFIRMING_ROWS if remote else min(max(3, HOUR // step), CONFIRMING_ROWS)
            needed = needed if far else 2 if latest is None else 1
            after = steps[at + 1 : at + 1 + needed]
            back = sum(other < own - 1 and (latest is None or other >= latest) for other in after)
            if back >= (2 if latest is None else 1):
                skipped[at] = STRAY
            elif len(after) < needed and not closing and not (latest is None and after and not back):
                return skipped, at
            elif remote and not after:
                skipped[at] = "its time is far ahead of the others"
            else:
                if far or latest is None:
                    self.leapt = NEVER if latest is None else latest, own
                latest = own
        return skipped, len(steps)

    def _has_returned(self, steps: list[int], latest: int, day: int) -> bool | None:
        """Whether these late rows go on where the clock leapt from; None if it takes more to tell.

        The first rows of a stream may be the wrong ones too, until they have covered a day.
        """
        if self.leapt is None:
            return False
        low, high = self.leapt
        if low == NEVER and latest - high > day:
            return False
        if not all(low <= each < high - (30 * day if low == NEVER else day // 2) for each in steps):
            return False
        return True if len(steps) == CONFIRMING_ROWS else None

    def settled(self, stop: int, specs: Iterable[ChannelSpec], grid: Grid) -> int:
        """`stop`, or an earlier step that waits for the next reading of a running total, if one is due."""
        for spec in specs:
            if spec.aggregation == "irregular total" and (signal := self.signals.get(fold(spec.signal))):
                last = rises(signal.times, floats(signal.values), spec.drop_outs)[0][-1:]
                if len(last) and (self.newest or 0) - last[0] <= AWAITED_PERIODS * spec.sampling.period:
                    stop = min(stop, int(grid.index(last - grid.early)[0]))
        return stop

    def add(self, key: str, signal: Signal) -> None:
        self.signals[key] = self.signals[key].followed_by(signal) if key in self.signals else signal

    def trim(self, since: int, least: dict[str, int]) -> None:
        """Forget the rows that no step from `since` on depends on. `least` asks for more of some signals."""
        for key, signal in self.signals.items():
            recent = int(np.searchsorted(signal.times, since - STAY))
            if recent > 2 * PAST_READINGS:
                kept = [np.arange(max(0, recent - least.get(key, 1)), len(signal.times))]
                kept += _last_readings(signal.values.head(recent), least.get(key, PAST_READINGS))
                if signal.lengths is not None:
                    ends = signal.times + signal.lengths
                    kept.append(np.flatnonzero(ends >= min(since, ends.max())))
                self.signals[key] = signal.take(np.unique(np.concatenate(kept)))
        self.clock.forget(since - 2 * DAY)

    def __getstate__(self) -> dict[str, Any]:
        def plain(values: pl.Series) -> Any:
            numeric = values.dtype.is_numeric()
            return values.cast(pl.Float64).to_numpy() if numeric else values.cast(pl.String).to_list()

        signals = {
            key: vars(signal) | {"values": plain(signal.values), "meaning": None}
            for key, signal in self.signals.items()
            if not (signal.meaning and signal.meaning.kind == "context")
        }
        return {name: own for name, own in vars(self).items() if name != "repeated"} | {"signals": signals}

    def __setstate__(self, state: dict[str, Any]) -> None:
        def series(values: Any) -> pl.Series:
            return (
                pl.Series(values, dtype=pl.String)
                if isinstance(values, list)
                else pl.Series(values, nan_to_null=True)
            )

        vars(self).update(state)
        self.signals = {
            key: Signal(**own | {"values": series(own["values"])}) for key, own in state["signals"].items()
        }


def _last_readings(values: pl.Series, count: int) -> list[Array]:
    """The positions of the last readings; and of a running total's level before it dropped out."""
    if not values.dtype.is_numeric():
        return [np.flatnonzero(values.is_not_null().to_numpy())[-count:]]
    numbers = floats(values)
    held = np.flatnonzero(numbers == numbers)
    return [held[-count:], *(held[numbers[held] != numbers[last]][-1:] for last in held[-1:])]
