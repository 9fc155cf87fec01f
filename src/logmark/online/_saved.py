"""The classes of this package that a model file may hold, by tag, and the fields saved of each."""

from logmark._core.persistence.registry import SavedClass

CLASSES = {
    "AdaptiveProbit": SavedClass(
        "probit.adaptive.AdaptiveProbit",
        "delay base_rate categorical crosses max_weights",
        optional="inputs=_inputs engine=_engine labels=_labels",
    ),
    "Drift": SavedClass("drift.monitor.Drift", "row start changes"),
    "DriftMonitor": SavedClass(
        "drift.monitor.DriftMonitor",
        "false_alarm_rate step warmup persist window n_rows_seen_ n_alarms_ alarms_ kinds=_kinds "
        "waiting=_waiting regime=_regime loose=_loose",
    ),
    "Engine": SavedClass(
        "probit.state.Engine",
        "weights schema raw timed rows cells clock bias_prior_means bias_means bias_variances "
        "log_likelihoods",
        optional="bias_snapshot_means late_log_likelihoods",
    ),
    "OnlineProbit": SavedClass(
        "probit.estimator.OnlineProbit",
        "epsilon prior_variance beta bias_variance base_rate priors numeric categorical crosses half_life "
        "time max_weights",
        optional="inputs=_inputs engine=_engine labels=_labels",
    ),
    "RefitOnDrift": SavedClass(
        "drift.refit.RefitOnDrift",
        "estimator window min_rows monitor",
        optional="n_features_in_ recent=_recent n_fits_ fitted_on=_fitted_on since=_since monitor_ classes_ "
        "estimator_",
    ),
    "Regime": SavedClass("drift.reference_window.Regime", "marks samples totals"),
    "Schema": SavedClass(
        "features.schema.Schema",
        "names kinds rows_present with_missing_weight counts means variances samples",
    ),
    "Weights": SavedClass(
        "probit.weight_table.Weights",
        "keys column_names columns levels level_lengths prior_means prior_shares last_used means variances",
        optional="snapshot_means",
    ),
}
