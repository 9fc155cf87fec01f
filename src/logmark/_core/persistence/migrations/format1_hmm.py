"""Format 1 to format 2, for the classes of `logmark.hmm`."""

from logmark._core.persistence.migrations.steps import Upgrade
from logmark._core.persistence.registry import Record

# The arguments that format 1 did not have. A class that takes no `handle_unknown` drops it.
_ARGUMENTS = {"min_stay": 1, "covariates": None, "handle_unknown": "error"}


def _estimator(record: Record) -> Record:
    return Record(record.tag, record.fields | _ARGUMENTS)


UPGRADES: dict[str, Upgrade] = {
    f"hmm.{name}HMM": _estimator
    for name in ("Categorical", "Gaussian", "GMM", "Mixed", "Multinomial", "Poisson")
}
