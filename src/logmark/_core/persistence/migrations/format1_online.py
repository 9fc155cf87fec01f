"""Format 1 to format 2, for the classes of `logmark.online`."""

from logmark._core.persistence.migrations.steps import Upgrade, renamed

UPGRADES: dict[str, Upgrade] = {
    "online.OnlineProbit": renamed(engine="state"),
    "online.AdaptiveProbit": renamed(engine="state"),
    "online.Engine": renamed("online.ProbitState", schema="registry"),
    "online.Weights": renamed("online.WeightTable"),
    "online.Schema": renamed("online.ColumnRegistry"),
    "online.DriftMonitor": renamed(waiting="pending", loose="pending_rows", regime="reference"),
    "online.Regime": renamed("online.ReferenceWindow", marks="edges"),
}
