"""The classes of this package that a model file may hold, by tag, and the fields saved of each."""

from logmark._core.persistence.registry import SavedClass

CLASSES = {
    "LandmarkModel": SavedClass(
        "landmark_model.LandmarkModel",
        "schema direction min_duration routines label_model feedback",
    ),
    # Baselines and scoring
    "Routine": SavedClass("evidence.Routine", "baselines calibrations last_steps"),
    "ChannelBaseline": SavedClass(
        "baseline.channel.ChannelBaseline",
        "name rarity bounds window full_day origin noise resolution profile scales monthly yearly "
        "recent_dates recent_sums",
    ),
    "Rarity": SavedClass(
        "baseline.rarity.Rarity", "days level_days level_steps first_dates shares likeliest"
    ),
    "Gumbel": SavedClass("scoring.extremes.Gumbel", "location scale block"),
    "MultiscaleScan": SavedClass("scoring.scan_statistic.MultiscaleScan", "widths scales sides whitening"),
    "ReferenceStates": SavedClass("scoring.nearest_states.ReferenceStates", "states times apart"),
    "Views": SavedClass(
        "scoring.views.Views", "widths centres scales high_share whitening day_sizes states medians spans"
    ),
    # From labels
    "AdditiveProbit": SavedClass("supervised.additive_model.AdditiveProbit", "features knots heights"),
    "BaseModels": SavedClass(
        "supervised.base_models.BaseModels", "features additive networks prior_log_odds"
    ),
    "Feature": SavedClass("supervised.step_features.Feature", "name kind channel group width level"),
    "LabelModel": SavedClass(
        "supervised.label_model.LabelModel",
        "base_models stacker missing_group_offsets event_length notes held_out",
    ),
    "Stacker": SavedClass("supervised.stacking.Stacker", "weights finder_weight offset width threshold"),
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
        "similarity.embedding.EpisodeSummary", "start end score signature shares states type features"
    ),
    "FeedbackModel": SavedClass("feedback.feedback_model.FeedbackModel", "verdicts"),
    "Verdict": SavedClass("feedback.verdicts.Verdict", "entity start end choice name episode"),
    # Checkpoints
    "Alarm": SavedClass("watch.alarms.Alarm", "id start stop rows fields looked opened"),
    "Alarms": SavedClass("watch.alarms.Alarms", "told_until open asked"),
    "EntityState": SavedClass(
        "watch.entity.EntityState",
        "history running learning alarms messages novelties tests waited patience remembered",
    ),
    "History": SavedClass("watch.history.History", "store first end shift"),
    "KnownMessages": SavedClass("watch.trailing.new_messages.KnownMessages", "checksums since"),
    "Learning": SavedClass("watch.learning.Learning", "began due learned since"),
    "Novelties": SavedClass("watch.trailing.novelty.Novelties", "seen told"),
    "Records": SavedClass("watch.trailing.records.Records", "floors peaks excursions averages recent"),
    "RunLengths": SavedClass(
        "watch.trailing.run_lengths.RunLengths", "limits weights runs longest last lowest"
    ),
    "RunningRoutine": SavedClass("watch.levels.RunningRoutine", "routine summed levels"),
    "TrailingTests": SavedClass("watch.trailing.flags.TrailingTests", "sensitivity records runs"),
    "Watcher": SavedClass("watch.watcher.Watcher", "model sensitivity stream entities position opening"),
}
