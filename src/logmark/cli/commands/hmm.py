"""`logmark hmm`: hidden Markov models on a table whose rows are steps."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

from logmark._core.errors import InputError, listing
from logmark.cli.column_selection import listed, named, to_learn, with_kept
from logmark.cli.hmm_tables import as_known, in_time_order, load, named_covariates, skipping_unknown, teaching
from logmark.cli.options import Columns, Flag, Ignore, Jobs, Keep, Names, Seed, TableOptions, pair
from logmark.cli.output import deliver, say
from logmark.cli.result_files import check_outputs, say_stored, store

app = App(
    name="hmm",
    help="Find the hidden states of a series, label its rows, and forecast it.\n\n"
    "Example: `logmark hmm fit sensor.csv --model sensor.logmark`",
)

Target = Annotated[str | None, Parameter(help="A column of known states, empty where the state is unknown.")]
Weight = Annotated[str | None, Parameter(help="A column that says how many times each sequence counts.")]
SkipUnknown = Annotated[Flag, Parameter(help="Take a category that the model never saw as a missing value.")]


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
    covariance: Literal["diag", "full", "spherical", "tied"] | None = None,
    order: int = 0,
    covariates: Names = (),
    min_stay: int = 1,
    target: Target = None,
    weight: Weight = None,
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
        COLUMN=gaussian, student_t, gamma, lognormal, von_mises, poisson, negative_binomial, categorical or
        bernoulli. Default: Gaussian for numbers, else categorical.
    covariance
        How columns vary together within a state, if all are Gaussian. Default: diag, or full with --order.
    order
        Let each row depend on this many rows before it, by an autoregression in each state.
    covariates
        Columns that drive the moves between states, and are not modelled themselves.
    min_stay
        The fewest rows that a state lasts.
    left_to_right
        Begin in state 0, and either stay or move to the next state.
    restarts
        The number of starts to try.
    out
        Write each state's parameters to this .csv, .json or .jsonl file.
    """
    from logmark import hmm
    from logmark._core.validation import check_int
    from logmark.cli.unfit_columns import counts_up

    check_outputs([table], out, other=model)
    check_int("--states", 1 if states is None else states, 1)
    for option, value, least in (
        ("--restarts", restarts, 1),
        ("--order", order, 0),
        ("--min-stay", min_stay, 1),
    ):
        check_int(option, value, least)
    frame, times = in_time_order((reading or TableOptions()).table(table))
    by = None if by is None else named(by, frame.columns, "--by")
    frame, target, weight = teaching(frame, target, weight)
    drivers = listed(covariates, frame.columns, "--covariates")
    spare = [*filter(None, (by, target, weight)), *drivers]
    pairs = [pair(text, "--family", "COLUMN=FAMILY", frame.columns) for text in family]
    families = {
        name: kind.lower() for word, kind in pairs for name in listed([word], frame.columns, "--family")
    }
    # In a series, a count that starts again, each day or in each sequence, only keeps time.
    times += [c.name for c in frame if counts_up(c) and c.n_unique() <= len(c) / 2]
    names = to_learn(frame, columns, ignore, spare=spare, wanted=families, clocks=times)
    frame = frame[list(dict.fromkeys([*names, *spare]))]
    # A slight prior, so that new data may make a move that this table lacks.
    shared: dict[str, Any] = {"transmat_prior": 1.001, "left_to_right": left_to_right}
    shared |= {
        "n_init": restarts,
        "by": by,
        "covariates": drivers or None,
        "min_stay": min_stay,
        "random_state": seed,
        "n_jobs": jobs,
        "progress": sys.stderr.isatty(),
    }
    estimator: hmm.BaseHMM = hmm.GaussianHMM(covariance_type=covariance or "diag", **shared)
    if order:
        estimator = hmm.AutoregressiveHMM(order=order, covariance_type=covariance or "full", **shared)
    if set(families.values()) - {"gaussian"} or not all(frame[name].dtype.is_numeric() for name in names):
        if order or covariance not in (None, "diag"):
            option = "--order" if order else f"--covariance {covariance}"
            raise InputError(f"{option} needs every column to be Gaussian.")
        estimator = hmm.MixedHMM(families=families, emissionprob_prior=1.001, **shared)
    chosen = ""
    if states is None and target is None:
        selection = hmm.select_states(estimator, frame, sample_weight=weight)
        estimator = selection.model
        chosen = f"Of 1 to {max(selection.scores)} states, {selection.n_components} had the lowest BIC.\n"
    else:
        size = frame[target].drop_nulls().n_unique() if states is None and target else states
        estimator.set_params(n_components=size).fit(frame, states=target, sample_weight=weight)
    store(estimator, model, estimator.state_table(), out)
    say(chosen + estimator.summary())
    say_stored(model, out)


