"""What every network can say from its graph alone: parents, independences and drawings."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

from logmark._core.atomic import PathLike, replacing
from logmark._core.errors import InputError
from logmark.bayesnet import drawing
from logmark.bayesnet.dag import Arc, Dag, read_names
from logmark.bayesnet.independence import d_separated, markov_blanket

SUMMARY_NODES = 40


class NetworkGraph(ABC):
    """The base of `BayesianNetwork` and `HybridNetwork`."""

    @property
    @abstractmethod
    def _dag(self) -> Dag: ...

    @property
    @abstractmethod
    def states(self) -> dict[str, list[Any]]:
        """The states of each discrete node, where they are known."""

    @property
    @abstractmethod
    def n_parameters(self) -> int:
        """The number of free parameters."""

    @property
    def nodes(self) -> list[str]:
        return list(self._dag.parents)

    @property
    def arcs(self) -> list[Arc]:
        """The (parent, child) pairs."""
        return list(self._dag.arcs)

    @property
    def parents(self) -> Mapping[str, tuple[str, ...]]:
        """Each node's parents, in the order of the arcs, which is the order of its table's axes."""
        return MappingProxyType(self._dag.parents)

    def d_separated(
        self, first: str | Iterable[str], second: str | Iterable[str], given: str | Iterable[str] = ()
    ) -> bool:
        """Whether the arcs make two nodes, or two lists of nodes, independent once the `given` are known."""
        return d_separated(self._dag, first, second, given)

    def markov_blanket(self, name: str) -> list[str]:
        """A node's parents, children and children's other parents. Given those, no other node bears on it."""
        dag, name = self._dag, str(name)
        if (blanket := dag.blankets.get(name)) is None:
            blanket = dag.blankets[name] = [dag.names[node] for node in markov_blanket(dag, dag.node(name))]
        return blanket.copy()

    def to_svg(self, highlight: Any = ()) -> str:
        """A drawing in the surrounding text's colour, with the nodes in `highlight` set off."""
        marked = read_names(highlight, "highlight")
        for name in marked:
            self._dag.node(name)
        return drawing.svg(self.parents, self.states, marked)

    def to_dot(self) -> str:
        """The graph in Graphviz's language."""
        return drawing.dot(self._dag.parents)

    def draw(self, path: PathLike, highlight: Any = ()) -> None:
        """Write the drawing to an .svg file, or the graph to a .dot or .gv file."""
        ending = Path(path).suffix.lower()
        if ending not in (".svg", ".dot", ".gv"):
            raise InputError(f"Cannot tell the format of {path}: end its name with .svg or .dot.")
        text = self.to_svg(highlight) if ending == ".svg" else self.to_dot()
        with replacing(path) as temporary:
            temporary.write_text(text, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        size = f"{len(self.nodes)} nodes, {len(self.arcs)} arcs, {self.n_parameters:,} parameters"
        return f"<{type(self).__name__}: {size}>"

    def summary(self) -> str:
        """The network's size, and each node's states and parents."""
        lines = [repr(self)[1:-1]]
        states = self.states
        for name, parents in list(self.parents.items())[:SUMMARY_NODES]:
            own = [str(state) for state in states.get(name, [self._without_states()])]
            shown = ", ".join(own if len(own) <= 7 else [*own[:5], f"and {len(own) - 5} more"])
            lines.append(f"  {name} ({shown})" + (f" <- {', '.join(parents)}" if parents else ""))
        if len(self.parents) > SUMMARY_NODES:
            lines.append(f"  and {len(self.parents) - SUMMARY_NODES} more nodes")
        return "\n".join(lines)

    def _without_states(self) -> str:
        """What the summary says of a node that has no states."""
        return "?"
