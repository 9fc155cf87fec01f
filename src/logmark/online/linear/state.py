"""All that an online model has learned, and the calls of the kernel on it."""

import math
import struct
from collections.abc import Callable, Mapping
from statistics import NormalDist
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import ModelFileError
from logmark._core.jit.intrinsics import descriptor
from logmark.online.features.column_registry import ColumnRegistry
from logmark.online.features.dict_plan import DictPlan
from logmark.online.features.hashing import joined
from logmark.online.features.readers import Block, DictRows, RowReader
from logmark.online.kernels import record_types as at
from logmark.online.kernels.model_averaging import DISCOUNTS, HORIZONS
from logmark.online.kernels.regression_update import FIELDS, SD_PER_MEAN_ERROR, no_errors
from logmark.online.kernels.row_loop import run
from logmark.online.kernels.single_row import NO_ROOM, UNREADABLE, row_kernel
from logmark.online.linear import batches
from logmark.online.linear.eviction import WeightBeliefs
from logmark.online.linear.kernel_settings import LinearSettings
from logmark.online.linear.schedule import interrupts_held
from logmark.online.linear.weight_table import WeightTable, beliefs_of

KEPT_AT_CAP = 0.75
MOST_CLASS_BELIEFS = 50_000_000  # 800 MB
SAVED_BIAS = {"bias_means": "mu", "bias_variances": "sigma2", "label_means": "label_mean"}
SAVED_BIAS |= {"label_weights": "label_weight", "recent_label_means": "recent_mean", "excesses": "excess"}
SAVED_COUNTERS = "rows", "cells", "clock", "prior_score", "total_curvature"
_ORIGINS = struct.Struct("qqii").iter_unpack  # reads at.ORIGIN, sooner than NumPy does


