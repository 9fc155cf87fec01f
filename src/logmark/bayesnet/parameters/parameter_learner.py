"""Parameter learning: from a frame to a network's variables, counts and tables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing, warn
from logmark._core.estimators import read_weights, unchanged_on_failure
from logmark._core.frames.columns import Column
from logmark._core.progress import Progress
from logmark._core.validation import check_float, check_int, generator
from logmark.bayesnet.cpt import table_shape
from logmark.bayesnet.dag import read_names
from logmark.bayesnet.data.encoding import Bins, check_bins, discover_each, encode
from logmark.bayesnet.data.new_states import extend_states
from logmark.bayesnet.data.variables import Variable, check_size
from logmark.bayesnet.definition import NetworkDefinition
from logmark.bayesnet.parameters.em import CPTEstimator
from logmark.bayesnet.parameters.priors import MARGINAL_ROWS, Prior, is_marginal, pseudo_counts

MAX_ITER = 200
TOLERANCE = 1e-5
# With fewer rows than this, the outer bins have none of their own.
ROWS_FOR_BINS = 30


@dataclass
class ParameterLearner:
    """Carries out `fit` and `partial_fit` of a `BayesianNetwork`, by changing its definition."""

    model: NetworkDefinition
    prior: Prior
    equivalent_sample_size: float
    bins: Bins
    memory_limit: float

    def fit(
        self,
        frame: Any,
        sample_weight: Any,
        keep: Iterable[str],
        max_iter: int,
        tol: float,
        random_state: Any,
        n_jobs: int | None,
        progress: Progress,
    ) -> None:
        columns, rows = self.model.columns(frame)
        if not rows:
            raise InputError("The data has no rows.")
        with unchanged_on_failure(self.model):
            fixed = self._kept_tables(keep)
            if self.model.takes_all_columns:
                self.model.set_nodes([*columns, *self.model.declared, *fixed])
            codes = self._discover(columns, rows, self._frozen_variables(fixed))
            self.model.counts, self.model.written = {}, []
            self._learn(codes, sample_weight, fixed, max_iter, tol, random_state, n_jobs, progress)

    def partial_fit(
        self, frame: Any, sample_weight: Any, keep: Iterable[str], trust: float, n_jobs: int | None
    ) -> None:
        check_float("trust", trust, 0)
        columns, rows = self.model.columns(frame)
        if not self.model.tables:
            self.fit(frame, sample_weight, keep, MAX_ITER, TOLERANCE, 0, n_jobs, False)
            binned = [name for name, each in self.model.variables.items() if each.cuts is not None]
            if rows < ROWS_FOR_BINS and isinstance(self.bins, int) and binned:
                warn(f"Only {rows} rows set the bins of {listing(binned)}; start with more, or give cuts.")
            return
        with unchanged_on_failure(self.model):
            fixed = self._kept_tables(keep)
            written = {
                name: trust * table - self._prior(name)
                for name, table in self.model.tables.items()
                if name not in self.model.counts
            }
            self.model.counts = self.model.counts | written
            self.model.written = list(dict.fromkeys([*self.model.written, *written]))
            if len(self.model.variables) < len(self.model.parents):  # only some tables were written
                self._discover(columns, rows, self.model.variables)
            held = self._frozen_variables(fixed)
            for name, column in columns.items():
                if name in self.model.index and name not in held:
                    self._change_states(*extend_states(self.model.variables[name], column, self.bins))
            self._learn(self.model.encode(columns, rows), sample_weight, fixed, n_jobs=n_jobs)

    def fit_coded(self, variables: list[Variable], codes: Array, n_jobs: int | None) -> CPTEstimator:
        """A first fit, on columns that are already coded in the order of the nodes."""
        self.model.variables = {variable.name: variable for variable in variables}
        return self._learn(codes, None, {}, n_jobs=n_jobs)

    def _kept_tables(self, keep: Iterable[str]) -> dict[str, Array]:
        names = read_names(keep, "keep")
        if absent := [name for name in names if name not in self.model.tables]:
            raise InputError(f"There is no table to keep for {listing(absent)}.")
        return {name: self.model.tables[name] for name in names}

    def _frozen_variables(self, kept: Iterable[str]) -> dict[str, Variable]:
        """The variables that data may not change: those declared, and those of the kept tables."""
        declared = {name: self.model.variables[name] for name in self.model.declared}
        return declared | {each.name: each for name in kept for each in self.model.family(name)}

    def _discover(self, columns: dict[str, Column], rows: int, known: dict[str, Variable]) -> Array:
        """Find the states that are not known from the columns, and return the codes."""
        check_bins(self.bins, list(self.model.parents))
        absent = [name for name in self.model.parents if name not in columns and name not in known]
        if absent or self.model.index.keys().isdisjoint(columns):
            raise InputError(
                f"The data lacks the columns {listing(absent or self.model.parents)}; "
                f"it has {listing(columns)}. To make a node hidden, declare its states."
            )
        codes = np.empty((len(self.model.index), rows), np.int16)
        self.model.variables = dict(known)
        for name, variable in known.items():
            codes[self.model.index[name]] = encode(columns[name], variable) if name in columns else -1
        for variable, own in discover_each(
            [columns[name] for name in self.model.index if name not in known], self.bins
        ):
            check_size(variable.name, len(variable.states))
            self.model.variables[variable.name] = variable
            codes[self.model.index[variable.name]] = own
        return codes

    def _change_states(self, variable: Variable, places: list[int]) -> None:
        """Give a node other states, and move the counts of each old one to its place among them."""
        name = variable.name
        if variable is self.model.variables[name]:
            return
        self.model.variables = self.model.variables | {name: variable}
        for child, parents in self.model.parents.items():
            if child in self.model.counts and (name == child or name in parents):
                axis = (*parents, child).index(name)
                counts = np.zeros(table_shape(self.model.family(child)))
                np.add.at(
                    np.moveaxis(counts, axis, 0), places, np.moveaxis(self.model.counts[child], axis, 0)
                )
                self.model.counts = self.model.counts | {child: counts}

    def _prior(self, name: str) -> Array:
        return pseudo_counts(
            self.prior, self.equivalent_sample_size, name, table_shape(self.model.family(name))
        )

    def _learn(
        self,
        codes: Array,
        sample_weight: Any,
        fixed: dict[str, Array],
        max_iter: int = MAX_ITER,
        tol: float = TOLERANCE,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: Progress = False,
    ) -> CPTEstimator:
        """Add the counts of codes[node, row] to those held, and estimate the tables that are not `fixed`."""
        names = list(self.model.parents)
        for name in self.prior if isinstance(self.prior, Mapping) else ():
            self.model.node(name)
        weights = None if sample_weight is None else read_weights(sample_weight, codes.shape[1])
        earlier = self.model.counts
        base = [
            np.maximum(self._prior(name) + earlier[name], 0) if name in earlier else self._prior(name)
            for name in names
        ]
        written = set(self.model.written)  # such a table is its own prior
        estimator = CPTEstimator(
            names=names,
            families=self.model.families,
            order=self.model.order,
            base=base,
            shrinkage=[
                MARGINAL_ROWS * (is_marginal(self.prior, name) and name not in written) for name in names
            ],
            fixed={self.model.index[name]: table for name, table in fixed.items()},
            max_iter=check_int("max_iter", max_iter, 1),
            tol=check_float("tol", tol, 0),
            memory_limit=self.memory_limit,
            n_jobs=n_jobs,
            progress=progress,
        )
        added = estimator.counts(
            codes, weights, generator(random_state), fresh=len(self.model.counts) < len(names)
        )
        self.model.replace_tables(dict(zip(names, estimator.tables(added), strict=True)))
        self.model.counts = earlier | {
            name: earlier.get(name, 0.0) + new
            for name, new in zip(names, added, strict=True)
            if name not in fixed
        }
        return estimator
