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
from logmark.landmarks.similarity.embedding import Embedding, EpisodeSummary, similarity, squared_distances
from logmark.logs import Schema

NAME_SIMILARITY = 0.9  # from which a name propagates to another episode
CHUNK_CELLS = 2**20  # moments times verdicts


@dataclass(frozen=True)
class FeedbackModel:
    """All verdicts so far. Each reranks the episodes that resemble its own, and a name spreads to them."""

    verdicts: list[Verdict] = field(default_factory=list, repr=False)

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
        model = cls(verdicts)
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
        chunk = max(1, CHUNK_CELLS // max(len(self.verdicts), 1))
        for first in range(0, len(moments) if self.verdicts else 0, chunk):
            part = moments[first : first + chunk]
            for moment, name, score, stands_out in zip(part, *self._spread(part), strict=True):
                index = self._spans.best(moment)
                own = None if index is None else self.verdicts[index]
                moment.verdict = own.choice if own else None
                moment.name = own.name if own and (own.name or own.choice == "dismiss") else name
                moment.name_is_own = not moment.name or (own is not None and own.name == moment.name)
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

    def _spread(self, moments: Sequence[Moment]) -> tuple[list[str | None], list[float], list[bool]]:
        """The name, score and `stands_out` that each moment takes from the verdicts on episodes like it."""
        episodes = [EpisodeSummary.of(moment) for moment in moments]
        likeness, listed = self._likeness(episodes), np.array([moment.stands_out for moment in moments])
        judged = [index for index, each in enumerate(self._examples) if each.choice]
        scores, listed = self._preference.rerank(episodes, likeness[:, judged], listed)
        named = [index for index, each in enumerate(self._examples) if each.name]
        # Where no named episode is near enough, the last column wins.
        nearest = np.column_stack([likeness[:, named], np.full(len(moments), NAME_SIMILARITY)]).argmax(axis=1)
        names = [*(self._examples[index].name for index in named), None]
        return [names[index] for index in nearest], scores.tolist(), listed.tolist()

    def _likeness(self, episodes: list[EpisodeSummary]) -> Array:
        """Episodes by examples."""
        channels, known = self._points
        embedding = Embedding.of(episodes, channels)
        # Channels that no example has come after theirs.
        known = np.insert(known, [len(channels)] * (len(embedding.channels) - len(channels)), 0, axis=1)
        return similarity(squared_distances(embedding.points(), known).round(9))

    @cached_property
    def _examples(self) -> list[Verdict]:
        return [each for each in self.verdicts if each.episode]

    @cached_property
    def _points(self) -> tuple[list[str], Array]:
        embedding = Embedding.of([each.episode for each in self.verdicts if each.episode])
        return embedding.channels, embedding.points()

    @cached_property
    def _preference(self) -> PreferenceModel:
        judged = [(each.episode, each.choice) for each in self.verdicts if each.episode and each.choice]
        return PreferenceModel([episode for episode, _ in judged], [choice == "keep" for _, choice in judged])

    @cached_property
    def _spans(self) -> IntervalIndex:
        return IntervalIndex(self.verdicts)