@app.command
def update(
    table: Path,
    /,
    *,
    model: Path,
    forgetting: float = 0.0,
    target: Target = None,
    weight: Weight = None,
    skip_unknown: SkipUnknown = False,
    jobs: Jobs = -1,
    out: Path | None = None,
    reading: TableOptions | None = None,
) -> None:
    """Teach a model more rows, without the tables that it has learned from.

    Example: `logmark hmm update today.csv --model sensor.logmark`

    Parameters
    ----------
    table
        New rows, with the columns that the model was fitted on.
    model
        A model file from `logmark hmm fit`, which is replaced.
    forgetting
        The share of their weight that earlier rows lose, from 0 to 1.
    out
        Write each state's parameters to this .csv, .json or .jsonl file.
    """
    from logmark._core.validation import check_float

    check_outputs([table], out, other=model)
    check_float("--forgetting", forgetting, 0, 1)
    estimator, frame, data = load(model, table, reading, jobs)
    frame, target, weight = teaching(frame, target, weight)
    data = data.with_columns(frame[name] for name in filter(None, (target, weight)))
    with skipping_unknown(estimator, skip_unknown):
        estimator.partial_fit(data, states=target, sample_weight=weight, forgetting=forgetting)
    store(estimator, model, estimator.state_table(), out)
    say(estimator.summary())
    say_stored(model, out)


@app.command
def decode(
    table: Path,
    /,
    *,
    model: Path,
    method: Literal["viterbi", "smooth", "filter"] = "viterbi",
    keep: Keep = (),
    skip_unknown: SkipUnknown = False,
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
    estimator, frame, data = load(model, table, reading, jobs)
    kept = listed(keep, frame.columns, "--keep") or frame.columns
    with skipping_unknown(estimator, skip_unknown):
        probabilities = estimator.filter(data) if method == "filter" else estimator.predict_proba(data)
        path = (
            estimator.decode(data, algorithm=method)[1]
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
    steps: int | None = None,
    future: Path | None = None,
    skip_unknown: SkipUnknown = False,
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
        How many steps to look ahead, in each sequence. Default: 10, or as many as --future holds.
    future
        For a model with covariates, a table of their values with a row for each step.
    out
        Write the result to this .csv, .json or .jsonl file.
    """
    from logmark.logs.column_names import lookup

    check_outputs([table, model, future], out)
    estimator, _, data = load(model, table, reading, jobs)
    planned, drivers = None, named_covariates(estimator)
    if drivers and future is None:
        raise InputError(
            f"The model's moves depend on {listing(drivers)}. Give their next values with --future."
        )
    if future is not None:
        planned = in_time_order((reading or TableOptions()).table(future))[0]
        by = [name for name in filter(None, [estimator.by]) if lookup(name, planned.columns)]
        planned = as_known(estimator, planned, drivers + by) if drivers else planned
        if steps is None and drivers:
            steps = len(planned) // max(planned[by[0]].n_unique() if by else 1, 1)
    with skipping_unknown(estimator, skip_unknown):
        deliver(estimator.forecast(data, 10 if steps is None else steps, covariates=planned).to_frame(), out)
