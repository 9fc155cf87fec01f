"""The search index, episodes.parquet: every episode of a run, with its search terms and its embedding."""

import json
import os
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from logmark._core.atomic import PathLike
from logmark._core.errors import InputError
from logmark.landmarks.explain.wording import name_and_unit
from logmark.landmarks.results import MOST_REASONS, Moment
from logmark.landmarks.similarity.embedding import Embedding, EpisodeSummary
from logmark.landmarks.similarity.signs import sign_text, signs_of
from logmark.logs.timeline import Channel

if TYPE_CHECKING:
    from logmark.landmarks.results import Findings

FILE = "episodes.parquet"
FORMAT = 1
NOTABLE = 3.0  # the strength at which a channel can be searched for, though it is not among the reasons
SIGN = {"channel": pl.String, "direction": pl.String, "state": pl.String, "text": pl.String}
ADDED = ("landmark", "name", "verdict", "kind", "signs", "point", "likeness", "also")
# Columns that logmark 0.1 did not write, with what stands in for them.
LATER = {
    "type": pl.lit("deviation"),
    "repeat_of": pl.lit(None, pl.Int64),
    "context": pl.lit(None, pl.String),
    "own_name": pl.when(pl.col("name").is_not_null()).then(pl.col("verdict").is_not_null()),
}


@dataclass(frozen=True)
class EpisodeIndex:
    """The table, and what its file's metadata holds."""

    episodes: pl.DataFrame  # by rank
    step: int
    by: str | None  # the column of entities
    channels: list[Channel]  # without their levels

    @classmethod
    def of(cls, findings: "Findings", ranks: Container[int] | None = None) -> "EpisodeIndex":
        """Of the episodes with these ranks, or of all."""
        from logmark.landmarks.results import entity_column, moments_frame

        schema = findings.model.schema
        moments = [moment for moment in findings.moments if ranks is None or moment.rank in ranks]
        by = f"by_{schema.by}" if schema.by in (*ADDED, *LATER) else entity_column(schema.by)
        titles = [None if m.kind is None else findings.kinds[m.kind].title for m in moments]
        points = Embedding.of([EpisodeSummary.of(moment) for moment in moments]).points()
        table = moments_frame(moments, by).with_columns(
            pl.Series("landmark", [moment.rank <= findings.count for moment in moments], pl.Boolean),
            pl.Series("name", [moment.name for moment in moments], pl.String),
            pl.Series("verdict", [moment.verdict for moment in moments], pl.String),
            pl.Series("kind", titles, pl.String),
            pl.Series("own_name", [m.name_is_own if m.name else None for m in moments], pl.Boolean),
            _signs(moments, schema.channels),
            pl.Series("point", points.astype(np.float32)),
        )
        return cls(table, schema.step, by, [Channel(c.name, c.kind, c.group) for c in schema.channels])

    @classmethod
    def open(cls, source: "Findings | EpisodeIndex | PathLike") -> "EpisodeIndex":
        """From what `find` returned, the folder that it wrote, or the file itself."""
        if isinstance(source, EpisodeIndex):
            return source
        if not isinstance(source, str | os.PathLike):
            if not hasattr(source, "moments"):
                raise InputError(f"Give what `find` returned or its folder, not a {type(source).__name__}.")
            return cls.of(source)
        path = Path(source) / FILE if Path(source).is_dir() else Path(source)
        if not path.is_file():
            raise InputError(f"{path} does not exist. Give the folder that `logmark find` wrote.")
        try:
            about = json.loads(pl.read_parquet_metadata(data := path.read_bytes())["logmark"])
            if about["format"] <= FORMAT:
                channels = [Channel(*each) for each in about["channels"]]
                table, by = pl.read_parquet(data), about["by"]
                if by in LATER:
                    table, by = table.rename({by: f"by_{by}"}), f"by_{by}"
                return cls(_completed(table), about["step"], by, channels)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, KeyError, ValueError) as error:
            raise InputError(
                f"{path} is damaged or is not the {FILE} of a run. Give the folder that `logmark find` wrote."
            ) from error
        raise InputError(f"A newer logmark wrote {path}. Upgrade logmark, or run `logmark find` again.")

    @cached_property
    def signs(self) -> pl.DataFrame:
        """A row for each sign of each episode: a channel, with the direction or state that it took."""
        return self.episodes.select("rank", "signs").explode("signs").unnest("signs")

    def result(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Rows of the table as users get them."""
        return rows.drop("signs", "point")


def _completed(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(**{name: value for name, value in LATER.items() if name not in table.columns})


def write_episodes(findings: "Findings", path: PathLike) -> None:
    index = EpisodeIndex.of(findings)
    channels = [[channel.name, channel.kind, channel.group] for channel in index.channels]
    about = {"format": FORMAT, "step": index.step, "by": index.by, "channels": channels}
    with open(path, "wb") as file:
        index.episodes.write_parquet(file, metadata={"logmark": json.dumps(about)})


def _signs(moments: list[Moment], channels: tuple[Channel, ...]) -> pl.Series:
    """What each channel of note did in each moment, with a `text` if the reasons leave it out."""
    texts = {
        (channel.name, side): sign_text(channel, name_and_unit(channel)[0], side)
        for channel in channels
        for side in ("high", "low")
        if channel.kind not in ("category", "place")
    }
    signs: list[tuple[Any, ...]] = []
    for row, moment in enumerate(moments):
        told = {
            sign.channel: (sign.side, sign.state, reason.text if place >= MOST_REASONS else None)
            for place, (sign, reason) in enumerate(zip(signs_of(moment), moment.clues, strict=True))
            if sign.channel
        }
        signs += [(row, name, *what) for name, what in told.items()]
        for name, strength in moment.signature.items():
            side = "high" if strength > 0 else "low"
            if abs(strength) >= NOTABLE and name not in told and (name, side) in texts:
                signs.append((row, name, side, None, texts[name, side]))
    table = pl.DataFrame(signs, {"row": pl.Int64} | SIGN, orient="row")
    lists = table.group_by("row").agg(signs=pl.struct(*SIGN))
    rows = pl.DataFrame({"row": np.arange(len(moments))})
    return rows.join(lists, "row", "left", maintain_order="left")["signs"]
