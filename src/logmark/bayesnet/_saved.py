"""The classes of this package that a model file may hold, by tag, and the fields saved of each."""

from logmark._core.persistence.registry import SavedClass

CLASSES = {
    "BayesNetClassifier": SavedClass(
        "classifier.BayesNetClassifier",
        "structure method scoring max_parents prior bins calibrate random_state n_jobs",
        fitted="n_features_in_ classes_ target_ network_ calibration=_calibration",
        optional="feature_names_in_",
    ),
    "BayesianNetwork": SavedClass(
        "bayesian_network.BayesianNetwork",
        "prior equivalent_sample_size bins memory_limit "
        "nodes arcs variables declared takes_all_columns tables counts written",
    ),
    "Calibration": SavedClass("calibration.TemperatureScaling", "log_prior slope offsets"),
    "HybridNetwork": SavedClass(
        "hybrid.hybrid_network.HybridNetwork",
        "given_arcs continuous discrete",
        fitted="nodes arcs variables centres tables regressions",
    ),
    "Variable": SavedClass("data.variables.Variable", "name states cuts typical is_count"),
}
