"""Relevance feedback: reranking and naming episodes by the user's verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.text import brief, counted
from logmark.landmarks.feedback.preference import PreferenceModel
from logmark.landmarks.feedback.verdicts import (
    IntervalIndex,
    Verdict,
    merge_verdicts,
    read_verdicts,
    with_entities,
)
from logmark.landmarks.results import Moment
from logmark.landmarks.similarity.embedding import Embedding, EpisodeSummary, similarity
from logmark.logs import Schema

NAME_SIMILARITY = 0.9  # from which a name propagates to another episode
CHUNK = 512


@dataclass(frozen=True)
class FeedbackModel:
    """All verdicts so far, and the preference model fitted to them. Names propagate to nearest neighbours."""

    verdicts: list[Verdict] = field(default_factory=list, repr=False)
    preference: PreferenceModel = field(default_factory=PreferenceModel)

    @classmethod
    def fit(
        cls, earlier: "FeedbackModel | None", feedback: Any, schema: Schema, moments: Sequence[Moment]
    ) -> tuple["FeedbackModel", list[str]]:
        """Fit to the earlier verdicts and a file or frame of more. Also returns notes for the user.

        It is fitted afresh to all of them, so neither their order nor a repeat makes a difference.
        """
        rows, columns = read_verdicts(feedback, schema)
        rows = with_entities(rows, schema.by, moments)
        held = earlier.verdicts if earlier else []
        verdicts = merge_verdicts(held, rows, columns, moments)
        examples = [
            (each.episode, each.choice == "keep") for each in verdicts if each.episode and each.choice
        ]
        model = cls(verdicts, PreferenceModel.fit(examples))
        notes = [model.summary() + "."]
        episodes = IntervalIndex(moments)
        said = [(number, row) for number, row in enumerate(rows, 1) if row.choice or row.name]
        if unseen := [str(number) for number, row in said if episodes.best(row) is None]:
            notes.append(
                f"This log has no episode at the time of {counted(len(unseen), 'row')} of the feedback "
                f"(number {brief(unseen, 5)})."
            )
        return model, notes

    def apply(self, moments: Sequence[Moment]) -> None:
        """Set each moment's score, `stands_out`, verdict and name. None depends on the other moments."""
        for first in range(0, len(moments) if self.verdicts else 0, CHUNK):
            part = moments[first : first + CHUNK]
            summaries = [EpisodeSummary.of(moment) for moment in part]
            reranked = self.preference.rerank(summaries, [moment.stands_out for moment in part])
            for moment, name, score, stands_out in zip(part, self._names(summaries), *reranked, strict=True):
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

    def _names(self, summaries: list[EpisodeSummary]) -> list[str | None]:
        """For each episode, the name of the nearest named one, if that is much like it."""
        names, examples = self._examples
        if not names:
            return [None] * len(summaries)
        embedding = Embedding.of(summaries, examples.channels)
        known, points = examples.points(), embedding.points()
        # Channels that no example has come after theirs, and are all distance.
        extra = np.arange(len(examples.channels), len(embedding.channels))
        shared = np.delete(points, extra, axis=1)
        squared: Array = (points**2).sum(axis=1)[:, None] + (known**2).sum(axis=1) - 2 * shared @ known.T
        squared = squared.round(9)
        close = similarity(squared.min(axis=1)) >= NAME_SIMILARITY
        return [names[i] if near else None for i, near in zip(squared.argmin(axis=1), close, strict=True)]

    @cached_property
    def _examples(self) -> tuple[list[str], Embedding]:
        named = [(each.name, each.episode) for each in self.verdicts if each.name and each.episode]
        return [name for name, _ in named], Embedding.of([episode for _, episode in named])

    @cached_property
    def _spans(self) -> IntervalIndex:
        return IntervalIndex(self.verdicts)
