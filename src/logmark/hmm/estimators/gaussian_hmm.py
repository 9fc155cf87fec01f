"""The model for continuous measurements."""

from typing import Any, ClassVar

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.progress import Progress
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.data.encoding import ObservationEncoding
from logmark.hmm.estimators import covariances
from logmark.hmm.estimators.arguments import N_INIT, N_ITER, TOL, check_prior, differs
from logmark.hmm.estimators.base import BaseHMM
from logmark.hmm.families.family import Family


class GaussianHMM(BaseHMM):
    """A normal distribution in each state: for sensor readings, returns and other continuous series.

    covariance_type: "diag", "full", "spherical" (one variance a state) or "tied" (one matrix for all).
    min_covar: the least variance. By default it follows each column's scale.
    means_prior, means_weight: pull each mean towards a value, with the weight of that many steps.
    covars_prior, covars_weight: an inverse gamma or inverse Wishart prior; by default none.

    Learns `means_` ("m") and `covars_` ("c"). `BaseHMM` describes the other arguments.
    """

    _emission_attributes: ClassVar = {"m": "means_", "c": "covars_"}
    _other_attributes = ("covariance_type",)
    means_: Any

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        min_covar: float | None = None,
        startprob_prior: Any = None,
        transmat_prior: Any = 1.0,
        means_prior: Any = 0,
        means_weight: Any = 0,
        covars_prior: Any = 0,
        covars_weight: Any = 1,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = N_ITER,
        tol: float = TOL,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        implementation: str = "log",
        *,
        n_init: int = N_INIT,
        left_to_right: bool = False,
        min_stay: int = 1,
        covariates: Any = None,
        by: str | None = None,
        n_jobs: int | None = None,
        progress: Progress = False,
    ) -> None:
        self._keep(locals())

    @property
    def covars_(self) -> Array:
        """Full matrices, (states, columns, columns). Set it in that shape or in the type's short one.

        Unless the type is "full" this is a copy, which is read-only so that no edit of it is lost.
        """
        if "covars_" not in self.__dict__:
            raise AttributeError("covars_ is not set: call fit, or set it.")
        short: Array = self.__dict__["covars_"]
        if self.covariance_type == "full":
            return short
        if self.covariance_type == "tied":
            full = np.tile(short, (self.n_components, 1, 1))
        else:
            columns = short.shape[1] if short.ndim == 2 else np.shape(getattr(self, "means_", [0]))[-1]
            full = short.reshape(len(short), -1, 1) * np.eye(columns)
        full.flags.writeable = False
        return full

    @covars_.setter
    def covars_(self, values: Any) -> None:
        kind, states = covariances.check_type(self.covariance_type), self._states()
        try:
            short = _shortened(kind, np.array(values, float, ndmin=1), states)
        except (TypeError, ValueError) as error:
            raise InputError(f"covars_ does not suit covariance_type={kind!r}: {error}") from None
        columns = max(1, short.shape[-1]) if kind != "spherical" else 1
        covariances.gaussian_family(kind, np.zeros((states, columns)), short, (states,))
        self.__dict__["covars_"] = short

    def _family(self, values: dict[str, Any], states: int) -> Family:
        return covariances.gaussian_family(
            self.covariance_type, values["means_"], values["covars_"], (states,)
        )

    def _attributes(self, family: Any) -> dict[str, Any]:
        return covariances.attributes(self.covariance_type, family, (self.n_components,))

    def _blank(self, stats: ColumnStats, encoding: ObservationEncoding) -> Family:
        return covariances.blank(self.covariance_type, stats, (self.n_components,))

    def _priors(self, family: Family) -> dict[str, Any]:
        priors, (states, columns), kind = {}, family.shape, self.covariance_type
        if differs(self.means_weight, 0):
            priors["means"] = check_prior("means_prior", self.means_prior, family.shape, -np.inf)
            priors["means_weight"] = check_prior("means_weight", self.means_weight, (states, 1))
        if differs(self.covars_prior, 0) or differs(self.covars_weight, 1):
            matrices, scatter = kind in ("full", "tied"), self.covars_prior
            if kind == "spherical" and np.shape(scatter) == (states,):
                scatter = np.reshape(scatter, (states, 1))
            shape = covariances.shape_of(kind if matrices else "diag", (states,), columns)
            priors["scatter"] = check_prior("covars_prior", scatter, shape, -np.inf if matrices else 0)
            weight = check_prior("covars_weight", self.covars_weight, (), -np.inf)
            priors["count"] = np.maximum(weight - (columns if matrices else 1), 0)
        return priors


def _shortened(kind: str, values: Array, states: int) -> Array:
    """Full matrices in the short shape of their type, which must lose nothing."""
    if kind == "spherical" and values.size == len(values) == states:
        return values.ravel()
    if kind == "tied" and values.ndim == 3 and len(values) == states:
        if (values != values[0]).any():
            raise ValueError("the states' matrices differ.")
        return np.asarray(values[0])
    if kind in ("diag", "spherical") and values.ndim == 3 and values.shape[1] == values.shape[2]:
        if values[:, ~np.eye(values.shape[1], dtype=bool)].any():
            raise ValueError("it has values off the diagonal.")
        values = values.diagonal(axis1=1, axis2=2).copy()
    if kind == "spherical" and values.ndim == 2 and values.size:
        if (values != values[:, :1]).any():
            raise ValueError("a state's variances differ.")
        return values[:, 0].copy()
    return values
