"""The classes of this package that a model file may hold, by tag, and the fields saved of each."""

from logmark._core.persistence.registry import SavedClass

_ARGUMENTS = (
    "n_components startprob_prior transmat_prior algorithm random_state n_iter tol verbose params "
    "init_params n_init left_to_right min_stay covariates by n_jobs progress"
)
_LEARNED = (
    "startprob_ transmat_ monitor_ n_features_in_ feature_names_in_ state_names_ statistics_ "
    "transition_coefs_ covariate_means_ covariate_levels_"
)
_GAUSSIAN = "covariance_type min_covar means_prior means_weight covars_prior covars_weight implementation"


def _estimator(path: str, arguments: str, learned: str) -> SavedClass:
    """What `fit` learns is optional, because users may set any part of it by hand."""
    return SavedClass(f"estimators.{path}", f"{_ARGUMENTS} {arguments}", optional=f"{_LEARNED} {learned}")


CLASSES = {
    "AutoregressiveHMM": _estimator(
        "autoregressive_hmm.AutoregressiveHMM",
        "order covariance_type min_covar",
        "intercepts_ coefs_ covars_ centre_",
    ),
    "CategoricalHMM": _estimator(
        "categorical_hmm.CategoricalHMM",
        "emissionprob_prior n_features implementation handle_unknown",
        "emissionprob_ symbols_ unseen_symbols_",
    ),
    "GaussianHMM": _estimator("gaussian_hmm.GaussianHMM", _GAUSSIAN, "means_ covars_"),
    "GMMHMM": _estimator("gmm.GMMHMM", f"{_GAUSSIAN} n_mix weights_prior", "means_ covars_ weights_"),
    "MixedHMM": _estimator(
        "mixed.MixedHMM", "families emissionprob_prior min_covar handle_unknown", "emissions_"
    ),
    "MultinomialHMM": _estimator(
        "count_hmms.MultinomialHMM", "n_trials implementation", "emissionprob_ n_trials_"
    ),
    "PoissonHMM": _estimator(
        "count_hmms.PoissonHMM", "lambdas_prior lambdas_weight implementation", "lambdas_"
    ),
    "HMMClassifier": SavedClass(
        "estimators.classifier.HMMClassifier",
        "estimator by random_state n_jobs progress",
        fitted="classes_ estimators_ class_prior_ n_features_in_",
    ),
    "ConvergenceMonitor": SavedClass(
        "fitting.convergence.ConvergenceMonitor", "tol n_iter verbose history iter"
    ),
    "Bernoulli": SavedClass("families.categorical.Bernoulli", "probabilities symbols"),
    "Categorical": SavedClass("families.categorical.Categorical", "probabilities symbols"),
    "Gaussian": SavedClass("families.gaussian.Gaussian", "means variances spherical"),
    "Poisson": SavedClass("families.counts.Poisson", "rates"),
    "Gamma": SavedClass("families.positive.Gamma", "shapes scales"),
    "LogNormal": SavedClass("families.positive.LogNormal", "log_means log_variances"),
    "NegativeBinomial": SavedClass("families.negative_binomial.NegativeBinomial", "means sizes"),
    "StudentT": SavedClass("families.student_t.StudentT", "locations scales degrees"),
    "VonMises": SavedClass("families.von_mises.VonMises", "means concentrations"),
}
