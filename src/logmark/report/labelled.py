"""A run with labels in words: what the labelled events share, how far to trust it, and which it missed."""

from dataclasses import dataclass
from typing import Any

from logmark._core.text import counted
from logmark.landmarks.feedback.verdicts import IntervalIndex, Verdict
from logmark.landmarks.results import Findings, Moment
from logmark.landmarks.similarity.cluster_labels import shared_traits
from logmark.report.ranking import milliseconds

FEW_EVENTS = 10


@dataclass(frozen=True)
class LabelledEvents:
    """The user's labels beside the episodes."""

    findings: Findings
    met: list[list[Moment]]  # for each label, the episodes on it, best first

    @classmethod
    def of(cls, findings: Findings) -> "LabelledEvents":
        episodes = IntervalIndex(findings.moments)
        found = (episodes.matching(Verdict(*label, None, None)) for label in findings.labels)
        return cls(findings, [[findings.moments[i] for i in sorted(own)] for own in found])

    def rows(self) -> list[tuple[Any, ...]]:
        """Each label's entity, start and end, and the ranks of the episodes on it."""
        return [
            (entity, *milliseconds(start, end), [moment.rank for moment in met])
            for (entity, start, end), met in zip(self.findings.labels, self.met, strict=True)
        ]

    def in_common(self) -> str:
        if not self.findings.labels:
            return "This run applied a model that was learned earlier from labels."
        events = f"your {counted(len(self.met), 'labelled event')}"
        best = [met[0] for met in self.met if met]
        traits = [(text, number) for text, number in shared_traits(best) if 2 * number > len(self.met)]
        if not traits:
            return f"No one thing marks most of {events}."
        told = [text if number == len(self.met) else f"{text} ({number} of them)" for text, number in traits]
        return f"What marks {events}: {', '.join(told)}."

    def trust(self) -> str:
        """The held-out average precision, in words."""
        model = self.findings.model.label_model
        figures = {name.partition(", ")[2]: float(value) for name, value in (model.held_out if model else [])}
        if not {"the model", "unusualness alone", "chance"} <= figures.keys():
            return "There were too few labelled days to test the model, so treat the new finds as guesses."
        own, plain, chance = figures["the model"], figures["unusualness alone"], figures["chance"]
        advice = (
            "The model did little better than chance, so do not rely on the new finds."
            if own < min(2 * chance + 0.02, (1 + chance) / 2)
            else "You can mostly trust the new finds."
            if own >= 0.7
            else "Check the new finds: many will be wrong."
            if own >= 0.3
            else "Treat the new finds as hints: most will be wrong."
        )
        rough = " With so few labels, these figures are rough." if 0 < len(self.met) < FEW_EVENTS else ""
        return (
            f"{advice} On days that the model had not learned from, about {own:.0%} of what it ranked "
            f"highest was labelled, against {plain:.0%} without your labels and {chance:.0%} by chance."
            + rough
        )
