"""The classes of this package that a model file may hold, by tag, and the fields saved of each."""

from logmark._core.persistence.registry import SavedClass

CLASSES = {
    "Bar": SavedClass("scoring.threshold.Bar", "surprise score"),
    "Attribute": SavedClass("network.discretise.Attribute", "column node states cuts levels"),
    "Blend": SavedClass("supervised.stacking.Blend", "weights offset width bar"),
    "Branch": SavedClass("network.subnetwork.Branch", "parents tables"),
    "Curves": SavedClass("supervised.additive_model.Curves", "features knots heights"),
    "Experts": SavedClass("supervised.base_models.Experts", "features curves networks base_odds"),
    "Feature": SavedClass("supervised.features.Feature", "name kind channel group width level"),
    "Group": SavedClass("network.discretise.Group", "name node attributes"),
    "Networks": SavedClass("network.ensemble.Networks", "groups split branches weights"),
    "Chance": SavedClass("scoring.null_model.Chance", "widths tails moments jumps bodies sums freedom"),
    "Habit": SavedClass(
        "baseline.channel.Habit",
        "name rarity origin profile spreads noise resolution bounds window full_day recent_dates recent_sums",
    ),
    "LabelModel": SavedClass(
        "supervised.label_model.LabelModel", "experts blend absences length notes held_out"
    ),
    "LandmarkModel": SavedClass(
        "landmark_model.LandmarkModel",
        "schema direction min_duration routines thresholds label_model feedback",
    ),
    "LandmarkNetwork": SavedClass(
        "network.estimator.LandmarkNetwork",
        "groups time split method ants rounds max_parents random_state n_jobs",
        optional="n_features_in_ feature_names_in_ classes_ time_ split_scores_ networks_",
    ),
    "Preference": SavedClass("feedback.preference.Preference", "weights bias kept_score"),
    "Rarity": SavedClass("baseline.categorical.Rarity", "days level_days level_steps first_dates shares"),
    "Routine": SavedClass(
        "baseline.routine.Routine", "habits windows chance usual_score high_score last_blocks"
    ),
    "Sketch": SavedClass("similarity.embedding.Sketch", "start end score signature shares states"),
    "FeedbackModel": SavedClass("feedback.feedback_model.FeedbackModel", "verdicts preference"),
    "Verdict": SavedClass("feedback.verdicts.Verdict", "entity start end choice name seen"),
    "Lookout": SavedClass("watch.trigger.Lookout", "belief began due mark since closed open id"),
    "Recent": SavedClass("watch.buffer.Recent", "timeline deviations levels met"),
    "Track": SavedClass(
        "watch.entity.Track", "recent routine bar vigil lookout lessons learning learning_from"
    ),
    "Vigil": SavedClass("watch.drift.Vigil", "monitor usual off next alarmed"),
    "Watcher": SavedClass("watch.watcher.Watcher", "model stream tracks position"),
    "Windows": SavedClass("scoring.scan_statistic.Windows", "widths spreads sides reaches whitening"),
}
