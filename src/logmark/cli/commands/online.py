"""`logmark online`: learn a label or a number from a stream of rows, and predict it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import App

from logmark._core.errors import InputError
from logmark.cli.column_selection import listed, named, renamed, whole, with_kept
from logmark.cli.commands.online_model import columns_of, features_for, learner_for, levels_of, load_learner
from logmark.cli.commands.online_tasks import declared, is_quantity, task_for
from logmark.cli.options import Columns, Flag, Ignore, Keep, Names, TableOptions
from logmark.cli.output import SHOWN_ROWS, deliver, note, say, show_rows
from logmark.cli.result_files import check_outputs, say_stored

if TYPE_CHECKING:
    import polars as pl

app = App(
    name="online",
    help="Learn a label or a number from a stream of rows, and predict it.\n\n"
    "Example: `logmark online learn clicks.csv --target clicked --model clicks.logmark`",
)

SCORED_ROWS = 1_000_000


@app.command
def learn(
    table: Path,
    /,
    *,
    target: str,
    model: Path,
    fresh: Flag = False,
    adaptive: Flag = False,
    regression: Flag = False,
    classes: Names = (),
    columns: Columns = (),
    ignore: Ignore = (),
    categorical: Names = (),
    cross: Names = (),
    epsilon: float | None = None,
    half_life: str | None = None,
    time: str | None = None,
    max_weights: int | None = None,
    drift: Flag = False,
    out: Path | None = None,
    weights: Path | None = None,
    reading: TableOptions | None = None,
) -> None:
    """Learn from each row in order, after predicting it. The file may be larger than memory.

    Example: `logmark online learn clicks.csv --target clicked --model clicks.logmark`

    Parameters
    ----------
    table
        A file with a row for each example, oldest first.
    target
        The column to predict: labels, or numbers. Rows without one are skipped.
    model
        The model file. If it exists, learning resumes from it, with its settings and columns.
    fresh
        Start again, and replace the model file.
    adaptive
        Mix five rates of forgetting, for two labels. It predicts better, but has no single table of weights.
    regression
        Predict the target as a number. That is the default if it has fractions or over 20 distinct numbers.
    classes
        The target's labels, if the first rows may lack some or they look like quantities.
    categorical
        Columns of numbers that are only names, such as the ids of shops.
    cross
        A,B gives each combination of two columns a weight.
    epsilon
        How fast a weight forgets each time it is used. Default: 0.001.
    half_life
        Also forget by the clock in --time, such as 7d.
    time
        The column of times for --half-life.
    max_weights
        The most weights to hold. Default: 2,000,000.
    drift
        Report when the columns or the loss change.
    out
        Write each row's prediction, made before its label was learned, to this .csv, .json or .jsonl file.
    weights
        Write the table of weights to this .csv, .json or .jsonl file.
    """
    import polars as pl

    from logmark import online
    from logmark._core.export import writing
    from logmark._core.persistence.archive import save

    check_outputs([table], out, weights, other=model)
    first_batch, batches = _opened(table, reading)
    present = first_batch.columns
    target = named(target, present, "--target")
    settings: dict[str, Any] = {
        "epsilon": epsilon,
        "half_life": half_life,
        "max_weights": max_weights,
        "time": time and named(time, present, "--time"),
        "categorical": listed(categorical, present, "--categorical") or None,
        "crosses": [tuple(listed([text], present, "--cross")) for text in cross] or None,
    }
    resume = None if fresh or not model.exists() else model
    quantity = not (classes or target in (settings["categorical"] or ())) and is_quantity(first_batch[target])
    if regression and (adaptive or classes):
        raise InputError("--regression predicts a number, and --adaptive and --classes are for labels.")
    settings["categorical"] = [name for name in settings["categorical"] or () if name != target] or None
    learner = learner_for(resume, adaptive, regression or (quantity and not (resume or adaptive)), settings)
    task = task_for(learner, declared(classes, first_batch[target]))
    if weights and not hasattr(learner, "weights"):
        raise InputError("--weights does not apply to an adaptive model, which has five sets of them.")
    monitor = online.DriftMonitor() if drift else None
    names = features_for(learner, first_batch, target, columns, ignore)
    levels = levels_of(learner, target)
    recent, rows, skipped = pl.DataFrame(), 0, 0
    with writing(out) as write, writing(weights) as write_weights, _read_ahead(table, batches) as ahead:
        for batch in ahead:
            numbers = pl.int_range(rows + 1, rows + len(batch) + 1, eager=True)
            first, rows, skipped = rows + 1, rows + len(batch), skipped + batch[target].null_count()
            if batch[target].has_nulls():
                batch, numbers = (part.filter(batch[target].is_not_null()) for part in (batch, numbers))  # type: ignore[assignment]
            if not len(batch):
                continue
            both = levels.respelled(renamed(batch, names | {target: target}))
            # The labels are kept, and in the parser's own chunks they would pin much of its memory.
            X, y = both[list(names)], whole(both[target]).rechunk()
            with _locating(table, first):
                scored = task.learn(X, y).insert_column(0, numbers.alias("row"))
            if out:
                write(task.written(scored))
            recent = (
                pl.concat([recent.tail(SCORED_ROWS), scored], how="diagonal_relaxed")
                if len(recent)
                else scored
            )
            if monitor:
                for alarm in monitor.update(X.drop(_clocks(X, learner)), scored["loss"].to_numpy()):
                    # The monitor counts only labelled rows, and from 0.
                    start, row = (recent["row"][at - monitor.n_rows_seen_] for at in (alarm.start, alarm.row))
                    say(str(replace(alarm, start=start, row=row)))
        if not len(recent):
            raise InputError(f"No row of {table} has a value for {target!r}.")
        if weights:
            write_weights(learner.weights())
        save(learner, model)
    if skipped:
        note(f"Skipped {skipped:,} rows that have no {target}.")
    say(learner.summary())
    scope = "Each row" if len(recent) == rows - skipped else "Each of the last rows"
    say(f"{scope} predicted before it was learned, {task.summary(recent)}")
    if hasattr(learner, "weights") and not weights:
        deliver(task.main_weights().drop("lower", "upper"), None)
    say_stored(model, out, weights)


@app.command
def predict(
    table: Path,
    /,
    *,
    model: Path,
    keep: Keep = (),
    level: float | None = None,
    out: Path | None = None,
    reading: TableOptions | None = None,
) -> None:
    """Give each row a label and probability, or a number and interval. The file may be larger than memory.

    Example: `logmark online predict today.csv --model clicks.logmark --out chances.csv`

    Parameters
    ----------
    table
        A file with the columns that the model learned from.
    model
        A model file from `logmark online learn`.
    level
        For a number, the share of targets that should fall between lower and upper. Default: 0.9.
    out
        Write every row to this .csv, .json or .jsonl file.
    """
    import polars as pl

    from logmark._core.export import writing

    check_outputs([table, model], out)
    learner = load_learner(model)
    task = task_for(learner, level=level)
    first_batch, batches = _opened(table, reading)
    kept = listed(keep, first_batch.columns, "--keep")
    names, levels = columns_of(learner, first_batch), levels_of(learner)
    head, rows = pl.DataFrame(), 0
    with writing(out) as write, _read_ahead(table, batches) as ahead:
        for batch in ahead:
            with _locating(table, rows + 1):
                result = task.predict(levels.respelled(renamed(batch, names)))
            result.insert_column(0, pl.int_range(rows + 1, rows + len(batch) + 1, eager=True).alias("row"))
            write(result := with_kept(result, pl.DataFrame([whole(batch[name]) for name in kept]), kept))
            head = head if rows else result.head(SHOWN_ROWS)
            rows += len(batch)
    say(f"{rows:,} rows; {task.overall(rows)}.")
    if out:
        say(f"Wrote {rows:,} rows to {out}.")
    else:
        show_rows(head, rows)


def _opened(table: Path, reading: TableOptions | None) -> tuple["pl.DataFrame", Iterator["pl.DataFrame"]]:
    """The first batch, which settles the columns, and all batches."""
    batches = (reading or TableOptions()).batches(table)
    first = next(batches)
    return first, chain([first], batches)


@contextmanager
def _read_ahead(table: Path, batches: Iterator["pl.DataFrame"]) -> Iterator[Iterator["pl.DataFrame"]]:
    """Parse the next batch on a thread. Not from a pipe: Ctrl-C would have to wait for its next line."""
    from concurrent.futures import ThreadPoolExecutor

    from logmark._core.parallel import prefetch

    with ThreadPoolExecutor(1) as pool:
        yield prefetch(batches, pool if table.is_file() else None)


def _clocks(X: "pl.DataFrame", learner: Any) -> list[str]:
    """Columns that always move on, which is no drift."""
    return [
        name
        for name, kind in X.schema.items()
        if kind.is_temporal() or name == getattr(learner, "time", None)
    ]


@contextmanager
def _locating(table: Path, first: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if first == 1:
            raise
        raise InputError(f"In {table}, counting from data row {first:,} as row 0: {error}") from None
