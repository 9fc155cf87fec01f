"""A mixture of probit models that forget at different rates."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark.online import layout as at
from logmark.online.base import ProbitBase
from logmark.online.mixture import DISCOUNTS, weigh
from logmark.online.settings import Settings

if TYPE_CHECKING:
    import polars as pl

# Total prior variance, epsilon, and the variance of a random walk on the bias. Model files hold
# a belief for each of these, in this order.
MEMBERS = [(0.3, 1e-3, 0.0), (3.0, 1e-2, 0.0), (10.0, 1e-4, 0.3), (30.0, 1e-2, 0.0), (1.0, 0.0, 0.0)]
VOTES = len(MEMBERS) + len(DISCOUNTS)


class AdaptiveProbit(ProbitBase):
    """Five `OnlineProbit` models, from steady to restless, mixed by how well each predicted lately.

    Use it when you want the best predictions on a stream with nothing to tune. The parameters
    are those of `OnlineProbit`.

    Examples
    --------
    >>> chances = AdaptiveProbit().progressive_proba({"ad": ["good", "bad"] * 50}, [1, 0] * 50)
    >>> bool(chances[-2] > 0.9 > 0.1 > chances[-1])
    True
    """

    def __init__(
        self,
        *,
        base_rate: float | None = None,
        categorical: Sequence[str] | None = None,
        crosses: Sequence[Sequence[str]] | None = None,
        max_weights: int | None = 2_000_000,
    ) -> None:
        self.base_rate = base_rate
        self.categorical = categorical
        self.crosses = crosses
        self.max_weights = max_weights

    def _settings(self) -> Settings:
        return Settings(
            MEMBERS,
            base_rate=self.base_rate,
            categorical=self.categorical,
            crosses=self.crosses,
            max_weights=self.max_weights,
        )

    def votes(self, X: Any) -> Array:
        """What each part of the mixture predicts for each row. It works before any learning too.

        If labels come late, keep these when you predict and pass them to `partial_fit` with the labels.
        The members are then judged on what they said at the time, as in `progressive_proba`.
        """
        engine = self._state()[0]
        return engine.ask(self._read(X, engine, learning=False)[0], slice(at.VOTES, None))

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, *, votes: Any = None
    ) -> Self:
        """Learn more rows. `votes` are those that `votes(X)` gave when the rows were predicted."""
        if votes is not None:
            votes = np.asarray(votes)
            if (
                votes.shape[1:] != (VOTES,)
                or votes.dtype.kind != "f"
                or not ((votes >= 0) & (votes <= 1)).all()
            ):
                raise InputError(f"votes must be what votes(X) returned: {VOTES} probabilities a row.")
        self._learn(X, y, sample_weight, classes, None, votes)
        return self

    def members(self) -> "pl.DataFrame":
        """Each model's `prior_variance, epsilon, bias_walk`, and its `share` of the next prediction."""
        import polars as pl

        shares = np.empty_like(scores := self._fitted().scores)
        weigh(scores, shares)
        table = pl.DataFrame(MEMBERS, ["prior_variance", "epsilon", "bias_walk"], orient="row")
        return table.with_columns(share=pl.Series(shares[:, -1] @ shares[:, :-1]))
