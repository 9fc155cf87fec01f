"""How an estimator takes part in the shared suite of test_estimators.py."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Case:
    """An unfitted estimator, seeded and quick, and what it is fed.

    data: "classes" (continuous columns, two classes, `fit(X, y)`), or for a sequence model, `fit(X)` on
        "continuous", "counts" (three columns; every row has the same total) or "symbols" (one column).
    sequences: a classifier of sequences, fitted as `fit(X, y, lengths=...)` with a label per sequence.
    expected_failures: scikit-learn check or test of the suite -> why it contradicts the model's purpose.
    """

    estimator: Any
    data: str = "classes"
    sequences: bool = False
    expected_failures: dict[str, str] = field(default_factory=dict)

    @property
    def name(self):
        return type(self.estimator).__name__

    def sample(self, rows=240):
        """Simulated columns by name, and labels that come in runs of ten."""
        rng = np.random.default_rng(0)
        y = np.repeat(rng.integers(0, 2, rows // 10), 10)
        if self.data == "symbols":
            return {"a": rng.integers(0, 3, rows) + 2 * y}, y
        if self.data == "counts":
            values = rng.multinomial(20, np.array([[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]])[y])
        else:
            values = rng.normal(size=(rows, 3)) + np.outer(y, [4, -3, 0])
        return dict(zip("abc", values.T, strict=True)), y

    def fit(self, X, y, **parameters):
        from sklearn.base import clone

        return self.refit(clone(self.estimator).set_params(**parameters), X, y)

    def refit(self, model, X, y):
        if self.sequences:
            return model.fit(X, y[::10], lengths=[10] * (len(y) // 10))
        return model.fit(X, y) if self.data == "classes" else model.fit(X)

    def ask(self, model, X, method="predict_proba"):
        call = getattr(model, method if hasattr(model, method) else "predict")
        return call(X, lengths=[10] * (len(X) // 10)) if self.sequences else call(X)
