"""Bayesian online probit regression."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtr, ndtri

from logmark._core.arrays import Array
from logmark._core.errors import LimitError
from logmark._core.validation import check_float, check_int, generator
from logmark.online.features.cells import is_row
from logmark.online.features.weight_names import BIAS_NAME, name_terms
from logmark.online.probit.base import ProbitBase, exclusive
from logmark.online.probit.settings import ProbitSettings, check_variance

if TYPE_CHECKING:
    import polars as pl

MOST_CONTRIBUTIONS = 500_000_000


class OnlineProbit(ProbitBase):
    """A two-class linear model that learns row by row, slowly forgets, and knows how sure it is.

    Use it for streams of raw text and numeric columns when you want to read the weights, set priors or
    explore. For the best predictions with no tuning, use `AdaptiveProbit`. The method is that of
    Graepel, Candela, Borchert and Herbrich (2010), known as AdPredictor.

    Parameters
    ----------
    epsilon : the share of the way back to its prior that a weight moves each time it is used.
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

    def _settings(self) -> ProbitSettings:
        rest = {name: value for name, value in vars(self).items() if name in SETTINGS}
        epsilon = check_float("epsilon", self.epsilon, 0, 1, ends="[)")
        return ProbitSettings([(check_variance("prior_variance", self.prior_variance), epsilon, 0.0)], **rest)

    def decision_function(self, X: Any) -> Array:
        """The mean of each row's latent score. `predict_proba` also allows for its uncertainty."""
        return self._predict(X, "mu")[0]  # type: ignore[no-any-return]

    def predict_interval(self, X: Any, level: float = 0.95) -> Array:
        """The lower and upper ends of a credible interval for each row's P(positive)."""
        z, (mu, sigma2) = _critical_value(level), self._predict(X, "mu", "sigma2")
        return ndtr((mu[:, None] + np.outer(np.sqrt(sigma2), [-z, z])) / self.beta)  # type: ignore[no-any-return]

    @exclusive
    def sample_proba(self, X: Any, draws: int | None = None, random_state: Any = None) -> Array:
        """P(positive) for each row under one draw of the weights, which all rows share.

        For Thompson sampling, pass one request's candidates and show the one with the highest value.
        With `draws`, the result has a row for each of that many independent draws.
        """
        rng, count = generator(random_state), 1 if draws is None else check_int("draws", draws, 1)
        state, source = self._open(X)
        traces = [(terms, start + terms["row"]) for start, _, terms in state.trace(source)]
        terms, rows = (np.concatenate(parts) for parts in zip(*traces, strict=True))
        keys, weights = np.unique(terms["key"], return_inverse=True)
        means, scales = terms["x"] * terms["mu"], terms["x"] * np.sqrt(terms["sigma2"])
        scores = [
            np.bincount(rows, means + scales * rng.normal(size=len(keys))[weights]) for _ in range(count)
        ]
        return ndtr(np.array(scores[0] if draws is None else scores) / self.beta)  # type: ignore[no-any-return]

    @exclusive
    def weights(self, level: float = 0.95) -> "pl.DataFrame":
        """Every weight: `column, level, mean, std, lower, upper, information`, the most informative first.

        `information` is the KL divergence of the belief from its prior, which pruning goes by.
        """
        import polars as pl

        state, z = self._fitted(), _critical_value(level)
        beliefs, bias = state.beliefs(), state.bias[0]
        table = {
            "column": [BIAS_NAME, *state.weights.columns],
            "level": ["", *state.weights.levels],
            "mean": np.append(bias["mu"], beliefs.means),
            "std": np.sqrt(np.append(bias["sigma2"], beliefs.variances)),
        }
        mean, std = pl.col("mean"), pl.col("std")
        information = pl.Series(np.append(np.nan, beliefs.divergences()), nan_to_null=True)
        frame = pl.DataFrame(table).with_columns(
            lower=mean - z * std, upper=mean + z * std, information=information
        )
        return frame.sort("information", descending=True, maintain_order=True)

    @exclusive
    def explain(self, X: Any) -> "pl.DataFrame":
        """Each active weight of each row: `row, column, level, value, mean, std, contribution`.

        A row's contributions add up to its `decision_function`. X may be one dict.
        """
        import polars as pl

        state, source = self._open([X] if is_row(X) else X)
        frames = []
        for start, block, terms in state.trace(source):
            names = name_terms(block, terms, state.registry.names, state.settings.crosses)
            table = {"row": start + terms["row"], "column": names[0], "level": names[1]}
            table |= {"value": terms["x"], "mean": terms["mu"], "std": np.sqrt(terms["sigma2"])}
            frames.append(pl.DataFrame(table))
        return pl.concat(frames).with_columns(contribution=pl.col("value") * pl.col("mean"))

    def contributions(self, X: Any) -> "pl.DataFrame":
        """`explain` summed by column: a row for each row of X, with the bias as one more column."""
        return _by_column(self.explain(X))


SETTINGS = frozenset(OnlineProbit().get_params()) - {"epsilon", "prior_variance"}


def _by_column(terms: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    names = terms["column"].unique(maintain_order=True)
    if len(names) * (terms["row"][-1] + 1) > MOST_CONTRIBUTIONS:
        raise LimitError(f"That would be over {MOST_CONTRIBUTIONS:,} cells. Use explain, or fewer rows.")
    rows, codes = terms["row"].to_numpy(), terms["column"].cast(pl.Enum(names)).to_physical().to_numpy()
    sums = np.bincount(
        rows * len(names) + codes, terms["contribution"].to_numpy(), (rows[-1] + 1) * len(names)
    )
    return pl.DataFrame(sums.reshape(-1, len(names)), names.to_list(), orient="row")


def _critical_value(level: float) -> float:
    return float(ndtri(0.5 + check_float("level", level, 0, 1, ends="()") / 2))
