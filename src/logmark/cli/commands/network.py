"""`logmark network`: learn, query and draw Bayesian networks."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

from logmark._core.errors import InputError
from logmark.cli.column_selection import listed, named, to_learn
from logmark.cli.network_answers import (
    assignments,
    by_row,
    is_network_file,
    load_network,
    posterior_frame,
    state_frame,
)
from logmark.cli.options import Columns, Flag, Ignore, Jobs, Keep, Names, Seed, TableOptions, pair
from logmark.cli.output import deliver, say
from logmark.cli.result_files import check_outputs, say_stored, store

if TYPE_CHECKING:
    import polars as pl


app = App(
    name="network",
    help="Learn, query and draw Bayesian networks.\n\n"
    "Example: `logmark network learn patients.csv --model patients.logmark`",
)


@app.command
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


@app.command
def query(
    network: Path,
    /,
    *nodes: str,
    target: Names = (),
    given: Names = (),
    do: Names = (),
    data: Path | None = None,
    keep: Keep = (),
    out: Path | None = None,
    joint: Flag = False,
    explain: Flag = False,
    most_probable: Flag = False,
    samples: int | None = None,
    impossible: Literal["error", "nan"] = "error",
    seed: Seed = 0,
    jobs: Jobs = -1,
    reading: TableOptions | None = None,
) -> None:
    """Work out the probabilities of some nodes, given others.

    Example: `logmark network query asia.bif lung --given smoke=yes xray=yes`

    Parameters
    ----------
    network
        A model file, or a .bif, .xmlbif or .net file.
    nodes
        The nodes to ask about. Default: all that are not given.
    target
        The same as listing nodes.
    given
        Observations, each as NODE=STATE. A binned or continuous node takes a number.
    do
        Interventions, each as NODE=STATE: the node is set from outside, which says nothing of its causes.
    data
        Answer for each row of this table; an empty cell is unobserved. Without nodes, give each row's
        log-likelihood. Rows that are wholly empty are skipped.
    out
        Write the result to this .csv, .json or .jsonl file.
    joint
        Give the nodes' joint distribution.
    explain
        Say how much each observation moved one node.
    most_probable
        Give the likeliest joint state of all unobserved nodes. With --data, fill in the empty cells.
    samples
        Estimate from this many weighted samples, for a network too large for exact answers.
    impossible
        With --data, whether an impossible row is an error or gets an empty answer.
    """
    from logmark.bayesnet import BayesianNetwork

    check_outputs([network, data], out)
    loaded: Any = load_network(network)
    targets = listed([*nodes, *target], loaded.nodes, "", "node")
    evidence, imposed = assignments(given, loaded.nodes, "--given"), assignments(do, loaded.nodes, "--do")
    hybrid = not isinstance(loaded, BayesianNetwork)
    if hybrid and (joint or explain or most_probable or samples is not None):
        raise InputError("A hybrid network takes no --joint, --explain, --most-probable or --samples.")
    sampling: dict[str, Any] = {}
    if samples is not None:
        sampling = {"method": "sampling", "samples": samples, "random_state": seed}
    if joint + explain + most_probable > 1 or (sampling and (explain or most_probable)):
        raise InputError(
            "Choose one of --joint, --explain and --most-probable; the last two take no --samples."
        )
    if most_probable and targets:
        raise InputError("--most-probable is about all unobserved nodes; name none.")
    if data is not None:
        if evidence or imposed or joint or explain or (sampling and not targets):
            raise InputError(
                "--data takes no --given, --do, --joint or --explain, and --samples needs a node."
            )
        frame = (reading or TableOptions()).table(data)
        options: dict[str, Any] = {} if hybrid else {"impossible": impossible, "n_jobs": jobs}
        deliver(by_row(loaded, frame, keep, targets, most_probable, options | sampling), out)
    elif keep:
        raise InputError("--keep needs --data.")
    elif explain:
        if len(targets) != 1:
            raise InputError("--explain needs exactly one node to ask about.")
        deliver(loaded.explain(targets[0], evidence, do=imposed), out, most=1000)
    elif joint:
        deliver(loaded.joint(targets, evidence, do=imposed, **sampling), out, most=1000)
    elif most_probable:
        deliver(state_frame(list(loaded.most_probable(evidence, do=imposed).items())), out, most=1000)
    else:
        targets = targets or [node for node in loaded.nodes if node not in evidence | imposed]
        found = loaded.query(targets, evidence, do=imposed, **sampling)
        deliver(posterior_frame(found, loaded.states), out, most=1000)


@app.command
def sample(
    network: Path, /, *, rows: int = 1000, do: Names = (), out: Path | None = None, seed: Seed = 0
) -> None:
    """Simulate rows from a network.

    Example: `logmark network sample asia.bif --rows 500 --do smoke=no --out simulated.csv`

    Parameters
    ----------
    network
        A model file, or a .bif, .xmlbif or .net file.
    rows
        How many rows to draw.
    do
        Interventions, each as NODE=STATE.
    out
        Write the rows to this .csv, .json or .jsonl file.
    """
    from logmark._core.validation import check_int

    check_outputs([network], out)
    loaded = load_network(network)
    deliver(loaded.sample(check_int("--rows", rows), seed, do=assignments(do, loaded.nodes, "--do")), out)


@app.command
def independence(network: Path, first: str, second: str | None = None, /, *, given: Names = ()) -> None:
    """Say whether two nodes are d-separated, or list one node's Markov blanket.

    Example: `logmark network independence asia.bif tub smoke --given xray`

    Parameters
    ----------
    network
        A model file, or a .bif, .xmlbif or .net file.
    first
        A node, or several with commas between.
    second
        Likewise. Without it, give the Markov blanket of the first: all that bears directly on it.
    given
        Nodes whose states are known.
    """
    loaded = load_network(network)
    ends, known = listed([first], loaded.nodes, "", "node"), listed(given, loaded.nodes, "--given", "node")
    if second is None:
        if known:
            raise InputError("--given needs two nodes to ask about.")
        for name in ends:
            say(f"The Markov blanket of {name}: {', '.join(loaded.markov_blanket(name)) or 'no node'}.")
        return
    others = listed([second], loaded.nodes, "", "node")
    verdict = "d-separated" if loaded.d_separated(ends, others, known) else "d-connected"
    condition = f" given {', '.join(known)}" if known else ""
    meaning = "they are independent" if verdict == "d-separated" else "they can depend on each other"
    say(f"{', '.join(ends)} and {', '.join(others)} are {verdict}{condition}: {meaning}.")


@app.command
def draw(network: Path, /, *, out: Path | None = None, highlight: Names = ()) -> None:
    """Draw a network as SVG, or export its graph as DOT.

    Example: `logmark network draw asia.bif --out asia.svg --highlight lung`

    Parameters
    ----------
    network
        A model file, or a .bif, .xmlbif or .net file.
    out
        The .svg or .dot file to write. Default: the network's name with .svg, in the current folder.
    highlight
        Nodes to set off in the drawing.
    """
    out = out or Path(Path(network.name.removesuffix(".gz")).stem + ".svg")
    check_outputs([network], other=out)
    loaded = load_network(network)
    loaded.draw(out, listed(highlight, loaded.nodes, "--highlight", "node"))
    say(f"Drew {len(loaded.nodes)} nodes and {len(loaded.arcs)} arcs in {out}.")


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
