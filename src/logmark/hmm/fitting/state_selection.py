"""Choosing the number of states."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from logmark._core.errors import InputError, LogmarkWarning, warn
from logmark._core.estimator_bases import clone
from logmark._core.validation import check_choice, check_int
from logmark.hmm.data.encoding import ObservationEncoding
from logmark.hmm.data.inputs import gather
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.estimators.arguments import check_arguments
from logmark.hmm.estimators.base import BaseHMM
from logmark.hmm.fitting.fit import encode_data, fit_encoded
from logmark.hmm.fitting.partitions import Partitions
from logmark.hmm.fitting.sequence_weights import weighed

MANY_SEQUENCES = 20
TIE_MARGIN = (
    3.0  # held-out log-likelihoods within this of the best are taken as a tie, which fewer states win
)


@dataclass(frozen=True)
class Selection:
    """The chosen model, fitted on all the data, and the criterion's value for each number of states."""

    model: BaseHMM
    scores: dict[int, float]
    criterion: str

    @property
    def n_components(self) -> int:
        return self.model.n_components


def select_states(
    estimator: BaseHMM,
    X: Any,
    lengths: Any = None,
    *,
    candidates: Iterable[int] = range(1, 9),
    criterion: str = "bic",
    sample_weight: Any = None,
) -> Selection:
    """Fit copies of `estimator` with each number of states, and keep the best.

    "bic" and "aic" are lower for a better model. "held_out" is the log-likelihood of a quarter of the data
    that the fit did not see: every fourth sequence if there are many, or else the end of each.
    A candidate that spends a state on one heaped value is passed over.
    """
    check_choice("criterion", criterion, ("bic", "aic", "held_out"))
    sizes = sorted({check_int("Each candidate", size, 1) for size in candidates})
    if not sizes:
        raise InputError("candidates is empty.")
    template = clone(estimator).set_params(n_components=sizes[0])
    check_arguments(template)
    encoding, partitions = encode_data(template, Partitions([gather(X, lengths, None, sample_weight)]))
    (data,) = weighed(partitions).items
    training = _training_part(data, estimator.left_to_right) if criterion == "held_out" else data
    models, scores, caught, spurious = {}, {}, {}, {}
    for size in sizes:
        with warnings.catch_warnings(record=True) as caught[size]:
            warnings.simplefilter("always", LogmarkWarning)
            model, spurious[size] = _fitted(estimator, size, training, encoding)
        models[size], parameters = model, model._parameters()
        if criterion == "held_out":
            whole, seen = (
                part.total(part.scores(parameters.chain, parameters.family, model.n_jobs))
                for part in (data, training)
            )
            scores[size] = float(whole - seen)
        else:
            scores[size] = model._criterion(criterion, parameters, data)
    best = _best({size: scores[size] for size in sizes if not spurious[size]} or scores, criterion)
    if best == sizes[-1] and len(sizes) > 1:
        warn(f"The most states tried, {best}, did best; more may do better still.")
    if criterion == "held_out":
        return Selection(_fitted(estimator, best, data, encoding)[0], scores, criterion)
    for warning in caught[best] or ():
        warnings.warn(warning.message, stacklevel=2)
    return Selection(models[best], scores, criterion)


def _fitted(
    estimator: BaseHMM, size: int, data: Sequences, encoding: ObservationEncoding
) -> tuple[BaseHMM, bool]:
    model: BaseHMM = clone(estimator).set_params(n_components=size)
    check_arguments(model)
    return model, fit_encoded(model, Partitions([data]), encoding)


def _best(scores: dict[int, float], criterion: str) -> int:
    if criterion != "held_out":
        return min(scores, key=scores.__getitem__)
    if (top := max(scores.values())) == -np.inf:
        raise InputError(
            "The held-out data is impossible under every candidate. Use a prior, or criterion='bic'."
        )
    return next(size for size, score in scores.items() if score >= top - TIE_MARGIN)


def _training_part(data: Sequences, whole: bool) -> Sequences:
    begins, ends = data.bounds[:-1], data.bounds[1:]
    if whole or len(data) >= MANY_SEQUENCES:
        part = data.subset(np.arange(len(data)) % 4 < 3)
    else:
        part = data.spans(begins, ends - (ends - begins) // 4)
    if len(part.X) == len(data.X):
        raise InputError("There are too few steps or sequences to hold a quarter out.")
    return part
