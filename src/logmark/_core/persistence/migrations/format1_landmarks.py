"""Format 1 to format 2, for the classes of `logmark.landmarks`."""

from logmark._core.persistence.migrations.steps import Upgrade, renamed

UPGRADES: dict[str, Upgrade] = {
    "landmarks.LandmarkModel": renamed(bars="thresholds", learned="label_model", taste="feedback"),
    # From labels
    "landmarks.Blend": renamed("landmarks.Stacker", bar="threshold"),
    "landmarks.Curves": renamed("landmarks.AdditiveProbit"),
    "landmarks.Experts": renamed("landmarks.BaseModels", curves="additive", base_odds="prior_log_odds"),
    "landmarks.LabelModel": renamed(
        experts="base_models", blend="stacker", absences="missing_group_offsets", length="event_length"
    ),
    # The landmark network
    "landmarks.Branch": renamed("landmarks.Subnetwork"),
    "landmarks.Group": renamed("landmarks.AttributeGroup"),
    "landmarks.Networks": renamed("landmarks.NetworkEnsemble", branches="subnetworks"),
    # From verdicts
    "landmarks.Preference": renamed("landmarks.PreferenceModel"),
    "landmarks.Sketch": renamed("landmarks.EpisodeSummary"),
    "landmarks.Taste": renamed("landmarks.FeedbackModel"),
    "landmarks.Verdict": renamed(seen="episode"),
    # Checkpoints
    "landmarks.Lookout": renamed(
        "landmarks.Trigger",
        began="run_start",
        due="next_check",
        mark="urgency_limit",
        since="handled_until",
        closed="closed_until",
    ),
    "landmarks.Recent": renamed(
        "landmarks.StepBuffer", deviations="residuals", levels="daily_levels", met="seen_categories"
    ),
    "landmarks.Track": renamed(
        "landmarks.EntityState",
        recent="buffer",
        bar="threshold",
        vigil="drift",
        lookout="trigger",
        lessons="refit_steps",
        learning="refit_channels",
        learning_from="refit_start",
    ),
    "landmarks.Vigil": renamed(
        "landmarks.RoutineDrift",
        usual="usual_rms",
        off="abnormal",
        next="next_step",
        alarmed="alarm_days_left",
    ),
    "landmarks.Watcher": renamed(tracks="entities"),
}
