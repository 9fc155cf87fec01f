"""findings.npz: a run's episodes before any verdict, with their curves, so that `view` needs no log."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark.landmarks.feedback.verdicts import Verdict
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.results import Curve, Findings, Moment, Reason, UsualWeek
from logmark.logs.timeline import Channel

FINDINGS = "findings.npz"
FORMAT = 1
ABOUT = ("title", "fingerprint", "notes", "top", "verdict_notes", "labels", "command")
MOMENT = [field.name for field in fields(Moment) if field.name not in ("clues", "features")]
CURVE = [field.name for field in fields(Curve)]
WEEK = ["usual", "low", "high"]


def write_findings(findings: Findings, path: Path) -> None:
    moments, channels = findings.untaught, dict[Channel, int]()

    def number(channel: Channel) -> int:
        return channels.setdefault(channel, len(channels))

    episodes = {
        "moments": {name: [getattr(moment, name) for moment in moments] for name in MOMENT},
        "clues": [
            [(number(r.channel), r.direction, r.strength, r.state, r.text, r.type) for r in moment.clues]
            for moment in moments
        ],
        "weeks": [(week.entity, number(week.channel)) for week in findings.weeks],
        "channels": list(map(asdict, channels)),
    }
    blanks = [(row.entity, row.start, row.end) for row in findings.verdicts if not (row.choice or row.name)]
    about = {"format": FORMAT, "blanks": blanks} | {name: getattr(findings, name) for name in ABOUT}
    arrays = {
        "about": _as_bytes(about),
        "episodes": _as_bytes(episodes),
        **_joined("curve", [reason.curve for moment in moments for reason in moment.clues], CURVE),
        **_joined("week", findings.weeks, WEEK),
        **_joined("moment", moments, [f.name for f in fields(Moment) if f.name == "features"]),
    }
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_findings(path: Path, model: LandmarkModel, scores: pl.DataFrame) -> Findings:
    """Findings that are yet to be ranked."""
    with _opened(path) as (about, arrays):
        episodes = json.loads(arrays["episodes"].tobytes())
        channels = [Channel(**each | {"levels": tuple(each["levels"])}) for each in episodes["channels"]]
        curves, columns = _parted("curve", arrays, CURVE), episodes["moments"]
        columns["clues"] = [
            [
                Reason(channels[number], side, strength, state, text, Curve(*next(curves)), told_by)
                for number, side, strength, state, text, told_by in clues
            ]
            for clues in episodes["clues"]
        ]
        if "moment_features" in arrays:
            columns["features"] = [features for (features,) in _parted("moment", arrays, ["features"])]
        moments = [
            Moment(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)
        ]
        lines = zip(episodes["weeks"], _parted("week", arrays, WEEK), strict=True)
        weeks = [UsualWeek(entity, channels[number], *own) for (entity, number), own in lines]
        blanks = [Verdict(entity, start, end, None, None) for entity, start, end in about["blanks"]]
        parts: dict[str, Any] = {name: about[name] for name in ABOUT} | {
            "untaught": moments,
            "verdicts": blanks,
        }
        return Findings(model=model, moments=[], count=0, kinds=[], scores=scores, weeks=weeks, **parts)


def identity_of(path: Path) -> tuple[str, str] | None:
    """The title and the fingerprint of the log, if the file can tell."""
    try:
        with _opened(path) as (about, _):
            return about["title"], about["fingerprint"]
    except InputError:
        return None


@contextmanager
def _opened(path: Path) -> Iterator[tuple[dict[str, Any], Any]]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            about = json.loads(arrays["about"].tobytes())
            if about["format"] <= FORMAT:
                yield about, arrays
                return
    except Exception as error:  # zip, JSON and array readers each fail in many ways on damage
        raise InputError(f"{path} is damaged. Run `logmark find` again; saved verdicts are kept.") from error
    raise InputError(f"A newer logmark wrote {path}. Upgrade logmark, or run `logmark find` again.")


def _as_bytes(value: Any) -> Array:
    return np.frombuffer(json.dumps(value, default=np.generic.item).encode(), np.uint8)


def _joined(prefix: str, items: Sequence[Any], names: Sequence[str]) -> dict[str, Array]:
    """For each name, the items' arrays end to end. One item's arrays are equally long."""
    lines = {f"{prefix}_{name}": [getattr(item, name) for item in items] for name in names}
    ends = np.cumsum([len(line) for line in next(iter(lines.values()), [])], dtype=np.int64)
    return {key: np.concatenate(own or [[]]) for key, own in lines.items()} | {f"{prefix}_ends": ends}


def _parted(prefix: str, arrays: Any, names: Sequence[str]) -> Iterator[list[Array]]:
    lines, start = [arrays[f"{prefix}_{name}"] for name in names], 0
    for end in arrays[f"{prefix}_ends"].tolist():
        yield [line[start:end] for line in lines]
        start = end
