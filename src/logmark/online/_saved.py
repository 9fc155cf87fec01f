"""The classes of this package that a model file may hold, by tag, and the fields saved of each."""

from logmark._core.persistence.registry import SavedClass

_LEARNED = "inputs=_inputs state=_state labels=_labels order=_order"

CLASSES = {
    "OnlineProbit": SavedClass(
        "probit.estimator.OnlineProbit",
        "epsilon prior_variance beta bias_variance base_rate priors numeric categorical crosses half_life "
        "time max_weights",
        fitted=_LEARNED,
    ),
    "AdaptiveProbit": SavedClass(
        "probit.adaptive.AdaptiveProbit", "delay base_rate categorical crosses max_weights", fitted=_LEARNED
    ),
    "OnlineRegressor": SavedClass(
        "regressor.OnlineRegressor",
        "epsilon prior_variance priors numeric categorical crosses half_life time max_weights",
        fitted="inputs=_inputs state=_state",
    ),
    "LinearState": SavedClass(
        "linear.state.LinearState",
        "weights registry raw timed rows cells clock prior_score bias_means bias_variances label_means "
        "label_weights recent_label_means log_likelihoods errors serial excesses total_curvature",
        fitted="bias_snapshot_means late_log_likelihoods",  # of a mixture
    ),
    "WeightTable": SavedClass(
        "linear.weight_table.WeightTable",
        "keys column_names columns levels level_lengths prior_means prior_shares last_used means variances "
        "weighted_values",
        optional="snapshot_means",  # of a mixture
    ),
    "ColumnRegistry": SavedClass(
        "features.column_registry.ColumnRegistry",
        "names kinds booleans rows_present with_missing_weight counts means variances samples",
    ),
    "DriftMonitor": SavedClass(
        "drift.monitor.DriftMonitor",
        "false_alarm_rate step warmup persist window n_rows_seen_ n_alarms_ alarms_ kinds=_kinds "
        "pending=_pending pending_rows=_pending_rows reference=_reference",
    ),
    "ReferenceWindow": SavedClass("drift.reference_window.ReferenceWindow", "edges samples totals"),
    "Drift": SavedClass("drift.monitor.Drift", "row start changes"),
    "RefitOnDrift": SavedClass(
        "drift.refit.RefitOnDrift",
        "estimator window min_rows monitor",
        fitted="estimator_ monitor_ classes_ n_features_in_ n_fits_ recent=_recent fitted_on=_fitted_on "
        "since=_since",
        optional="feature_names_in_ tallies=_tallies",
    ),
}
