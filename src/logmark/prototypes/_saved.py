"""The classes of this package that a model file may hold, by tag, and the fields saved of each."""

from logmark._core.persistence.registry import SavedClass

_FITTED = "n_features_in_ classes_ encoding_ n_rows_seen_"
_PROTOTYPES = f"{_FITTED} scaling_ class_indices_ prototype_counts_ metric_ calibration_"
_POINTS = f"{_PROTOTYPES} points_"
# Set by a fit on named columns, and by scikit-learn's `set_output`.
_OPTIONAL = "feature_names_in_ sklearn_output_config=_sklearn_output_config"

CLASSES = {
    "EACHClassifier": SavedClass(
        "estimators.each.EACHClassifier",
        "seeds rate shrink class_weight random_state n_jobs",
        f"{_PROTOTYPES} corners_ penalties_",
        _OPTIONAL,
    ),
    "IRPAClassifier": SavedClass(
        "estimators.rpa.IRPAClassifier", "select_features class_weight n_jobs", _POINTS, _OPTIONAL
    ),
    "PrototypeClassifier": SavedClass(
        "estimators.gmlvq_classifier.PrototypeClassifier",
        "budget metric passes class_weight random_state n_jobs progress",
        _POINTS,
        _OPTIONAL,
    ),
    "RPAClassifier": SavedClass(
        "estimators.rpa.RPAClassifier", "select_features class_weight n_jobs", _POINTS, _OPTIONAL
    ),
    "RuleClassifier": SavedClass(
        "estimators.rule_list.RuleClassifier",
        "max_rules max_conditions class_weight n_jobs",
        f"{_FITTED} rules_ class_counts_ probabilities_",
        "feature_names_in_",
    ),
    "Calibration": SavedClass(
        "algorithms.calibration.Calibration",
        "offset inverse_temperature count_power priors decision commonest",
    ),
    "Condition": SavedClass("rules.rule.Condition", "column columns name operator value"),
    "Encoding": SavedClass("preprocessing.one_hot.Encoding", "names sources categories times"),
    "Rule": SavedClass("rules.rule.Rule", "conditions label support precision"),
    "Scaling": SavedClass("preprocessing.scaling.Scaling", "low high fill"),
}
