"""Telling a lasting change of routine from a landmark."""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark.landmarks.baseline.routine import Routine
from logmark.online.drift.monitor import DriftMonitor

BLOCKS = 8  # in a day, unless steps are longer than a block
OFF = 1.7  # a day is off when its deviations are this many times their usual size
LASTING, WITHIN = 8, 12  # a change is so many days off, within so many; a holiday week is not one
STALE, LATELY = 3, 4  # a habit that has been off so many of the last days is no longer news


@dataclass
class Vigil:
    """A routine has changed when `DriftMonitor` has raised an alarm and it stays off, or is off almost daily.

    The monitor alone would also report a slight shift, which the slow level follows without help.
    """

    monitor: DriftMonitor
    usual: Array  # per habit: the root mean square of a block's deviation
    off: Array  # habits by the last days
    next: int  # the first step of the next day to review
    alarmed: int = 0  # days for which the last alarm still counts

    @classmethod
    def begin(cls, routine: Routine, block: int, start: int) -> "Vigil":
        monitor = DriftMonitor(1e-2, step=BLOCKS, window=60 * BLOCKS, warmup=3 * BLOCKS, persist=2 * BLOCKS)
        monitor.update(_rows(routine.last_blocks))
        usual, day = routine.windows.spread_at(block) / block, BLOCKS * block
        return cls(monitor, usual, np.zeros((len(usual), WITHIN), bool), -(-start // day) * day)

    @property
    def stale(self) -> Array:
        return np.asarray(self.off[:, -LATELY:].sum(axis=1) >= STALE)

    def first_doubt(self, means: Array) -> int:
        """How many of the coming days (block means) to take before a habit may change or go stale."""
        counts = np.cumsum(np.hstack([self.off, self._off(means)]), axis=1)
        stale = counts[:, WITHIN:] - counts[:, WITHIN - LATELY : -LATELY] >= STALE
        doubt = ((counts[:, WITHIN:] - counts[:, :-WITHIN] >= LASTING) | (stale != self.stale[:, None])).any(
            axis=0
        )
        return int(doubt.argmax()) + 1 if doubt.any() else len(doubt)

    def take(self, means: Array, block: int) -> tuple[Array, int] | None:
        """Review some days. On a change: which habits moved, and how many days ago."""
        days = means.shape[1] // BLOCKS
        self.off = np.hstack([self.off, self._off(means)])[:, -WITHIN:]
        self.next += days * BLOCKS * block
        self.alarmed -= days
        for alarm in self.monitor.update(_rows(means)):
            self.alarmed = 2 * WITHIN - (self.monitor.n_rows_seen_ - alarm.row) // BLOCKS
        lasting = self.stale & (self.off.sum(axis=1) >= (LASTING if self.alarmed > 0 else WITHIN - 2))
        if not lasting.any():
            return None
        return self.off.sum(axis=1) > LASTING / 2, WITHIN - int(self.off[lasting].any(axis=0).argmax())

    def _off(self, means: Array) -> Array:
        days = means.reshape(len(means), -1, BLOCKS)
        size = np.sqrt(ratio(np.nansum(days**2, axis=2), (days == days).sum(axis=2)))
        return np.asarray(size > OFF * self.usual[:, None])


def _rows(means: Array) -> Array:
    """For the monitor: a row per block, with each habit's deviation and its size."""
    return np.vstack([means, np.abs(means)]).T
