"""The classes of this package that a model file may name, and the module that holds each."""

CLASSES: dict[str, str] = {
    "CategoricalHMM": "categorical_hmm",
    "GaussianHMM": "gaussian_hmm",
    "GMMHMM": "gmm_hmm",
    "HMMClassifier": "classifier",
    "MixedHMM": "mixed_hmm",
    "MultinomialHMM": "count_hmms",
    "PoissonHMM": "count_hmms",
    "ConvergenceMonitor": "monitor",
    "Bernoulli": "families.categorical",
    "Categorical": "families.categorical",
    "Gaussian": "families.gaussian",
    "Poisson": "families.counts",
}
