"""Noticing that a stream has changed."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.checks import check_float, check_int
from logmark._core.columns import Column, as_column, as_table
from logmark._core.errors import InputError, LimitError
from logmark.online import shifts
from logmark.online.cells import Levels, holds_numbers, numbers_of

LOSS_NAME = "(loss)"
KINDS = {"numbers": shifts.NUMBERS, "levels": shifts.LEVELS, "loss": shifts.LOSS, None: shifts.NUMBERS}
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
    afresh, so one change gives one alarm. Runs and cycles raise the bar once the window has seen them.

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
        self._waiting = np.empty((0, 0))  # a row per column: cells that are not counted yet
        self._marks: Array | None = None
        self._totals = np.zeros((1, 0, shifts.BINS + 1))
        self._samples = np.empty((0, shifts.SAMPLE))  # the first values of columns that have no marks yet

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
                numeric = holds_numbers(column)
                kind = "loss" if column.name == LOSS_NAME else "numbers" if numeric else "levels"
                kinds[column.name] = None if numeric is None else kind
        if len(kinds) > MOST_COLUMNS:
            raise LimitError(f"A monitor watches up to {MOST_COLUMNS:,} columns, not {len(kinds):,}.")
        data = {
            c.name: Levels(c) if kinds[c.name] == "levels" else numbers_of(c)
            for c in columns
            if kinds[c.name]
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
        alarms = self.update(None if x is None else [x], None if loss is None else [loss])
        return alarms[0] if alarms else None

    def summary(self) -> str:
        text = f"DriftMonitor of {len(self._kinds)} columns: {self.n_rows_seen_:,} rows, {self.n_alarms_} alarms."
        return f"{text}\n{self.alarms_[-1]}" if self.alarms_ else text

    def _columns(self, X: Any, loss: Any) -> list[Column]:
        if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
            names = dict.fromkeys(name for row in X for name in row)
            X = {name: np.fromiter((row.get(name) for row in X), object, len(X)) for name in names}
        columns = []
        if X is not None:
            table, known = as_table(X), [name for name in self._kinds if name != LOSS_NAME]
            columns = table.columns if table.named or not known else table.aligned(known)
        if loss is not None:
            losses = as_column(loss, LOSS_NAME).numbers()
            if columns and len(losses) != len(columns[0]):
                raise InputError(f"X has {len(columns[0])} rows, but loss has {len(losses)}.")
            columns = [*columns, Column(LOSS_NAME, losses)]
        return columns

    def _widen(self, kinds: dict[str, str | None]) -> None:
        """A new column has been missing so far."""
        if new := len(kinds) - len(self._kinds):
            self._waiting = np.pad(self._waiting, [(0, new), (0, 0)], constant_values=np.nan)
            self._samples = np.pad(self._samples, [(0, new), (0, 0)], constant_values=np.nan)
            self._totals = np.pad(self._totals, [(0, 0), (0, new), (0, 0)])
            if self._marks is not None:
                self._marks = np.pad(self._marks, [(0, new), (0, 0)], constant_values=np.nan)
        self._kinds = kinds

    def _take(self, data: dict[str, Any], start: int, stop: int) -> list[Drift]:
        held = self._waiting.shape[1]
        values = np.empty((len(self._kinds), held + stop - start))
        values[:, :held] = self._waiting
        for name, out in zip(self._kinds, values[:, held:], strict=True):
            cells = data.get(name)
            out[:] = (
                np.nan
                if cells is None
                else cells.as_floats(start, stop)
                if isinstance(cells, Levels)
                else cells[start:stop]
            )
        self.n_rows_seen_ += stop - start
        alarms, done = [], 0
        kinds = np.array([KINDS[kind] for kind in self._kinds.values()])
        while values.shape[1] - done >= (self.warmup if self._marks is None else self.step):
            if self._marks is None:
                self._samples = np.full_like(self._samples, np.nan)
                first_rows = values[:, done : done + self.warmup]
                self._marks = np.array(
                    [shifts.marks_of(*each) for each in zip(first_rows, kinds, strict=True)]
                )
            done, split = self._scan(values, done, kinds)
            if split:
                alarms.append(self._describe(split, kinds, self.n_rows_seen_ - values.shape[1] + done))
                self._marks, self._totals = None, np.zeros_like(self._totals[:1])
        self._waiting = values[:, done:].copy()
        return alarms

    def _blocks(self, rows: int) -> int:
        return -(-rows // self.step)

    def _scan(self, values: Array, start: int, kinds: Array) -> tuple[int, int]:
        """Count and test some blocks. Returns the next row, and the blocks since a shift, or 0."""
        window, settled, lengths = (
            self._blocks(self.window),
            self._blocks(self.warmup),
            [self._blocks(self.persist)],
        )
        while (longer := math.ceil(1.4 * lengths[-1])) <= window - settled:
            lengths.append(longer)
        # Each test passes the bar by chance with probability at most 2 exp(-bar).
        tests = len(lengths) * len(kinds) * shifts.BINS
        bar = math.log(2 * tests / min(self.false_alarm_rate * self.step, 1))
        held, coming = len(self._totals), min((values.shape[1] - start) // self.step, 4 * window)
        totals = np.empty((held + coming, *self._totals.shape[1:]))
        totals[:held] = self._totals
        marks, samples = np.array(self._marks), self._samples.copy()
        start, blocks, split = shifts.scan(
            values,
            start,
            kinds,
            marks,
            samples,
            totals,
            held - 1,
            self.step,
            window,
            settled,
            np.array(lengths),
            bar,
        )
        for column in np.flatnonzero(~np.isnan(samples[:, -1])):
            marks[column], samples[column] = shifts.marks_of(samples[column], kinds[column]), np.nan
        self._marks, self._samples, self._totals = (
            marks,
            samples,
            totals[max(blocks - window, 0) : blocks + 1],
        )
        return start, split and blocks - split

    def _describe(self, length: int, kinds: Array, rows: int) -> Drift:
        totals, last, step = self._totals, len(self._totals) - 1, self.step
        bins = range(shifts.BINS)

        def strengths(split: int) -> Array:
            return np.array(
                [
                    [shifts.strength(totals, 0, split, last, c, b, step, k) for b in bins]
                    for c, k in enumerate(kinds)
                ]
            )

        found = strengths(last - length)
        column, b = divmod(int(np.abs(found).argmax()), shifts.BINS)
        split = max(
            range(2, last), key=lambda s: abs(shifts.evidence(totals, 0, s, last, column, b, step, 0))
        )
        # Given that something changed, a lower bar serves to say what: one innocent column in 100 alarms.
        again = strengths(split)
        found = np.where(np.abs(again) > np.abs(found), again, found)
        peaks = np.abs(found).max(axis=1)
        bar, names = min(math.log(100 * found.size), peaks.max()), list(self._kinds)
        moved = [c for c in np.argsort(-peaks, kind="stable") if peaks[c] >= bar]
        return Drift(
            rows - 1, rows - (last - split) * step, {names[c]: _how(found[c], kinds[c]) for c in moved}
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_totals": self._totals - self._totals[0]}


def _how(strengths: Array, kind: int) -> str:
    best = int(np.abs(strengths).argmax())
    if best == 0:
        return "less missing" if strengths[0] > 0 else "more missing"
    if kind == shifts.LEVELS:
        return "other levels"
    rise, fall = strengths[1:].max(), -strengths[1:].min()
    if min(rise, fall) > 0.2 * max(rise, fall):
        return "wider" if strengths[1:].argmax() > strengths[1:].argmin() else "narrower"
    return "higher" if rise > fall else "lower"
