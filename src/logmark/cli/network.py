"""`logmark network`: learn, query and draw Bayesian networks."""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

from logmark._core.errors import InputError, unknown, warn
from logmark.cli.options import TableOptions
from logmark.cli.output import deliver, note, say

if TYPE_CHECKING:
    import polars as pl

    from logmark.bayesnet import BayesianNetwork

app = App(name="network", help="Learn, query and draw Bayesian networks.")

Names = Annotated[tuple[str, ...], Parameter(negative="", consume_multiple=True)]
Flag = Annotated[bool, Parameter(negative="")]


@app.command
def learn(
    data: Path,
    /,
    *,
    model: Path | None = None,
    out: Path | None = None,
    columns: Names = (),
    ignore: Names = (),
    method: Literal["aco", "b", "hill_climb", "tabu"] = "aco",
    score: Literal["bic", "k2", "bdeu", "aic"] = "bic",
    require: Names = (),
    forbid: Names = (),
    tier: Names = (),
    max_parents: int | None = None,
    time_limit: float | None = None,
    bins: int = 6,
    bin_: Annotated[Names, Parameter(name="--bin")] = (),
    resamples: int = 0,
    seed: int = 0,
    jobs: int | None = None,
    reading: TableOptions | None = None,
) -> None:
    """Learn a network's arcs and tables from a table.

    Example: `logmark network learn patients.csv --ignore id --model patients.logmark`

    Parameters
    ----------
    data
        The table. Numeric columns are binned, and columns of dates or times are left out.
    model
        Where to save the network: a model file, or a .bif or .xmlbif file for other programs.
    out
        Write the arcs to this .csv or .json file.
    columns
        Use only these columns.
    ignore
        Leave these columns out.
    method
        The search: ant colony (best), algorithm B, hill climbing (quickest) or tabu.
    score
        What the search maximises.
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
    seed
        Fixes the random choices.
    jobs
        Threads to use; -1 for every core.
    """
    import polars as pl

    from logmark._core.checks import check_int
    from logmark._core.modelfile import save
    from logmark.bayesnet import BayesianNetwork, arc_strength, formats

    check_int("--resamples", resamples)
    _check_outputs([data], model, out)
    if model is not None and _is_network_file(model):
        formats.check_writable(model)
    frame = _chosen((reading or TableOptions()).table(data), columns, ignore)
    settings: dict[str, Any] = {
        "score": score,
        "required": [_split(arc, ":", frame.columns) for arc in require],
        "forbidden": [_split(arc, ":", frame.columns) for arc in forbid],
        "tiers": [_listed([names], frame.columns) for names in tier],
        "max_parents": max_parents,
        "time_limit": time_limit,
        "bins": _bins(frame, bins, _listed(bin_, frame.columns)),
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
    if model is not None:
        network.write(model) if _is_network_file(model) else save(network, model)
    say(f"Learned from {len(frame):,} rows.\n{network.summary()}")
    if out is not None or resamples:
        deliver(arcs, out)
    say("Not saved; --model FILE saves it." if model is None else f"Saved the network to {model}.")


@app.command
def query(
    network: Path,
    /,
    *nodes: str,
    target: Names = (),
    given: Names = (),
    data: Path | None = None,
    keep: Names = (),
    out: Path | None = None,
    joint: Flag = False,
    explain: Flag = False,
    most_probable: Flag = False,
    samples: int | None = None,
    impossible: Literal["error", "nan"] = "error",
    seed: int = 0,
    jobs: int | None = None,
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
    keep
        With --data, copy these columns, such as an identifier, into the result.
    out
        Write the result to this .csv or .json file.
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
    seed
        Fixes the samples.
    jobs
        Threads to use; -1 for every core.
    """
    _check_outputs([network, data], None, out)
    loaded = _load(network)
    targets = _listed([*nodes, *target], loaded.nodes)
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
        _warn_of_absent(loaded, frame.columns, targets)
        kept = [frame[name] for name in _listed(keep, frame.columns)]
        if most_probable:
            deliver(loaded.impute(frame, **options), out)
        else:
            deliver(_by_row(loaded, frame, kept, targets, options | sampling), out)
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
    _check_outputs([network], out, None)
    loaded = _load(network)
    loaded.draw(out, _listed(highlight, loaded.nodes))
    say(f"Drew {len(loaded.nodes)} nodes and {len(loaded.arcs)} arcs in {out}.")


def _is_network_file(path: Path) -> bool:
    from logmark.bayesnet import formats

    return formats.ending_of(path) in formats.READERS


def _load(path: Path) -> "BayesianNetwork":
    from logmark._core.modelfile import load
    from logmark.bayesnet import BayesianNetwork

    if _is_network_file(path):
        return BayesianNetwork.read(path)
    model = load(path)
    network = getattr(model, "network_", model)  # a classifier stands for its network
    if not isinstance(network, BayesianNetwork):
        raise InputError(f"{path} holds a {type(model).__name__}, but this command needs a Bayesian network.")
    return network


def _check_outputs(inputs: list[Path | None], model: Path | None, out: Path | None) -> None:
    """Refuse, before any work, to write over an input, into no folder or in an unknown format."""
    taken = {path.resolve() for path in inputs if path is not None}
    for path in filter(None, [model, out]):
        if path.resolve() in taken:
            raise InputError(f"Writing {path} would overwrite another file of this command.")
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
        taken.add(path.resolve())
    if out is not None:
        from logmark._core.export import check_ending

        check_ending(out)


def _listed(words: Collection[str], known: Collection[str]) -> list[str]:
    """Known names, from words that may hold several with commas between."""
    names = [name.strip() for word in words for name in ([word] if word in known else word.split(","))]
    for name in names:
        if name not in known:
            raise unknown("name", name, known)
    return list(dict.fromkeys(names))


def _split(text: str, mark: str, known: Collection[str]) -> tuple[str, str]:
    """A known name and what follows the mark. Either may hold the mark too."""
    halves = [(text[:at].strip(), text[at + 1 :].strip()) for at, letter in enumerate(text) if letter == mark]
    if not halves:
        raise InputError(f"Expected {'NODE=STATE' if mark == '=' else 'PARENT:CHILD'}, but got {text!r}.")
    return next((pair for pair in halves if pair[0] in known), halves[0])


def _evidence(given: Collection[str], network: "BayesianNetwork") -> dict[str, str]:
    evidence: dict[str, str] = {}
    for name, state in (_split(word, "=", network.nodes) for word in given):
        if evidence.setdefault(name, state) != state:
            raise InputError(f"{name!r} is given twice, as {evidence[name]!r} and as {state!r}.")
    return evidence


def _chosen(frame: "pl.DataFrame", columns: Collection[str], ignore: Collection[str]) -> "pl.DataFrame":
    import polars as pl

    from logmark.logs.times import dated_columns

    ignored = _listed(ignore, frame.columns)
    kept = [frame[name] for name in _listed(columns, frame.columns) or frame.columns if name not in ignored]
    dated = (
        {} if columns else dated_columns(pl.DataFrame([c for c in kept if not c.dtype.is_numeric()]), None)
    )
    unusable = [column.name for column in kept if column.null_count() == len(column) or column.name in dated]
    if unusable and len(frame):
        note(f"Left out, as empty or as times: {', '.join(unusable)}.")
        kept = [column for column in kept if column.name not in unusable]
    if not kept:
        raise InputError("No columns are left to learn from.")
    return pl.DataFrame(kept)


def _bins(frame: "pl.DataFrame", bins: int, chosen: list[str]) -> int | dict[str, int]:
    """So many bins for the chosen columns, and for the others that the library would bin."""
    from logmark._core.columns import as_table
    from logmark.bayesnet.encoding import is_binned

    if not chosen:
        return bins
    return {each.name: bins for each in as_table(frame).columns if each.name in chosen or is_binned(each)}


def _warn_of_absent(network: "BayesianNetwork", columns: list[str], targets: list[str]) -> None:
    absent = [node for node in network.nodes if node not in columns and node not in targets]
    if absent and not set(columns) <= set(network.nodes):
        warn(f"These nodes have no column, and count as unobserved: {', '.join(absent[:10])}.")


def _by_row(
    network: "BayesianNetwork",
    frame: "pl.DataFrame",
    kept: list["pl.Series"],
    targets: list[str],
    options: dict[str, Any],
) -> "pl.DataFrame":
    import polars as pl

    found = [] if targets else [pl.Series("log_likelihood", network.log_likelihood(frame, **options))]
    for name in targets:
        posteriors = network.predict_proba(frame, name, **options)
        found += [
            pl.Series(f"P({name}={state})", own)
            for state, own in zip(network.states[name], posteriors.T, strict=True)
        ]
    if taken := {column.name for column in found} & {column.name for column in kept}:
        raise InputError(f"Cannot keep {min(taken)!r}: the result has a column of that name.")
    return pl.DataFrame([*kept, *(column.fill_nan(None) for column in found)])


def _frame(rows: list[tuple[Any, ...]], *numbers: str) -> "pl.DataFrame":
    import polars as pl

    schema = {"node": pl.String, "state": pl.String} | dict.fromkeys(numbers, pl.Float64)
    return pl.DataFrame([(node, str(state), *rest) for node, state, *rest in rows], schema, orient="row")
