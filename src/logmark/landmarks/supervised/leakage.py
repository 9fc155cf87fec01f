"""Target leakage: columns that give the labels away, and so would teach nothing about unlabelled data."""

from collections.abc import Iterator, Mapping

import numpy as np

from logmark._core.arrays import Array
from logmark.logs.schema import Log

MOST_DISAGREEMENT = 0.02  # of the labelled steps, on which a copy may disagree
FEWEST_ORDINARY = 20  # steps, below which any column may fit by chance


def label_copies(log: Log, step_labels: Mapping[str | None, Array]) -> list[str]:
    """Columns that restate the labels: one value or blank at ordinary times, or levels that never mix."""
    found = []
    for row, values, labels in _channels(log, step_labels):
        steps = np.bincount(labels)
        # One kind of event in a log of events is a sensor, however well it fits.
        if log.schema.specs[row].level is not None or steps[0] < FEWEST_ORDINARY:
            continue
        if log.schema.channels[row].kind == "category":
            codes = np.nan_to_num(values + 1).astype(np.intp)
            marked = np.bincount(codes, labels)
            wrong = np.minimum(marked, np.bincount(codes) - marked).sum()
        else:
            ordinary = values[~labels]
            usual = np.sort(ordinary[:: len(ordinary) // 101 + 1])
            middle = usual[len(usual) // 2]
            wrong = np.count_nonzero((np.isnan(values) if np.isnan(middle) else values == middle) == labels)
        if wrong <= MOST_DISAGREEMENT * steps.min():
            found.append(log.schema.specs[row].signal)
    return list(dict.fromkeys(found))


def perfect_separators(log: Log, step_labels: Mapping[str | None, Array]) -> list[str]:
    """Measurements that one threshold separates perfectly. A good sensor can do that too, so they stay."""
    found = []
    for row, values, labels in _channels(log, step_labels):
        marked, ordinary = values[labels], values[~labels]
        above, below = marked.min() > np.fmax.reduce(ordinary), marked.max() < np.fmin.reduce(ordinary)
        if (above or below) and not log.schema.channels[row].levels:
            found.append(log.schema.channels[row].name)
    return found


def _channels(log: Log, step_labels: Mapping[str | None, Array]) -> Iterator[tuple[int, Array, Array]]:
    """Each channel's row, and its values and the labels at the steps with data. Places are never copies."""
    labels = np.concatenate([step_labels[each.entity][each.observed] for each in log.timelines])
    for row, spec in enumerate(log.schema.specs):
        if spec.longitude is None:
            yield row, np.concatenate([each.values[row][each.observed] for each in log.timelines]), labels
