"""The classes of this package that a model file may name, and the module that holds each."""

CLASSES: dict[str, str] = {
    "AdaptiveProbit": "adaptive",
    "Drift": "drift",
    "DriftMonitor": "drift",
    "Engine": "engine",
    "OnlineProbit": "probit",
    "RefitOnDrift": "refit",
    "Regime": "regime",
    "Schema": "schema",
    "Weights": "weights",
}
