"""`logmark network`: learn, query and draw Bayesian networks."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

from logmark._core.errors import InputError
from logmark.cli.column_selection import listed, matched, named, renamed, to_learn, with_kept
from logmark.cli.options import Columns, Flag, Ignore, Jobs, Keep, Names, Seed, TableOptions, pair
from logmark.cli.output import deliver, say
from logmark.cli.result_files import check_outputs, say_stored, store

if TYPE_CHECKING:
    import polars as pl

    from logmark.bayesnet import BayesianNetwork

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
        A file with a row for each case. Numeric columns are binned.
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
    resamples
        Also report each arc's strength over this many bootstrap resamples.
    """
    import polars as pl

    from logmark._core.export import writing
    from logmark._core.validation import check_int
    from logmark.bayesnet import BayesianNetwork, arc_strength, formats

    check_int("--resamples", resamples)
    check_outputs([table], out, other=model)
    if model is not None and _is_network_file(model):
        formats.check_writable(model)
    frame = (reading or TableOptions()).table(table)
    binned = listed(bin_, frame.columns, "--bin")
    frame = frame[to_learn(frame, columns, ignore, wanted=binned)]
    settings: dict[str, Any] = {
        "score": score,
        "required": [_arc(arc, frame.columns, "--require") for arc in require],
        "forbidden": [_arc(arc, frame.columns, "--forbid") for arc in forbid],
        "tiers": [listed([names], frame.columns, "--tier") for names in tier],
        "max_parents": max_parents,
        "time_limit": time_limit,
        "bins": _bins(frame, bins, binned),
        "random_state": seed,
        "n_jobs": jobs,
        "progress": sys.stderr.isatty(),
    }
    network = BayesianNetwork.learn(frame, method=method, **settings)
    arcs = pl.DataFrame(network.arcs, {"parent": pl.String, "child": pl.String}, orient="row")
    if resamples:
        found = arc_strength(frame, resamples, **settings).select("parent", "child", "strength")
        found = pl.concat([found, found.select(parent="child", child="parent", strength="strength")])
        arcs = arcs.join(found, ["parent", "child"], "left").fill_null(0.0)
        arcs = arcs.sort("strength", "parent", "child", descending=[True, False, False])
    if model and _is_network_file(model):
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
        Observations, each as NODE=STATE. A binned node takes a number.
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
    check_outputs([network, data], out)
    loaded = _load(network)
    targets = listed([*nodes, *target], loaded.nodes, "", "node")
    evidence = _evidence(given, loaded)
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
        if evidence or joint or explain or (sampling and not targets):
            raise InputError("--data takes no --given, --joint or --explain, and --samples only with a node.")
        frame = (reading or TableOptions()).table(data)
        options: dict[str, Any] = {"impossible": impossible, "n_jobs": jobs}
        deliver(_by_row(loaded, frame, keep, targets, most_probable, options | sampling), out)
    elif keep:
        raise InputError("--keep needs --data.")
    elif explain:
        if len(targets) != 1:
            raise InputError("--explain needs exactly one node to ask about.")
        deliver(loaded.explain(targets[0], evidence), out, most=1000)
    elif joint:
        deliver(loaded.joint(targets, evidence, **sampling), out, most=1000)
    elif most_probable:
        deliver(_frame(list(loaded.most_probable(evidence).items())), out, most=1000)
    else:
        found = loaded.query(
            targets or [node for node in loaded.nodes if node not in evidence], evidence, **sampling
        )
        cells = [(node, state, p) for node, posterior in found.items() for state, p in posterior.items()]
        deliver(_frame(cells, "probability"), out, most=1000)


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
    loaded = _load(network)
    loaded.draw(out, listed(highlight, loaded.nodes, "--highlight", "node"))
    say(f"Drew {len(loaded.nodes)} nodes and {len(loaded.arcs)} arcs in {out}.")


def _is_network_file(path: Path) -> bool:
    from logmark.bayesnet import formats

    return formats.ending_of(path) in formats.READERS


def _load(path: Path) -> "BayesianNetwork":
    from logmark._core.persistence.archive import load
    from logmark.bayesnet import BayesianNetwork

    if _is_network_file(path):
        return BayesianNetwork.read(path)
    model = load(path)
    network = getattr(model, "network_", model)  # a classifier stands for its network
    if not isinstance(network, BayesianNetwork):
        raise InputError(f"{path} holds a {type(model).__name__}, but this needs a Bayesian network.")
    return network


def _arc(text: str, known: list[str], option: str) -> tuple[str, str]:
    parent, child = pair(text, option, "PARENT:CHILD", known)
    return named(parent, known, option), named(child, known, option)


def _evidence(given: Names, network: "BayesianNetwork") -> dict[str, str]:
    evidence: dict[str, str] = {}
    for word, state in (pair(text, "--given", "NODE=STATE", network.nodes) for text in given):
        name = named(word, network.nodes, "--given", "node")
        if evidence.setdefault(name, state) != state:
            raise InputError(f"{name!r} is given twice, as {evidence[name]!r} and as {state!r}.")
    return evidence


def _bins(frame: "pl.DataFrame", bins: int, chosen: list[str]) -> int | dict[str, int]:
    """So many bins for the chosen columns, and for the others that the library would bin."""
    from logmark._core.frames.columns import as_table
    from logmark.bayesnet.data.encoding import is_binned

    if not chosen:
        return bins
    return {each.name: bins for each in as_table(frame).columns if each.name in chosen or is_binned(each)}


def _by_row(
    network: "BayesianNetwork",
    frame: "pl.DataFrame",
    keep: Names,
    targets: list[str],
    fill: bool,
    options: dict[str, Any],
) -> "pl.DataFrame":
    import polars as pl

    from logmark.logs.column_names import lookup

    kept = listed(keep, frame.columns, "--keep")
    expected = [node for node in network.nodes if node not in targets or lookup(node, frame.columns)]
    names = matched(expected, frame.columns, needed=False)
    cases = renamed(frame, names)
    if fill:
        others = [name for name in frame.columns if name not in names.values()]
        return with_kept(network.impute(cases, **options), frame, kept or others)
    found = {} if targets else {"log_likelihood": network.log_likelihood(cases, **options)}
    for name in targets:
        posteriors = network.predict_proba(cases, name, **options).T
        found |= {
            f"P({name}={state})": own for state, own in zip(network.states[name], posteriors, strict=True)
        }
    return with_kept(pl.DataFrame(found).fill_nan(None).with_row_index("row", 1), frame, kept)


def _frame(rows: list[tuple[Any, ...]], *numbers: str) -> "pl.DataFrame":
    import polars as pl

    schema = {"node": pl.String, "state": pl.String} | dict.fromkeys(numbers, pl.Float64)
    return pl.DataFrame([(node, str(state), *rest) for node, state, *rest in rows], schema, orient="row")
