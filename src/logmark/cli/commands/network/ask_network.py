"""`logmark network query` and `sample`: what a network's probabilities imply."""

from pathlib import Path
from typing import Any, Literal

from logmark._core.errors import InputError
from logmark.cli.column_selection import listed
from logmark.cli.commands.network.answers import (
    assignments,
    by_row,
    load_network,
    posterior_frame,
    state_frame,
)
from logmark.cli.options import Flag, Jobs, Keep, Names, Seed, TableOptions
from logmark.cli.output import deliver
from logmark.cli.result_files import check_outputs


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
