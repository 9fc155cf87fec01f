"""The classes of this package that a model file may name, and the module that holds each."""

CLASSES: dict[str, str] = {
    "BayesNetClassifier": "classifier",
    "BayesianNetwork": "network",
    "Variable": "variables",
}
