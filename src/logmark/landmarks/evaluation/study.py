"""The study of Lee, Lim and Cho (2009), on any labelled log."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError, unknown
from logmark._core.progress import Progress, tracking
from logmark._core.text import brief, counted
from logmark._core.validation import check_choice, check_int
from logmark.landmarks.baseline.calendar import weekday_of
from logmark.landmarks.evaluation import plot
from logmark.landmarks.evaluation.compared_models import MODELS, FoldData
from logmark.landmarks.evaluation.metrics import compute_metrics
from logmark.landmarks.evaluation.splits import Fold, WeeklySplitter
from logmark.landmarks.settings import FEWEST_STEPS, SHORTEST_ROUTINE
from logmark.landmarks.supervised.cross_validation import SPLITS, WEEKDAYS
from logmark.landmarks.supervised.step_labels import read_step_labels
from logmark.logs import ReadOptions, Schema, read_log
from logmark.logs.assemble.inputs import gather
from logmark.logs.timeline import DAY

COSTS = ("learn_seconds", "apply_seconds", "arcs", "parameters")
SCHEMA: dict[str, Any] = {"study": pl.String, "day": pl.String, "periods": pl.Int64, "model": pl.String}
SCHEMA |= dict.fromkeys(("accuracy", "spread", "average_precision", "low", "high", *COSTS), pl.Float64)


@dataclass(frozen=True)
class Study:
    """The results of `evaluate`.

    `table` has a row per model and case. Its `study` is "overall" (each week held out), "weekday" (the same
    scores, by `day`) or "growing" (trained on so many `periods`). The metrics are `accuracy` and its `spread`
    over days, `average_precision` with the interval `low` to `high`, the median `learn_seconds` and
    `apply_seconds` of a fold, and a network's `arcs` and `parameters`.
    """

    table: pl.DataFrame = field(repr=False)
    unit: str  # of `periods`: "week", or "quarter" of a log under three weeks
    notes: list[str]

    def part(self, study: str) -> pl.DataFrame:
        """The rows of "overall", "weekday" or "growing"."""
        return self.table.filter(study=check_choice("study", study, ("overall", "weekday", "growing")))

    def to_svg(self) -> str:
        """The results as a chart."""
        return plot.svg(self.part("overall"), self.part("weekday"), self.part("growing"), self.unit)

    def _repr_svg_(self) -> str:
        return self.to_svg()


@dataclass(frozen=True)
class FoldResult:
    """One fold's test steps, and what each model made of them."""

    labels: Array
    clock: Array
    scores: dict[str, Array]
    costs: dict[str, list[float]]


def evaluate(
    log: Any,
    labels: Any,
    *,
    split: str = "weekday",
    folds: int = 16,
    seed: int = 0,
    progress: Progress = False,
    **reading: Any,
) -> Study:
    """Compare the models that learn from labels, on days that they have not seen.

    Parameters
    ----------
    log, labels : as in `logmark.find`.
    split : whether the networks and SVMs are learned per "weekday", as in the paper, for working days and
        the "weekend", or with "none". The default model chooses for itself.
    folds : with more weeks than this, neighbouring weeks are held out together.
    seed : for the searches of the paper's networks, and for the intervals.
    progress : True draws a bar; a function is called with the amount done and the total.
    **reading : the fields of `logmark.logs.ReadOptions`, such as `by`, `step` and `ignore`.
    """
    check_choice("--split", split, SPLITS)
    folds, seed = check_int("--folds", folds, 2), check_int("--seed", seed)
    periods, notes = _read(log, labels, reading)
    plans = list(periods.each_held_out(folds))
    held, plans = len(plans), plans + list(periods.growing())
    results: list[FoldResult | None] = []
    with tracking(progress, "Comparing models", len(plans)) as advance:
        for training, test in plans:
            results.append(_run(periods, periods.fold(training, test), split, seed))
            advance(len(results))
    tested = [result for result in results[:held] if result]
    if not any(result.labels.any() for result in tested):
        raise InputError(
            f"No landmark can be both learned and tested: that takes labels in two different {periods.unit}s "
            "of the log, and two days to learn from."
        )
    rows = [{"study": "overall"} | row for row in _rows(tested, seed)]
    for number, day in enumerate(WEEKDAYS):
        rows += [{"study": "weekday", "day": day} | row for row in _rows(tested, seed, number)]
    for (training, _), result in zip(plans[held:], results[held:], strict=True):
        case = {"study": "growing", "periods": len(training)}
        rows += [case | row for row in _rows([result], seed)] if result else []
    return Study(pl.DataFrame(rows, SCHEMA), periods.unit, notes + _remarks(periods, held, len(tested)))


