"""`logmark hmm`: hidden Markov models on a table whose rows are steps."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

from logmark._core.errors import InputError, listing
from logmark.cli.options import TableOptions
from logmark.cli.output import deliver, load_model, note, say

if TYPE_CHECKING:
    import polars as pl

app = App(name="hmm", help="Find the hidden states of a series, label its rows, and forecast it.")

Names = Annotated[tuple[str, ...], Parameter(negative="")]
MOST_SYMBOLS = (
    50  # a text column with more values than this, nearly all different, is a note or an identifier
)


@app.command
def fit(
    table: Path,
    *,
    model: Path,
    states: int | None = None,
    by: str | None = None,
    columns: Names = (),
    ignore: Names = (),
    family: Names = (),
    covariance: Literal["diag", "full", "spherical", "tied"] = "diag",
    target: str | None = None,
    left_to_right: Annotated[bool, Parameter(negative="")] = False,
    restarts: int = 8,
    seed: int = 0,
    jobs: int = -1,
    out: Path | None = None,
    reading: TableOptions | None = None,
) -> None:
    """Learn a model from a table in which each row is one step.

    Example: `logmark hmm fit sensor.csv --states 3 --family faults=poisson --model sensor.logmark`

    Parameters
    ----------
    table
        A CSV, JSON Lines, Parquet or Excel file. Rows are put in time order if it has a time column.
    model
        The model file to write.
    states
        The number of states. Default: the best of 1 to 8 by BIC, or as many as --target has.
    by
        The column that names each row's sequence.
    columns
        The columns to model, as names or patterns. Default: all but times, counters and free text.
    ignore
        Columns to leave out.
    family
        COLUMN=gaussian, poisson, categorical or bernoulli. Default: Gaussian for numbers, else categorical.
    covariance
        How columns vary together within a state, if all are Gaussian.
    target
        A column of known states, empty where the state is unknown.
    left_to_right
        Begin in state 0, and either stay or move to the next state.
    restarts
        The number of starts to try.
    seed
        The seed of those starts.
    jobs
        Threads; -1 is one for each core.
    out
        Write each state's parameters to this .csv or .json file.
    """
    from logmark import hmm
    from logmark._core.checks import check_int
    from logmark._core.modelfile import save
    from logmark.logs.names import require

    _check_outputs(table, model, out)
    check_int("--states", 1 if states is None else states, 1)
    check_int("--restarts", restarts, 1)
    frame, times = _in_time_order((reading or TableOptions()).table(table))
    by, target = (name and require(name, frame.columns, "named") for name in (by, target))
    families = _families(family, frame)
    names = _modelled(frame.drop(n for n in {by, target} if n), times, columns, ignore, families)
    frame = frame.select(dict.fromkeys([*names, *filter(None, (by, target))]).keys())
    # Slight priors, so that new data may start in any state or make a move that this table lacks.
    shared: dict[str, Any] = {"startprob_prior": 2.0, "transmat_prior": 1.001, "left_to_right": left_to_right}
    shared |= {
        "n_init": restarts,
        "by": by,
        "random_state": seed,
        "n_jobs": jobs,
        "progress": sys.stderr.isatty(),
    }
    estimator: hmm.BaseHMM = hmm.GaussianHMM(covariance_type=covariance, **shared)
    if set(families.values()) - {"gaussian"} or not all(frame[name].dtype.is_numeric() for name in names):
        if covariance != "diag":
            raise InputError(f"--covariance {covariance} needs every column to be Gaussian.")
        estimator = hmm.MixedHMM(families=families, emissionprob_prior=1.001, **shared)
    if target is not None and frame[target].dtype.is_numeric():  # any numbers may name states
        frame = frame.with_columns(frame[target].replace(-1, None).cast(str))
    if states is None and target is None:
        selection = hmm.select_states(estimator, frame)
        estimator = selection.model
        say(f"Of 1 to {max(selection.scores)} states, {selection.n_components} had the lowest BIC.")
    else:
        size = frame[target].drop_nulls().n_unique() if states is None and target else states
        estimator.set_params(n_components=size).fit(frame, states=target)
    for line in estimator.summary().splitlines():
        say(line)
    if out is not None:
        deliver(estimator.state_table(), out)
    save(estimator, model)
    say(f"Wrote the model to {model}.")


@app.command
def decode(
    table: Path,
    *,
    model: Path,
    method: Literal["viterbi", "smooth", "filter"] = "viterbi",
    jobs: int = -1,
    out: Path | None = None,
    reading: TableOptions | None = None,
) -> None:
    """Add each row's state, and the probability of every state, to a table.

    Example: `logmark hmm decode sensor.csv --model sensor.logmark --out states.csv`

    Parameters
    ----------
    table
        A table with the columns that the model was fitted on.
    model
        A model file from `logmark hmm fit`.
    method
        viterbi: the likeliest whole path. smooth: the likeliest state of each row.
        filter: the same, from that row and those before it only.
    jobs
        Threads; -1 is one for each core.
    out
        Write the result to this .csv or .json file.
    """
    import numpy as np
    import polars as pl

    _check_outputs(table, model, out)
    estimator, frame, data = _load(model, table, reading, jobs)
    chances = estimator.filter(data) if method == "filter" else estimator.predict_proba(data)
    path = estimator.decode(data, algorithm="viterbi")[1] if method == "viterbi" else chances.argmax(axis=1)
    labels = estimator.state_labels()
    shares = np.bincount(path, minlength=len(labels)) / len(path)
    say(
        "Share of rows by state: "
        + ", ".join(f"{n}: {s:.1%}" for n, s in zip(labels, shares, strict=True))
        + "."
    )
    added = {"state": pl.Series(labels).gather(path)}
    added |= {f"p_{label}": pl.Series(chances[:, i].round(6)) for i, label in enumerate(labels)}
    prefix = ""
    while any(prefix + name in frame.columns for name in added):
        prefix += "hmm_"
    deliver(frame.with_columns(values.alias(prefix + name) for name, values in added.items()), out)


@app.command
def forecast(
    table: Path, *, model: Path, steps: int = 10, out: Path | None = None, reading: TableOptions | None = None
) -> None:
    """Forecast the states and values of the steps after a table's last row.

    Example: `logmark hmm forecast sensor.csv --model sensor.logmark --steps 24`

    Parameters
    ----------
    table
        A table with the columns that the model was fitted on.
    model
        A model file from `logmark hmm fit`.
    steps
        How many steps to look ahead, in each sequence.
    out
        Write the result to this .csv or .json file.
    """
    _check_outputs(table, model, out)
    estimator, _, data = _load(model, table, reading, -1)
    deliver(estimator.forecast(data, steps).to_frame(), out)


def _check_outputs(table: Path, model: Path, out: Path | None) -> None:
    from logmark._core.export import check_ending

    if out is not None:
        check_ending(out)
    paths = [path.resolve() for path in (table, model, out) if path is not None]
    if len(set(paths)) < len(paths):
        raise InputError("The table, --model and --out must be different files.")


def _load(
    model: Path, table: Path, reading: TableOptions | None, jobs: int
) -> tuple[Any, "pl.DataFrame", "pl.DataFrame"]:
    """The model, the table, and its columns under the model's names."""
    from logmark.hmm import BaseHMM
    from logmark.logs.names import require

    estimator = load_model(model, BaseHMM, "a hidden Markov model").set_params(n_jobs=jobs)
    frame, times = _in_time_order((reading or TableOptions()).table(table))
    if not hasattr(estimator, "feature_names_in_"):
        return estimator, frame, frame.drop(times)
    names = [*estimator.feature_names_in_, *filter(None, [estimator.by])]
    return estimator, frame, frame.select(frame[require(n, frame.columns, "model")].alias(n) for n in names)


