"""`logmark online`: learn a yes-or-no label from a stream of rows, and predict it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

from logmark._core.errors import InputError, listing, unknown
from logmark.cli.options import Repeated, TableOptions
from logmark.cli.output import deliver, load_model, note, say

if TYPE_CHECKING:
    import polars as pl

app = App(name="online", help="Learn a yes-or-no label from a stream of rows, and predict it.")

Names = Annotated[tuple[str, ...], Parameter(negative="", consume_multiple=True)]
Flag = Annotated[bool, Parameter(negative="")]
SCORED_ROWS = 1_000_000
SHOWN_ROWS = 20


@app.command
def learn(
    table: Path,
    /,
    *,
    target: str,
    model: Path,
    fresh: Flag = False,
    adaptive: Flag = False,
    columns: Names = (),
    ignore: Names = (),
    categorical: Names = (),
    cross: Repeated = (),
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
        The column with the two labels. Rows without one are skipped.
    model
        The model file. If it exists, learning resumes from it, with its settings and columns.
    fresh
        Start again, and replace the model file.
    adaptive
        Mix five rates of forgetting. It predicts better, but has no single table of weights.
    columns
        Use only these columns.
    ignore
        Leave out these columns.
    categorical
        Columns of numbers that are only names, such as ids.
    cross
        A,B gives each combination of two columns a weight. May be repeated.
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
        Write each row's prediction, made before its label was learned, to this .csv or .json file.
    weights
        Write the table of weights to this .csv or .json file.
    """
    import polars as pl

    from logmark._core.modelfile import save
    from logmark.online import DriftMonitor, Validation

    _check_outputs([table], model, out, weights)
    crosses = [tuple(name.strip() for name in text.split(",")) for text in cross]
    settings = {"epsilon": epsilon, "half_life": half_life, "time": time, "max_weights": max_weights}
    settings |= {"categorical": list(categorical) or None, "crosses": crosses or None}  # type: ignore[dict-item]
    learner = _learner(None if fresh or not model.exists() else model, adaptive, settings)
    if weights and not hasattr(learner, "weights"):
        raise InputError("--weights does not apply to an adaptive model, which has five sets of them.")
    monitor = DriftMonitor() if drift else None
    names: dict[str, str] = {}
    recent, rows, skipped = pl.DataFrame(), 0, 0
    with _writing(out) as write, _writing(weights) as write_weights:
        for batch in (reading or TableOptions()).batches(table):
            if not rows:
                _require(
                    batch, [target, *columns, *ignore, *categorical, *(n for pair in crosses for n in pair)]
                )
                names = _features(learner, batch, target, columns, ignore)
            numbers = pl.int_range(rows + 1, rows + len(batch) + 1, eager=True)
            first, rows, skipped = rows + 1, rows + len(batch), skipped + batch[target].null_count()
            if batch[target].has_nulls():
                batch, numbers = (part.filter(batch[target].is_not_null()) for part in (batch, numbers))  # type: ignore[assignment]
            if not len(batch):
                continue
            X, y = batch[list(names)].rename(names), _labels(batch[target])
            with _locating(table, first):
                proba = learner.progressive_proba(X, y)
            scored = pl.DataFrame({"row": numbers, "label": y, "probability": proba})
            write(scored)
            recent = pl.concat([recent.tail(SCORED_ROWS), scored] if len(recent) else [scored])
            if monitor:
                for alarm in monitor.update(X.drop(_clocks(X, learner)), Validation(y, proba).losses):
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
    score = Validation(recent["label"], recent["probability"])
    say(f"{scope} predicted before it was learned, {score.summary()}")
    if hasattr(learner, "weights") and not weights:
        deliver(learner.weights().drop("lower", "upper").head(11), None)
    say(f"Wrote {', '.join(str(path) for path in (model, out, weights) if path)}.")


@app.command
def predict(
    table: Path,
    /,
    *,
    model: Path,
    keep: Names = (),
    out: Path | None = None,
    reading: TableOptions | None = None,
) -> None:
    """Give each row its probability of the positive label. The file may be larger than memory.

    Example: `logmark online predict today.csv --model clicks.logmark --out chances.csv`

    Parameters
    ----------
    table
        A file with the columns that the model learned from.
    model
        A model file from `logmark online learn`.
    keep
        Columns to copy into the result, such as an identifier.
    out
        Write every row to this .csv or .json file.
    """
    import polars as pl

    _check_outputs([table, model], out)
    learner = _load(model)
    negative, positive = learner.classes_.tolist()
    names: dict[str, str] = {}
    head, rows, expected = pl.DataFrame(), 0, 0.0
    with _writing(out) as write:
        for batch in (reading or TableOptions()).batches(table):
            if not rows:
                _require(batch, keep)
                names = _matching(learner, batch)
            with _locating(table, rows + 1):
                proba = learner.predict_proba(batch[list(names)].rename(names))[:, 1]
            result = pl.DataFrame({"row": pl.int_range(rows + 1, rows + len(batch) + 1, eager=True)})
            result = result.with_columns(
                probability=proba,
                prediction=pl.Series([negative, positive], strict=False).gather((proba > 0.5) * 1),
            )
            kept = [
                batch[name].alias(f"{name}_input" if name in result.columns else name)
                for name in dict.fromkeys(keep)
            ]
            write(result := result.hstack(kept))
            head = head if rows else result.head(SHOWN_ROWS)
            rows, expected = rows + len(batch), expected + proba.sum()
    say(f"{rows:,} rows; the mean probability of {positive!r} is {expected / rows:.4f}.")
    if out:
        say(f"Wrote {rows:,} rows to {out}.")
    else:
        deliver(head, None)
        if rows > len(head):
            say(f"... {rows - len(head):,} more rows; --out FILE.csv writes them all.")


