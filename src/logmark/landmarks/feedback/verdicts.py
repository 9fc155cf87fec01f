"""Verdicts: the user's keep, dismiss or name for a span of time, read from files and merged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from logmark._core.errors import InputError, LimitError
from logmark.landmarks.results import Moment
from logmark.landmarks.similarity.embedding import EpisodeSummary
from logmark.logs import Schema, read_events
from logmark.logs.timeline import DAY

Choice: TypeAlias = Literal["keep", "dismiss"]
KEEP = "keep kept k yes y true 1 1.0 +1 + good important relevant accept accepted ok ✓ ✔ 👍"
DISMISS = "dismiss dismissed d no n false 0 0.0 -1 -1.0 - bad drop ignore irrelevant reject rejected 👎"
MOST_ROWS = 100_000
CHOICES: dict[str, Choice | None] = {"": None}
CHOICES |= dict.fromkeys(KEEP.split(), "keep")
CHOICES |= dict.fromkeys(DISMISS.split(), "dismiss")


@dataclass(frozen=True)
class Verdict:
    entity: str | None
    start: int
    end: int  # excluded
    choice: Choice | None
    name: str | None
    episode: EpisodeSummary | None = None  # the episode that was there: the training example


class IntervalIndex:
    """Time intervals by entity, to be looked up by overlap."""

    def __init__(self, items: Sequence[Moment | Verdict]) -> None:
        rows: dict[str | None, list[tuple[int, int, int]]] = {}
        for index, item in enumerate(items):
            rows.setdefault(item.entity, []).append((index, item.start, item.end))
        self.tables = {entity: np.array(spans).T for entity, spans in rows.items()}

    def matching(self, item: Moment | Verdict) -> dict[int, float]:
        """Those that share half of the shorter span with an item, with their overlap over their union.

        A date also matches what begins on it, however late.
        """
        if item.entity not in self.tables:
            return {}
        index, start, end = self.tables[item.entity]
        shared = np.minimum(end, item.end) - np.maximum(start, item.start)
        dated = _begins_on(start, item.start, item.end) | _begins_on(item.start, start, end)
        hit = np.flatnonzero(dated | (2 * shared >= np.minimum(end - start, item.end - item.start)))
        union = end[hit] - start[hit] + item.end - item.start - shared[hit]
        return dict(zip(index[hit].tolist(), (shared[hit] / union).tolist(), strict=True))

    def best(self, item: Moment | Verdict) -> int | None:
        found = self.matching(item)
        return max(found, key=lambda index: found[index], default=None)


def _begins_on(time: Any, start: Any, end: Any) -> Any:
    """Whether a span is one date, and holds the time."""
    return (start == time // DAY * DAY) & (end == start + DAY)


def _entity_column(by: str | None) -> str | None:
    """The name of the `--by` column in a file of verdicts."""
    return f"by_{by}" if by and by.lower() in ("start", "end", "verdict", "name") else by


def read_verdicts(source: Any, schema: Schema) -> tuple[list[Verdict], set[str]]:
    """The rows of a file or frame, and which of the columns `verdict` and `name` it has."""
    table = read_events(source, replace(schema, by=_entity_column(schema.by)))
    label = "The feedback" if hasattr(source, "columns") else str(source)
    if len(table) > MOST_ROWS:
        raise LimitError(f"{label} has {len(table):,} verdicts; the most is {MOST_ROWS:,}.")
    given = {"verdict", "name"} & set(table.columns)
    if not given:
        raise InputError(f"{label} has no verdict column (keep or dismiss) and no name column.")
    texts = [pl.col(name) if name in given else pl.lit(None).alias(name) for name in ("verdict", "name")]
    verdicts = []
    rows = table.select("entity", pl.col("start", "end").cast(pl.Int64), *texts).iter_rows()
    for number, (entity, start, end, said, name) in enumerate(rows, 1):
        word = _unescaped(said).casefold().rstrip(".!")
        if word not in CHOICES:
            raise InputError(f"{label} has the verdict {said!r} in row {number}. Write keep or dismiss.")
        name = " ".join(_unescaped(name).split())
        verdicts.append(Verdict(_unescaped(entity) or None, start, end, CHOICES[word], name or None))
    return verdicts, given


def _unescaped(text: str | None) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(r"^'(?=\s*[=+\-@])", "", text or "").strip()


def with_entities(rows: list[Verdict], by: str | None, moments: Sequence[Moment]) -> list[Verdict]:
    """With `--by`, each verdict must say whom it is about, unless there is only one."""
    nameless = [number for number, row in enumerate(rows, 1) if row.entity is None]
    if not by or not nameless:
        return rows
    entities = {moment.entity for moment in moments}
    if len(entities) > 1:
        raise InputError(
            f"Row {nameless[0]} of the feedback needs a value in a column named {_entity_column(by)!r}."
        )
    return [replace(row, entity=row.entity or next(iter(entities), None)) for row in rows]


def merge_verdicts(
    held: list[Verdict], rows: list[Verdict], columns: set[str], moments: Sequence[Moment]
) -> list[Verdict]:
    """The verdicts in order of time. Each row replaces what was said before about the same episode."""
    everything, episodes = [*held, *rows], IntervalIndex(moments)
    spans, found = IntervalIndex(everything), [episodes.best(each) for each in everything]
    current: dict[int, Verdict] = {}
    latest: dict[int | None, int] = {}  # by episode
    for index, (verdict, moment) in enumerate(zip(everything, found, strict=True)):
        same = {i for i, overlap in spans.matching(verdict).items() if overlap > 0.5}
        joined = {latest[moment]} - same if moment is not None and moment in latest else set()
        latest[moment] = index
        for i in sorted(current.keys() & (same | joined), reverse=True) if index >= len(held) else ():
            # Two rows about episodes that have since grown into one do not blank each other.
            verdict = _replacing(
                verdict, current.pop(i), set() if i in joined and i >= len(held) else columns
            )
        if verdict.episode is None and moment is not None:
            verdict = replace(verdict, episode=EpisodeSummary.of(moments[moment]))
        current[index] = verdict
    said = [each for each in current.values() if each.choice or each.name]
    return sorted(said, key=lambda each: (each.start, each.end, each.entity or ""))


def _replacing(new: Verdict, old: Verdict, blanking: set[str]) -> Verdict:
    """A verdict in place of an older one. An empty cell takes back what was said only in these columns."""
    return replace(
        new,
        choice=new.choice or (None if "verdict" in blanking else old.choice),
        name=new.name or (None if "name" in blanking else old.name),
        episode=new.episode or old.episode,
    )
