"""Learning a network's tables from rows."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing, warn
from logmark._core.estimators import read_weights, unchanged_on_failure
from logmark._core.frames.columns import Column
from logmark._core.progress import Progress
from logmark._core.validation import check_float, check_int, generator
from logmark.bayesnet.cpt import table_shape
from logmark.bayesnet.dag import read_names
from logmark.bayesnet.data.encoding import check_bins, discover_each, encode
from logmark.bayesnet.data.new_states import extended
from logmark.bayesnet.data.variables import Variable, check_size
from logmark.bayesnet.definition import Model
from logmark.bayesnet.parameters.em import Estimation, pseudo_counts

MAX_ITER = 200
TOLERANCE = 1e-5
# With fewer rows than this, the outer bins have none of their own.
ROWS_FOR_BINS = 30


class Fitting(Model):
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
        columns, rows = self._columns(frame)
        if not rows:
            raise InputError("The data has no rows.")
        with unchanged_on_failure(self):
            fixed = self._kept(keep)
            if self._open:
                self._arrange([*columns, *self._declared, *fixed])
            codes = self._discover(columns, rows, self._settled(fixed))
            self._counts = {}
            self._learn(codes, sample_weight, fixed, max_iter, tol, random_state, n_jobs, progress)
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
        check_float("trust", trust, 0)
        columns, rows = self._columns(frame)
        if not self._tables:
            self.fit(frame, sample_weight, keep=keep, n_jobs=n_jobs)
            if rows < ROWS_FOR_BINS and isinstance(self.bins, int) and self.cuts:
                warn(f"Only {rows} rows set the bins of {listing(self.cuts)}; start with more, or give cuts.")
            return self
        with unchanged_on_failure(self):
            fixed = self._kept(keep)
            written = {
                name: trust * table - self._prior(name)
                for name, table in self._tables.items()
                if name not in self._counts
            }
            self._counts = self._counts | written
            if len(self._variables) < len(self._parents):  # only some tables were written
                self._discover(columns, rows, self._variables)
            held = self._settled(fixed)
            for name, column in columns.items():
                if name in self._index and name not in held:
                    self._restate(*extended(self._variables[name], column, self.bins))
            self._learn(self._encode(columns, rows), sample_weight, fixed, n_jobs=n_jobs)
        return self

    def _fit_coded(self, variables: list[Variable], codes: Array, n_jobs: int | None) -> Self:
        """A first fit, on columns that are already coded in the order of the nodes."""
        self._variables = {variable.name: variable for variable in variables}
        self._learn(codes, None, {}, n_jobs=n_jobs)
        return self

    def _kept(self, keep: Iterable[str]) -> dict[str, Array]:
        names = read_names(keep, "keep")
        if absent := [name for name in names if name not in self._tables]:
            raise InputError(f"There is no table to keep for {listing(absent)}.")
        return {name: self._tables[name] for name in names}

    def _settled(self, kept: Iterable[str]) -> dict[str, Variable]:
        """The variables that data may not change: those declared, and those of the kept tables."""
        declared = {name: self._variables[name] for name in self._declared}
        return declared | {each.name: each for name in kept for each in self._family(name)}

    def _discover(self, columns: dict[str, Column], rows: int, known: dict[str, Variable]) -> Array:
        """Find the states that are not known from the columns, and return the codes."""
        check_bins(self.bins, self.nodes)
        absent = [name for name in self._parents if name not in columns and name not in known]
        if absent or self._index.keys().isdisjoint(columns):
            raise InputError(
                f"The data lacks the columns {listing(absent or self._parents)}; it has {listing(columns)}. "
                "To make a node hidden, declare its states."
            )
        codes = np.empty((len(self._index), rows), np.int16)
        self._variables = dict(known)
        for name, variable in known.items():
            codes[self._index[name]] = encode(columns[name], variable) if name in columns else -1
        for variable, own in discover_each(
            [columns[name] for name in self._index if name not in known], self.bins
        ):
            check_size(variable.name, len(variable.states))
            self._variables[variable.name], codes[self._index[variable.name]] = variable, own
        return codes

    def _restate(self, variable: Variable, places: list[int]) -> None:
        """Give a node other states, and move the counts of each old one to its place among them."""
        name = variable.name
        if variable is self._variables[name]:
            return
        self._variables = self._variables | {name: variable}
        for child, parents in self._parents.items():
            if child in self._counts and (name == child or name in parents):
                axis = (*parents, child).index(name)
                counts = np.zeros(table_shape(self._family(child)))
                np.add.at(np.moveaxis(counts, axis, 0), places, np.moveaxis(self._counts[child], axis, 0))
                self._counts = self._counts | {child: counts}

    def _prior(self, name: str) -> Array:
        return pseudo_counts(self.prior, self.equivalent_sample_size, name, table_shape(self._family(name)))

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
    ) -> None:
        names = self.nodes
        for name in self.prior if isinstance(self.prior, Mapping) else ():
            self._node(name)
        weights = None if sample_weight is None else read_weights(sample_weight, codes.shape[1])
        earlier = [self._counts.get(name, 0.0) for name in names]
        estimation = Estimation(
            names=names,
            families=self._families,
            order=self._order,
            base=[np.maximum(self._prior(name) + old, 0) for name, old in zip(names, earlier, strict=True)],
            fixed={self._index[name]: table for name, table in fixed.items()},
            max_iter=check_int("max_iter", max_iter, 1),
            tol=check_float("tol", tol, 0),
            memory_limit=self.memory_limit,
            n_jobs=n_jobs,
            progress=progress,
        )
        added = estimation.counts(
            codes, weights, generator(random_state), fresh=len(self._counts) < len(names)
        )
        self._tables = dict(zip(names, estimation.tables(added), strict=True))
        updated = zip(names, earlier, added, strict=True)
        self._counts = self._counts | {name: old + new for name, old, new in updated if name not in fixed}
        self._compiled = None
