"""The classes of this package that a model file may hold, by tag, and the fields saved of each."""

from logmark._core.persistence.registry import SavedClass

CLASSES = {
    "Condition": SavedClass("rules.rule.Condition", "column name operator value"),
    "EACHClassifier": SavedClass(
        "estimators.each.EACHClassifier",
        "seeds rate random_state n_jobs",
        optional="n_features_in_ feature_names_in_ classes_ encoding_ n_rows_seen_ "
        "scaling_ corners_ owners_ uses_ prototype_counts_ metric_",
    ),
    "Encoding": SavedClass("preprocessing.one_hot.Encoding", "names sources categories times"),
    "IRPAClassifier": SavedClass(
        "estimators.rpa.IRPAClassifier",
        "select_features n_jobs",
        optional="n_features_in_ feature_names_in_ classes_ encoding_ n_rows_seen_ scaling_ points_ "
        "prototype_counts_ owners_ metric_ softening_ sharpness_ prior_power_",
    ),
    "PrototypeClassifier": SavedClass(
        "estimators.budget.PrototypeClassifier",
        "budget metric passes random_state n_jobs progress",
        optional="n_features_in_ feature_names_in_ classes_ encoding_ n_rows_seen_ scaling_ points_ "
        "prototype_counts_ owners_ metric_ softening_ sharpness_ prior_power_",
    ),
    "RPAClassifier": SavedClass(
        "estimators.rpa.RPAClassifier",
        "select_features n_jobs",
        optional="n_features_in_ feature_names_in_ classes_ encoding_ n_rows_seen_ scaling_ points_ "
        "prototype_counts_ owners_ metric_ softening_ sharpness_ prior_power_",
    ),
    "Rule": SavedClass("rules.rule.Rule", "conditions label support precision"),
    "RuleClassifier": SavedClass(
        "estimators.rule_list.RuleClassifier",
        "max_rules max_conditions n_jobs",
        optional="n_features_in_ feature_names_in_ classes_ encoding_ n_rows_seen_ rules_ class_counts_",
    ),
    "Scaling": SavedClass("preprocessing.scaling.Scaling", "low high fill"),
}
