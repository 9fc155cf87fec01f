"""The model for tables whose columns are of different kinds."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing, unknown
from logmark._core.progress import Progress
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.data.encoding import ObservationEncoding
from logmark.hmm.data.inputs import ObservedColumns
from logmark.hmm.estimators.arguments import N_INIT, N_ITER, TOL, check_prior, differs
from logmark.hmm.estimators.base import BaseHMM
from logmark.hmm.families import (
    Bernoulli,
    Categorical,
    Family,
    Gamma,
    Gaussian,
    LogNormal,
    NegativeBinomial,
    Poisson,
    StudentT,
    VonMises,
)
from logmark.hmm.families.counts import CountFamily
from logmark.hmm.families.product import Product, symbols_of

FAMILIES: dict[str, type[Family]] = {
    "gaussian": Gaussian,
    "poisson": Poisson,
    "categorical": Categorical,
    "bernoulli": Bernoulli,
    "gamma": Gamma,
    "lognormal": LogNormal,
    "von_mises": VonMises,
    "student_t": StudentT,
    "negative_binomial": NegativeBinomial,
}


class MixedHMM(BaseHMM):
    """A family for each column, independent given the state: for logs that mix numbers, counts and labels.

    families: a dict by column name or position, or a list in column order, of "gaussian", "student_t",
        "gamma", "lognormal", "von_mises", "poisson", "negative_binomial", "categorical", "bernoulli" or a
        `Family` subclass. A column left out is Gaussian if it holds numbers, Bernoulli if booleans, and
        otherwise categorical.
    handle_unknown: "error", or "missing" to take a symbol that training never showed as a missing cell.
    emissionprob_prior: the Dirichlet concentration for columns of symbols.
    min_covar: the least variance. By default it follows each column's scale.

    Learns `emissions_` ("e"), a dict of column name to family. `sample` returns a Polars frame.
    `BaseHMM` describes the other arguments.
    """

    _emission_attributes: ClassVar = {"e": "emissions_"}
    _other_attributes = ("handle_unknown",)

    def __init__(
        self,
        n_components: int = 1,
        families: Any = None,
        *,
        emissionprob_prior: float = 1.0,
        min_covar: float | None = None,
        startprob_prior: Any = None,
        transmat_prior: Any = 1.0,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = N_ITER,
        tol: float = TOL,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        n_init: int = N_INIT,
        left_to_right: bool = False,
        handle_unknown: str = "error",
        min_stay: int = 1,
        covariates: Any = None,
        by: str | None = None,
        n_jobs: int | None = None,
        progress: Progress = False,
    ) -> None:
        self._keep(locals())

    def _requested(self) -> dict[Any, type[Family]]:
        if not isinstance(self.families, Mapping | list | tuple | None):
            raise InputError(f"families must be a dict or a list, not {self.families!r}.")
        pairs = (
            self.families.items() if isinstance(self.families, Mapping) else enumerate(self.families or ())
        )
        return {key: _family_class(kind) for key, kind in pairs}

    def _symbol_columns(self) -> tuple[bool, Collection[Any] | None]:
        return True, [key for key, kind in self._requested().items() if issubclass(kind, Categorical)]

    def _new_encoding(self, found: ObservedColumns) -> ObservationEncoding:
        requested, symbols = self._requested(), {}
        for key in requested:
            if key not in found.names and key not in range(len(found.names)):
                raise unknown("column", key, found.names)
        for i, name in enumerate(found.names):
            kind = requested.get(name, requested.get(i, Categorical))
            if name in found.values and issubclass(kind, Categorical):
                symbols[i] = values = found.values[name]
                if kind is Bernoulli or _are_booleans(values):
                    symbols[i] = [False, True] if set(values) <= {0, 1} else values
                    if len(symbols[i]) != 2:
                        raise InputError(
                            f"A Bernoulli column has two values, but {name!r} has {listing(values)}."
                        )
        return replace(super()._new_encoding(found), symbols=dict(symbols))

    def _blank(self, stats: ColumnStats, encoding: ObservationEncoding) -> Family:
        requested, columns = self._requested(), dict[str, Family]()
        for i, name in enumerate(encoding.names):
            kind: Any = requested.get(name, requested.get(i))
            if (symbols := encoding.symbols.get(i)) is None:
                columns[name] = (kind or Gaussian).blank(self.n_components, stats.column(i))
            else:
                kind = kind or (Bernoulli if _are_booleans(symbols) else Categorical)
                columns[name] = kind.uniform(self.n_components, symbols)
        return Product(columns)

    def _family(self, values: dict[str, Any], states: int) -> Family:
        given = values["emissions_"]
        if not (isinstance(given, Mapping) and given and all(isinstance(f, Family) for f in given.values())):
            raise InputError("emissions_ must be a dict of column names to families.")
        columns = {name: family.checked(states, f"emissions_[{name!r}]") for name, family in given.items()}
        for name, family in columns.items():
            if family.shape != (states, 1):
                raise InputError(f"emissions_[{name!r}] must have {states} states and one column.")
        return Product(columns)

    def _encoding(self, family: Any) -> ObservationEncoding:
        names = list(family.columns)
        named = names != [f"x{i}" for i in range(len(names))] or "feature_names_in_" in self.__dict__
        return self._encoding_of(names, named, symbols_of(family))

    def _attributes(self, family: Any) -> dict[str, Any]:
        return {"emissions_": {name: replace(column) for name, column in family.columns.items()}}

    def _priors(self, family: Family) -> dict[str, Any]:
        prior = self.emissionprob_prior
        return {"symbols": check_prior("emissionprob_prior", prior, ())} if differs(prior, 1) else {}

    def _observations(self, drawn: Array, encoding: ObservationEncoding) -> Any:
        import polars as pl

        columns = []
        for i, name in enumerate(encoding.names):
            if i in encoding.symbols:
                symbols = pl.Series(name, list(encoding.symbols[i]), strict=False)
                columns.append(symbols.gather(drawn[:, i].astype(np.int64)))
            else:
                counts = isinstance(self.emissions_[name], CountFamily)
                columns.append(pl.Series(name, drawn[:, i].astype(np.int64 if counts else float)))
        return pl.DataFrame(columns)


def _are_booleans(values: Collection[Any]) -> bool:
    return all(isinstance(value, bool) for value in values)


def _family_class(kind: Any) -> type[Family]:
    if isinstance(kind, type) and issubclass(kind, Family):
        return kind
    if not isinstance(kind, str) or kind.lower() not in FAMILIES:
        raise unknown("family", kind, FAMILIES)
    return FAMILIES[kind.lower()]
