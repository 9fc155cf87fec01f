"""What `find` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from logmark.landmarks.model import LandmarkModel
from logmark.landmarks.moments import Kind, Moment, UsualWeek

TIME = pl.Datetime("us")
COLUMNS = ("rank", "start", "end", "peak", "score", "reasons", "time")


def entity_column(by: str | None) -> str | None:
    """The name of the `--by` column in the output, where it must not take another column's."""
    return f"by_{by}" if by in COLUMNS else by


def moments_frame(moments: Sequence[Moment], by: str | None) -> pl.DataFrame:
    """The columns of landmarks.csv."""
    times = {
        name: pl.Series([getattr(m, name) for m in moments], dtype=pl.Int64).cast(TIME)
        for name in ("start", "end", "peak")
    }
    columns = {
        "rank": pl.Series([moment.rank for moment in moments], dtype=pl.Int64),
        **times,
        "score": pl.Series([round(moment.score, 4) for moment in moments], dtype=pl.Float64),
        "reasons": pl.Series([moment.reasons for moment in moments], dtype=pl.String),
    }
    if name := entity_column(by):
        columns[name] = pl.Series([moment.entity for moment in moments], dtype=pl.String)
    return pl.DataFrame(columns)


@dataclass(frozen=True)
class Findings:
    """The landmarks of a log, and all that lies behind them."""

    title: str  # the log's name
    fingerprint: str  # tells logs apart, and stays the same when one grows
    notes: list[str]  # what was understood
    model: LandmarkModel = field(repr=False)
    moments: list[Moment] = field(repr=False)  # by rank: the landmarks, then weaker episodes
    count: int  # how many of them are landmarks
    kinds: list[Kind] = field(repr=False)
    scores: pl.DataFrame = field(repr=False)  # as scores.csv: time, score, and the `by` column
    weeks: list[UsualWeek] = field(repr=False)

    @cached_property
    def landmarks(self) -> pl.DataFrame:
        """As landmarks.csv: rank, start, end, peak, score, reasons, and the `by` column."""
        return moments_frame(self.moments[: self.count], self.model.schema.by)
