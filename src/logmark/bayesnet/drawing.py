"""A layered drawing of a graph (Sugiyama, Tagawa and Toda, 1981) as SVG, and the graph as DOT."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import pairwise
from typing import Any, TypeAlias

from logmark.bayesnet.dag import topological_order

Parents: TypeAlias = Mapping[str, Sequence[str]]
HEIGHT, ROW, GAP, MARGIN = 26, 72, 14, 8
LONGEST_LABEL = 32
SWEEPS = 12
# A larger layer of nodes without arcs is wrapped.
ISOLATED_PER_ROW = 8


@dataclass(eq=False)
class Vertex:
    """A node, or a dummy vertex where a long arc crosses a layer."""

    layer: int
    width: float = 0.0
    x: float = 0.0
    above: list["Vertex"] = field(default_factory=list)
    below: list["Vertex"] = field(default_factory=list)

    @property
    def y(self) -> float:
        return MARGIN + HEIGHT / 2 + ROW * self.layer


def _label(name: str) -> str:
    return name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 1] + "…"


def _text(text: str) -> str:
    return escape("".join(letter if letter.isprintable() else " " for letter in text))


def _width(label: str) -> float:
    wide = (unicodedata.east_asian_width(letter) in "WF" or letter in "MWmw@" for letter in label)
    return 18 + sum(
        12 if broad else 8.6 if letter.isupper() else 7 for letter, broad in zip(label, wide, strict=True)
    )


def _layers(parents: Parents) -> dict[str, int]:
    """Longest-path layering; then a node with no fewer children than parents moves down to them."""
    order = topological_order(parents)
    children: dict[str, list[str]] = {name: [] for name in order}
    layer: dict[str, int] = {}
    for name in order:
        layer[name] = max((layer[parent] + 1 for parent in parents[name]), default=0)
        for parent in parents[name]:
            children[parent].append(name)
    for name in reversed(order):
        if children[name] and len(children[name]) >= len(parents[name]):
            layer[name] = min(layer[child] for child in children[name]) - 1
    isolated = [name for name in parents if not parents[name] and not children[name]]
    first = max(layer.values(), default=0) + (len(isolated) < len(order))
    return layer | {name: first + place // ISOLATED_PER_ROW for place, name in enumerate(isolated)}


def _place(row: list[Vertex], barycentres: list[float]) -> None:
    """Isotonic regression, by pooling adjacent violators: the nearest positions that keep order and gaps."""
    # Importing SciPy's would take longer than most drawings do.
    offsets = [0.0]
    for left, right in pairwise(row):
        offsets.append(offsets[-1] + (left.width + right.width) / 2 + GAP)
    pools: list[tuple[float, int]] = []
    for barycentre, offset in zip(barycentres, offsets, strict=False):
        total, count = barycentre - offset, 1
        while pools and pools[-1][0] / pools[-1][1] > total / count:
            total, count = total + pools[-1][0], count + pools.pop()[1]
        pools.append((total, count))
    starts = [total / count for total, count in pools for _ in range(count)]
    for vertex, start, offset in zip(row, starts, offsets, strict=False):
        vertex.x = start + offset


def _arrange(parents: Parents) -> tuple[dict[str, Vertex], list[list[Vertex]], list[Vertex]]:
    """The barycentre heuristic. Returns the nodes' vertices, each arc's path, and all vertices."""
    layer = _layers(parents)
    vertices = {name: Vertex(layer[name], _width(_label(name))) for name in parents}
    paths = [
        [vertices[parent], *map(Vertex, range(layer[parent] + 1, layer[child])), vertices[child]]
        for child, own in parents.items()
        for parent in own
    ]
    for path in paths:
        for upper, lower in pairwise(path):
            upper.below.append(lower)
            lower.above.append(upper)
    everything = [*vertices.values(), *(vertex for path in paths for vertex in path[1:-1])]
    rows: list[list[Vertex]] = [[] for _ in range(max(layer.values(), default=0) + 1)]
    for vertex in everything:
        rows[vertex.layer].append(vertex)
    for row in rows:
        _place(row, [0.0] * len(row))
    for sweep in range(2 * SWEEPS):  # first towards one side in turn, then towards both
        for row in rows[:: -1 if sweep % 2 else 1]:
            barycentres = {}
            for vertex in row:
                near = (
                    vertex.above + vertex.below
                    if sweep >= SWEEPS
                    else vertex.below
                    if sweep % 2
                    else vertex.above
                )
                barycentres[vertex] = sum(other.x for other in near) / len(near) if near else vertex.x
            row.sort(key=barycentres.__getitem__)
            _place(row, [barycentres[vertex] for vertex in row])
    left = min((vertex.x - vertex.width / 2 for vertex in everything), default=0)
    for vertex in everything:
        vertex.x += MARGIN - left
    return vertices, paths, everything


def _arrow(path: list[Vertex]) -> str:
    """A curve and its head. No marker is used, so several drawings can share a page without ids."""
    first, last = path[0], path[-1]
    # Arrows spread along the top of their node, in the order from which they come.
    rank = sorted(last.above, key=lambda vertex: vertex.x).index(path[-2]) - (len(last.above) - 1) / 2
    tip_x, tip_y = last.x + rank * min(10, (last.width - 16) / len(last.above)), last.y - HEIGHT / 2
    points = [(first.x, first.y + HEIGHT / 2)]
    for vertex in path[1:-1]:
        points += [(vertex.x, vertex.y - HEIGHT / 2), (vertex.x, vertex.y + HEIGHT / 2)]
    points.append((tip_x, tip_y - 7))
    curve = f"M{points[0][0]:.1f} {points[0][1]:g}" + "".join(
        f"C{x0:.1f} {(y0 + y1) / 2:g} {x1:.1f} {(y0 + y1) / 2:g} {x1:.1f} {y1:g}"
        for (x0, y0), (x1, y1) in pairwise(points)
    )
    return f'<path d="{curve}" fill="none"/><path d="M{tip_x:.1f} {tip_y:g}l-3.5 -7h7z" stroke="none"/>'


def svg(parents: Parents, states: Mapping[str, Sequence[Any]], highlight: Collection[str]) -> str:
    vertices, paths, everything = _arrange(parents)
    width = max((vertex.x + vertex.width / 2 for vertex in everything), default=0) + MARGIN
    height = max((vertex.y for vertex in everything), default=0) + HEIGHT / 2 + MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" style="max-width:100%;height:auto;color-scheme:light dark" '
        f'role="img" aria-label="A Bayesian network of {len(vertices)} nodes and {len(paths)} arcs" '
        'font-family="sans-serif" font-size="12" text-anchor="middle" fill="currentColor">',
        '<g stroke="currentColor" stroke-width="1.2" opacity="0.6">',
        *map(_arrow, paths),
        "</g>",
    ]
    for name, vertex in vertices.items():
        marked = name in highlight
        tip = f"{name}: {', '.join(map(str, states[name][:20]))}" if name in states else name
        lines.append(
            f"<g><title>{_text(tip)}</title>"
            f'<rect x="{vertex.x - vertex.width / 2:.1f}" y="{vertex.y - HEIGHT / 2:g}" '
            f'width="{vertex.width:.1f}" height="{HEIGHT}" rx="8" stroke="currentColor" '
            f'stroke-width="{2.2 if marked else 1}" fill-opacity="{0.2 if marked else 0.05}"/>'
            f'<text x="{vertex.x:.1f}" y="{vertex.y + 4:g}">{_text(_label(name))}</text></g>'
        )
    return "\n".join([*lines, "</svg>", ""])


def dot(parents: Parents) -> str:
    quoted = {name: '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"' for name in parents}
    arcs = [f"  {quoted[parent]} -> {quoted[child]};" for child, own in parents.items() for parent in own]
    return "\n".join(["digraph {", *(f"  {name};" for name in quoted.values()), *arcs, "}", ""])
