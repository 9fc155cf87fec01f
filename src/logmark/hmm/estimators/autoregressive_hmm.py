"""The model for series whose next value depends on the last ones: a Markov-switching autoregression."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from logmark._core.errors import InputError, LimitError
from logmark._core.progress import Progress
from logmark._core.validation import check_choice, check_int
from logmark.hmm.data.column_stats import ColumnStats, sample_stride
from logmark.hmm.data.encoding import ObservationEncoding
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.estimators.arguments import N_INIT, N_ITER, TOL
from logmark.hmm.estimators.base import BaseHMM
from logmark.hmm.families.autoregressive import Autoregressive
from logmark.hmm.families.family import Family, MStepSettings
from logmark.hmm.families.full_gaussian import check_covariances
from logmark.hmm.fitting.partitions import Partitions
from logmark.hmm.inference.blocked import Statistics
from logmark.hmm.probabilities import check_array

MOST_LAGS = 1024  # the order times the columns


class AutoregressiveHMM(BaseHMM):
    """A linear autoregression in each state: for rates, prices, movement and other smooth series.

    In state `k`, `x[t]` is normal with covariance `covars_[k]` and mean
    `intercepts_[k] + coefs_[k, 0] @ x[t - 1] + ... + coefs_[k, order - 1] @ x[t - order]`.
    The likelihood is conditional on the first `order` steps of each sequence, and on those after a gap.

    order: the number of steps that each depends on.
    covariance_type: "full", "diag", or "tied" for one matrix (or variance) that all states share.
    min_covar: the least variance of the noise. By default it follows each column's scale.

    Learns `intercepts_` ("i"), `coefs_` ("a") and `covars_` ("c"). `BaseHMM` describes the other arguments.
    """

    _emission_attributes: ClassVar = {"a": "coefs_", "i": "intercepts_", "c": "covars_"}
    _other_attributes = ("order", "covariance_type", "centre_")

    def __init__(
        self,
        n_components: int = 1,
        order: int = 1,
        *,
        covariance_type: str = "full",
        min_covar: float | None = None,
        startprob_prior: Any = None,
        transmat_prior: Any = 1.0,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = N_ITER,
        tol: float = TOL,
        verbose: bool = False,
        params: str = "staic",
        init_params: str = "staic",
        n_init: int = N_INIT,
        left_to_right: bool = False,
        min_stay: int = 1,
        covariates: Any = None,
        by: str | None = None,
        n_jobs: int | None = None,
        progress: Progress = False,
    ) -> None:
        self._keep(locals())

    def _lags(self, columns: int) -> int:
        if check_int("order", self.order, 1) * columns > MOST_LAGS:
            raise LimitError(f"The order times the number of columns may be at most {MOST_LAGS:,}.")
        return int(self.order)

    def _kind(self) -> str:
        return str(check_choice("covariance_type", self.covariance_type, ("full", "diag", "tied")))

    def _family(self, values: dict[str, Any], states: int) -> Family:
        intercepts = check_array("intercepts_", values["intercepts_"], states, None)
        columns = intercepts.shape[1]
        coefficients = check_array("coefs_", values["coefs_"], states, self._lags(columns), columns, columns)
        covariances = check_array("covars_", values["covars_"], states, columns, columns)
        centre = check_array("centre_", values.get("centre_", np.zeros(columns)), columns)
        return Autoregressive(
            intercepts, coefficients, check_covariances("covars_", covariances), self._kind(), centre
        )

    def _attributes(self, family: Any) -> dict[str, Any]:
        return {
            "intercepts_": family.intercepts,
            "coefs_": family.coefficients,
            "covars_": family.covariances,
            "centre_": family.centre,
        }

    def _blank(self, stats: ColumnStats, encoding: ObservationEncoding) -> Family:
        states, columns = self.n_components, len(encoding.names)
        covariances = np.tile(np.diag(stats.variance + stats.variance_floor()), (states, 1, 1))
        coefficients = np.zeros((states, encoding.lags, columns, columns))
        intercepts = np.tile(stats.centre, (states, 1))
        return Autoregressive(intercepts, coefficients, covariances, self._kind(), stats.centre)

    def _adapted(self, partitions: Partitions, family: Any, stats: ColumnStats) -> Family:
        """Centred on the data and, if it is blank, with one autoregression of all the rows in each state."""
        # An intercept can be held fixed only about zero.
        family = replace(family, centre=stats.centre * ("i" in self.params))
        sums = partitions.total(_pooled_statistics, family=family)
        if not sums[0][0, -1, -1]:
            raise InputError(
                f"An autoregression of order {self.order} needs {self.order + 1} complete rows in a row, "
                "within one sequence."
            )
        is_blank = "a" in self.init_params or "coefs_" not in self.__dict__
        return family.updated(sums, MStepSettings(stats.variance_floor())) if is_blank else family  # type: ignore[no-any-return]


def _pooled_statistics(data: Sequences, family: Family) -> Statistics:
    X = data.X[:: sample_stride(data.X)]
    if np.isnan(X).any(axis=1).mean() > 0.9:  # the sample may have missed the few complete rows
        X = data.X
    return family.statistics(X, np.ones((len(X), family.shape[0])))
