"""A series drawn over its states."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import unknown
from logmark._core.extras import axes_or_new, import_extra
from logmark.hmm.data.encoding import ObservationEncoding
from logmark.hmm.data.sequences import Sequences

MOST_LINES, MOST_IN_LEGEND = 4, 12
STYLES = ("-", "--", ":", "-.")


def plot_states(
    data: Sequences,
    path: Array,
    encoding: ObservationEncoding,
    labels: list[Any],
    columns: Sequence[str] | None,
    ax: Any,
) -> Any:
    names = [columns] if isinstance(columns, str) else list(columns or encoding.names[:MOST_LINES])
    for name in names:
        if name not in encoding.names:
            raise unknown("column", name, encoding.names)
    ax = axes_or_new(ax, (10, 3.5))
    palette = import_extra("matplotlib", "plot").colormaps["tab10" if len(labels) <= 10 else "turbo"]
    colours = palette(np.arange(len(labels)) if len(labels) <= 10 else np.linspace(0, 1, len(labels)), 0.3)
    handles = []
    for i, name in enumerate(names):
        column = encoding.names.index(name)
        style = "." if column in encoding.symbols else STYLES[i % len(STYLES)]
        handles += ax.plot(data.X[:, column], style, color="0.15", linewidth=0.8, markersize=3)
    if len(names) == 1 and len(symbols := encoding.symbols.get(column, ())) in range(1, 30):
        ax.set_yticks(range(len(symbols)), [str(symbol) for symbol in symbols], parse_math=False)
    background = colours[path[:: len(path) // 8192 + 1]][None]  # more steps than that have no pixel
    extent = (-0.5, len(path) - 0.5, *ax.get_ylim())
    ax.imshow(background, aspect="auto", extent=extent, interpolation="nearest", zorder=0)
    if len(data) <= 100:
        ax.vlines(data.bounds[1:-1] - 0.5, *extent[2:], color="white")
    shown = labels[:MOST_IN_LEGEND]
    handles += [import_extra("matplotlib.patches", "plot").Patch(color=c) for c in colours[: len(shown)]]
    texts = [*names, *(label if isinstance(label, str) else f"state {label}" for label in shown)]
    for text in ax.legend(handles, texts, loc="upper left", bbox_to_anchor=(1, 1), frameon=False).get_texts():
        text.set_parse_math(False)
    ax.set_xlabel("step")
    return ax
