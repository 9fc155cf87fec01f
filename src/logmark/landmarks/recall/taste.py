"""Learning from verdicts what this user finds memorable."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark.landmarks.moments import Moment
from logmark.landmarks.recall.preference import Preference
from logmark.landmarks.recall.traits import Sketch, Traits, likeness
from logmark.landmarks.recall.verdicts import Verdict, read_verdicts
from logmark.logs import Schema
from logmark.logs.names import counted

NAMESAKE = 0.85  # the likeness at which a name spreads
CHUNK = 512


class Spans:
    """Stretches of time, each of one entity, to be looked up by overlap."""

    def __init__(self, items: Sequence[Moment | Verdict]) -> None:
        rows: dict[str | None, list[tuple[int, int, int]]] = {}
        for index, item in enumerate(items):
            rows.setdefault(item.entity, []).append((index, item.start, item.end))
        self.tables = {entity: np.array(spans).T for entity, spans in rows.items()}

    def matching(self, item: Moment | Verdict) -> dict[int, float]:
        """Those that share half of the shorter span with an item, and their overlap as a share of the union."""
        if item.entity not in self.tables:
            return {}
        index, start, end = self.tables[item.entity]
        shared = np.minimum(end, item.end) - np.maximum(start, item.start)
        hit = np.flatnonzero(2 * shared >= np.minimum(end - start, item.end - item.start))
        union = end[hit] - start[hit] + item.end - item.start - shared[hit]
        return dict(zip(index[hit].tolist(), (shared[hit] / union).tolist(), strict=True))

    def best(self, item: Moment | Verdict) -> int | None:
        found = self.matching(item)
        return max(found, key=lambda index: found[index], default=None)


@dataclass(frozen=True)
class Taste:
    """All verdicts so far, and what they teach about other episodes."""

    verdicts: list[Verdict] = field(default_factory=list, repr=False)
    preference: Preference = field(default_factory=Preference)

    @classmethod
    def taught(
        cls, earlier: "Taste | None", feedback: Any, schema: Schema, moments: Sequence[Moment]
    ) -> tuple["Taste", list[str]]:
        """A new taste from the earlier verdicts and a file or frame of more, and notes for the user.

        It is learned afresh from all of them, so neither their order nor a repeat makes a difference.
        """
        rows, columns = read_verdicts(feedback, schema)
        rows = _owned(rows, schema.by, moments)
        held = earlier.verdicts if earlier else []
        verdicts = _merged(held, rows, columns, moments)
        lessons = [(each.seen, each.choice == "keep") for each in verdicts if each.seen and each.choice]
        taste = cls(verdicts, Preference.learn(lessons))
        notes = [taste.summary() + "."]
        if unseen := sum(each.seen is None for each in verdicts):
            notes.append(f"No episode of this log lies at the time of {counted(unseen, 'verdict')}.")
        return taste, notes

    def apply(self, moments: Sequence[Moment]) -> None:
        """Set each moment's score, standing, verdict and name. None of them depends on the other moments."""
        for first in range(0, len(moments) if self.verdicts else 0, CHUNK):
            part = moments[first : first + CHUNK]
            sketches = [Sketch.of(moment) for moment in part]
            judged = self.preference.judge(sketches, [moment.stands_out for moment in part])
            for moment, name, score, stands_out in zip(part, self._names(sketches), *judged, strict=True):
                index = self._spans.best(moment)
                own = None if index is None else self.verdicts[index]
                moment.verdict = own.choice if own else None
                moment.name = own.name if own and (own.name or own.choice == "dismiss") else name
                if moment.verdict == "keep":
                    score, stands_out = max(score, moment.score), True
                elif moment.verdict == "dismiss":
                    score, stands_out = 0.0, False
                moment.score, moment.stands_out = score, stands_out

    def summary(self) -> str:
        kept, dismissed = (sum(v.choice == choice for v in self.verdicts) for choice in ("keep", "dismiss"))
        names = counted(len({each.name for each in self.verdicts if each.name}), "name")
        return f"Taught by {counted(kept + dismissed, 'verdict')} ({kept:,} keep, {dismissed:,} dismiss) and {names}"

    def _names(self, sketches: list[Sketch]) -> list[str | None]:
        """For each episode, the name of the nearest named one, if that is much like it."""
        names, examples = self._examples
        if not names:
            return [None] * len(sketches)
        traits = Traits.of(sketches, examples.channels)
        known, points = examples.points(), traits.points()
        # Channels that no example has come after theirs, and are all distance.
        extra = np.arange(len(examples.channels), len(traits.channels))
        shared = np.delete(points, extra, axis=1)
        squared: Array = (points**2).sum(axis=1)[:, None] + (known**2).sum(axis=1) - 2 * shared @ known.T
        squared = squared.round(9)
        close = likeness(squared.min(axis=1)) >= NAMESAKE
        return [names[i] if near else None for i, near in zip(squared.argmin(axis=1), close, strict=True)]

    @cached_property
    def _examples(self) -> tuple[list[str], Traits]:
        named = [(each.name, each.seen) for each in self.verdicts if each.name and each.seen]
        return [name for name, _ in named], Traits.of([seen for _, seen in named])

    @cached_property
    def _spans(self) -> Spans:
        return Spans(self.verdicts)

    def __getstate__(self) -> dict[str, Any]:
        return {"verdicts": self.verdicts, "preference": self.preference}


def _owned(rows: list[Verdict], by: str | None, moments: Sequence[Moment]) -> list[Verdict]:
    """With `--by`, each verdict must say whom it is about, unless there is only one."""
    nameless = [number for number, row in enumerate(rows, 1) if row.entity is None]
    if not by or not nameless:
        return rows
    entities = {moment.entity for moment in moments}
    if len(entities) > 1:
        raise InputError(f"Row {nameless[0]} of the feedback has no {by}. Give it in a column named {by!r}.")
    return [replace(row, entity=row.entity or next(iter(entities), None)) for row in rows]


def _merged(
    held: list[Verdict], rows: list[Verdict], columns: set[str], moments: Sequence[Moment]
) -> list[Verdict]:
    """The verdicts in order of time. Each row replaces what was said before about the same episode."""
    everything, episodes = [*held, *rows], Spans(moments)
    spans, found = Spans(everything), [episodes.best(each) for each in everything]
    standing: dict[int, Verdict] = {}
    latest: dict[int | None, int] = {}  # by episode
    for index, (verdict, episode) in enumerate(zip(everything, found, strict=True)):
        same = {i for i, overlap in spans.matching(verdict).items() if overlap > 0.5}
        same |= {latest[episode]} if episode is not None and episode in latest else set()
        latest[episode] = index
        for old in [
            standing.pop(i) for i in sorted(same, reverse=True) if i in standing and index >= len(held)
        ]:
            verdict = replace(
                verdict,
                choice=verdict.choice or (None if "verdict" in columns else old.choice),
                name=verdict.name or (None if "name" in columns else old.name),
                seen=verdict.seen or old.seen,
            )
        if verdict.seen is None and episode is not None:
            verdict = replace(verdict, seen=Sketch.of(moments[episode]))
        standing[index] = verdict
    said = [each for each in standing.values() if each.choice or each.name]
    return sorted(said, key=lambda each: (each.start, each.end, each.entity or ""))
