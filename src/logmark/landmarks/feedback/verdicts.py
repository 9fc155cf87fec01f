"""Verdicts: the user's keep, dismiss or name for a span of time, read from files and merged."""

import re
import shlex
import unicodedata
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from logmark._core.errors import InputError, LimitError
from logmark._core.export import write_csv
from logmark.landmarks.results import COLUMNS, TIME, Moment
from logmark.landmarks.similarity.embedding import EpisodeSummary
from logmark.logs import Schema, read_events
from logmark.logs.column_names import lookup
from logmark.logs.schema import BY_PATH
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


class VerdictRows(NamedTuple):
    """Verdicts as they were given, and which of the columns `verdict` and `name` came with them."""

    rows: list[Verdict]
    columns: frozenset[str] = frozenset({"verdict", "name"})

    def blanks(self, by: str | None, moments: Sequence[Moment]) -> list[Verdict]:
        """The rows that take back all that was said."""
        rows = with_entities(self.rows, by, moments) if len(self.columns) == 2 else []
        return [row for row in rows if not (row.choice or row.name)]


class IntervalIndex:
    """Moments or verdicts by entity, to be looked up by overlap in time."""

    def __init__(self, items: Sequence[Moment | Verdict]) -> None:
        rows: dict[str | None, list[tuple[int, int, int]]] = {}
        for index, item in enumerate(items):
            rows.setdefault(item.entity, []).append((index, item.start, item.end))
        self.items = items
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
        found = zip(index[hit].tolist(), (shared[hit] / union).tolist(), strict=True)
        return {i: fit for i, fit in found if _reaches(item, self.items[i]) and _reaches(self.items[i], item)}

    def best(self, item: Moment | Verdict) -> int | None:
        found = self.matching(item)
        return max(found, key=lambda index: found[index], default=None)


def _begins_on(time: Any, start: Any, end: Any) -> Any:
    """Whether a span is one date, and holds the time."""
    return (start == time // DAY * DAY) & (end == start + DAY)


def _overlap(one: Moment | Verdict, other: Moment | EpisodeSummary) -> float:
    """The time that two spans share, over the time that they cover."""
    shared = min(one.end, other.end) - max(one.start, other.start)
    return shared / max(1, max(one.end, other.end) - min(one.start, other.start))


def _reaches(verdict: Moment | Verdict, moment: Moment | Verdict) -> bool:
    """Episodes can lie within each other, and a verdict on one of them says nothing of the other."""
    if not (isinstance(verdict, Verdict) and isinstance(moment, Moment)) or _overlap(verdict, moment) > 0.5:
        return True
    judged = verdict.episode
    if judged and (_overlap(verdict, judged) > 0.5 or verdict.start == judged.start != verdict.end - DAY):
        recut = _overlap(verdict, moment) >= 0.25 or moment.start == verdict.start
        alike = judged.type in ("", moment.type) and _leading(judged.signature) == _leading(moment.signature)
        return recut and alike
    # A lasting change is meant by its onset.
    return moment.type != "change" or verdict.start < moment.start + DAY


def _leading(signature: dict[str, float]) -> str | None:
    return max(signature, key=lambda name: abs(signature[name]), default=None)


def with_blanks(verdicts: list[Verdict], rows: Sequence[Verdict]) -> list[Verdict]:
    """The blank rows about episodes on which nothing has been said since, and then the verdicts."""
    spans = IntervalIndex(verdicts)
    blanks = {(row.entity, row.start, row.end): row for row in rows if not (row.choice or row.name)}
    return [row for row in blanks.values() if max(spans.matching(row).values(), default=0) <= 0.5] + verdicts


def _entity_column(by: str | None) -> str | None:
    """The name of the `--by` column in a file of verdicts."""
    return f"by_{by}" if by and by.lower() in ("start", "end", "verdict", "name") else by


def read_verdicts(source: Any, schema: Schema) -> VerdictRows:
    """The rows of a file or frame. Rows that were read already are passed on."""
    if isinstance(source, VerdictRows):
        return source
    table = read_events(source, replace(schema, by=_entity_column(schema.by)))
    label = "The feedback" if hasattr(source, "columns") else str(source)
    if len(table) > MOST_ROWS:
        raise LimitError(f"{label} has {len(table):,} verdicts; the most is {MOST_ROWS:,}.")
    given = frozenset({"verdict", "name"} & set(table.columns))
    if not given:
        raise InputError(f"{label} has no verdict column (keep or dismiss) and no name column.")
    if not schema.by and (people := _column_of_people(table, schema)):
        raise InputError(
            f"{label} says whose episodes it means, but this run does not tell people apart. "
            f"Add --by {shlex.quote(people)}, or remove that column from the verdicts."
        )
    texts = [pl.col(name) if name in given else pl.lit(None).alias(name) for name in ("verdict", "name")]
    verdicts = []
    rows = table.select("entity", pl.col("start", "end").cast(pl.Int64), *texts).iter_rows()
    for number, (entity, start, end, said, name) in enumerate(rows, 1):
        word = _unescaped(said).casefold().rstrip(".!")
        if word not in CHOICES:
            raise InputError(f"{label} has the verdict {said!r} in row {number}. Write keep or dismiss.")
        entity = _unescaped(entity) or None
        verdicts.append(Verdict(entity, start, end, CHOICES[word], tidy_name(_unescaped(name))))
    return VerdictRows(verdicts, given)


def tidy_name(name: str) -> str | None:
    return " ".join(unicodedata.normalize("NFC", name).replace("\0", " ").split()) or None


def _column_of_people(table: pl.DataFrame, schema: Schema) -> str | None:
    """The `--by` that another column of the verdicts stands for: one that the log has, filled with ids."""
    options = [*BY_PATH, *(name for source in schema.sources for name in source.columns)]
    for column in table.drop("start", "end", "entity", "verdict", "name", *COLUMNS, strict=False):
        fractions = column.cast(pl.Float64, strict=False) % 1
        if len(column) and not column.null_count() and not fractions.sum():
            name = column.name.removesuffix(" 2")  # a column called "entity" was renamed
            if found := lookup(name, options) or lookup(name.removeprefix("by_"), options):
                return found
    return None


def write_verdicts(verdicts: Sequence[Verdict], by: str | None, path: Path) -> None:
    """As `read_verdicts` reads them and the page downloads them."""
    columns = {
        "start": pl.Series([each.start for each in verdicts], dtype=pl.Int64).cast(TIME),
        "end": pl.Series([each.end for each in verdicts], dtype=pl.Int64).cast(TIME),
        "verdict": pl.Series([each.choice for each in verdicts], dtype=pl.String),
        "name": pl.Series([each.name for each in verdicts], dtype=pl.String),
    }
    if name := _entity_column(by):
        columns[name] = pl.Series([each.entity for each in verdicts], dtype=pl.String)
    write_csv(pl.DataFrame(columns), path)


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
    held: list[Verdict], rows: list[Verdict], columns: Set[str], moments: Sequence[Moment]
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


def _replacing(new: Verdict, old: Verdict, blanking: Set[str]) -> Verdict:
    """A verdict in place of an older one. An empty cell takes back what was said only in these columns."""
    return replace(
        new,
        choice=new.choice or (None if "verdict" in blanking else old.choice),
        name=new.name or (None if "name" in blanking else old.name),
        episode=new.episode or old.episode,
    )
