"""The public network."""

from pathlib import Path
from typing import Any, Self

from logmark._core.atomic import PathLike, replacing
from logmark._core.errors import InputError, listing, warn
from logmark._core.frames.columns import as_table, is_missing
from logmark.bayesnet import drawing, formats
from logmark.bayesnet.dag import read_names
from logmark.bayesnet.data.encoding import DEFAULT_BINS, Bins
from logmark.bayesnet.inference.batch import Batches
from logmark.bayesnet.parameters.em import Prior
from logmark.bayesnet.parameters.parameter_learner import Fitting

SUMMARY_NODES = 40


class BayesianNetwork(Fitting, Batches):
    """A discrete Bayesian network with named nodes and states.

    Use it to ask about any node given any others, when what is observed differs from row to row.

    arcs: (parent, child) pairs.
    states: node -> its states, or their number. Those of other nodes are found by `fit`.
    tables: node -> its table, as for `set_table`.
    nodes: the nodes, besides those that arcs and states name. Without it, `fit` makes a node of every column.
    prior: the imaginary count in each cell (0 for maximum likelihood), "bdeu" to spread
        `equivalent_sample_size` over each table, or a mapping from node to either, or to an array.
    bins: how many bins a numeric column gets, or a mapping from column to a number of bins or to its cuts.
        None makes each value a state.
    memory_limit: the bytes that exact inference may use per thread. A larger job is refused beforehand.

    >>> tables = {"rain": [0.8, 0.2], "wet": {"no": [0.9, 0.1], "yes": [0.1, 0.9]}}
    >>> net = BayesianNetwork([("rain", "wet")], {"rain": ["no", "yes"], "wet": ["no", "yes"]}, tables)
    >>> round(net.query("rain", {"wet": "yes"})["rain"]["yes"], 3)
    0.692
    """

    @classmethod
    def learn(cls, frame: Any, *, prior: Prior = 1.0, bins: Bins = DEFAULT_BINS, **options: Any) -> Self:
        """Learn the arcs, with the options of `learn_structure`, and then the tables."""
        from logmark.bayesnet.structure.structure_learner import learn_structure

        arcs = learn_structure(frame, bins=bins, **options)
        size = options.get("equivalent_sample_size", 1.0)
        table = as_table(frame)
        empty = [column.name for column in table.columns if all(map(is_missing, column.values))]
        if empty:
            warn(f"Left out the empty columns {listing(empty)}.")
        nodes = [name for name in table.names if name not in empty]
        network = cls(arcs, nodes=nodes, prior=prior, equivalent_sample_size=size, bins=bins)
        return network.fit(frame, n_jobs=options.get("n_jobs"), progress=options.get("progress", False))

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """Read a .bif, .xmlbif (or .xml) or Hugin .net file, gzipped if its name ends with .gz."""
        parts = formats.read(path)
        arcs = [(parent.name, name) for name in parts.variables for parent in parts.families[name][:-1]]
        network = cls(arcs, nodes=list(parts.variables))
        network._variables, network._tables = parts.variables, parts.tables
        network._declared = list(parts.variables)
        return network

    def write(self, path: PathLike) -> None:
        """Write a .bif or .xmlbif (or .xml) file, gzipped if its name ends with .gz.

        These formats hold states as text, and no counts; `logmark.save` keeps everything.
        """
        tables = self._ready().tables
        variables = [self._variables[name] for name in self._parents]
        formats.write(path, [[variables[node] for node in family] for family in self._families], tables)

    def to_svg(self, highlight: Any = ()) -> str:
        """A drawing in the surrounding text's colour, with the nodes in `highlight` set off."""
        marked = read_names(highlight, "highlight")
        for name in marked:
            self._node(name)
        return drawing.svg(self._parents, self.states, marked)

    def to_dot(self) -> str:
        """The graph in Graphviz's language."""
        return drawing.dot(self._parents)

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
        size = f"{len(self._parents)} nodes, {len(self._arcs)} arcs, {self.n_parameters:,} parameters"
        return f"<BayesianNetwork: {size}>"

    def summary(self) -> str:
        """The network's size, and each node's states and parents."""
        lines = [repr(self)[1:-1]]
        states = self.states
        for name, parents in list(self._parents.items())[:SUMMARY_NODES]:
            own = [str(state) for state in states.get(name, "?")]
            shown = ", ".join(own if len(own) <= 7 else [*own[:5], f"and {len(own) - 5} more"])
            lines.append(f"  {name} ({shown})" + (f" <- {', '.join(parents)}" if parents else ""))
        if len(self._parents) > SUMMARY_NODES:
            lines.append(f"  and {len(self._parents) - SUMMARY_NODES} more nodes")
        return "\n".join(lines)
