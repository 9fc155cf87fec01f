"""A study as one SVG picture. Every word in it is the product's own, so nothing needs escaping."""

from collections.abc import Iterator

import numpy as np
import polars as pl

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#e69f00", "#009e73", "#56b4e9", "#cc79a7", "#777777")
WIDTH, HEIGHT = 940, 530
ROW = 24
PLOT = (320, 170)  # the width and height inside a panel's axes
LEFT, RIGHT = 150, 580


def svg(overall: pl.DataFrame, weekdays: pl.DataFrame, growing: pl.DataFrame, unit: str) -> str:
    colours = dict(zip(overall["model"], COLOURS, strict=False))
    accuracy = overall.select(
        "accuracy",
        low=(pl.col("accuracy") - pl.col("spread")).clip(0),
        high=(pl.col("accuracy") + pl.col("spread")).clip(0, 1),
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" role="img" '
        'font-family="system-ui, sans-serif" font-size="12" fill="#222">',
        "<title>Models that learn from labels, on held-out days</title>",
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#fff"/>',
        *(_text(LEFT - 26, 60 + ROW * i, name, "end") for i, name in enumerate(colours)),
        *(
            f'<rect x="{LEFT - 20}" y="{51 + ROW * i}" width="10" height="10" fill="{c}"/>'
            for i, c in enumerate(COLOURS)
        ),
        *_ranges(
            LEFT,
            "Average precision, with a 95% interval over days",
            overall["average_precision", "low", "high"],
        ),
        *_ranges(RIGHT, "Accuracy, with its standard deviation over days", accuracy),
        *_lines(
            LEFT,
            "Accuracy by weekday",
            weekdays.with_columns(at=pl.col("day").str.head(3)),
            "accuracy",
            colours,
        ),
        *_lines(
            RIGHT,
            f"Average precision by {unit}s of training",
            growing.rename({"periods": "at"}),
            "average_precision",
            colours,
        ),
    ]
    return "\n".join([*parts, "</svg>\n"])


def _ticks(low: float, high: float) -> list[float]:
    """Round values that span a range within 0 to 1."""
    step = next(each for each in (0.005, 0.01, 0.02, 0.05, 0.1, 0.2) if high - low <= 5 * each)
    first = min(np.floor(low / step + 1e-9), round(1 / step) - 1)
    return [float(step * i) for i in np.arange(first, max(np.ceil(high / step - 1e-9), first + 1) + 1)]


def _ranges(left: int, title: str, table: pl.DataFrame) -> Iterator[str]:
    values = table.to_numpy()
    ticks, bottom = _ticks(values.min(), values.max()), 44 + ROW * len(values)
    yield _text(left, 28, title, bold=True)
    for tick, x in zip(ticks, np.linspace(left, left + PLOT[0], len(ticks)), strict=True):
        yield _line([x, x], [44, bottom], "#e2e2e2", 1) + _text(x, bottom + 16, f"{tick:.3g}", "middle")
    for i, row in enumerate(np.interp(values, (ticks[0], ticks[-1]), (left, left + PLOT[0]))):
        y = 56 + ROW * i
        yield _line(row[1:].tolist(), [y, y], COLOURS[i], 2) + _dot(row[0], y, COLOURS[i], 4.5)


def _lines(left: int, title: str, table: pl.DataFrame, metric: str, colours: dict[str, str]) -> Iterator[str]:
    top, table = 310, table.drop_nulls(metric)
    yield _text(left, top - 20, title, bold=True)
    if table.is_empty():
        yield _text(left, top + 10, "Too few labelled days.")
        return
    values, cases = table[metric].to_numpy(), table["at"].unique(maintain_order=True).to_list()
    ticks, xs = _ticks(values.min(), values.max()), np.linspace(left + 15, left + PLOT[0] - 15, len(cases))
    for tick, y in zip(ticks, np.linspace(top + PLOT[1], top, len(ticks)), strict=True):
        yield _line([left, left + PLOT[0]], [y, y], "#e2e2e2", 1) + _text(
            left - 6, y + 4, f"{tick:.3g}", "end"
        )
    yield from (_text(x, top + PLOT[1] + 18, str(case), "middle") for x, case in zip(xs, cases, strict=True))
    for name, colour in reversed(colours.items()):
        ys = np.interp(
            table.filter(model=name)[metric].to_numpy(), (ticks[0], ticks[-1]), (top + PLOT[1], top)
        )
        yield _line(xs.tolist(), ys.tolist(), colour, 1.8)
        yield from (_dot(x, y, colour, 2.8) for x, y in zip(xs, ys, strict=True))


def _text(x: float, y: float, text: str, anchor: str = "start", bold: bool = False) -> str:
    weight = ' font-weight="600" font-size="13"' * bold
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{weight}>{text}</text>'


def _line(xs: list[float], ys: list[float], colour: str, width: float) -> str:
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    return f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def _dot(x: float, y: float, colour: str, radius: float) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{colour}"/>'
