"""`logmark network independence` and `draw`: what a network's arcs alone show."""

from pathlib import Path

from logmark._core.errors import InputError
from logmark.cli.column_selection import listed
from logmark.cli.commands.network.answers import load_network
from logmark.cli.options import Names
from logmark.cli.output import say
from logmark.cli.result_files import check_outputs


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