def _in_time_order(frame: "pl.DataFrame") -> tuple["pl.DataFrame", list[str]]:
    """The rows sorted by time, if they have one, and the columns that hold times."""
    from logmark.logs.times import dated_columns, find_time, read_times

    try:
        spec = find_time(frame, (), None)
    except InputError:
        return frame, []
    names = list({*spec.start, *spec.end, *dated_columns(frame, None)})
    try:
        times = read_times(frame, spec.start, spec)
    except InputError:
        note(f"The dates in {listing(spec.start)} are ambiguous, so rows are taken in the file's order.")
        return frame, names
    moments = times.written if times.offset is None else times.written - times.offset.fill_null(0)
    moments = moments.forward_fill().backward_fill()
    if moments.is_sorted():
        return frame, names
    note(f"Rows are put in the order of {listing(spec.start)}.")
    return frame[moments.to_numpy().argsort(kind="stable")], names


def _families(pairs: tuple[str, ...], frame: "pl.DataFrame") -> dict[str, str]:
    from logmark.logs.names import require

    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"--family takes COLUMN=FAMILY, such as faults=poisson, not {wrong[0]!r}.")
    split = (pair.rsplit("=", 1) for pair in pairs)
    return {require(name, frame.columns, "--family"): kind.strip().lower() for name, kind in split}


def _modelled(
    frame: "pl.DataFrame",
    times: list[str],
    columns: tuple[str, ...],
    ignore: tuple[str, ...],
    asked: dict[str, str],
) -> list[str]:
    names = _matching(frame, columns, "--columns") if columns else frame.columns
    ignored = _matching(frame, ignore, "--ignore")
    names = [name for name in names if name not in ignored]
    if not columns and (
        unfit := [n for n in names if n not in asked and (n in times or _is_label(frame[n]))]
    ):
        note(f"Left out {listing(unfit)}: times, counters, free text or empty. --columns chooses others.")
        names = [name for name in names if name not in unfit]
    if not names:
        raise InputError("No column is left to model; choose some with --columns.")
    return names


def _matching(frame: "pl.DataFrame", patterns: tuple[str, ...], option: str) -> list[str]:
    from logmark.logs.names import matches, require

    found = []
    for given in patterns:
        for pattern in [given] if given in frame.columns else given.split(","):
            found += [n for n in frame.columns if matches(n, [pattern])] or [
                require(pattern, frame.columns, option)
            ]
    return list(dict.fromkeys(found))


def _is_label(column: "pl.Series") -> bool:
    """Whether a column names rows and measures nothing."""
    values = column.drop_nulls()
    if values.is_empty() or column.dtype.is_temporal() or column.dtype.is_nested():
        return True
    if column.dtype.is_integer():
        rises = values.cast(float).diff()
        return len(values) > 10 and max((rises == 1).sum(), (rises == -1).sum()) > 0.9 * len(values)
    return not column.dtype.is_numeric() and values.n_unique() > max(MOST_SYMBOLS, len(values) / 2)