def _load(path: Path) -> Any:
    from logmark.online.base import ProbitBase

    return load_model(path, ProbitBase, "a model from `logmark online learn`")


def _learner(resume: Path | None, adaptive: bool, settings: dict[str, Any]) -> Any:
    from logmark.online import AdaptiveProbit, OnlineProbit

    learner = _load(resume) if resume else AdaptiveProbit() if adaptive else OnlineProbit()
    if adaptive and not isinstance(learner, AdaptiveProbit):
        raise InputError(f"{resume} is not an adaptive model. Add --fresh to replace it with one.")
    given = {name: value for name, value in settings.items() if value is not None}
    if odd := [name for name in given if name not in learner.get_params()]:
        raise InputError(
            f"--{odd[0].replace('_', '-')} does not apply to an adaptive model, which finds its own pace."
        )
    if resume and given.get("categorical", learner.categorical) != learner.categorical:
        raise InputError(f"{resume} has settled which columns are --categorical. Add --fresh to start again.")
    if resume:
        note(
            f"Resuming from {resume}, which has learned {learner.n_rows_seen_:,} rows; --fresh starts again."
        )
    return learner.set_params(**given)


def _features(
    learner: Any, batch: "pl.DataFrame", target: str, columns: Names, ignore: Names
) -> dict[str, str]:
    """The file's name and the model's name of each column to learn from."""
    if hasattr(learner, "classes_") and not columns:
        names = _matching(learner, batch)
        if target in names:
            raise InputError(
                f"The model predicts another column from {target!r}. Add --fresh to start again."
            )
        if others := [name for name in batch.columns if name not in (*names, *ignore, target)]:
            note(f"Left out {listing(others)}, as the model did; --columns can bring them in.")
    else:
        clock = [learner.time] if getattr(learner, "time", None) else []
        _require(batch, clock)
        names = {name: name for name in (*(columns or batch.columns), *clock) if name != target}
    if not (names := {name: known for name, known in names.items() if name not in ignore}):
        raise InputError(f"No column is left to predict {target!r} from.")
    return names


def _matching(learner: Any, batch: "pl.DataFrame") -> dict[str, str]:
    """The file's name for each of the model's columns, whatever its letter case."""
    if not hasattr(learner, "feature_names_in_"):
        raise InputError("The model learned from an array, so it has no column names to look for.")
    wanted = learner.feature_names_in_.tolist()
    spare = {name.casefold(): name for name in batch.columns if name not in wanted}
    found = {name: name if name in batch.columns else spare.pop(name.casefold(), None) for name in wanted}
    absent = [name for name in wanted if found[name] is None]
    if len(absent) == len(wanted):
        raise InputError(f"The file has none of the model's columns, {listing(wanted)}.")
    if absent:
        note(f"Warning: The file lacks the columns {listing(absent)}, so they count as missing.")
    return {name: known for known, name in found.items() if name is not None}


def _clocks(X: "pl.DataFrame", learner: Any) -> list[str]:
    """Columns that always move on, which is no drift."""
    return [
        name
        for name, kind in X.schema.items()
        if kind.is_temporal() or name == getattr(learner, "time", None)
    ]


def _labels(column: "pl.Series") -> "pl.Series":
    """Files give all numbers as floats."""
    whole = column.dtype.is_float() and ((column == column.round()) & (column.abs() < 2**53)).all()
    return column.cast(int) if whole else column.cast(str) if column.dtype.is_temporal() else column


def _require(batch: "pl.DataFrame", names: Any) -> None:
    for name in names:
        if name not in batch.columns:
            raise unknown("column", name, batch.columns)


def _check_outputs(inputs: list[Path], *outputs: Path | None) -> None:
    named = [path.resolve() for path in (*inputs, *outputs) if path]
    if twice := [path for path in outputs if path and named.count(path.resolve()) > 1]:
        raise InputError(f"{twice[0]} is named twice, and writing it would destroy what it holds.")


@contextmanager
def _locating(table: Path, first: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if first == 1:
            raise
        raise InputError(f"In {table}, counting from data row {first:,} as row 0: {error}") from None


@contextmanager
def _writing(path: Path | None) -> Iterator[Callable[["pl.DataFrame"], None]]:
    """Yield a function that adds rows to a file, which appears only if the block succeeds."""
    from logmark._core.export import write_csv
    from logmark._core.files import replacing

    if path is None:
        yield lambda frame: None
        return
    if (ending := path.suffix.lower()) not in (".csv", ".json", ".jsonl"):
        raise InputError(f"Cannot tell the format of {path}: end its name with .csv, .json or .jsonl.")
    with replacing(path) as temporary, temporary.open("wb", buffering=0) as file:

        def write(frame: "pl.DataFrame") -> None:
            if ending == ".csv":
                write_csv(frame, file, header=file.tell() == 0)
            elif ending == ".jsonl":
                frame.write_ndjson(file)
            else:
                file.write((b"," if file.tell() else b"[") + frame.write_json()[1:-1].encode())

        yield write
        file.write(b"]" if ending == ".json" else b"")
