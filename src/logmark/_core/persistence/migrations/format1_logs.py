"""Format 1 to format 2, for the classes of `logmark.logs`."""

from logmark._core.persistence.migrations.steps import Upgrade, renamed

UPGRADES: dict[str, Upgrade] = {
    "logs.Lane": renamed("logs.EntityBuffer"),
    "logs.Layout": renamed("logs.Dialect"),
    "logs.LogStream": renamed(lanes="buffers"),
    "logs.Pace": renamed("logs.Sampling"),
    "logs.Recipe": renamed("logs.ChannelSpec", how="aggregation", pace="sampling", paces="entity_sampling"),
    "logs.Schema": renamed(recipes="specs"),
    "logs.Source": renamed("logs.SourceSpec"),
}
