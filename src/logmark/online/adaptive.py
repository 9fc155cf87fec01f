"""A mixture of probit models that forget at different rates."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from logmark.online.base import ProbitBase
from logmark.online.mixture import blend
from logmark.online.settings import Settings

if TYPE_CHECKING:
    import polars as pl

# Total prior variance, epsilon, and the variance of a random walk on the bias. Model files hold
# a belief for each of these, in this order.
MEMBERS = [(0.3, 1e-3, 0.0), (3.0, 1e-2, 0.0), (10.0, 1e-4, 0.3), (30.0, 1e-2, 0.0), (1.0, 0.0, 0.0)]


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

    def members(self) -> "pl.DataFrame":
        """Each model's `prior_variance, epsilon, bias_walk`, and its `share` of the next prediction."""
        import polars as pl

        shares = [blend(self._fitted().scores, alone, np.empty(3)) for alone in np.eye(len(MEMBERS))]
        table = pl.DataFrame(MEMBERS, ["prior_variance", "epsilon", "bias_walk"], orient="row")
        return table.with_columns(share=pl.Series(shares))
