"""Format 1 to format 2, for the classes of `logmark.bayesnet`."""

from logmark._core.persistence.migrations.steps import Upgrade, renamed

UPGRADES: dict[str, Upgrade] = {"bayesnet.BayesianNetwork": renamed(open="takes_all_columns")}
