"""Learning from verdicts what this user finds memorable."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.text import brief, counted
from logmark.landmarks.feedback.preference import Preference
from logmark.landmarks.feedback.verdicts import Spans, Verdict, merged, owned, read_verdicts
from logmark.landmarks.results import Moment
from logmark.landmarks.similarity.embedding import Sketch, Traits, likeness
from logmark.logs import Schema

NAMESAKE = 0.9  # the likeness at which a name spreads
CHUNK = 512


@dataclass(frozen=True)
class FeedbackModel:
    """All verdicts so far, and what they teach about other episodes."""

    verdicts: list[Verdict] = field(default_factory=list, repr=False)
    preference: Preference = field(default_factory=Preference)

    @classmethod
    def fit(
        cls, earlier: "FeedbackModel | None", feedback: Any, schema: Schema, moments: Sequence[Moment]
    ) -> tuple["FeedbackModel", list[str]]:
        """A new taste from the earlier verdicts and a file or frame of more, and notes for the user.

        It is learned afresh from all of them, so neither their order nor a repeat makes a difference.
        """
        rows, columns = read_verdicts(feedback, schema)
        rows = owned(rows, schema.by, moments)
        held = earlier.verdicts if earlier else []
        verdicts = merged(held, rows, columns, moments)
        lessons = [(each.seen, each.choice == "keep") for each in verdicts if each.seen and each.choice]
        taste = cls(verdicts, Preference.learn(lessons))
        notes = [taste.summary() + "."]
        episodes = Spans(moments)
        said = [(number, row) for number, row in enumerate(rows, 1) if row.choice or row.name]
        if unseen := [str(number) for number, row in said if episodes.best(row) is None]:
            notes.append(
                f"This log has no episode at the time of {counted(len(unseen), 'row')} of the feedback "
                f"(number {brief(unseen, 5)})."
            )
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
        verdicts = counted(kept + dismissed, "verdict")
        return f"Taught by {verdicts} ({kept:,} keep, {dismissed:,} dismiss) and {names}"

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
