"""From an estimator's arguments and attributes to checked parameters, through the hooks of its subclass."""

from collections.abc import Collection
from dataclasses import is_dataclass, replace
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from logmark._core.errors import InputError, listing
from logmark._core.estimator_bases import BaseEstimator, NotFittedError
from logmark._core.progress import Progress
from logmark._core.validation import check_choice, check_int
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.data.covariates import check_covariates
from logmark.hmm.data.encoding import ObservationEncoding
from logmark.hmm.data.inputs import ObservedColumns
from logmark.hmm.estimators import chains
from logmark.hmm.families.family import Family
from logmark.hmm.families.product import symbols_of
from logmark.hmm.fitting.partitions import Partitions
from logmark.hmm.parameters import HMMParameters
from logmark.hmm.transitions import MarkovChain, check_states

_SHARED_ATTRIBUTES = ("n_components", "by", "min_stay", "feature_names_in_", "startprob_", "transmat_")
_SCALARS = (str, int, float)

# Checking parameters costs more than scoring a short sequence, so it is redone only when they change.
_CHECKED: WeakKeyDictionary["HMMAttributes", tuple[list[Any], HMMParameters]] = WeakKeyDictionary()


class UnfittedError(InputError, NotFittedError):  # type: ignore[misc]
    """The model has been neither fitted nor given all its parameters."""


def _fingerprint(value: Any) -> Any:
    if type(value) is np.ndarray:
        return (value.shape, value.dtype, value.tobytes()) if value.dtype != object else value.tolist()
    if value is None or isinstance(value, _SCALARS):
        return value
    if type(value) in (list, tuple) and len(value) < 100:
        return list(map(_fingerprint, value))
    if type(value) is dict:
        return [(name, _fingerprint(each)) for name, each in value.items()]
    is_family = isinstance(value, Family) and is_dataclass(value)
    return (type(value), _fingerprint(value.__getstate__())) if is_family else object()


class HMMAttributes(BaseEstimator):  # type: ignore[misc]
    """The half of `BaseHMM` that users do not call. A subclass maps its emission attributes to a `Family`."""

    _emission_attributes: ClassVar[dict[str, str]]  # by their letter in `params`
    _other_attributes: ClassVar[tuple[str, ...]] = ()  # whatever else `_family` reads

    n_components: int
    algorithm: str
    random_state: Any
    left_to_right: bool
    min_stay: int
    covariates: Any
    by: str | None
    n_jobs: int | None
    startprob_: Any
    transmat_: Any
    startprob_prior: Any
    transmat_prior: Any
    n_iter: int
    tol: float
    n_init: int
    verbose: bool
    params: str
    init_params: str
    progress: Progress

    def _family(self, values: dict[str, Any], states: int) -> Family:
        """The checked family that these attribute values describe."""
        raise NotImplementedError

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's `locals()`."""
        self.__dict__.update(arguments)
        del self.__dict__["self"]
        self.__dict__.pop("__class__", None)

    def _blank(self, stats: ColumnStats, encoding: ObservationEncoding) -> Family:
        """A family in which all states are alike."""
        raise NotImplementedError

    def _attributes(self, family: Family) -> dict[str, Any]:
        """The inverse of `_family`."""
        raise NotImplementedError

    def _priors(self, family: Family) -> dict[str, Any]:
        """For `MStepSettings.priors`; only those that have an effect."""
        return {}

    def _symbol_columns(self) -> tuple[bool, Collection[Any] | None]:
        """Whether text holds symbols, and which columns of numbers do (None: all)."""
        return False, ()

    def _new_encoding(self, found: ObservedColumns) -> ObservationEncoding:
        """The encoding of a fit that starts its emissions afresh."""
        return self._encoding_of(found.names, found.named, {})

    def _lags(self, columns: int) -> int:
        """How many steps before each one its family sees."""
        return 0

    def _skips_unknown(self) -> bool:
        choice = self.__dict__.get("handle_unknown", "error")
        return check_choice("handle_unknown", choice, ("error", "missing")) == "missing"  # type: ignore[no-any-return]

    def _encoding_of(self, names: list[str], named: bool, symbols: dict[int, Any]) -> ObservationEncoding:
        """Without the covariates, which go with the chain."""
        skips, lags = self._skips_unknown(), self._lags(len(names))
        return ObservationEncoding(
            names, named, symbols, self.by, self.n_components, skips_unknown=skips, lags=lags
        )

    def _adapted(self, partitions: Partitions, family: Family, stats: ColumnStats) -> Family:
        """The family with whatever it takes from the data outside EM."""
        return family

    def _encoding(self, family: Family) -> ObservationEncoding:
        names = list(getattr(self, "feature_names_in_", ()))
        named, names = bool(names), names or [f"x{i}" for i in range(family.shape[1])]
        if len(names) != family.shape[1]:
            raise InputError(
                f"The parameters have {family.shape[1]} columns, but the model has {listing(names)}."
            )
        return self._encoding_of(names, named, symbols_of(family))

    def _states(self) -> int:
        return check_states(check_int("n_components", self.n_components, 1))

    def _absent(self) -> list[str]:
        needed = ("startprob_", "transmat_", *self._emission_attributes.values())
        needed += ("transition_coefs_",) * bool(check_covariates(self.covariates))
        return [name for name in needed if name not in self.__dict__]

    def __sklearn_is_fitted__(self) -> bool:
        return not self._absent()

    def _parameters(self) -> HMMParameters:
        """The checked parameters, cached until an attribute changes."""
        values = self.__dict__
        names = (*_SHARED_ATTRIBUTES, *self._other_attributes, *self._emission_attributes.values())
        if self.covariates is not None:
            names += ("covariates", *chains.REGRESSION_ATTRIBUTES)
        key = [each if each is None else _fingerprint(each) for each in map(values.get, names)]
        known = _CHECKED.get(self)
        if known is not None and known[0] == key:
            return known[1]
        if absent := self._absent():
            raise UnfittedError(
                f"This {type(self).__name__} is not fitted: call fit, or set {listing(absent)}."
            )
        states = self._states()
        chain = MarkovChain.checked(self.startprob_, self.transmat_, states, ("startprob_", "transmat_"))
        family = self._family(values, states)
        encoding, regression = self._encoding(family), None
        if covariates := chains.covariate_encoding(self, values.get("covariate_levels_")):
            encoding = replace(encoding, covariates=covariates)
            regression = chains.stored_regression(self, covariates)
        parameters = HMMParameters(chains.extended(self, chain, regression), family, encoding)
        _CHECKED[self] = key, parameters
        return parameters
