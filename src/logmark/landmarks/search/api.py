"""`logmark.search` and `logmark.similar`."""

import re
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import polars as pl

from logmark._core.atomic import PathLike
from logmark._core.errors import InputError, unknown
from logmark._core.validation import check_int
from logmark.landmarks.search.index import EpisodeIndex
from logmark.landmarks.search.parser import parse_query
from logmark.landmarks.search.tokens import contains_all, spellings, tokenise
from logmark.landmarks.search.vocabulary import Match, Vocabulary
from logmark.landmarks.similarity.embedding import similarity
from logmark.logs.column_names import lookup
from logmark.logs.parsing.datetimes import as_datetime, is_bare_date, one_time
from logmark.logs.parsing.durations import parse_duration
from logmark.logs.timeline import DAY

if TYPE_CHECKING:
    from logmark.landmarks.results import Findings

Source: TypeAlias = "Findings | EpisodeIndex | PathLike"
Which: TypeAlias = int | str | date
START, END = pl.col("start").cast(pl.Int64), pl.col("end").cast(pl.Int64)


def search(
    source: Source,
    query: str = "",
    *,
    before: Which | None = None,
    after: Which | None = None,
    within: str | None = None,
    entity: str | None = None,
    top: int | None = None,
) -> pl.DataFrame:
    """The episodes that fit every word of a query, such as "saturday evening loud", best first.

    A word that means nothing for this log raises `InputError`; words that no episode fits give no rows.
    The column `also` says what an episode matched on, if its `reasons` do not.

    Parameters
    ----------
    source : what `find` returned, or the folder that it wrote.
    query : names, channels, states, words of the reasons, weekdays, months, dates and times of day.
    before, after : a landmark's rank or name, or a time. Episodes then come nearest first.
    within : how far to look before or after, such as "2d".
    entity : only this value of the `by` column. With `before` or `after`, the default is the landmark's own.
    top : at most this many.
    """
    index = EpisodeIndex.open(source)
    known = Vocabulary(index)
    matches = [match for _, match in parse_query(known, str(query))]
    tests = [pl.lit(match.mask) for match in matches]
    if within is not None and before is None and after is None:
        raise InputError("--within needs --before or --after.")
    reach, order = None if within is None else parse_duration(within), pl.col("rank").cast(pl.Int64)
    whose = entity
    for which, later in ((before, False), (after, True)):
        if which is not None:
            anchor = _anchor(index, which, entity)
            gap = START - anchor.end if later else anchor.start - END
            side = anchor.end < END if later else anchor.start > START
            tests += [side if reach is None else side & (gap < reach), pl.col("rank") != anchor.rank]
            order, whose = gap, anchor.entity if whose is None else whose
    rows = index.episodes.filter(_entity_filter(index, whose), *tests).sort(order, maintain_order=True)
    rows = rows if top is None else rows.head(check_int("--top", top, 1))
    return index.result(rows).join(
        _other_matches(known.terms, matches), "rank", "left", maintain_order="left"
    )


def _other_matches(terms: pl.DataFrame, matches: list[Match]) -> pl.DataFrame:
    """By `rank`, the signs that an episode matched on where its reasons show none that does."""
    untold = pl.col("text").is_not_null().all().over("rank")
    found = [
        terms.filter(pl.col("term").is_in(match.terms)).filter(untold) for match in matches if match.terms
    ]
    texts = pl.concat([terms.clear(), *found]).group_by("rank")
    return texts.agg(also=pl.col("text").unique(maintain_order=True).str.join("; "))


def similar(source: Source, which: Which, *, entity: str | None = None, top: int = 10) -> pl.DataFrame:
    """The episodes most like one, nearest first, with a `likeness` from 0 to 1.

    Parameters
    ----------
    source : what `find` returned, or the folder that it wrote.
    which : the episode's rank, its name, or a time or date within it.
    entity : only this value of the `by` column, for the results and for finding a time or name.
    top : how many to list.
    """
    index, top = EpisodeIndex.open(source), check_int("--top", top, 1)
    episodes, rank = index.episodes, locate(index, which, entity)["rank"][0]
    points = episodes["point"].to_numpy()
    squared = ((points - points[rank - 1]) ** 2).sum(axis=1, dtype=float)
    ranked = episodes.with_columns(likeness=similarity(squared).round(3))[np.argsort(squared, kind="stable")]
    return index.result(ranked.filter(_entity_filter(index, entity), pl.col("rank") != rank).head(top))


def locate(index: EpisodeIndex, which: Which, entity: str | None = None) -> pl.DataFrame:
    """The row of the episode that a rank, name or time stands for. Of several, the best."""
    meant = _resolve(index, which, entity)
    if isinstance(meant, pl.DataFrame):
        return meant
    episodes = index.episodes.filter(_entity_filter(index, entity))
    gap = pl.max_horizontal(START - meant[1], meant[0] - END)
    if len(found := episodes.filter(gap < 0)):
        return found.head(1)
    nearest = "".join(
        f" The nearest is number {rank}, from {as_datetime(start)}."
        for rank, start in episodes.sort(gap).head(1).select("rank", START).rows()
    )
    raise InputError(f"No episode covers {which}.{nearest}")


@dataclass(frozen=True)
class _Anchor:
    start: int
    end: int
    rank: int = 0
    entity: str | None = None


def _anchor(index: EpisodeIndex, which: Which, entity: str | None) -> _Anchor:
    meant = _resolve(index, which, entity)
    if not isinstance(meant, pl.DataFrame):
        return _Anchor(*meant)
    whose = meant[index.by][0] if index.by else None
    start, end, rank = meant.select(START, END, "rank").row(0)
    return _Anchor(start, end, rank, whose)


def _resolve(index: EpisodeIndex, which: Which, entity: str | None) -> pl.DataFrame | tuple[int, int]:
    """The row of a rank or name, or the span of a date or time."""
    episodes, text = index.episodes, str(which).strip()
    if re.fullmatch(r"#?-?[0-9]{1,7}", text):
        rank = int(text.lstrip("#"))
        if not 1 <= rank <= len(episodes):
            raise InputError(f"There is no episode number {rank}: this run has {len(episodes):,}, from 1.")
        return episodes.slice(rank - 1, 1)
    # Those that the user named come before those that a name spread to.
    named = episodes.filter(_entity_filter(index, entity), pl.col("name").is_not_null())
    named = named.sort("own_name", descending=True, maintain_order=True)
    names, typed = named["name"].unique(maintain_order=True).to_list(), tokenise(text)
    if name := lookup(text, names) or next(
        (n for n in names if typed and contains_all(spellings(n), typed)), None
    ):
        return named.filter(pl.col("name") == name).head(1)
    if not any(map(str.isdigit, text)):
        if names:
            raise unknown("name", text, names)
        raise InputError(
            f"{text!r} is no rank or time, and nothing has a name. Write a time like 2024-01-31 18:30."
        )
    start = one_time(which if isinstance(which, date) else text)[0]
    return start, start + (DAY if is_bare_date(which if isinstance(which, date) else text) else 1)


def _entity_filter(index: EpisodeIndex, entity: str | None) -> pl.Expr:
    if entity is None:
        return pl.lit(True)
    if not index.by:
        raise InputError("--entity needs a run of `logmark find` with --by.")
    entities = index.episodes[index.by].unique(maintain_order=True).drop_nulls().to_list()
    if (found := lookup(str(entity), entities)) is None:
        raise unknown(index.by, entity, entities)
    return pl.col(index.by) == found
