"""What each weight knows, and which to keep."""

import numpy as np

from logmark._core.arrays import Array
from logmark.online.kernels import records as at
from logmark.online.kernels.adf import forget
from logmark.online.probit.settings import Settings
from logmark.online.probit.weight_table import beliefs_of


class Standing:
    """The records' beliefs as of a time on the model's clock, with a column per member."""

    def __init__(self, records: Array, clock: float, settings: Settings) -> None:
        used = records[:, at.USED]
        self.idle = np.subtract(clock, used, out=np.zeros(len(used)), where=np.isfinite(used))
        self.means, self.variances = beliefs_of(records, at.MEAN), beliefs_of(records, at.VARIANCE)
        self.prior_means = records[:, at.PRIOR_MEAN, None]
        self.prior_variances = records[:, at.SHARE, None] * settings.members[at.TOTAL]
        if rate := settings.options[at.DECAY_RATE]:
            beliefs = self.means, self.variances, self.prior_means, self.prior_variances
            self.means, self.variances = forget(*beliefs, -np.expm1(-self.idle * rate)[:, None])  # type: ignore[arg-type, assignment]

    def divergences(self) -> Array:
        """The KL divergence of each weight's belief from its prior, averaged over the members."""
        ratios, gaps = self.variances / self.prior_variances, self.means - self.prior_means
        return 0.5 * (ratios - 1 - np.log(ratios) + gaps * gaps / self.prior_variances).mean(axis=1)  # type: ignore[no-any-return]

    def best(self, count: int) -> Array:
        """A mask of those that know most. Idleness counts against one, or dead levels would pile up."""
        if not 0 < count < len(self.idle):
            return np.full(len(self.idle), count > 0)
        worth = self.divergences() / (1 + self.idle / (np.median(self.idle) or 1))
        bar = np.partition(worth, -count)[-count]
        chosen: Array = worth > bar
        chosen[np.flatnonzero(worth == bar)[: count - chosen.sum()]] = True
        return chosen
