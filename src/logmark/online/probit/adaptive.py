"""A mixture of probit models that forget at different rates."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy  # its submodules load on first use

from logmark.online.kernels.model_averaging import LATE_PRIOR, posterior_shares
from logmark.online.linear.kernel_settings import LinearSettings
from logmark.online.linear.learner import exclusive
from logmark.online.probit.base import ProbitBase

if TYPE_CHECKING:
    import polars as pl

# Total prior variance, epsilon, and the variance of a random walk on the bias. Model files hold
# a belief for each of these, in this order.
MEMBERS = [(0.3, 1e-3, 0.0), (3.0, 1e-2, 0.0), (10.0, 1e-4, 0.3), (30.0, 1e-2, 0.0), (1.0, 0.0, 0.0)]


class AdaptiveProbit(ProbitBase):
    """Five `OnlineProbit` models, from steady to restless, mixed by how well each predicted lately.

    Use it for the best predictions of two classes, with nothing to tune. The mix suits how far
    ahead you ask: restless members count for more on one row than on a batch of a thousand.

    Parameters
    ----------
    delay : about how many rows are predicted between a row and its label, if you go row by row and labels
        come late. It changes predictions only, never what is learned.
    base_rate, categorical, crosses, max_weights : as in `OnlineProbit`.

    Examples
    --------
    >>> proba = AdaptiveProbit().progressive_proba({"ad": ["good", "bad"] * 50}, [1, 0] * 50)
    >>> bool(proba[-2] > 0.9 > 0.1 > proba[-1])
    True
    """

    def __init__(
        self,
        *,
        delay: int = 0,
        base_rate: float | None = None,
        categorical: Sequence[str] | None = None,
        crosses: Sequence[Sequence[str]] | None = None,
        max_weights: int | None = 2_000_000,
    ) -> None:
        self.delay = delay
        self.base_rate = base_rate
        self.categorical = categorical
        self.crosses = crosses
        self.max_weights = max_weights

    def _settings(self) -> LinearSettings:
        return LinearSettings(
            MEMBERS,
            delay=self.delay,
            base_rate=self.base_rate,
            categorical=self.categorical,
            crosses=self.crosses,
            max_weights=self.max_weights,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    @exclusive
    def members(self) -> "pl.DataFrame":
        """Each model's `prior_variance, epsilon, bias_walk`, and its `share` and `late_share` of the mix.

        The first is earned on the very next row. The second is for a large batch or a long delay.
        A single row gets three parts of the first to one of the second.
        """
        import polars as pl

        state = self._fitted()
        posterior_shares(state.log_likelihoods, shares := np.empty_like(state.log_likelihoods))
        table = pl.DataFrame(MEMBERS, ["prior_variance", "epsilon", "bias_walk"], orient="row")
        return table.with_columns(
            share=shares[:, -1] @ shares[:, :-1],
            late_share=scipy.special.softmax(state.late_log_likelihoods[-1] + LATE_PRIOR),
        )
