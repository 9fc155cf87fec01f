"""Which weights to keep: those furthest from their priors by KL divergence, and most recently used."""

import numpy as np

from logmark._core.arrays import Array
from logmark.online.kernels import record_types as at
from logmark.online.kernels.forgetting import forget
from logmark.online.linear.kernel_settings import LinearSettings
from logmark.online.linear.weight_table import beliefs_of


class WeightBeliefs:
    """The records' means and variances, [weight, member], as of a time on the model's clock.

    `unit` is the standard deviation that a variance of 1 in the records stands for.
    """

    def __init__(
        self, records: Array, members: int, clock: float, settings: LinearSettings, unit: float
    ) -> None:
        used = records[:, at.LAST_USED]
        self.idle = np.subtract(clock, used, out=np.zeros(len(used)), where=np.isfinite(used))
        self.means, self.variances = (beliefs_of(records, m)[:, :members] for m in (at.MU, at.SIGMA2))
        self.unit = unit
        self.prior_means = records[:, at.PRIOR_MU, None]
        self.prior_variances = records[:, at.PRIOR_SHARE, None] * settings.hyperparameters[at.PRIOR_VARIANCE]
        if rate := settings.decay_rate:
            beliefs = self.means, self.variances, self.prior_means, self.prior_variances
            self.means, self.variances = forget(*beliefs, -np.expm1(-self.idle * rate)[:, None])

    def divergences(self) -> Array:
        """Each weight's, averaged over the members."""
        return np.asarray(self.member_divergences().mean(axis=1))

    def member_divergences(self) -> Array:
        """The KL divergence of each belief from its prior."""
        ratios, gaps = self.variances / self.prior_variances, (self.means - self.prior_means) / self.unit
        return 0.5 * (ratios - 1 - np.log(ratios) + gaps * gaps / self.prior_variances)  # type: ignore[no-any-return]

    def best(self, count: int) -> Array:
        """A mask of the largest divergences, discounted by idle time so that dead levels do not pile up."""
        if not 0 < count < len(self.idle):
            return np.full(len(self.idle), count > 0)
        worth = self.divergences() / (1 + self.idle / (np.median(self.idle) or 1))
        threshold = np.partition(worth, -count)[-count]
        chosen: Array = worth > threshold
        chosen[np.flatnonzero(worth == threshold)[: count - chosen.sum()]] = True
        return chosen
