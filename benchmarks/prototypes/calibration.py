"""Rare outcomes, noisy labels and weights, on simulated data."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from benchmarks.harness import Result
from logmark.bayesnet import BayesNetClassifier
from logmark.online import AdaptiveProbit, OnlineProbit, RefitOnDrift
from logmark.prototypes import (
    EACHClassifier,
    IRPAClassifier,
    PrototypeClassifier,
    RPAClassifier,
    RuleClassifier,
)

KINDS = {
    "rules": RuleClassifier,
    "prototypes": PrototypeClassifier,
    "IRPA": IRPAClassifier,
    "RPA": RPAClassifier,
    "EACH": EACHClassifier,
}
SHIFTS = {"none": 0, "weak": 0.6, "strong": 2}
RATES = [2, 10, 100, 1000, 10_000]


def rare_outcome(signal, rate, rows, seed):
    """Three Gaussian columns, two of them shifted in the positives; or a flag that is commoner in those."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(rows) < round(rate * rows)
    if signal == "a flag":
        return np.column_stack([rng.random(rows) < np.where(y, 0.8, 0.15), rng.integers(6, size=rows)]), y
    return rng.normal(size=(rows, 3)) + SHIFTS[signal] * np.outer(y, [1, 1, 0]), y


def base_rates():
    table, others = [], (BayesNetClassifier, OnlineProbit, AdaptiveProbit)
    fits = {name: kind().fit for name, kind in (KINDS | {kind.__name__: kind for kind in others}).items()}
    fits["RefitOnDrift"] = lambda X, y: RefitOnDrift(LogisticRegression(tol=1e-8)).partial_fit(X, y)
    for one_in in RATES:
        rows, ratios = int(np.clip(50 * one_in, 4000, 200_000)), {name: [] for name in fits}
        for seed, signal in enumerate(["a flag", *SHIFTS], start=one_in):
            X, y = rare_outcome(signal, 1 / one_in, rows, seed)
            new = rare_outcome(signal, 1 / one_in, rows, seed + 10)[0]
            for name, fit in fits.items():
                ratios[name].append(fit(X, y).predict_proba(new)[:, 1].mean() * one_in)
        table.append([f"1 in {one_in:,}", rows, *(f"{min(r):.2f} to {max(r):.2f}" for r in ratios.values())])
    return Result(
        "Probabilities of rare outcomes",
        "The mean predicted probability on new rows, over the true rate; 1 is right. Each cell is the range "
        "over four simulated tables: no signal, a weak one, a strong one, and a yes-or-no risk factor. The "
        "other engines' classifiers are here too; `RefitOnDrift` learns the rows as a stream, around "
        "scikit-learn's logistic regression. The last line's tables hold 20 positives, whose rate has a "
        "sampling error of 22%.",
        ["rate", "rows", *fits],
        table,
    )


def class_weights():
    (X, y), (new, truth) = rare_outcome("strong", 0.01, 20_000, 2), rare_outcome("strong", 0.5, 100_000, 3)
    rows = [
        [
            repr(weight),
            *(
                100 * balanced_accuracy_score(truth, kind(class_weight=weight).fit(X, y).predict(new))
                for kind in KINDS.values()
            ),
        ]
        for weight in (None, "balanced")
    ]
    return Result(
        "Class weights",
        "Balanced accuracy on new rows, after 20,000 simulated rows with one positive in 100. The best "
        "possible is 92.1.",
        ["class_weight", *KINDS],
        rows,
    )
