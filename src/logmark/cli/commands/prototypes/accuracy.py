"""The accuracy that `logmark prototypes` reports, with its baselines."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import polars as pl


class Examples(NamedTuple):
    X: "pl.DataFrame"
    y: "pl.Series"
    weights: "pl.Series | None"


def spelling(label: object) -> object:
    from logmark._core.frames.spellings import category_key
    from logmark.logs.column_names import fold_value

    return fold_value(category_key(label))


def accuracy(truth: "pl.Series", guess: "pl.Series") -> str:
    import polars as pl

    pairs = pl.DataFrame({"truth": truth, "guess": guess}).drop_nulls()
    if pairs.is_empty():
        return "No row has a label."
    counted = pairs.group_by("truth", "guess", maintain_order=True).len().rows()
    names = {spelling(label): label for label, _, _ in reversed(counted)}
    outcomes = [(names[spelling(a)], spelling(a) == spelling(b), rows) for a, b, rows in counted]
    right = sum(rows for _, is_right, rows in outcomes if is_right)
    return f"Accuracy {right / len(pairs):.1%} on {len(pairs):,} labelled rows. {_baseline(outcomes)}"


def _baseline(outcomes: Iterable[tuple[object, bool, float]]) -> str:
    """What to hold an accuracy against, from each (true class, whether it was predicted, weight)."""
    sizes: defaultdict[object, float] = defaultdict(float)
    right: defaultdict[object, float] = defaultdict(float)
    for label, is_right, weight in outcomes:
        sizes[label] += weight
        right[label] += weight * is_right
    commonest = max(sizes, key=sizes.__getitem__)
    recalls = [right[label] / size for label, size in sizes.items() if size]
    return (
        f"Always answering {commonest!r} gets {sizes[commonest] / sum(sizes.values()):.1%}.\n"
        f"Balanced accuracy {sum(recalls) / len(recalls):.1%}, the mean of the classes' recalls. "
        f"Any one answer gets {1 / len(recalls):.1%}."
    )


def cross_validate(classifier: Any, examples: Examples, folds: int, seed: int) -> str:
    import numpy as np
    from sklearn.base import clone
    from sklearn.model_selection import StratifiedKFold

    from logmark._core.estimators import read_labels, read_weights
    from logmark._core.validation import check_int

    weights = read_weights(examples.weights, len(examples.y))
    X, y, weights = examples.X.filter(weights > 0), examples.y.filter(weights > 0), weights[weights > 0]
    classes, codes = read_labels(y, len(y))
    folds = check_int("--folds", folds, 2, int(np.bincount(codes).max()))
    right, scores = np.zeros(len(y), bool), []
    with warnings.catch_warnings(action="ignore"):  # the fit on all rows has given them
        for train, test in StratifiedKFold(folds, shuffle=True, random_state=seed).split(codes, codes):
            model = clone(classifier).fit(X[train], y[train], weights[train])
            right[test] = model.predict(X[test]) == classes[codes[test]]
            scores.append(np.average(right[test], weights=weights[test]))
    totals = np.bincount(2 * codes + right, weights, 2 * len(classes)).reshape(-1, 2).tolist()
    outcomes = [
        (label, bool(hit), both[hit])
        for label, both in zip(classes.tolist(), totals, strict=True)
        for hit in (0, 1)
    ]
    share = np.average(right, weights=weights)
    return f"Accuracy {share:.1%} (deviation {np.std(scores):.1%}) over {folds} folds. {_baseline(outcomes)}"