class LinearState:
    """Call `configure` before use: settings belong to the estimator, and are not saved here.

    `raw` says that the model began on a sparse matrix, and `timed` that its clock counts time, not rows.
    """

    def __init__(self, members: int, regression: bool) -> None:
        self.weights, self.registry, self.raw, self.timed = (
            WeightTable(members),
            ColumnRegistry(),
            False,
            False,
        )
        self.errors = no_errors() if regression else np.empty(0)
        self._allocate(members)

    def _allocate(self, members: int) -> None:
        self.counters = np.zeros(1, at.COUNTERS)
        self.counters["clock"] = -np.inf
        self._rows, self._size = self.counters["rows"], self.counters["weights"]  # views, quick to read
        self.bias, self.mixture = np.zeros(members, at.BIAS_BELIEF), self.weights.lanes == at.N_MEMBERS
        self.serial = np.zeros(at.SERIAL.itemsize // 8)
        self._model = np.zeros((len(at.ARRAYS.split()), 3), np.int64)
        self._address = descriptor(self._model)[0]
        self._arrays: list[Array | None] = [None] * len(self._model)  # held, to keep them alive
        mixed = members if self.mixture else 1
        self.log_likelihoods = np.zeros((len(DISCOUNTS), mixed + 1))
        self.late_log_likelihoods = np.zeros((len(HORIZONS), mixed))

    def configure(self, settings: LinearSettings) -> None:
        members, lanes, regression = len(self.bias), self.weights.lanes, len(self.errors) > 0
        self.classes = members > 1 and not self.mixture  # whether there are more than two
        expected = members + -members % at.CLASS_LANES if self.classes else settings.members
        if not (lanes == expected and settings.members == (1 if self.classes else members)):
            raise ModelFileError("The model is damaged: its parts differ in their number of members.")
        if self.timed != (settings.time is not None):  # readings of the old clock mean nothing on the new one
            self.timed = not self.timed
            self.counters["clock"] = self.weights.records[: len(self.weights), at.LAST_USED] = -np.inf
        self.settings, self.reader = settings, RowReader(self.registry, settings, self.raw)
        self.cap = min(settings.cap, MOST_CLASS_BELIEFS // lanes) if self.classes else settings.cap
        settings.options["max_weights"], settings.options["self_scaling"] = self.cap, self.raw > settings.raw
        self._hyperparameters = settings.hyperparameters.repeat(lanes // settings.members, axis=1)
        self._variant = self.mixture or None, self.classes or None, regression or None
        self._run_row: Callable[..., float] | None = None  # compiled only if it is needed
        self.row_answers = np.zeros((int(self.classes), members))
        self.describe_arrays()

    def _learned_arrays(self) -> tuple[Array, ...]:
        """What learning changes, beside the weights."""
        columns = self.registry.columns, self.registry.sketches
        mixing = self.log_likelihoods, self.late_log_likelihoods
        return *columns, self.counters, self.bias, *mixing, self.errors, self.serial

    def describe_arrays(self) -> None:
        """Fill the kernel's MODEL, in the order of its ARRAYS. Call it after any of them was replaced."""
        table = self.weights.index, self.weights.records, self.weights.origins
        given = self.settings.options, self._hyperparameters, *self.settings.arrays
        for place, array in enumerate((*table, *self._learned_arrays(), *given, self.row_answers)):
            if array is not self._arrays[place]:
                self._model[place], self._arrays[place] = descriptor(array), array

    def run(
        self,
        schedule: Array,
        block: Block,
        examples: Array,
        answers: Array | None = None,
        horizon: int = -1,
        resumed: bool = False,
        trace: int = 0,
    ) -> tuple[int, int]:
        """The row loop on a block. To predict more than two classes it needs `answers`."""
        address = self._address
        if answers is not None:
            model = self._model.copy()
            model[-1], address = descriptor(answers), descriptor(model)[0]
        cells = block.cells.ctypes.data, block.cells.strides[0], block.cells.strides[1]
        rows = cells, block.layout, block.starts, *descriptor(examples)[:2]
        return run(address, schedule, resumed, horizon, *rows, trace, *self._variant)

    @property
    def rows_seen(self) -> int:
        return self._rows.item()  # type: ignore[no-any-return]

    @property
    def size(self) -> int:
        """The number of weights, with those that have no name yet."""
        return self._size.item()  # type: ignore[no-any-return]

    @property
    def unit(self) -> float:
        """The standard deviation that a variance of 1 stands for: in a regression, that of the noise."""
        return SD_PER_MEAN_ERROR * self.errors.item(at.FAR, at.ERROR_SCALE) if len(self.errors) else 1.0

    def retract(self, columns: int) -> None:
        """Forget the columns that a failed call brought."""
        self.registry.truncate(columns)
        self.configure(self.settings)

    def checkpoint(self) -> Callable[[], None]:
        """A function that undoes all learning from now on."""
        restore_weights, bias = self.weights.checkpoint(), self.bias
        copies = [(array, array.copy()) for array in self._learned_arrays()]

        def restore() -> None:
            restore_weights()
            for array, old in copies:
                array[:] = old
            self.bias = bias
            self.configure(self.settings)

        return restore

    def make_room(self, needed: int) -> bool:
        """Grow the table or, at the cap, prune it and return True."""
        cap, room = self.cap, self.weights.room
        if room >= cap:
            self.keep(self.beliefs().best(max(min(int(cap * KEPT_AT_CAP), cap - needed), cap // 2)))
            return True
        self.weights.grow(min((4 if room < 250_000 else 2) * (1 << (room - 1).bit_length()) - 1, cap))
        self.describe_arrays()
        return False

    def add_class(self) -> None:
        """Start a member from the prior, with the base rate of a class that has not yet come."""
        if len(self.bias) == self.weights.lanes:
            self.weights.widen(len(self.bias) + at.CLASS_LANES - len(self.bias) % at.CLASS_LANES)
        if not self.classes:  # one probit served both classes
            self.bias = self.bias.repeat(2)
            self.negate(0)
        options, variance = self.settings.options[0], self._hyperparameters[at.PRIOR_VARIANCE, 0]
        records, bias = self.weights.records[: len(self.weights)], np.zeros(1, at.BIAS_BELIEF)
        beliefs_of(records, at.MU)[:, len(self.bias) :] = records[:, at.PRIOR_MU, None]
        beliefs_of(records, at.SIGMA2)[:, len(self.bias) :] = records[:, at.PRIOR_SHARE, None] * variance
        bias["label_weight"], bias["sigma2"] = self.bias["label_weight"][0], options["bias_sigma2"]
        bias["mu"] = NormalDist().inv_cdf(1 / (2 + bias["label_weight"].item()))
        bias["mu"] *= np.sqrt(options["beta2"] + variance + bias["sigma2"])
        bias["label_mean"] = bias["recent_mean"] = -1
        self.bias = np.concatenate([self.bias, bias])
        self.configure(self.settings)

    def negate(self, members: int | slice = slice(None)) -> None:
        """Swap the positive and the negative label."""
        beliefs_of(self.weights.records[: len(self.weights)], at.MU)[:, members] *= -1
        beliefs_of(self.weights.records[: len(self.weights)], at.SNAPSHOT_MU)[:] *= -1
        for field in "mu", "snapshot_mu", "label_mean", "recent_mean", "excess":
            self.bias[field][members] *= -1

    def predict_one(self, row: Mapping[Any, Any]) -> float:
        plan = self.reader.usual_plan
        if plan is None or (payload := plan.quickly_packed(row)) is None:
            plan = self.reader.plan(row, False)
            payload = plan.quickly_packed(row, True)
        return self._run_one(row, plan, payload, 0.0, 0.0)

    def learn_one(self, row: Mapping[Any, Any], y: float, weight: float) -> None:
        known, rows, plan = len(self.registry.names), self._rows.item(), self.reader.usual_plan
        try:
            if plan is None or (payload := plan.quickly_packed(row)) is None:
                plan = self.reader.plan(row, True)
                payload = plan.quickly_packed(row, True)
                if len(self.registry.names) > known:
                    self.describe_arrays()
            size = (
                self._run_one(row, plan, payload, y, weight)
                if weight and not self.settings.crosses
                else NO_ROOM
            )
            if size == NO_ROOM:
                batches.learn(self, DictRows([row], self.reader, True), np.array([y]), np.array([weight]))
            elif size > len(self.weights.levels):
                self._name_new_weights(row, plan, int(size))
        except BaseException:
            if plan and self.rows_seen > rows:  # interrupted once the row was learned
                del self.weights.columns[len(self.weights) :]
                self._name_new_weights(row, plan, self.size)
            else:
                self.retract(known)
            raise

    def _run_one(
        self, row: Mapping[Any, Any], plan: DictPlan, payload: bytes | None, y: float, weight: float
    ) -> float:
        """`run_row` on a dict, of which `payload` is what `quickly_packed` made."""
        model, (mixture, classes, regression) = self._address, self._variant
        run_row = self._run_row = self._run_row or row_kernel(*self._variant)
        time = self.reader.time(row) if self.timed else math.nan
        if payload is not None:
            answer = run_row(model, plan.address, payload, 0, y, weight, time, mixture, classes, regression)
            if answer != UNREADABLE:
                return answer
        payload = (plan.packed_numbers(row) if plan.count else b"") + joined(plan.texts(row))
        return run_row(model, plan.address, payload, 0xFF, y, weight, time, mixture, classes, regression)

    def _name_new_weights(self, row: Mapping[Any, Any], plan: DictPlan, size: int) -> None:
        """`name_terms` for one row, without the cost of arrays."""
        columns, levels, keys = self.weights.columns, self.weights.levels, plan.keys
        for _key, cell, _row, basis in _ORIGINS(self.weights.origins[len(levels) : size].tobytes()):
            if basis != at.MAIN or cell < plan.count:
                level = at.BASIS_NAMES[basis]
            elif type(level := row[keys[cell]]) is not str or plan.pairs:
                level = str(plan.level(row, cell))
            columns.append((self.registry.names if basis == at.ABSENT else plan.names)[cell])
            levels.append(level)

    def beliefs(self) -> WeightBeliefs:
        records, clock = self.weights.records[: len(self.weights)], self.counters["clock"].item()
        return WeightBeliefs(records, len(self.bias), clock, self.settings, self.unit or 1.0)

    def keep(self, chosen: Array) -> None:
        with interrupts_held():
            self.weights.keep(chosen)
            self.counters["weights"] = len(self.weights)
            self.describe_arrays()

    def __getstate__(self) -> dict[str, Any]:
        late = {
            "bias_snapshot_means": self.bias["snapshot_mu"].copy(),
            "late_log_likelihoods": self.late_log_likelihoods,
        }
        whole = "weights", "registry", "raw", "timed", "log_likelihoods", "errors", "serial"
        return {
            **{name: getattr(self, name) for name in whole},
            **{name: self.counters[name].item() for name in SAVED_COUNTERS},
            **{name: self.bias[field].copy() for name, field in SAVED_BIAS.items()},
            **(late if self.mixture else {}),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.weights, self.registry = state["weights"], state["registry"]
        self.raw, self.timed, self.errors = (
            state["raw"],
            state["timed"],
            np.array(state["errors"], float, order="C"),
        )
        members = len(state["bias_means"])
        if (
            not 0 <= state["rows"] < 2**53
            or (state["bias_variances"] < 0).any()
            or (state["label_weights"] < 0).any()
            or ((self.errors.shape, members) != ((2, FIELDS), 1) and self.errors.shape != (0,))
            or (not len(self.errors) and (abs(state["recent_label_means"]) > 1).any())
        ):  # fmt: skip
            raise ValueError("The rows, variances or statistics of the labels are impossible.")
        self._allocate(members)
        self.counters["weights"] = len(self.weights)
        self.counters["indicators"] = np.count_nonzero(self.registry.columns["indicator"])
        for name in SAVED_COUNTERS:
            self.counters[name] = state[name]
        for name, field in SAVED_BIAS.items():
            self.bias[field] = state[name]
        self.serial[:] = state["serial"]
        self.log_likelihoods[:] = state["log_likelihoods"].reshape(self.log_likelihoods.shape)
        if self.mixture:
            self.bias["snapshot_mu"] = state["bias_snapshot_means"]
            self.late_log_likelihoods[:] = state["late_log_likelihoods"]
