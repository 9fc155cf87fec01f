"""Concept drift: telling a lasting change of routine from a landmark."""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark.landmarks.baseline.routine import Routine
from logmark.online.drift.monitor import DriftMonitor

BLOCKS = 8  # in a day, unless steps are longer than a block
ABNORMAL = 1.7  # a day is abnormal when its residuals are this many times their usual size
LASTING, WITHIN = 8, 12  # a change is so many abnormal days, within so many; a holiday week is not one
STALE, LATELY = 3, 4  # a channel abnormal on so many of the last days is no longer reported


@dataclass
class RoutineDrift:
    """A drift detector on daily residuals, with a persistence rule.

    A routine has changed when `DriftMonitor` has raised an alarm and a channel stays abnormal, or when one is
    abnormal almost daily. The monitor alone would also report a slight shift, which the trend follows without
    help.
    """

    monitor: DriftMonitor
    usual_rms: Array  # per channel: the root mean square of a block's mean residual
    abnormal: Array  # (channels, last days)
    next_step: int  # the first step of the next day to review
    alarm_days_left: int = 0  # days for which the last alarm still counts

    @classmethod
    def begin(cls, routine: Routine, block: int, start: int) -> "RoutineDrift":
        monitor = DriftMonitor(1e-2, step=BLOCKS, window=60 * BLOCKS, warmup=3 * BLOCKS, persist=2 * BLOCKS)
        monitor.update(_rows(routine.last_blocks))
        usual_rms, day = routine.windows.spread_at(block) / block, BLOCKS * block
        return cls(monitor, usual_rms, np.zeros((len(usual_rms), WITHIN), bool), -(-start // day) * day)

    @property
    def stale(self) -> Array:
        return np.asarray(self.abnormal[:, -LATELY:].sum(axis=1) >= STALE)

    def days_until_change(self, means: Array) -> int:
        """How many of the coming days (block means) to take before a channel may change or go stale."""
        counts = np.cumsum(np.hstack([self.abnormal, self._abnormal(means)]), axis=1)
        stale = counts[:, WITHIN:] - counts[:, WITHIN - LATELY : -LATELY] >= STALE
        changing = (
            (counts[:, WITHIN:] - counts[:, :-WITHIN] >= LASTING) | (stale != self.stale[:, None])
        ).any(axis=0)
        return int(changing.argmax()) + 1 if changing.any() else len(changing)

    def update(self, means: Array, block: int) -> tuple[Array, int] | None:
        """Take some days of block means. On a change: which channels moved, and how many days ago."""
        days = means.shape[1] // BLOCKS
        self.abnormal = np.hstack([self.abnormal, self._abnormal(means)])[:, -WITHIN:]
        self.next_step += days * BLOCKS * block
        self.alarm_days_left -= days
        for alarm in self.monitor.update(_rows(means)):
            self.alarm_days_left = 2 * WITHIN - (self.monitor.n_rows_seen_ - alarm.row) // BLOCKS
        lasting = self.stale & (
            self.abnormal.sum(axis=1) >= (LASTING if self.alarm_days_left > 0 else WITHIN - 2)
        )
        if not lasting.any():
            return None
        return self.abnormal.sum(axis=1) > LASTING / 2, WITHIN - int(
            self.abnormal[lasting].any(axis=0).argmax()
        )

    def _abnormal(self, means: Array) -> Array:
        days = means.reshape(len(means), -1, BLOCKS)
        size = np.sqrt(ratio(np.nansum(days**2, axis=2), (~np.isnan(days)).sum(axis=2)))
        return np.asarray(size > ABNORMAL * self.usual_rms[:, None])


def _rows(means: Array) -> Array:
    """For the monitor: a row per block, with each channel's mean residual and its size."""
    return np.vstack([means, np.abs(means)]).T
