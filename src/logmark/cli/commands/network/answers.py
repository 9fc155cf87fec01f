"""The networks that `logmark network` opens, and their answers as tables."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from logmark._core.errors import InputError
from logmark.cli.column_selection import listed, matched, named, renamed, with_kept
from logmark.cli.options import Names, pair

if TYPE_CHECKING:
    import polars as pl

    from logmark.bayesnet import BayesianNetwork, HybridNetwork


def is_network_file(path: Path) -> bool:
    from logmark.bayesnet import formats

    return formats.ending_of(path) in formats.READERS


def load_network(path: Path) -> "BayesianNetwork | HybridNetwork":
    from logmark._core.persistence.archive import load
    from logmark.bayesnet import BayesianNetwork
    from logmark.bayesnet.network_graph import NetworkGraph

    if is_network_file(path):
        return BayesianNetwork.read(path)
    model = load(path)
    network: Any = getattr(model, "network_", model)  # a classifier stands for its network
    if not issubclass(type(network), NetworkGraph):
        raise InputError(f"{path} holds a {type(model).__name__}, but this needs a Bayesian network.")
    return network  # type: ignore[no-any-return]


def assignments(words: Names, nodes: list[str], option: str) -> dict[str, str]:
    """The states that NODE=STATE words give."""
    found: dict[str, str] = {}
    for word, state in (pair(text, option, "NODE=STATE", nodes) for text in words):
        name = named(word, nodes, option, "node")
        if found.setdefault(name, state) != state:
            raise InputError(f"{name!r} is given twice, as {found[name]!r} and as {state!r}.")
    return found


def by_row(
    network: Any, frame: "pl.DataFrame", keep: Names, targets: list[str], fill: bool, options: dict[str, Any]
) -> "pl.DataFrame":
    """For each row: its targets' posteriors, its log-likelihood if there are none, or its cells filled in."""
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
        if states := network.states.get(name):
            posteriors = network.predict_proba(cases, name, **options).T
            found |= {f"P({name}={state})": own for state, own in zip(states, posteriors, strict=True)}
        else:
            found[f"mean({name})"], found[f"std({name})"] = network.predict(cases, name, return_std=True)
    return with_kept(pl.DataFrame(found).fill_nan(None).with_row_index("row", 1), frame, kept)


def posterior_frame(posteriors: dict[str, dict[Any, float]], states: dict[str, Any]) -> "pl.DataFrame":
    """A row per state of a discrete node, and one for a continuous node, with its mean and deviation."""
    import polars as pl

    cells = [
        (node, state, p) for node, own in posteriors.items() if node in states for state, p in own.items()
    ]
    moments = [{"node": node, **own} for node, own in posteriors.items() if node not in states]
    parts = [state_frame(cells, "probability")] if cells or not moments else []
    return pl.concat([*parts, pl.DataFrame(moments)] if moments else parts, how="diagonal")


def state_frame(rows: list[tuple[Any, ...]], *numbers: str) -> "pl.DataFrame":
    import polars as pl

    schema = {"node": pl.String, "state": pl.String} | dict.fromkeys(numbers, pl.Float64)
    return pl.DataFrame([(node, str(state), *rest) for node, state, *rest in rows], schema, orient="row")
