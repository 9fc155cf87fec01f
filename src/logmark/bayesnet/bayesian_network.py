"""The public network, which hands learning, inference and files to the modules that do them."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from logmark._core.arrays import Array
from logmark._core.atomic import PathLike
from logmark._core.errors import listing, warn
from logmark._core.frames.columns import as_table
from logmark._core.frames.scalars import is_missing
from logmark._core.progress import Progress
from logmark._core.validation import check_float
from logmark.bayesnet import formats
from logmark.bayesnet.cpt import read_table
from logmark.bayesnet.dag import Arc, Dag, read_arcs, read_names
from logmark.bayesnet.data.encoding import DEFAULT_BINS, Bins
from logmark.bayesnet.data.variables import declared
from logmark.bayesnet.definition import NetworkDefinition, by_node
from logmark.bayesnet.inference.batch import BatchEngine
from logmark.bayesnet.inference.exact import MEMORY_LIMIT
from logmark.bayesnet.inference.queries import SAMPLES, Evidence, QueryEngine
from logmark.bayesnet.network_graph import NetworkGraph
from logmark.bayesnet.parameters.parameter_learner import MAX_ITER, TOLERANCE, ParameterLearner
from logmark.bayesnet.parameters.priors import MARGINAL, Prior

if TYPE_CHECKING:
    import polars as pl

SETTINGS = ("prior", "equivalent_sample_size", "bins", "memory_limit")
SAVED_PARTS = ("arcs", "variables", "declared", "takes_all_columns", "tables", "counts", "written")


class BayesianNetwork(NetworkGraph):
    """A discrete Bayesian network with named nodes and states.

    Use it to ask about any node given any others, when what is observed differs from row to row.

    arcs: (parent, child) pairs.
    states: node -> its states, or their number. Those of other nodes are found by `fit`.
    tables: node -> its table, as for `set_table`.
    nodes: the nodes, besides those that arcs and states name. Without it, `fit` makes a node of every column.
    prior: "bdeu" spreads `equivalent_sample_size` over each table. "marginal" also gives each row two
        cases, shared out as the node's own states are, so that a rare state stays rare. A number is the
        pseudo-count in each cell, 0 for maximum likelihood. A mapping gives nodes one of these, or an array.
    bins: how many bins a numeric column gets, or a mapping from column to a number of bins or to its cuts.
        None makes each value a state.
    memory_limit: the bytes that exact inference may use per thread. A larger job is refused beforehand.

    Evidence maps a node to its state. None is unobserved, and a binned node takes a number. A mapping from
    states to likelihoods, in place of a state, is soft evidence. `do` maps nodes to states that are imposed
    from outside, as in an experiment. The arcs into those are cut, so they say nothing of their causes.

    In a frame, a null cell or a node without a column is unobserved, and other columns are ignored. Methods
    that answer for each row take:
    codes: the columns hold positions in `states`, with -1 for unobserved, rather than the states themselves.
    impossible: "error" names the first row whose evidence is impossible; "nan" gives NaN or null for it.

    >>> tables = {"rain": [0.8, 0.2], "wet": {"no": [0.9, 0.1], "yes": [0.1, 0.9]}}
    >>> net = BayesianNetwork([("rain", "wet")], {"rain": ["no", "yes"], "wet": ["no", "yes"]}, tables)
    >>> round(net.query("rain", {"wet": "yes"})["rain"]["yes"], 3)
    0.692
    """

    def __init__(
        self,
        arcs: Iterable[Arc] = (),
        states: Mapping[str, Any] | None = None,
        tables: Mapping[str, Any] | None = None,
        *,
        nodes: Iterable[str] | None = None,
        prior: Prior = MARGINAL,
        equivalent_sample_size: float = 1.0,
        bins: Bins = DEFAULT_BINS,
        memory_limit: float = MEMORY_LIMIT,
    ) -> None:
        self.prior: Prior = by_node(prior, "prior") if isinstance(prior, Mapping) else prior
        self.bins: Bins = by_node(bins, "bins") if isinstance(bins, Mapping) else bins
        self.equivalent_sample_size = equivalent_sample_size
        self.memory_limit = check_float("memory_limit", memory_limit, 1)
        variables = {name: declared(name, own) for name, own in by_node(states, "states").items()}
        self._definition = NetworkDefinition(
            read_arcs(arcs),
            [*read_names(nodes, "nodes"), *variables],
            variables,
            declared=list(variables),
            takes_all_columns=nodes is None and (tables is None or not len(tables)),
        )
        for name, table in by_node(tables, "tables").items():
            self.set_table(name, table)

    @classmethod
    def learn(cls, frame: Any, *, prior: Prior = MARGINAL, bins: Bins = DEFAULT_BINS, **options: Any) -> Self:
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
        weights = options.get("sample_weight")
        return network.fit(
            frame, weights, n_jobs=options.get("n_jobs"), progress=options.get("progress", False)
        )

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """Read a .bif, .xmlbif (or .xml) or Hugin .net file, gzipped if its name ends with .gz."""
        builder = formats.read(path)
        arcs = [(parent.name, name) for name in builder.variables for parent in builder.families[name][:-1]]
        network = cls(arcs, nodes=list(builder.variables))
        network._definition.variables, network._definition.declared = (
            builder.variables,
            list(builder.variables),
        )
        network._definition.replace_tables(builder.tables)
        return network

    @property
    def _dag(self) -> Dag:
        return self._definition.dag

    @property
    def states(self) -> dict[str, list[Any]]:
        variables = self._definition.variables
        return {name: list(variables[name].states) for name in self.nodes if name in variables}

    @property
    def cuts(self) -> dict[str, list[float]]:
        """For each binned node, the exact cuts between its states. A cut belongs to the bin above it."""
        variables = self._definition.variables
        return {name: list(each.cuts) for name, each in variables.items() if each.cuts is not None}

    @property
    def tables(self) -> dict[str, Array]:
        """Read-only tables, with an axis per parent and the node's own states last."""
        return {name: np.broadcast_to(table, table.shape) for name, table in self._definition.tables.items()}

    @property
    def n_parameters(self) -> int:
        """The number of free probabilities."""
        return sum(table.size - table.size // table.shape[-1] for table in self._definition.tables.values())

    def set_table(self, name: str, table: Any) -> None:
        """Write a node's table: an array as in `tables`, its rows in that order, or a mapping of rows.

        A mapping's keys are the parent's states, or tuples of the parents' states. A row is a list or a
        mapping from state to probability.
        """
        self._definition.set_table(name, table)

    def table(self, name: str) -> "pl.DataFrame":
        """A node's table to read: a row per cell, with a column per parent, the node, and "probability"."""
        return self._definition.table(name)

    def fit(
        self,
        frame: Any,
        sample_weight: Any = None,
        *,
        keep: Iterable[str] = (),
        max_iter: int = MAX_ITER,
        tol: float = TOLERANCE,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: Progress = False,
    ) -> Self:
        """Learn the tables afresh, by counting, or by EM if cells are missing.

        A node with declared states and no column is hidden; its tables start at random.
        keep: nodes whose present tables stay as they are.
        tol: EM stops when a round gains less than this in log-likelihood per incomplete row.
        """
        self._learner().fit(frame, sample_weight, keep, max_iter, tol, random_state, n_jobs, progress)
        return self

    def partial_fit(
        self,
        frame: Any,
        sample_weight: Any = None,
        *,
        keep: Iterable[str] = (),
        trust: float = 10.0,
        n_jobs: int | None = None,
    ) -> Self:
        """Add rows to those seen so far. Complete rows give the same tables as one `fit` on all of them.

        New states are added unless the states were declared; bins stay as they were first cut.
        trust: a table that was read or written by hand counts as this many rows per row of the table.
        """
        self._learner().partial_fit(frame, sample_weight, keep, trust, n_jobs)
        return self

    def query(
        self,
        targets: str | Iterable[str] | None = None,
        evidence: Evidence = None,
        *,
        do: Evidence = None,
        method: str = "auto",
        samples: int = SAMPLES,
        random_state: Any = None,
    ) -> dict[str, dict[Any, float]]:
        """The posterior of each target, by default of every node: {"A": {"no": 0.2, "yes": 0.8}}.

        method: "auto" takes the cheaper of "junction_tree" and "elimination", which are exact.
            "sampling" estimates by likelihood weighting, for networks too large for those.
        """
        return self._queries(do).query(targets, evidence, method, samples, random_state)

    def joint(
        self,
        targets: Iterable[str],
        evidence: Evidence = None,
        *,
        do: Evidence = None,
        method: str = "auto",
        samples: int = SAMPLES,
        random_state: Any = None,
    ) -> "pl.DataFrame":
        """The joint posterior of several nodes: a row per combination of states, with its "probability"."""
        return self._queries(do).joint(targets, evidence, method, samples, random_state)

    def evidence_probability(
        self,
        evidence: Evidence,
        *,
        log: bool = False,
        method: str = "auto",
        samples: int = SAMPLES,
        random_state: Any = None,
    ) -> float:
        """The probability of the evidence, which is 0 if it is impossible. Its `log` never underflows."""
        return self._queries().evidence_probability(evidence, log, method, samples, random_state)

    def most_probable(self, evidence: Evidence = None, *, do: Evidence = None) -> dict[str, Any]:
        """The most probable explanation: the likeliest joint state of all unobserved nodes."""
        return self._queries(do).most_probable(evidence)

    def explain(
        self, target: str, evidence: Evidence, state: Any = None, *, do: Evidence = None
    ) -> "pl.DataFrame":
        """How much each observation moved the probability of a target's state, by default its likeliest.

        There is a row per observation, strongest first: the `probability` given all evidence, the probability
        `without` that observation, the `change` between them, and the same change in natural `log_odds`.
        """
        return self._queries(do).explain(target, evidence, state)

    def sample(
        self, n: int, random_state: Any = None, *, evidence: Evidence = None, do: Evidence = None
    ) -> "pl.DataFrame":
        """Independent rows from the network, or from its exact posterior given evidence."""
        return self._queries(do).sample(n, random_state, evidence)

    def predict_proba(
        self,
        frame: Any,
        target: str,
        *,
        codes: bool = False,
        impossible: str = "error",
        method: str = "auto",
        samples: int = 10_000,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> Array:
        """The target's posterior for each row, with columns in the order of `states[target]`.

        The target's own column, if the frame has one, is not used. `method` is as in `query`.
        """
        return self._batches().predict_proba(
            frame, target, codes, impossible, method, samples, random_state, n_jobs
        )

    def predict(self, frame: Any, target: str, **options: Any) -> "pl.Series":
        """The target's likeliest state for each row, with the options of `predict_proba`."""
        posteriors = self.predict_proba(frame, target, **options)
        best = np.where(np.isnan(posteriors[:, 0]), -1, posteriors.argmax(axis=1))
        return self._definition.variables[str(target)].decode(best)

    def log_likelihood(
        self, frame: Any, *, codes: bool = False, impossible: str = "error", n_jobs: int | None = None
    ) -> Array:
        """The natural logarithm of the probability of each row's observed cells. Low means unusual."""
        return self._batches().log_likelihood(frame, codes, impossible, n_jobs)

    def influence(
        self,
        frame: Any,
        target: str,
        state: Any,
        *,
        codes: bool = False,
        impossible: str = "error",
        n_jobs: int | None = None,
    ) -> "pl.DataFrame":
        """`explain` for many rows: how much each cell raised the log odds of the target's state.

        There is a column per observed node. A missing cell moved nothing, and gets 0.
        """
        return self._batches().influence(frame, target, state, codes, impossible, n_jobs)

    def impute(self, frame: Any, *, impossible: str = "error", n_jobs: int | None = None) -> "pl.DataFrame":
        """The frame with each row's missing cells filled in by their most probable explanation.

        A binned numeric column gets the bin's median. Nodes without a column are added.
        """
        return self._batches().impute(frame, impossible, n_jobs)

    def write(self, path: PathLike) -> None:
        """Write a .bif or .xmlbif (or .xml) file, gzipped if its name ends with .gz.

        These formats hold states as text, and no counts; `logmark.save` keeps everything.
        """
        packed = self._definition.packed()
        variables = [self._definition.variables[name] for name in self.nodes]
        formats.write(
            path, [[variables[node] for node in family] for family in packed.families], packed.tables
        )

    def _learner(self) -> ParameterLearner:
        return ParameterLearner(
            self._definition, self.prior, self.equivalent_sample_size, self.bins, self.memory_limit
        )

    def _queries(self, do: Evidence = None) -> QueryEngine:
        return QueryEngine(self._definition, self.memory_limit, do)

    def _batches(self) -> BatchEngine:
        return BatchEngine(self._definition, self.memory_limit)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in (*SETTINGS, "nodes")}
        return state | {name: getattr(self._definition, name) for name in SAVED_PARTS}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state[name] for name in SETTINGS})
        self._definition = NetworkDefinition(
            state["arcs"], state["nodes"], state["variables"], state["declared"], state["takes_all_columns"]
        )
        # Kernels trust the shapes, so a file's tables are checked like any others.
        family = self._definition.family
        self._definition.replace_tables(
            {name: read_table(table, family(name)) for name, table in state["tables"].items()}
        )
        self._definition.counts, self._definition.written = state["counts"], state["written"]
