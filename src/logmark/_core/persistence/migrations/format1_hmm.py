"""Format 1 to format 2, for the classes of `logmark.hmm`."""

from typing import Any

from logmark._core.persistence.migrations.steps import Upgrade
from logmark._core.persistence.registry import Record


def _estimator(**own: Any) -> Upgrade:
    """Adds the arguments that format 1 did not have."""
    return lambda record: Record(record.tag, record.fields | {"min_stay": 1, "covariates": None} | own)


UPGRADES: dict[str, Upgrade] = {
    **{f"hmm.{name}HMM": _estimator() for name in ("Gaussian", "GMM", "Multinomial", "Poisson")},
    **{f"hmm.{name}HMM": _estimator(handle_unknown="error") for name in ("Categorical", "Mixed")},
}
