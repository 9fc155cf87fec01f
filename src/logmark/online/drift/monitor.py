"""Drift detection: change-point tests on a stream's columns and a model's loss."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError
from logmark._core.frames.columns import Column, as_column, as_table
from logmark._core.frames.spellings import boolean_pair, boolean_spellings
from logmark._core.validation import check_float, check_int
from logmark.online.drift import change_point
from logmark.online.drift.reference_window import ChangeTest, ReferenceWindow
from logmark.online.features.cells import (
    HashedColumn,
    checked_row,
    first_cell,
    is_numeric,
    number_of,
    numbers_of,
    respelled,
)
from logmark.online.features.hashing import MISSING, of_texts

LOSS_NAME = "(loss)"
KINDS = {
    "numbers": change_point.NUMBERS,
    "levels": change_point.LEVELS,
    "booleans": change_point.LEVELS,
    "loss": change_point.LOSS,
    None: change_point.NUMBERS,
}
CATEGORICAL = {"levels": None, "booleans": ("false", "true")}  # these kinds, and how they spell booleans
SPELLINGS = {kind: boolean_spellings(pair) if pair else {} for kind, pair in CATEGORICAL.items()}
CHUNK_CELLS = 1_000_000
MOST_COLUMNS = 10_000


@dataclass
class Drift:
    """An alarm. Rows are counted from the monitor's first, starting at 0.

    row: the last row seen when the alarm was raised.
    start: the first row of the new regime, to within a step.
    changes: for each column that moved, the clearest first: "higher", "lower", "wider", "narrower",
        "other levels", "more missing" or "less missing". The model's loss is called "(loss)".
    """

    row: int
    start: int
    changes: dict[str, str]

    @property
    def columns(self) -> list[str]:
        return list(self.changes)

    def __str__(self) -> str:
        moved = ", ".join(f"{name} {how}" for name, how in self.changes.items())
        return f"Change from about row {self.start:,}, noticed at row {self.row:,}: {moved}"


class DriftMonitor:
    """Watches the columns of a stream, and a model's loss, for a lasting change, in constant memory.

    After every `step` rows it compares the latest rows with those before them. After an alarm it starts
    afresh, so one change gives one alarm. Runs and cycles raise the threshold once the window has seen them.

    Parameters
    ----------
    false_alarm_rate : the most false alarms to expect per row, over all columns together, when rows are
        independent and nothing changes. The default is one in 100,000 rows.
    step : rows between tests, and the precision of `Drift.start`.
    window : the rows that are remembered; by default 100 steps.
    warmup : the rows of a regime that are needed before a change from it can be seen; by default 6 steps.
    persist : the rows that a change must have lasted; by default 2 steps.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(2000, 2))
    >>> rows[1000:, 1] += 2
    >>> [(alarm.start, alarm.changes) for alarm in DriftMonitor().update(rows)]
    [(1000, {'x1': 'higher'})]
    """

    def __init__(
        self,
        false_alarm_rate: float = 1e-5,
        *,
        step: int = 50,
        window: int | None = None,
        warmup: int | None = None,
        persist: int | None = None,
    ) -> None:
        self.false_alarm_rate = check_float("false_alarm_rate", false_alarm_rate, 0, 1, ends="()")
        self.step = step = check_int("step", step, 1, 10**6)
        self.warmup = 6 * step if warmup is None else check_int("warmup", warmup, 3 * step)
        self.persist = 2 * step if persist is None else check_int("persist", persist, step)
        least = self.warmup + self.persist + 2 * step
        self.window = max(100 * step, 2 * least) if window is None else check_int("window", window, least)
        if self.window > 10_000 * step:
            raise LimitError(f"The window may hold up to 10,000 steps; raise step from {step}.")
        self.n_rows_seen_ = 0
        self.n_alarms_ = 0
        self.alarms_: deque[Drift] = deque(maxlen=100)
        self._kinds: dict[str, str | None] = {}  # None until the column holds a value
        self._pending = np.empty((0, 0))  # a row per column: cells that are not counted yet
        self._reference: ReferenceWindow | None = None  # None while warming up
        self._pending_rows: list[list[float]] = []  # single rows that are not among the waiting ones yet

    def update(self, X: Any = None, loss: Any = None) -> list[Drift]:
        """Take more rows, their losses or both, and return the alarms that they raise.

        X is a frame, an array or a list of dicts. NaN is missing; a missing loss is ignored.
        How the rows are cut into batches makes no difference.
        """
        columns = self._columns(X, loss)
        if not columns or not (rows := len(columns[0])):
            return []
        kinds = dict(self._kinds)
        for column in columns:
            if kinds.get(column.name) is None:
                numeric = is_numeric(first := first_cell(column))
                levels = "booleans" if boolean_pair(first) else "levels"
                kind = "loss" if column.name == LOSS_NAME else "numbers" if numeric else levels
                kinds[column.name] = None if numeric is None else kind
        if len(kinds) > MOST_COLUMNS:
            raise LimitError(f"A monitor watches up to {MOST_COLUMNS:,} columns, not {len(kinds):,}.")
        data = {
            c.name: HashedColumn(c, CATEGORICAL[own]) if own in CATEGORICAL else numbers_of(c)
            for c in columns
            if (own := kinds[c.name])
        }
        before = dict(vars(self))  # arrays are replaced, never changed in place
        try:
            self._widen(kinds)
            alarms = []
            for start in range(0, rows, size := max(CHUNK_CELLS // len(kinds), self.step)):
                alarms += self._take(data, start, min(start + size, rows))
        except BaseException:
            vars(self).update(before)
            raise
        self.alarms_.extend(alarms)
        self.n_alarms_ += len(alarms)
        return alarms

    def update_one(self, x: Mapping[Any, Any] | None = None, loss: float | None = None) -> Drift | None:
        """Take one row as a dict, its loss or both, and return the alarm that it raises, if any."""
        row = {**checked_row({} if x is None else x), LOSS_NAME: loss}
        kinds, waiting = self._kinds, self._pending.shape[1] + len(self._pending_rows)
        familiar = all(kinds.get(name) or (name == LOSS_NAME and loss is None) for name in row)
        if x and familiar and waiting + 1 < self._needed():  # nothing is due, so spare the row the batch path
            texts: Sequence[Any] = [row.get(name) for name, kind in kinds.items() if kind in CATEGORICAL]
            if "booleans" in kinds.values():
                texts = respelled(texts, [SPELLINGS[kind] for kind in kinds.values() if kind in CATEGORICAL])
            levels = iter(_as_floats(of_texts(texts)).tolist() if texts else ())
            self._pending_rows.append(
                [next(levels) if kinds[n] in CATEGORICAL else number_of(row.get(n), n) for n in kinds]
            )
            self.n_rows_seen_ += 1
            return None
        alarms = self.update(None if x is None else [x], None if loss is None else [loss])
        return alarms[0] if alarms else None

    def summary(self) -> str:
        text = f"DriftMonitor of {len(self._kinds)} columns: {self.n_rows_seen_:,} rows, "
        text += f"{self.n_alarms_} alarm{'s' * (self.n_alarms_ != 1)}."
        return f"{text}\n{self.alarms_[-1]}" if self.alarms_ else text

    def _columns(self, X: Any, loss: Any) -> list[Column]:
        if isinstance(X, list | tuple) and not X:
            return []
        if isinstance(X, list | tuple) and isinstance(X[0], Mapping):
            names = dict.fromkeys(name for row in X for name in checked_row(row)) or dict.fromkeys(
                self._kinds.keys() - {LOSS_NAME}
            )
            X = {name: np.fromiter((row.get(name) for row in X), object, len(X)) for name in names}
        columns = []
        if X is not None:
            table, known = as_table(X), [name for name in self._kinds if name != LOSS_NAME]
            columns = table.columns if table.named or not known else table.aligned(known)
        elif self._kinds.keys() - {LOSS_NAME}:
            raise InputError(
                "This monitor watches columns, so it needs X. Give late losses a monitor of their own."
            )
        if loss is not None:
            losses = as_column(loss, LOSS_NAME).numbers()
            if columns and len(losses) != len(columns[0]):
                raise InputError(f"X has {len(columns[0])} rows, but loss has {len(losses)}.")
            columns = [*columns, Column(LOSS_NAME, losses)]
        return columns

    def _widen(self, kinds: dict[str, str | None]) -> None:
        """Make room for new columns, which have been missing so far."""
        if self._pending_rows:
            self._pending, self._pending_rows = (
                np.hstack([self._pending, np.transpose(self._pending_rows)]),
                [],
            )
        if new := len(kinds) - len(self._kinds):
            self._pending = np.pad(self._pending, [(0, new), (0, 0)], constant_values=np.nan)
            self._reference = self._reference and self._reference.widened(new)
        self._kinds = kinds

    def _needed(self) -> int:
        return self.step if self._reference else self.warmup

    def _take(self, data: dict[str, Any], start: int, stop: int) -> list[Drift]:
        names, held = list(self._kinds), self._pending.shape[1]
        values = np.empty((len(names), held + stop - start))
        values[:, :held] = self._pending
        for name, out in zip(names, values[:, held:], strict=True):
            if isinstance(cells := data.get(name), HashedColumn):
                cells.fingerprints(start, stop, out.view(np.int64))
                out[:] = _as_floats(out.view(np.int64))
            else:
                out[:] = np.nan if cells is None else cells[start:stop]
        self.n_rows_seen_ += stop - start
        kinds = np.array([KINDS[kind] for kind in self._kinds.values()])
        steps = (-(-rows // self.step) for rows in (self.window, self.warmup, self.persist))
        test = ChangeTest(self.step, *steps, self.false_alarm_rate)  # type: ignore[call-arg]
        alarms, done = [], 0
        while values.shape[1] - done >= self._needed():
            reference = self._reference or ReferenceWindow.begin(values[:, done : done + self.warmup], kinds)
            self._reference, done, length = reference.advanced(values, done, kinds, test)
            if length:
                age, changes = self._reference.describe(length, kinds, self.step)
                rows = self.n_rows_seen_ - values.shape[1] + done
                alarms.append(
                    Drift(rows - 1, rows - age * self.step, {names[c]: changes[c] for c in changes})
                )
                self._reference = None
        self._pending = values[:, done:].copy()
        return alarms


def _as_floats(fingerprints: Array) -> Array:
    """The top 52 bits, which a float holds exactly, with NaN for missing."""
    return np.where(fingerprints == MISSING, np.nan, fingerprints.view(np.uint64) >> np.uint64(12))
