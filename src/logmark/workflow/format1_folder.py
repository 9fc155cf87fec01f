"""Findings from an output folder of logmark 0.1, which has no findings.npz.

Its report holds the curves and the usual weeks, and its episodes.parquet holds the rest.
"""

import html
import json
import re
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.results import LEARNED, Curve, Findings, Moment, Reason, UsualWeek, entity_column
from logmark.landmarks.search.index import EpisodeIndex
from logmark.logs.timeline import Channel

OTHER_COORDINATES = 21  # of a point, after those of the channels
SIZE_WEIGHT = 0.25
NO_CHARTS = dict.fromkeys(("sizes", "bounds", "codes", "firsts", "steps"), "") | {"bytes": 1}
# The report may have been moved away. The episodes then have words but no curves.
NO_REPORT = {"channels": [], "weeks": [], "moments": [], "weekCharts": NO_CHARTS, "curves": NO_CHARTS}


def read_format1(folder: Path, model: LandmarkModel, scores: pl.DataFrame) -> Findings:
    """Findings that are yet to be ranked."""
    index, report = EpisodeIndex.open(folder), folder / "report.html"
    page = report.read_text(encoding="utf-8") if report.exists() else ""
    try:
        data: Any = json.loads(
            _between('<script id="data" type="application/json">', "</script>", page) or "null"
        )
        data = data or NO_REPORT | {"id": [folder.resolve().name.removesuffix("-landmarks"), "", None]}
        known = {channel.name: channel for channel in model.schema.channels}
        drawn = [known[each["name"]] for each in data["channels"]]
        lines = zip(data["weeks"], _charts(data["weekCharts"], 3), strict=True)
        weeks = [
            UsualWeek(entity, drawn[number], *(own.round() if drawn[number].levels else own))
            for (entity, number), own in lines
        ]
        moments = _moments(index, data, drawn, known, _signed_channels(index, weeks))
        notes = re.findall("<li>(.*?)</li>", _between('<details id="notes">', "</details>", page), re.DOTALL)
    except (KeyError, ValueError, IndexError, TypeError) as error:
        raise InputError(
            f"The files in {folder} are not those of one run. Run `logmark find` again."
        ) from error
    for moment in moments if model.label_model else ():
        moment.type = LEARNED
    if model.feedback and any(verdict.choice for verdict in model.feedback.verdicts):
        _undo_teaching(moments, scores, entity_column(model.schema.by))
    notes, (title, fingerprint, _) = list(map(html.unescape, notes)), data["id"]
    found = Findings(title, fingerprint, notes, model, [], 0, [], scores, weeks, moments)
    return replace(found, verdict_notes=[note for note in notes if note.startswith("Taught by")])


def _between(opening: str, closing: str, text: str) -> str:
    return text.partition(opening)[2].partition(closing)[0]


def _numbers(text: str, dtype: str) -> Array:
    return np.frombuffer(b64decode(text), dtype)


def _charts(packed: dict[str, Any], lines: int) -> Iterator[Array]:
    """Each chart's lines by values."""
    codes = _numbers(packed["codes"], f"<u{packed['bytes']}").reshape(lines, -1)
    shares = np.where(codes, codes - 1.0, np.nan) / (256 ** packed["bytes"] - 2)
    parts = np.split(shares, np.cumsum(_numbers(packed["sizes"], "<u4"))[:-1], axis=1)
    for part, (low, high) in zip(parts, _numbers(packed["bounds"], "<f8").reshape(-1, 2), strict=False):
        yield low + part * (high - low)


def _curves(data: dict[str, Any]) -> Iterator[Curve]:
    packed = data["curves"]
    steps, at = _numbers(packed["steps"], "<f4").astype(float), 0
    for first, (usual, low, high, seen) in zip(
        _numbers(packed["firsts"], "<f8"), _charts(packed, 4), strict=True
    ):
        times = (first + steps[at : at + len(seen)] * data["step"]).round().astype(np.int64) * 1000
        at += len(seen)
        yield Curve(times, seen, usual, low, high)


def _signed_channels(index: EpisodeIndex, weeks: list[UsualWeek]) -> list[str]:
    """The channels of a point's first coordinates: each entity's own, as they first come up."""
    names = [channel.name for channel in index.channels]
    own: dict[str | None, set[str]] = {}
    for week in weeks:
        own.setdefault(week.entity, set()).add(week.channel.name)
    entities = index.episodes[index.by].unique(maintain_order=True) if index.by else [None]
    ordered = [name for entity in entities for name in names if name in own.get(entity, ())]
    return list(dict.fromkeys(ordered + names))


def _signature(point: list[float], names: list[str]) -> dict[str, float]:
    """The strengths that were embedded as this point."""
    pattern, size = (
        np.array(point[:-OTHER_COORDINATES]),
        np.exp(point[-OTHER_COORDINATES] / SIZE_WEIGHT) - 0.1,
    )
    shrunk = 2 * np.sinh(np.abs(pattern) * max(size, 0))
    strengths = np.sign(pattern) * (shrunk + np.sqrt(shrunk**2 + 8 * shrunk)) / 2
    return dict(zip(names, strengths.tolist(), strict=False))


def _moments(
    index: EpisodeIndex,
    data: dict[str, Any],
    drawn: list[Channel],
    known: dict[str, Channel],
    names: list[str],
) -> list[Moment]:
    packed, cards = _curves(data), {card[0]: card for card in data["moments"]}
    curves = {
        rank: {drawn[number].name: next(packed) for number, _ in card[-1]} for rank, card in cards.items()
    }
    moments = []
    for row in index.episodes.with_columns(pl.col("start", "end", "peak").cast(pl.Int64)).iter_rows(
        named=True
    ):
        signature, own = _signature(row["point"], names), curves.get(row["rank"], {})
        told = [sign for sign in row["signs"] if sign["text"] is None]
        texts = row["reasons"].split("; ", len(told) - 1)
        texts += [sign["text"] for sign in row["signs"][len(told) :] if sign["channel"] in own]
        undrawn = Curve(np.array([row["start"]]), *np.full((4, 1), np.nan))
        clues = []
        for sign, text in zip(row["signs"], texts, strict=False):
            channel, curve = known[name := sign["channel"]], own.get(name, undrawn)
            if channel.levels:
                curve = replace(curve, observed=curve.observed.round(), usual=curve.usual.round())
            strength = abs(signature.get(name, 0.0))
            clues.append(Reason(channel, sign["direction"], strength, sign["state"], text, curve))
        shares = (
            {group: share / 100 for group, share in cards[row["rank"]][7]} if row["rank"] in cards else {}
        )
        span = row[index.by] if index.by else None, row["start"], row["end"], row["peak"]
        moments.append(Moment(*span, row["score"], row["landmark"], clues, shares, signature))
    return moments


def _undo_teaching(moments: list[Moment], scores: pl.DataFrame, by: str | None) -> None:
    """Verdicts never changed scores.csv. A dismissed episode was a landmark if it scores as they do."""
    parts = scores.partition_by(by, as_dict=True) if by else {(None,): scores}
    tracks = {
        key: (part["time"].to_physical().to_numpy(), part["score"].to_numpy()) for key, part in parts.items()
    }
    dismissed = [moment for moment in moments if moment.score == 0]
    for moment in moments:
        times, values = tracks[moment.entity,]
        moment.score = float(values[(times >= moment.start) & (times < moment.end)].max(initial=0))
    least = min((moment.score for moment in moments if moment.stands_out), default=np.inf)
    for moment in dismissed:
        moment.stands_out = moment.score >= least
