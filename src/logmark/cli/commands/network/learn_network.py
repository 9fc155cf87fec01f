"""`logmark network learn`: a network's arcs and tables from a table."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from logmark._core.errors import InputError
from logmark.cli.column_selection import listed, named, to_learn
from logmark.cli.commands.network.answers import (
    is_network_file,
)
from logmark.cli.options import Columns, Flag, Ignore, Jobs, Names, Seed, TableOptions, pair
from logmark.cli.output import deliver, say
from logmark.cli.result_files import check_outputs, say_stored, store

if TYPE_CHECKING:
    import polars as pl


def learn(
    table: Path,
    /,
    *,
    model: Path | None = None,
    out: Path | None = None,
    columns: Columns = (),
    ignore: Ignore = (),
    method: Literal["aco", "b", "hill_climb", "tabu"] = "aco",
    score: str = "bic",
    require: Names = (),
    forbid: Names = (),
    tier: Names = (),
    max_parents: int | None = None,
    time_limit: float | None = None,
    bins: int = 6,
    bin_: Annotated[Names, Parameter(name="--bin")] = (),
    weight: str | None = None,
    hybrid: Flag = False,
    continuous: Names = (),
    discrete: Names = (),
    resamples: int = 0,
    seed: Seed = 0,
    jobs: Jobs = -1,
    reading: TableOptions | None = None,
) -> None:
    """Learn a network's arcs and tables from a table.

    Example: `logmark network learn patients.csv --model patients.logmark`

    Parameters
    ----------
    table
        A file with a row for each case. Numeric columns are binned, unless the network is --hybrid.
    model
        Where to save the network: a model file, or a .bif or .xmlbif file for other programs.
    out
        Write the arcs to this .csv, .json or .jsonl file.
    method
        The search: ant colony (best), algorithm B, hill climbing (quickest) or tabu.
    score
        What the search maximises, such as bic, k2, bdeu or aic.
    require
        Arcs that must appear, each as PARENT:CHILD.
    forbid
        Arcs that must not appear, each as PARENT:CHILD.
    tier
        Groups of columns, each as A,B,C, earliest first. No arc points to an earlier group.
    max_parents
        The most parents that a node may have.
    time_limit
        Seconds after which the search settles for the best network so far.
    bins
        The number of bins for a numeric column.
    bin_
        Bin these columns of whole numbers, even if they look like codes or identifiers.
    weight
        The column that says how many cases each row stands for.
    hybrid
        Keep measurements as numbers, with linear effects: a conditional linear Gaussian network.
    continuous
        With --hybrid, columns that are measurements although they hold only a few whole numbers.
    discrete
        With --hybrid, numeric columns that are codes.
    resamples
        Also report each arc's strength over this many bootstrap resamples.
    """
    import polars as pl

    from logmark._core.export import writing
    from logmark._core.frames.columns import as_column
    from logmark._core.validation import check_int
    from logmark.bayesnet import BayesianNetwork, arc_strength, formats

    check_int("--resamples", resamples)
    check_outputs([table], out, other=model)
    if hybrid and (bin_ or resamples or (model and is_network_file(model))):
        raise InputError("A --hybrid network takes no --bin or --resamples, and only a model file holds it.")
    if (continuous or discrete) and not hybrid:
        raise InputError("--continuous and --discrete need --hybrid.")
    if model is not None and is_network_file(model):
        formats.check_writable(model)
    frame = (reading or TableOptions()).table(table)
    binned = listed(bin_, frame.columns, "--bin")
    continuous_ = listed(continuous, frame.columns, "--continuous")
    discrete_ = listed(discrete, frame.columns, "--discrete")
    weight = weight and named(weight, frame.columns, "--weight")
    weights = as_column(frame[weight], weight).numbers() if weight else None
    frame = frame[to_learn(frame, columns, ignore, spare=[weight], wanted=binned + continuous_ + discrete_)]
    settings: dict[str, Any] = {
        "score": score,
        "required": [_arc(arc, frame.columns, "--require") for arc in require],
        "forbidden": [_arc(arc, frame.columns, "--forbid") for arc in forbid],
        "tiers": [listed([names], frame.columns, "--tier") for names in tier],
        "max_parents": max_parents,
        "time_limit": time_limit,
        "sample_weight": weights,
        "random_state": seed,
        "n_jobs": jobs,
        "progress": sys.stderr.isatty(),
    }
    if hybrid:
        from logmark.bayesnet import HybridNetwork

        network: Any = HybridNetwork(continuous=continuous_, discrete=discrete_)
        network.fit(frame, method=method, **settings)
    else:
        settings["bins"] = _bins(frame, bins, binned)
        network = BayesianNetwork.learn(frame, method=method, **settings)
    arcs = pl.DataFrame(network.arcs, {"parent": pl.String, "child": pl.String}, orient="row")
    if resamples:
        found = arc_strength(frame, resamples, **settings).select("parent", "child", "strength")
        found = pl.concat([found, found.select(parent="child", child="parent", strength="strength")])
        arcs = arcs.join(found, ["parent", "child"], "left").fill_null(0.0)
        arcs = arcs.sort("strength", "parent", "child", descending=[True, False, False])
    if model and is_network_file(model):
        with writing(out) as write:
            write(arcs)
            network.write(model)
    else:
        store(network, model, arcs, out)
    say(f"Learned from {len(frame):,} rows.\n{network.summary()}")
    if resamples and not out:
        deliver(arcs, None)
    say_stored(model, out)


def _arc(text: str, known: list[str], option: str) -> tuple[str, str]:
    parent, child = pair(text, option, "PARENT:CHILD", known)
    return named(parent, known, option), named(child, known, option)


def _bins(frame: "pl.DataFrame", bins: int, chosen: list[str]) -> int | dict[str, int]:
    """So many bins for the chosen columns, and for the others that the library would bin."""
    from logmark._core.frames.columns import as_table
    from logmark.bayesnet.data.encoding import is_binned

    if not chosen:
        return bins
    return {each.name: bins for each in as_table(frame).columns if each.name in chosen or is_binned(each)}
