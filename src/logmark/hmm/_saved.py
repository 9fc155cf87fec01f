"""The classes of this package that a model file may hold, by tag, and the fields saved of each."""

from logmark._core.persistence.registry import SavedClass

CLASSES = {
    "CategoricalHMM": SavedClass(
        "estimators.categorical.CategoricalHMM",
        "n_components startprob_prior transmat_prior emissionprob_prior n_features algorithm random_state "
        "n_iter tol verbose params init_params implementation n_init left_to_right by n_jobs progress",
        optional="startprob_ transmat_ monitor_ n_features_in_ state_names_ "
        "emissionprob_ symbols_ unseen_symbols_ "
        "feature_names_in_",
    ),
    "GaussianHMM": SavedClass(
        "estimators.gaussian.GaussianHMM",
        "n_components covariance_type min_covar startprob_prior transmat_prior means_prior means_weight "
        "covars_prior covars_weight algorithm random_state n_iter tol verbose params init_params "
        "implementation n_init left_to_right by n_jobs progress",
        optional="startprob_ transmat_ monitor_ n_features_in_ state_names_ means_ covars_ feature_names_in_",
    ),
    "GMMHMM": SavedClass(
        "estimators.gmm.GMMHMM",
        "n_components n_mix min_covar startprob_prior transmat_prior weights_prior means_prior "
        "means_weight covars_prior covars_weight algorithm covariance_type random_state n_iter tol "
        "verbose params init_params implementation n_init left_to_right by n_jobs progress",
        optional="startprob_ transmat_ monitor_ n_features_in_ state_names_ "
        "means_ covars_ weights_ feature_names_in_",
    ),
    "HMMClassifier": SavedClass(
        "estimators.classifier.HMMClassifier",
        "estimator by random_state n_jobs progress",
        optional="classes_ estimators_ class_prior_ n_features_in_",
    ),
    "MixedHMM": SavedClass(
        "estimators.mixed.MixedHMM",
        "n_components families emissionprob_prior min_covar startprob_prior transmat_prior algorithm "
        "random_state n_iter tol verbose params init_params n_init left_to_right by n_jobs progress",
        optional="startprob_ transmat_ monitor_ n_features_in_ state_names_ emissions_ feature_names_in_",
    ),
    "MultinomialHMM": SavedClass(
        "estimators.counts.MultinomialHMM",
        "n_components n_trials startprob_prior transmat_prior algorithm random_state n_iter tol verbose "
        "params init_params implementation n_init left_to_right by n_jobs progress",
        optional="startprob_ transmat_ monitor_ n_features_in_ state_names_ "
        "emissionprob_ n_trials_ feature_names_in_",
    ),
    "PoissonHMM": SavedClass(
        "estimators.counts.PoissonHMM",
        "n_components startprob_prior transmat_prior lambdas_prior lambdas_weight algorithm random_state "
        "n_iter tol verbose params init_params implementation n_init left_to_right by n_jobs progress",
        optional="startprob_ transmat_ monitor_ n_features_in_ state_names_ lambdas_ feature_names_in_",
    ),
    "ConvergenceMonitor": SavedClass(
        "fitting.convergence.ConvergenceMonitor", "tol n_iter verbose history iter"
    ),
    "Bernoulli": SavedClass("families.categorical.Bernoulli", "probabilities symbols"),
    "Categorical": SavedClass("families.categorical.Categorical", "probabilities symbols"),
    "Gaussian": SavedClass("families.gaussian.Gaussian", "means variances spherical"),
    "Poisson": SavedClass("families.counts.Poisson", "rates"),
}
