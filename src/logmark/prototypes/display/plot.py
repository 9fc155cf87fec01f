"""Prototypes drawn over the rows that they stand for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, unknown
from logmark._core.estimators import read_labels
from logmark._core.extras import axes_or_new, import_extra
from logmark.prototypes.grouping import stratified_sample
from logmark.prototypes.preprocessing.one_hot import Encoding

MOST_DOTS = 5000


def main_plane(rows: Array, points: Array) -> tuple[Array, Array]:
    """Rows and prototypes on the first two principal components of both together."""
    both = np.pad(np.vstack([rows, points]), ((0, 0), (0, 1)))  # one feature still makes a plane
    both -= both.mean(axis=0)
    flat = both @ np.linalg.eigh(both.T @ both)[1][:, :-3:-1]
    return flat[: len(rows)], flat[len(rows) :]


def two_columns(encoding: Encoding, names: Sequence[str], rows: Array, points: Array) -> tuple[Array, Array]:
    """Rows and prototypes on two numeric columns."""
    numeric = {
        encoding.names[source]: j
        for j, source in enumerate(encoding.sources)
        if encoding.categories[j] is None and source not in encoding.times
    }
    if isinstance(names, str) or len(names) != 2:
        raise InputError(f"columns must be two names, not {names!r}.")
    for name in names:
        if name not in numeric:
            raise unknown("numeric column", name, numeric)
    chosen = [numeric[name] for name in names]
    return rows[:, chosen], points[:, chosen]


def draw_prototypes(
    rows: Array, labels: Any, points: Array, point_labels: Array, counts: Array, names: Sequence[str], ax: Any
) -> Any:
    """Rows are dots; a prototype is a ringed disc whose area grows with the rows behind it."""
    classes, codes = read_labels(labels, len(rows))
    shown = stratified_sample(codes, MOST_DOTS)[0]
    dots, codes = rows[shown], codes[shown]
    every = list(dict.fromkeys([*classes.tolist(), *point_labels.tolist()]))
    palette = import_extra("matplotlib", "plot").colormaps["tab10" if len(every) <= 10 else "tab20"]
    area = (30 + 270 * counts / counts.max()) * min(1, (30 / len(points)) ** 0.5)
    ax = axes_or_new(ax, (7, 5))
    handles = []
    for code, label in enumerate(every):
        colour, own = (
            palette(code % palette.N),
            np.array([point_label == label for point_label in point_labels.tolist()]),
        )
        ax.scatter(*dots[codes == code].T, s=12, color=colour, alpha=0.4, linewidths=0)
        handles.append(ax.scatter(*points[own].T, s=area[own], color=colour, edgecolors="black", zorder=3))
    ax.set_xlabel(names[0], parse_math=False)
    ax.set_ylabel(names[1], parse_math=False)
    if len(every) <= palette.N:
        legend = ax.legend(handles, [str(label) for label in every], title="prototypes")
        for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=True):
            text.set_parse_math(False)
            handle.set_sizes([50])
    return ax
