"""The model for one symbol a step."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing
from logmark._core.progress import Progress
from logmark._core.validation import check_int
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.data.encoding import ObservationEncoding
from logmark.hmm.data.inputs import ObservedColumns
from logmark.hmm.estimators.arguments import N_INIT, N_ITER, TOL, check_prior, differs
from logmark.hmm.estimators.base import BaseHMM
from logmark.hmm.families import Categorical, Family


class CategoricalHMM(BaseHMM):
    """One column of symbols, as text or as the numbers 0, 1, 2 ...: for events, letters or bases.

    emissionprob_prior: the Dirichlet concentration; above 1, no symbol gets probability zero.
    n_features: the number of numeric symbols, if the data may not show them all.
    handle_unknown: "error", or "missing" to take a symbol that training never showed as a missing step.

    Learns `emissionprob_` ("e"), whose columns follow `symbols_` (None for numbers).
    `BaseHMM` describes the other arguments.
    """

    _emission_attributes: ClassVar = {"e": "emissionprob_"}
    _other_attributes = ("n_features", "handle_unknown", "symbols_", "unseen_symbols_")

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: Any = None,
        transmat_prior: Any = 1.0,
        *,
        emissionprob_prior: Any = 1.0,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = N_ITER,
        tol: float = TOL,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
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

    @property
    def n_features(self) -> Any:
        """The number of symbols: as given, or else as learned."""
        given = self.__dict__["n_features"]
        return (
            np.shape(self.emissionprob_)[-1] if given is None and "emissionprob_" in self.__dict__ else given
        )

    @n_features.setter
    def n_features(self, value: int | None) -> None:
        self.__dict__["n_features"] = value

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(super().get_params(deep), n_features=self.__dict__["n_features"])

    def _declared(self) -> int | None:
        given = self.__dict__["n_features"]
        return None if given is None else check_int("n_features", given, 1)

    def _family(self, values: dict[str, Any], states: int) -> Family:
        family = Categorical(values["emissionprob_"], values.get("symbols_")).checked(states, "emissionprob_")
        if self._declared() not in (None, len(family.alphabet)):
            raise InputError(
                f"emissionprob_ has {len(family.alphabet)} columns, but n_features is {self.n_features}."
            )
        return family

    def _encoding(self, family: Any) -> ObservationEncoding:
        encoding, unseen = super()._encoding(family), self.__dict__.get("unseen_symbols_", ())
        return (
            replace(encoding, unseen=np.intersect1d(_never_emitted(family), unseen))
            if len(unseen)
            else encoding
        )

    def _attributes(self, family: Any) -> dict[str, Any]:
        gaps = _never_emitted(family)
        return {
            "emissionprob_": family.probabilities,
            "symbols_": family.symbols and np.array(family.symbols, object),
            "unseen_symbols_": gaps[:0] if family.symbols or self._declared() else gaps,
        }

    def _symbol_columns(self) -> tuple[bool, Collection[Any] | None]:
        return True, None

    def _new_encoding(self, found: ObservedColumns) -> ObservationEncoding:
        if len(found.names) != 1:
            raise InputError(
                f"CategoricalHMM takes one column, not {listing(found.names)}. For several, use MixedHMM."
            )
        symbols: Any = found.values[found.names[0]]
        if found.numeric:
            if wrong := [symbol for symbol in symbols if not isinstance(symbol, int) or symbol < 0]:
                raise InputError(f"Symbols must be text or whole numbers from 0, not {wrong[0]!r}.")
            symbols = range(self._declared() or max(symbols, default=0) + 1)
        elif self._declared() not in (None, len(symbols)):
            raise InputError(f"The data has {len(symbols)} symbols, but n_features is {self.n_features}.")
        return replace(super()._new_encoding(found), symbols={0: symbols})

    def _blank(self, stats: ColumnStats, encoding: ObservationEncoding) -> Family:
        return Categorical.uniform(self.n_components, encoding.symbols[0])

    def _priors(self, family: Any) -> dict[str, Any]:
        if not differs(self.emissionprob_prior, 1):
            return {}
        return {
            "symbols": check_prior("emissionprob_prior", self.emissionprob_prior, family.probabilities.shape)
        }

    def _observations(self, drawn: Array, encoding: ObservationEncoding) -> Any:
        symbols = encoding.symbols[0]
        return drawn if isinstance(symbols, range) else np.array(symbols, object)[drawn]


def _never_emitted(family: Categorical) -> Array:
    return np.flatnonzero(~family.probabilities.any(axis=0))
