"""Bayesian online probit regression."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy  # its submodules load on first use

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.validation import check_int, generator
from logmark.online.linear import batches
from logmark.online.linear.inspection import InspectableLearner, critical_value
from logmark.online.linear.kernel_settings import LinearSettings, single_member
from logmark.online.linear.learner import exclusive
from logmark.online.probit.base import ProbitBase


class OnlineProbit(ProbitBase, InspectableLearner):
    """A linear classifier that learns row by row, slowly forgets, and knows how sure it is.

    Use it for streams of raw text and numeric columns when you want to read the weights, set priors or
    explore. For the best predictions with no tuning, use `AdaptiveProbit`. The method is that of
    Graepel, Candela, Borchert and Herbrich (2010), known as AdPredictor. With more than two classes,
    each has a probit of its own against the rest.

    Parameters
    ----------
    epsilon : the share of the way back to its prior that a weight moves each time it is used. It
        shrinks in proportion while a label is rarer than 1 in 10.
    prior_variance : the prior variance of a row's score, which its columns share equally.
    beta : the standard deviation of the noise on the score.
    bias_variance : the prior variance of the bias.
    base_rate : the probability of the positive class before any learning.
    priors : {column: (mean, variance)} or {(column, level): (mean, variance)}. A variance of None
        keeps the default. A tiny one fixes the weight, which makes a raw column an offset.
    numeric : "encode" gives a numeric column a slope on its running z-score and a curve on its running
        rank. "raw" gives it one weight on the value itself.
    categorical : numeric columns to treat as levels, such as ids.
    crosses : tuples of columns whose combinations get weights of their own.
    half_life, time : forget by the clock in the column named `time`. The half-life is a number in that
        column's unit or, for dates and times, a timedelta or text such as "7d".
    max_weights : at this many weights, the quarter closest to their priors are dropped.

    Examples
    --------
    >>> model = OnlineProbit()
    >>> for _ in range(20):
    ...     model.learn_one({"ad": "good"}, True)
    ...     model.learn_one({"ad": "bad"}, False)
    >>> model.predict_one({"ad": "good"})
    True
    """

    def __init__(
        self,
        epsilon: float = 1e-3,
        *,
        prior_variance: float = 1.0,
        beta: float = 1.0,
        bias_variance: float = 1.0,
        base_rate: float | None = None,
        priors: Mapping[Any, tuple[float, float | None]] | None = None,
        numeric: str = "encode",
        categorical: Sequence[str] | None = None,
        crosses: Sequence[Sequence[str]] | None = None,
        half_life: Any = None,
        time: str | None = None,
        max_weights: int | None = 2_000_000,
    ) -> None:
        self.epsilon = epsilon
        self.prior_variance = prior_variance
        self.beta = beta
        self.bias_variance = bias_variance
        self.base_rate = base_rate
        self.priors = priors
        self.numeric = numeric
        self.categorical = categorical
        self.crosses = crosses
        self.half_life = half_life
        self.time = time
        self.max_weights = max_weights

    def _settings(self) -> LinearSettings:
        rest = {name: value for name, value in vars(self).items() if name in SETTINGS}
        return LinearSettings(single_member(self.prior_variance, self.epsilon), **rest)

    def _members(self) -> dict[Any, int]:
        state, coding = self._prepared()
        return coding.members if state.classes else {None: 0}

    @exclusive
    def decision_function(self, X: Any) -> Array:
        """The mean of each row's latent score. `predict_proba` also allows for its uncertainty.

        With more than two classes, the logarithm of each one's probability.
        """
        if len(self._prepared()[1].classes) > 2:
            return np.log(self.predict_proba(X))
        return self._predict(X, "mu")[0]  # type: ignore[no-any-return]

    @exclusive
    def predict_interval(self, X: Any, level: float = 0.95) -> Array:
        """The lower and upper ends of a credible interval for each row's P(positive), of two classes."""
        if len(self._prepared()[1].classes) > 2:
            raise InputError("With more than two classes, take quantiles of sample_proba(X, draws=1000).")
        z, (mu, sigma2) = critical_value(level), self._predict(X, "mu", "sigma2")
        return scipy.special.ndtr((mu[:, None] + np.outer(np.sqrt(sigma2), [-z, z])) / self.beta)  # type: ignore[no-any-return]

    @exclusive
    def sample_proba(self, X: Any, draws: int | None = None, random_state: Any = None) -> Array:
        """P(positive) for each row under one draw of the weights, which all rows share.

        For Thompson sampling, pass one request's candidates and show the one with the highest value.
        With `draws`, the result has a row for each of that many independent draws. With more than two
        classes, it has a last axis for them.
        """
        rng, count = generator(random_state), 1 if draws is None else check_int("draws", draws, 1)
        (state, source), coding = self._open(X), self._prepared()[1]
        members = [batches.trace(state, source, member) for member in range(len(state.bias))]
        proba = scipy.special.ndtr(
            np.stack([_drawn_scores(trace, count, rng) for trace in members], axis=-1) / self.beta
        )
        if len(coding.classes) > 2:
            table = np.maximum(proba.reshape(-1, len(members)), 1e-300)
            first, table = table[:, 0], table / table.sum(axis=1, keepdims=True) if state.classes else None
            proba = coding.probabilities(first, table, state.rows_seen).reshape(count, source.rows, -1)
        else:
            proba = proba[..., 0]
        return proba[0] if draws is None else proba  # type: ignore[no-any-return]


SETTINGS = frozenset(OnlineProbit().get_params()) - {"epsilon", "prior_variance"}


def _drawn_scores(trace: Iterable[tuple[int, Any, Array]], draws: int, rng: Any) -> Array:
    """[draw, row]."""
    parts = [(terms, start + terms["row"]) for start, _, terms in trace]
    terms, rows = (np.concatenate(each) for each in zip(*parts, strict=True))
    keys, weights = np.unique(terms["key"], return_inverse=True)
    means, scales = terms["x"] * terms["mu"], terms["x"] * np.sqrt(terms["sigma2"])
    return np.array(
        [np.bincount(rows, means + scales * rng.normal(size=len(keys))[weights]) for _ in range(draws)]
    )
