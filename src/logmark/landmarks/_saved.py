"""The classes of this package that a model file may hold, by tag, and the fields saved of each."""

from logmark._core.persistence.registry import SavedClass

CLASSES = {
    "LandmarkModel": SavedClass(
        "landmark_model.LandmarkModel",
        "schema direction min_duration routines thresholds label_model feedback",
    ),
    # Baselines and scoring
    "Bar": SavedClass("scoring.threshold.Bar", "surprise score"),
    "Chance": SavedClass("scoring.null_model.Chance", "widths tails moments jumps bodies sums freedom"),
    "Habit": SavedClass(
        "baseline.channel.Habit",
        "name rarity origin profile spreads noise resolution bounds window full_day recent_dates recent_sums",
    ),
    "Rarity": SavedClass("baseline.categorical.Rarity", "days level_days level_steps first_dates shares"),
    "Routine": SavedClass(
        "baseline.routine.Routine", "habits windows chance usual_score high_score last_blocks"
    ),
    "Windows": SavedClass("scoring.scan_statistic.Windows", "widths spreads sides reaches whitening"),
    # From labels
    "AdditiveProbit": SavedClass("supervised.additive_model.AdditiveProbit", "features knots heights"),
    "BaseModels": SavedClass(
        "supervised.base_models.BaseModels", "features additive networks prior_log_odds"
    ),
    "Feature": SavedClass("supervised.features.Feature", "name kind channel group width level"),
    "LabelModel": SavedClass(
        "supervised.label_model.LabelModel",
        "base_models stacker missing_group_offsets event_length notes held_out",
    ),
    "Stacker": SavedClass("supervised.stacking.Stacker", "weights offset width threshold"),
    # The landmark network
    "Attribute": SavedClass("network.attributes.Attribute", "column node states cuts levels"),
    "AttributeGroup": SavedClass("network.attributes.AttributeGroup", "name node attributes"),
    "LandmarkNetwork": SavedClass(
        "network.estimator.LandmarkNetwork",
        "groups time split method ants rounds max_parents random_state n_jobs",
        fitted="n_features_in_ classes_ time_ split_scores_ networks_",
        optional="feature_names_in_",
    ),
    "NetworkEnsemble": SavedClass("network.ensemble.NetworkEnsemble", "groups split subnetworks weights"),
    "Subnetwork": SavedClass("network.subnetwork.Subnetwork", "parents tables"),
    # From verdicts
    "EpisodeSummary": SavedClass(
        "similarity.embedding.EpisodeSummary", "start end score signature shares states"
    ),
    "FeedbackModel": SavedClass("feedback.feedback_model.FeedbackModel", "verdicts preference"),
    "PreferenceModel": SavedClass("feedback.preference.PreferenceModel", "weights bias kept_score"),
    "Verdict": SavedClass("feedback.verdicts.Verdict", "entity start end choice name episode"),
    # Checkpoints
    "EntityState": SavedClass(
        "watch.entity.EntityState",
        "buffer routine threshold drift trigger refit_steps refit_channels refit_start",
    ),
    "RoutineDrift": SavedClass(
        "watch.drift.RoutineDrift", "monitor usual_rms abnormal next_step alarm_days_left"
    ),
    "StepBuffer": SavedClass("watch.buffer.StepBuffer", "timeline residuals daily_levels seen_categories"),
    "Trigger": SavedClass(
        "watch.trigger.Trigger",
        "belief run_start next_check urgency_limit handled_until closed_until open id",
    ),
    "Watcher": SavedClass("watch.watcher.Watcher", "model stream entities position"),
}
