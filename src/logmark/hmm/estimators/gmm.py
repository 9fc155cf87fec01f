"""The model for continuous measurements that one normal distribution a state does not fit."""

from typing import Any, ClassVar

import numpy as np

from logmark._core.progress import Progress
from logmark._core.validation import check_int
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.data.encoding import ObservationEncoding
from logmark.hmm.estimators import covariances
from logmark.hmm.estimators.arguments import N_INIT, N_ITER, TOL, check_prior, differs
from logmark.hmm.estimators.base import BaseHMM
from logmark.hmm.estimators.covariances import by_component, flattened
from logmark.hmm.families.family import Family
from logmark.hmm.families.mixture import Mixture
from logmark.hmm.probabilities import check_probabilities


class GMMHMM(BaseHMM):
    """A mixture of `n_mix` normal distributions in each state: for speech, and skewed or multimodal data.

    covariance_type: as in `GaussianHMM`, but "tied" is one matrix for the components of each state.
    weights_prior: the Dirichlet concentration of the mixture weights.
    covars_prior, covars_weight: an inverse gamma's shape and scale for "diag" and "spherical"; an inverse
        Wishart's scale matrix and degrees of freedom for "full" and "tied". None is no prior.

    Learns `weights_` ("w"), `means_` ("m") and `covars_` ("c"), whose first axes are the state and
    the component. `GaussianHMM` and `BaseHMM` describe the other arguments.
    """

    _emission_attributes: ClassVar = {"m": "means_", "c": "covars_", "w": "weights_"}
    _other_attributes = ("covariance_type", "n_mix")

    def __init__(
        self,
        n_components: int = 1,
        n_mix: int = 1,
        min_covar: float | None = None,
        startprob_prior: Any = None,
        transmat_prior: Any = 1.0,
        weights_prior: Any = 1.0,
        means_prior: Any = 0.0,
        means_weight: Any = 0.0,
        covars_prior: Any = None,
        covars_weight: Any = None,
        algorithm: str = "viterbi",
        covariance_type: str = "diag",
        random_state: Any = None,
        n_iter: int = N_ITER,
        tol: float = TOL,
        verbose: bool = False,
        params: str = "stmcw",
        init_params: str = "stmcw",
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

    def _components(self) -> tuple[int, int]:
        return self.n_components, check_int("n_mix", self.n_mix, 1, 1024)

    def _family(self, values: dict[str, Any], states: int) -> Family:
        shape = self._components()
        weights = check_probabilities("weights_", values["weights_"], *shape)
        return Mixture(
            weights,
            covariances.gaussian_family(self.covariance_type, values["means_"], values["covars_"], shape),
        )

    def _attributes(self, family: Any) -> dict[str, Any]:
        normal = covariances.attributes(self.covariance_type, family.components, self._components())
        return normal | {"weights_": family.weights}

    def _blank(self, stats: ColumnStats, encoding: ObservationEncoding) -> Family:
        shape = self._components()
        return Mixture(np.full(shape, 1 / self.n_mix), covariances.blank(self.covariance_type, stats, shape))

    def _priors(self, family: Family) -> dict[str, Any]:
        priors, shape, columns = {}, self._components(), family.shape[1]
        if differs(self.weights_prior, 1):
            priors["weights"] = check_prior("weights_prior", self.weights_prior, shape)
        if differs(self.means_weight, 0):
            means = check_prior("means_prior", self.means_prior, (*shape, columns), -np.inf)
            priors["means"] = flattened(means, shape)
            weight = check_prior("means_weight", self.means_weight, shape)
            priors["means_weight"] = flattened(weight, shape)[:, None]
        if self.covars_prior is not None or self.covars_weight is not None:
            priors["scatter"], priors["count"] = self._covariance_prior(columns)
        return priors

    def _covariance_prior(self, columns: int) -> tuple[Any, Any]:
        """What the prior adds to each component's sum of squares, and to its count of steps."""
        kind, components = self.covariance_type, self._components()
        shape = covariances.shape_of(kind, components, columns)

        def read(name: str, shape: tuple[int, ...], neutral: float) -> Any:
            value = neutral if getattr(self, name) is None else getattr(self, name)
            return by_component(kind, check_prior(name, value, shape, -np.inf), components)

        if kind == "diag":
            return 2 * read("covars_weight", shape, 0), 2 * read("covars_prior", shape, -1.5) + 3
        if kind == "spherical":  # the family adds up the columns
            count = 2 * read("covars_prior", shape, -1 - columns / 2) + 2 + columns
            return 2 * read("covars_weight", shape, 0)[:, None] / columns, count[:, None] / columns
        extra = columns + 1 + (self.n_mix if kind == "tied" else 1)
        return read("covars_prior", shape, 0), read("covars_weight", shape[:-2], -extra)[
            :, None, None
        ] + extra
