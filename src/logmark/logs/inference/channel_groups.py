"""Which channels belong together: by the user's word, by device, by prefix, or by moving together."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from logmark._core.arrays import Array
from logmark._core.text import several
from logmark.logs.column_names import fold, matches

TOGETHER = 0.5
OTHER = "other"


def prefix(name: str) -> str:
    """`raw_acc` of `raw_acc:mean`, and `weather` of `weather_temp`."""
    for marks in (":/", "._ -"):
        if found := re.match(f"([^{marks}]+)[{marks}].", name):
            return found[1].strip()
    return name


def chosen_group(names: Sequence[str], groups: Mapping[str, str | Sequence[str]] | None) -> str:
    """The group whose globs match a channel's name or its column's, if any."""
    for group, globs in (groups or {}).items():
        parts = [*several(globs), *(part.strip() for glob in several(globs) for part in glob.split(","))]
        if any(matches(name, parts) for name in names):
            return group
    return ""


def by_prefix(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """Each name's prefix where it is shared or is already a group, else nothing."""
    counts = Counter(fold(prefix(name)) for name in names)
    spelled = {fold(group): group for group in [*map(prefix, reversed(names)), *known]}
    shared = {key for key, count in counts.items() if count > 1} | set(map(fold, known))
    if len(counts) == 1 and len(names) > 8 and not known:  # sensor_1 to sensor_40 tells nothing
        shared = set()
    return [spelled[key] if (key := fold(prefix(name))) in shared else "" for name in names]


def by_movement(names: Sequence[str], values: Array) -> list[str]:
    """Clusters of correlated channels, each named after its first, and one group for the rest."""
    if len(names) == 1:
        return list(names)
    known = ~np.isnan(values)
    ranks = np.zeros(values.shape)
    for row, present, out in zip(values, known, ranks, strict=True):
        if present.any():
            _, places, ties = np.unique(row[present], return_inverse=True, return_counts=True)
            rank = (2 * ties.cumsum() - ties)[places]
            out[present] = rank - rank.mean()
    ranks /= np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1e-12)
    alike = np.abs(ranks @ ranks.T)
    groups, left = [OTHER] * len(names), np.ones(len(names), bool)
    for leader in np.argsort(-np.round((alike * (alike >= TOGETHER)).sum(axis=1), 9), kind="stable"):
        members = np.flatnonzero(left & (alike[leader] >= TOGETHER))
        if left[leader] and len(members) > 1:
            left[members] = False
            for member in members:
                groups[member] = names[leader]
    return [
        name if group == OTHER and left.sum() == 1 else group
        for name, group in zip(names, groups, strict=True)
    ]
