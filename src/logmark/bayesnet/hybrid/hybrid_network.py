"""The public network of discrete and continuous nodes."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing
from logmark._core.frames.columns import Column, as_table
from logmark._core.frames.scalars import is_missing
from logmark._core.progress import Progress
from logmark._core.validation import generator
from logmark.bayesnet.cpt import cell_frame
from logmark.bayesnet.dag import Arc, Dag, read_arcs, read_names
from logmark.bayesnet.data.encoding import encode_all
from logmark.bayesnet.data.variables import Variable
from logmark.bayesnet.definition import by_node, check_some_nodes, node_columns
from logmark.bayesnet.hybrid import posteriors
from logmark.bayesnet.hybrid.mixed_rows import MixedRows, floats, training_rows
from logmark.bayesnet.hybrid.model import CLGModel
from logmark.bayesnet.hybrid.stochastic_em import HybridCases, compile_kernels, fit_parameters
from logmark.bayesnet.inference.queries import Evidence, check_sample_size, read_interventions
from logmark.bayesnet.network_graph import NetworkGraph
from logmark.bayesnet.structure.cases import case_weights
from logmark.bayesnet.structure.structure_learner import StructureLearner

if TYPE_CHECKING:
    import polars as pl


class HybridNetwork(NetworkGraph):
    """A conditional linear Gaussian network (Lauritzen and Wermuth, 1989).

    Use it for measurements whose effects are roughly linear, which bins would blur. A continuous node is
    normal about a linear function of its continuous parents, with one such regression for each combination
    of its discrete parents. A discrete node has a table, and only discrete parents.

    arcs: (parent, child) pairs. Without them, `fit` searches for the arcs.
    continuous, discrete: columns of that kind. Any other is continuous if it holds numbers, unless they are
        whole and have at most 12 values.

    In a frame, a null cell or a node without a column is unobserved. Answers are exact.

    >>> net = HybridNetwork([("x", "y")]).fit({"x": np.arange(20) / 4, "y": np.arange(20) / 2 + 1})
    >>> round(net.query("y", {"x": 3})["y"]["mean"], 3)
    7.0
    """

    def __init__(
        self,
        arcs: Iterable[Arc] | None = None,
        *,
        continuous: Iterable[str] = (),
        discrete: Iterable[str] = (),
    ) -> None:
        self._given_arcs = None if arcs is None else read_arcs(arcs)
        self._continuous, self._discrete = (
            read_names(continuous, "continuous"),
            read_names(discrete, "discrete"),
        )
        self._graph = Dag(self._given_arcs or [], ())
        self._variables: list[Variable] = []
        self._centres = np.empty(0)
        self._fitted: CLGModel | None = None

    @property
    def _dag(self) -> Dag:
        return self._graph

    @property
    def _model(self) -> CLGModel:
        if self._fitted is None:
            raise InputError("The network has no parameters yet: fit it first.")
        return self._fitted

    @property
    def states(self) -> dict[str, list[Any]]:
        """The states of each discrete node. The other nodes are continuous."""
        return {each.name: list(each.states) for each in self._variables}

    @property
    def n_parameters(self) -> int:
        if (model := self._fitted) is None:
            return 0
        free = sum(table.size - table.size // table.shape[-1] for table in model.tables)
        return free + sum(regression.size for regression in model.regressions)

    def _without_states(self) -> str:
        return "continuous" if self._fitted else "?"

    def fit(
        self,
        frame: Any,
        sample_weight: Any = None,
        *,
        random_state: Any = 0,
        progress: Progress = False,
        **search: Any,
    ) -> Self:
        """Learn the arcs unless they were given, and then the parameters. Every column becomes a node.

        sample_weight: how many cases each row stands for.
        search: the options of `learn_structure`, such as `method` and `tiers`. The score is "bic" or "aic".
        """
        learner, rng, given = StructureLearner(**search), generator(random_state), self._given_arcs
        if given is not None and search:
            raise InputError(f"The arcs are given, so there is no search for {listing(search)} to steer.")
        table = as_table(frame)
        in_arcs = [name for arc in given or () for name in arc]
        names, variables, data = training_rows(table, self._continuous, self._discrete, in_arcs)
        sizes = np.array([len(each.states) for each in variables], np.int64)
        weights, arcs = case_weights(sample_weight, len(table)), given
        _check_kinds(read_arcs(learner.required, "required") if arcs is None else arcs, names, len(sizes))
        if arcs is None:
            if learner.time_limit:
                compile_kernels(weights is not None)
            arcs = learner.search(names, HybridCases(data, sizes, weights, rng), rng, progress)
        model = fit_parameters(Dag(arcs, names), sizes, data, weights, rng, progress)
        self._graph = Dag(arcs, [name for name in table.names if name in model.dag.index])
        self._variables, self._centres, self._fitted = variables, data.centres, model
        return self

    def table(self, name: str) -> "pl.DataFrame":
        """A node's parameters to read. A discrete node's are as in `BayesianNetwork.table`.

        A continuous node has a row per combination of its discrete parents, with the "intercept", a slope
        under each continuous parent's name, and the residual standard deviation "std".
        """
        import polars as pl

        model, first = self._model, len(self._variables)
        if (node := model.dag.node(str(name))) < first:
            return cell_frame(
                [self._variables[each] for each in model.dag.families[node]], model.tables[node]
            )
        (discrete, continuous), regression = model.parents[node - first], model.regressions[node - first]
        deviations, intercepts, *slopes = flat = regression.reshape(-1, regression.shape[-1]).T
        intercepts = intercepts + self._centres[node - first] - self._centres[continuous] @ flat[2:]
        places = np.indices(regression.shape[:-1]).reshape(len(discrete), len(deviations))
        columns = [self._variables[each].decode(at) for each, at in zip(discrete, places, strict=True)]
        columns.append(pl.Series(self._unused("intercept"), intercepts))
        columns += [
            pl.Series(model.dag.names[first + n], own) for n, own in zip(continuous, slopes, strict=True)
        ]
        return pl.DataFrame(
            {each.name: each for each in (*columns, pl.Series(self._unused("std"), deviations))}
        )

    def _unused(self, label: str) -> str:
        return self._unused(label + "_") if label in self._graph.index else label

    def log_likelihood(self, frame: Any) -> Array:
        """The natural logarithm of the density of each row's observed cells. Low means unusual."""
        return posteriors.log_likelihoods(self._model, self._frame_rows(frame))

    def predict_proba(self, frame: Any, target: str) -> Array:
        """A discrete target's posterior for each row, with columns in the order of `states[target]`."""
        if (node := self._model.dag.node(target := str(target))) >= len(self._variables):
            raise InputError(f"{target!r} is continuous, and has no states: use predict.")
        return posteriors.discrete_posteriors(self._model, self._frame_rows(frame, target), node)

    def predict(self, frame: Any, target: str, *, return_std: bool = False) -> Any:
        """For each row, a discrete target's likeliest state or a continuous one's mean, as a Polars series.

        The target's own column, if the frame has one, is not used.
        return_std: give the mean and the standard deviation of a continuous target.
        """
        import polars as pl

        if (node := self._model.dag.node(target := str(target))) < len(self._variables):
            if return_std:
                raise InputError(f"{target!r} is discrete, and has no standard deviation: use predict_proba.")
            return self._variables[node].decode(self.predict_proba(frame, target).argmax(axis=1))
        means, variances = posteriors.continuous_posteriors(
            self._model, self._frame_rows(frame, target), node
        )
        found = pl.Series(target, means)
        return (found, pl.Series("std", np.sqrt(variances))) if return_std else found

    def query(
        self, targets: str | Iterable[str] | None = None, evidence: Evidence = None, *, do: Evidence = None
    ) -> dict[str, dict[Any, float]]:
        """Each target's posterior: by state, or for a continuous one its "mean" and "std".

        `evidence` and `do` map nodes to a state or a number, as in `BayesianNetwork.query`.
        """
        seen = {
            name: value for name, value in by_node(evidence, "evidence").items() if not _is_gap(name, value)
        }
        imposed = read_interventions(do, seen)
        model, case = self._model.with_interventions(imposed), self._case(seen | imposed, 1)
        names = self.nodes if targets is None else read_names(targets, "targets")
        return {name: self._posterior(model, case, model.dag.node(name)) for name in names}

    def _posterior(self, model: CLGModel, case: MixedRows, node: int) -> dict[Any, float]:
        if node < len(self._variables):
            states, code = self._variables[node].states, case.codes[node, 0]
            found = (
                posteriors.discrete_posteriors(model, case, node)[0]
                if code < 0
                else np.eye(len(states))[code]
            )
            return dict(zip(states, found.tolist(), strict=True))
        means, variances = case.column(node - len(self._variables)), np.zeros(1)
        if np.isnan(means[0]):
            means, variances = posteriors.continuous_posteriors(model, case, node)
        return {"mean": float(means[0]), "std": float(np.sqrt(variances[0]))}

    def sample(self, n: int, random_state: Any = None, *, do: Evidence = None) -> "pl.DataFrame":
        """Independent rows from the network, after any interventions."""
        import polars as pl

        imposed, dag = read_interventions(do, ()), self._model.dag
        start = self._case(
            imposed, check_sample_size(n, 4 * len(dag.names))
        )  # a value is as large as 4 codes
        codes, values = posteriors.sample(
            self._model, start, list(map(dag.node, imposed)), generator(random_state)
        )
        columns = [*map(Variable.decode, self._variables, codes), *map(pl.Series, values)]
        return pl.DataFrame({name: columns[dag.index[name]] for name in self.nodes})

    def _frame_rows(self, frame: Any, without: str | None = None) -> MixedRows:
        names, first = self._model.dag.names, len(self._variables)
        columns, rows = node_columns(frame, self._graph.index)
        check_some_nodes(columns, self._graph.index)
        columns = {name: column for name, column in columns.items() if name != without}
        codes = np.full((first, rows), -1, np.int16)
        given = [node for node in range(first) if names[node] in columns]
        found = encode_all(
            [columns[names[node]] for node in given], [self._variables[node] for node in given]
        )
        for node, own in zip(given, found, strict=True):
            codes[node] = own

        @cache
        def column(node: int) -> Array:
            name = names[first + node]
            return floats(columns[name]) if name in columns else np.broadcast_to(np.nan, rows)

        return MixedRows(codes, column, self._centres, names[first:])

    def _case(self, cells: Mapping[str, Any], rows: int) -> MixedRows:
        """So many copies of one row."""
        codes, numbers = np.full(len(self._variables), -1, np.int16), np.full(len(self._centres), np.nan)
        for name, value in cells.items():
            if (node := self._model.dag.node(name)) < len(codes):
                codes[node] = self._variables[node].observed_code(value)
            else:
                numbers[node - len(codes)] = number = Column(name, np.array([value], object)).numbers()[0]
                if np.isnan(number):
                    raise InputError(f"{name!r} is continuous and needs a number, not {value!r}.")
        repeated = np.broadcast_to(codes[:, None], (len(codes), rows))
        columns = np.broadcast_to(numbers[:, None], (len(numbers), rows))
        return MixedRows(repeated, columns.__getitem__, self._centres, self._model.dag.names[len(codes) :])

    def __getstate__(self) -> dict[str, Any]:
        settings = {
            "given_arcs": self._given_arcs,
            "continuous": self._continuous,
            "discrete": self._discrete,
        }
        if (model := self._fitted) is None:
            return settings
        graph = {"nodes": self.nodes, "arcs": self.arcs, "variables": self._variables}
        return (
            settings
            | graph
            | {"centres": self._centres, "tables": model.tables, "regressions": model.regressions}
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        HybridNetwork.__init__(
            self, state["given_arcs"], continuous=state["continuous"], discrete=state["discrete"]
        )
        if "nodes" in state:
            self._graph = Dag(state["arcs"], state["nodes"])
            self._variables, self._centres = state["variables"], state["centres"]
            dag = Dag(state["arcs"], [*self.states, *self.nodes])
            self._fitted = model = CLGModel(dag, state["tables"], state["regressions"])
            sizes = [len(each.states) for each in self._variables]
            if sizes != model.sizes.tolist() or self._centres.shape != model.order.shape:
                raise InputError("The network's parameters do not fit its nodes.")


def _is_gap(name: str, value: Any) -> bool:
    if not value.__hash__:
        raise InputError(f"A hybrid network takes no soft evidence: give {name!r} one value, not {value!r}.")
    return is_missing(value)


def _check_kinds(arcs: list[Arc], names: list[str], discrete_nodes: int) -> None:
    discrete, continuous = set(names[:discrete_nodes]), set(names[discrete_nodes:])
    for parent, child in arcs:
        if parent in continuous and child in discrete:
            raise InputError(
                f"The discrete {child!r} cannot have the continuous parent {parent!r}. Reverse the arc, name "
                f"{child!r} in `continuous` if it is a number, or use a BayesianNetwork, which bins."
            )