def _read(source: Any, labels: Any, reading: dict[str, Any]) -> tuple[WeeklySplitter, list[str]]:
    known = [each.name for each in fields(ReadOptions)]
    for name in reading.keys() - known:
        raise unknown("option", name, known)
    options = ReadOptions(**reading)
    inputs = gather(source, options, Schema(0), [labels])
    log, step_labels = read_step_labels(labels, read_log(inputs, options))
    labelled = [each for each in log.timelines if (step_labels[each.entity] & each.observed).any()]
    others = sorted(map(str, step_labels.keys() - {each.entity for each in labelled}))
    notes = log.notes + [f"Left out, having no labels: {brief(others)}."] * bool(others)
    return WeeklySplitter.of(replace(log, timelines=labelled), step_labels), notes


def _run(periods: WeeklySplitter, fold: Fold, split: str, seed: int) -> FoldResult | None:
    """None if the training days are too few, or hold one class only."""
    if not any(
        len(each) * each.step >= SHORTEST_ROUTINE
        and (steps := each.observed.sum()) >= FEWEST_STEPS
        and 0 < fold.step_labels[each.entity].sum() < steps
        for each in fold.training.timelines
    ):
        return None
    data, scores, costs = FoldData.of(fold, split, seed), {}, {}
    for name, kind in MODELS.items():
        began = time.perf_counter()
        model, learned = kind(data), time.perf_counter()
        scores[name] = model.scores(data) - model.threshold
        seconds = [learned - began, time.perf_counter() - learned]
        costs[name] = seconds + list(model.networks.size() if model.networks else ())
    pairs = zip(fold.whole.timelines, fold.steps, strict=True)
    labels = np.concatenate([periods.step_labels[each.entity][steps] for each, steps in pairs])
    return FoldResult(labels, data.test.clock, scores, costs)


def _rows(results: list[FoldResult], seed: int, weekday: int | None = None) -> Iterator[dict[str, Any]]:
    labels, clock = (
        np.concatenate([getattr(each, name) for each in results]) for name in ("labels", "clock")
    )
    kept = np.ones(len(clock), bool) if weekday is None else weekday_of(clock) == weekday
    for name in MODELS if kept.any() else ():
        scores = np.concatenate([each.scores[name] for each in results])[kept]
        costs = np.median([each.costs[name] for each in results], axis=0).tolist() if weekday is None else []
        found = compute_metrics(labels[kept], scores, scores > 0, clock[kept] // DAY, seed)
        yield {"model": name, **found, **dict(zip(COSTS, costs, strict=False))}


def _remarks(periods: WeeklySplitter, folds: int, tested: int) -> list[str]:
    notes = [f"{counted(len(periods), periods.unit)}, each held out once, in {counted(folds, 'fold')}."]
    if periods.unit != "week":
        notes.append("The log is under three weeks long, so quarters of its days stand in for weeks.")
    if tested < folds:
        notes.append(
            f"Left out {counted(folds - tested, 'fold')} with too little to learn from on the other days."
        )
    if periods.stride > 1:
        notes.append(f"One step in {periods.stride} is tested.")
    return notes
