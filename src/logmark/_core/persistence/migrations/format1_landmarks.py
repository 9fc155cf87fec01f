"""Format 1 to format 2, for the classes of `logmark.landmarks`."""

from logmark._core.persistence.migrations.steps import Upgrade, renamed

UPGRADES: dict[str, Upgrade] = {
    "landmarks.LandmarkModel": renamed(bars="thresholds", learned="label_model", taste="feedback"),
    "landmarks.Taste": renamed("landmarks.FeedbackModel"),
}
