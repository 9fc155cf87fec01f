"""The models for counts."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from logmark._core.errors import InputError
from logmark._core.progress import Progress
from logmark._core.validation import check_int
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.data.encoding import ObservationEncoding
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.estimators.arguments import N_INIT, N_ITER, TOL, check_prior, differs
from logmark.hmm.estimators.base import BaseHMM
from logmark.hmm.families import Family, Multinomial, Poisson
from logmark.hmm.fitting.partitions import Partitions


class PoissonHMM(BaseHMM):
    """A rate for each state and column: for events counted in each interval.

    lambdas_prior, lambdas_weight: as if each state had also seen that many events in that many steps.

    Learns `lambdas_` ("l"). `BaseHMM` describes the other arguments.
    """

    _emission_attributes: ClassVar = {"l": "lambdas_"}

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: Any = None,
        transmat_prior: Any = 1.0,
        lambdas_prior: Any = 0.0,
        lambdas_weight: Any = 0.0,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = N_ITER,
        tol: float = TOL,
        verbose: bool = False,
        params: str = "stl",
        init_params: str = "stl",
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

    def _family(self, values: dict[str, Any], states: int) -> Family:
        return Poisson(values["lambdas_"]).checked(states, "lambdas_")

    def _attributes(self, family: Any) -> dict[str, Any]:
        return {"lambdas_": family.rates}

    def _blank(self, stats: ColumnStats, encoding: ObservationEncoding) -> Family:
        return Poisson.blank(self.n_components, stats)

    def _priors(self, family: Family) -> dict[str, Any]:
        if not (differs(self.lambdas_prior, 0) or differs(self.lambdas_weight, 0)):
            return {}
        return {
            "events": check_prior("lambdas_prior", self.lambdas_prior, family.shape),
            "steps": check_prior("lambdas_weight", self.lambdas_weight, family.shape),
        }


class MultinomialHMM(BaseHMM):
    """Each row shares a number of trials among the columns: for word counts, or votes by party.

    n_trials: the total of every row, or of each, which `fit` then checks. By default totals may vary.

    Learns `emissionprob_` ("e"), and `n_trials_` if all rows have one total. `BaseHMM` describes the
    other arguments. For one symbol a step, use `CategoricalHMM`.
    """

    _emission_attributes: ClassVar = {"e": "emissionprob_"}
    _other_attributes = ("n_trials", "n_trials_")

    def __init__(
        self,
        n_components: int = 1,
        n_trials: Any = None,
        startprob_prior: Any = None,
        transmat_prior: Any = 1.0,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = N_ITER,
        tol: float = TOL,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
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

    def _family(self, values: dict[str, Any], states: int) -> Family:
        trials = values.get("n_trials_")
        if self.n_trials is not None:
            totals = np.unique(self.n_trials)
            trials = check_int("n_trials", totals[0].item()) if len(totals) == 1 else None
        return Multinomial(values["emissionprob_"], trials).checked(states, "emissionprob_")

    def _attributes(self, family: Any) -> dict[str, Any]:
        return {"emissionprob_": family.probabilities, "n_trials_": family.trials}

    def _blank(self, stats: ColumnStats, encoding: ObservationEncoding) -> Family:
        return Multinomial.blank(self.n_components, stats)

    def _adapted(self, partitions: Partitions, family: Any, stats: ColumnStats) -> Family:
        if family.shape[1] == 1:  # every row would be certain in every state
            raise InputError(
                "MultinomialHMM needs a column of counts for each outcome, but the data has one column. "
                "For symbols use CategoricalHMM, and for counts PoissonHMM."
            )
        totals = set().union(*partitions.collect(_totals, expected=self.n_trials))
        return replace(family, trials=int(totals.pop()) if len(totals) == 1 else None)  # type: ignore[no-any-return]


def _totals(data: Sequences, expected: Any) -> set[float]:
    """The least and the greatest total of a complete row."""
    totals = data.in_given_order(data.X @ np.ones(data.X.shape[1]))
    if expected is not None:
        wanted = check_prior("n_trials", expected, totals.shape)
        if (wrong := abs(totals - wanted) > 0).any():
            row = wrong.argmax()
            raise InputError(f"Row {row} adds up to {totals[row]:g}, but n_trials is {wanted[row]:g}.")
    complete = totals[totals == totals]
    return {complete.min(), complete.max()} if len(complete) else set()
