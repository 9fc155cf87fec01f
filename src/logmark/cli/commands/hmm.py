"""`logmark hmm`: hidden Markov models on a table whose rows are steps."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import App

from logmark._core.errors import InputError, listing
from logmark.cli.categories import KnownCategories
from logmark.cli.column_selection import counts_up, listed, matched, named, renamed, to_learn, with_kept
from logmark.cli.options import Columns, Flag, Ignore, Jobs, Keep, Names, Seed, TableOptions, pair
from logmark.cli.output import deliver, note, say
from logmark.cli.result_files import check_outputs, say_stored, store

if TYPE_CHECKING:
    import polars as pl

app = App(
    name="hmm",
    help="Find the hidden states of a series, label its rows, and forecast it.\n\n"
    "Example: `logmark hmm fit sensor.csv --model sensor.logmark`",
)


@app.command
def fit(
    table: Path,
    /,
    *,
    model: Path,
    states: int | None = None,
    by: str | None = None,
    columns: Columns = (),
    ignore: Ignore = (),
    family: Names = (),
    covariance: Literal["diag", "full", "spherical", "tied"] = "diag",
    target: str | None = None,
    left_to_right: Flag = False,
    restarts: int = 8,
    seed: Seed = 0,
    jobs: Jobs = -1,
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
    out
        Write each state's parameters to this .csv, .json or .jsonl file.
    """
    from logmark import hmm
    from logmark._core.validation import check_int

    check_outputs([table], out, other=model)
    check_int("--states", 1 if states is None else states, 1)
    check_int("--restarts", restarts, 1)
    frame, times = _in_time_order((reading or TableOptions()).table(table))
    by = None if by is None else named(by, frame.columns, "--by")
    target = None if target is None else named(target, frame.columns, "--target")
    if target is not None and frame[target].null_count() == len(frame):
        raise InputError(f"No row of {table} has a value for {target!r}.")
    pairs = [pair(text, "--family", "COLUMN=FAMILY", frame.columns) for text in family]
    families = {
        name: kind.lower() for word, kind in pairs for name in listed([word], frame.columns, "--family")
    }
    # In a series, a count that starts again, each day or in each sequence, only keeps time.
    times += [c.name for c in frame if counts_up(c) and c.n_unique() <= len(c) / 2]
    names = to_learn(frame, columns, ignore, spare=(by, target), wanted=families, clocks=times)
    frame = frame[list(dict.fromkeys([*names, *filter(None, (by, target))]))]
    # A slight prior, so that new data may make a move that this table lacks.
    shared: dict[str, Any] = {"transmat_prior": 1.001, "left_to_right": left_to_right}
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
    chosen = ""
    if states is None and target is None:
        selection = hmm.select_states(estimator, frame)
        estimator = selection.model
        chosen = f"Of 1 to {max(selection.scores)} states, {selection.n_components} had the lowest BIC.\n"
    else:
        size = frame[target].drop_nulls().n_unique() if states is None and target else states
        estimator.set_params(n_components=size).fit(frame, states=target)
    store(estimator, model, estimator.state_table(), out)
    say(chosen + estimator.summary())
    say_stored(model, out)


@app.command
def decode(
    table: Path,
    /,
    *,
    model: Path,
    method: Literal["viterbi", "smooth", "filter"] = "viterbi",
    keep: Keep = (),
    jobs: Jobs = -1,
    out: Path | None = None,
    reading: TableOptions | None = None,
) -> None:
    """Add each row's state, and the probability of every state, to a table, or to its --keep columns.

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
    out
        Write the result to this .csv, .json or .jsonl file.
    """
    import numpy as np
    import polars as pl

    check_outputs([table, model], out)
    estimator, frame, data = _load(model, table, reading, jobs)
    kept = listed(keep, frame.columns, "--keep") or frame.columns
    probabilities = estimator.filter(data) if method == "filter" else estimator.predict_proba(data)
    path = (
        estimator.decode(data, algorithm="viterbi")[1]
        if method == "viterbi"
        else probabilities.argmax(axis=1)
    )
    labels = estimator.state_labels()
    shares = np.bincount(path, minlength=len(labels)) / len(path)
    parts = ", ".join(f"{label}: {share:.1%}" for label, share in zip(labels, shares, strict=True))
    added = {"state": pl.Series(labels).gather(path)}
    added |= {f"p_{label}": pl.Series(probabilities[:, i].round(6)) for i, label in enumerate(labels)}
    deliver(with_kept(pl.DataFrame(added), frame, kept), out, summary=f"Share of rows by state: {parts}.")


@app.command
def forecast(
    table: Path,
    /,
    *,
    model: Path,
    steps: int = 10,
    jobs: Jobs = -1,
    out: Path | None = None,
    reading: TableOptions | None = None,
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
        Write the result to this .csv, .json or .jsonl file.
    """
    check_outputs([table, model], out)
    estimator, _, data = _load(model, table, reading, jobs)
    deliver(estimator.forecast(data, steps).to_frame(), out)


def _load(
    model: Path, table: Path, reading: TableOptions | None, jobs: int
) -> tuple[Any, "pl.DataFrame", "pl.DataFrame"]:
    """The model, the table, and its columns under the model's names."""
    from logmark._core.persistence.archive import load_as
    from logmark.hmm import BaseHMM

    estimator: Any = load_as(model, BaseHMM, "a model from `logmark hmm fit`")
    estimator.set_params(n_jobs=jobs)
    frame, times = _in_time_order((reading or TableOptions()).table(table))
    if not hasattr(estimator, "feature_names_in_"):
        return estimator, frame, frame.drop(times)
    names = [*estimator.feature_names_in_, *filter(None, [estimator.by])]
    families = getattr(estimator, "emissions_", {})
    levels = KnownCategories(
        (name, s) for name in families for s in getattr(families[name], "symbols", None) or ()
    )
    return estimator, frame, levels.respelled(renamed(frame, matched(names, frame.columns)))


def _in_time_order(frame: "pl.DataFrame") -> tuple["pl.DataFrame", list[str]]:
    """The rows sorted by time, if they have one, and the columns that hold times."""
    from logmark.logs.inference.time_column import dated_columns, find_time, read_times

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
