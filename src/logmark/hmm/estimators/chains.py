"""Between an estimator's arguments and attributes and its hidden chain."""

from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.errors import InputError, LimitError
from logmark._core.validation import check_int
from logmark.hmm.data.covariates import CovariateEncoding, check_covariates
from logmark.hmm.extended_chain import MOST_SUBSTATES, ExtendedChain
from logmark.hmm.probabilities import check_array
from logmark.hmm.transition_regression import TransitionRegression, check_size
from logmark.hmm.transitions import MarkovChain

if TYPE_CHECKING:
    from logmark.hmm.estimators.checked_attributes import HMMAttributes

REGRESSION_ATTRIBUTES = ("transition_coefs_", "covariate_means_", "covariate_levels_")


def covariate_encoding(model: "HMMAttributes", levels: Any) -> CovariateEncoding | None:
    """`levels` has an entry for each covariate, or is None if all are numbers."""
    if not (columns := check_covariates(model.covariates)):
        return None
    levels = [None] * len(columns) if levels is None else list(levels)
    if len(levels) != len(columns):
        raise InputError(f"The model was fitted with {len(levels)} covariates, not {len(columns)}.")
    encoding = CovariateEncoding(columns, levels, model._skips_unknown())
    if not encoding.names:
        raise InputError(f"The covariate {columns[0]!r} has only one value.")
    check_size(model.n_components, len(encoding.names))
    return encoding


def stored_regression(model: "HMMAttributes", covariates: CovariateEncoding) -> TransitionRegression:
    values, states, size = model.__dict__, model.n_components, len(covariates.names)
    coefficients = check_array("transition_coefs_", values["transition_coefs_"], states, states, size)
    centre = check_array("covariate_means_", values.get("covariate_means_", np.zeros(size)), size)
    return TransitionRegression(coefficients - coefficients.diagonal().T[:, None], centre)


def extended(
    model: "HMMAttributes", chain: MarkovChain, regression: TransitionRegression | None
) -> MarkovChain:
    """The chain with the model's minimum stay, and the regression."""
    min_stay = check_int("min_stay", model.min_stay, 1)
    if min_stay == 1 and regression is None:
        return chain
    if chain.states * min_stay > MOST_SUBSTATES:
        raise LimitError(f"The number of states times min_stay may be at most {MOST_SUBSTATES:,}.")
    return ExtendedChain(chain.start, chain.transitions, min_stay, regression)


def attributes(chain: MarkovChain, covariates: CovariateEncoding | None) -> dict[str, Any]:
    found: dict[str, Any] = {"startprob_": chain.start, "transmat_": chain.transitions}
    if chain.regression and covariates:
        values = chain.regression.coefficients, chain.regression.centre, list(covariates.levels)
        found |= dict(zip(REGRESSION_ATTRIBUTES, values, strict=True))
    return found
