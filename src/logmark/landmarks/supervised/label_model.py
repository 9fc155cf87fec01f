"""The default model with labels: fitted on routine features, weighed on held-out days, cut into episodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.parallel import map_chunks
from logmark._core.text import brief, counted
from logmark.landmarks.baseline.calendar import weekday_of
from logmark.landmarks.network.ensemble import Networks
from logmark.landmarks.network.fit import choose_split
from logmark.landmarks.network.subnetwork import Search
from logmark.landmarks.scoring.scores import Evidence
from logmark.landmarks.segmentation.episodes import MOST, Episode, episode_at
from logmark.landmarks.supervised.base_models import NAMES, Experts, examples_of, logit
from logmark.landmarks.supervised.cross_validation import POOLED, SPLIT_WORDS, average_precision, day_folds
from logmark.landmarks.supervised.features import UNUSUAL, Feature, mean_around, measure
from logmark.landmarks.supervised.segmentation import cut
from logmark.landmarks.supervised.stacking import Blend, expit, offset_for
from logmark.landmarks.supervised.training_set import Marks, Sample
from logmark.logs.parsing.durations import format_duration

CHUNK_CELLS = 2**21  # features times steps
EXPLAINED_STEPS = 64
MOST_ABSENCES = 12  # among more groups, no one matters enough


@dataclass(frozen=True)
class LabelModel:
    """What `find(labels=...)` learned. It gives each step a calibrated probability of being a landmark."""

    experts: Experts
    blend: Blend
    absences: dict[str, float]  # by group: what the log-odds gain where all of it is missing
    length: int  # of the median labelled event, in steps
    notes: list[str]
    held_out: list[tuple[str, str]]  # what was measured on days left out of training, and its figure

    @classmethod
    def fit(cls, evidences: Sequence[Evidence], marks: Marks) -> "LabelModel":
        """Entities are pooled. One without a label is taken as not labelled, and left out."""
        labelled = [e for e in evidences if (marks[e.timeline.entity] & e.timeline.observed).any()]
        if not labelled:
            raise InputError("The labels mark only those with too little data to learn a routine.")
        if all(marks[each.timeline.entity][each.timeline.observed].all() for each in labelled):
            raise InputError(
                "The labels cover all the data of those they name; learning needs ordinary times too."
            )
        sample = Sample.draw(labelled, marks)
        split = choose_split(examples_of(sample), Search())[0]
        experts = Experts.fit(sample, split)
        tested = _held_out(sample, split)
        judged, opinions = tested or (sample, experts.opinions(sample.values, sample.weekdays))
        blend, chances = Blend.fit(judged, opinions, sample.events if tested else 0)
        figures = _figures(judged, opinions, chances) if tested else {}
        notes = _notes(sample, split, figures, labelled[0].timeline.step)
        if others := [str(e.timeline.entity) for e in evidences if not any(e is own for own in labelled)]:
            notes.append(f"Scored, but not learned from, having no labels: {brief(others)}.")
        held_out = [(f"Average precision, {name}", f"{figure:.2f}") for name, figure in figures.items()]
        return cls(experts.pruned(), blend, _absences(sample, experts, blend), sample.length, notes, held_out)

    @property
    def networks(self) -> Networks:
        """The groups' networks: `networks.network("Monday")` is a `BayesianNetwork`."""
        return self.experts.networks

    def log_odds(self, evidence: Evidence, low: int = 0, high: int | None = None) -> Array:
        """Per step, of all or at least of those from `low` to `high`. NaN where there is no data."""
        timeline, features = evidence.timeline, self.experts.features
        seen, odds = np.flatnonzero(timeline.observed), np.full(len(timeline), np.nan)
        if high is not None:
            seen = seen[(seen >= low - self.blend.width) & (seen < high + self.blend.width)]

        def weigh(start: int, stop: int) -> None:
            steps = seen[start:stop]
            values = measure(features, evidence, steps)
            odds[steps] = self.blend.weights @ self.experts.opinions(
                values, weekday_of(timeline.clock[steps])
            )
            missing = np.isnan(values)
            for group, gain in self.absences.items():
                odds[steps] += gain * missing[_members(features, group)].all(axis=0)

        map_chunks(weigh, len(seen), max(1024, CHUNK_CELLS // len(features)), -1)
        odds[seen] = mean_around(odds, seen, self.blend.width) + self.blend.offset
        return odds

    def apply(
        self, evidence: Evidence, wanted: int, shortest: int = 1
    ) -> tuple[Array, list[tuple[Episode, bool, dict[str, float]]]]:
        """Each step's probability, and the best episodes, each with whether it stands out and shares."""
        odds = self.log_odds(evidence)
        chances, episodes = expit(np.nan_to_num(odds, nan=-np.inf)), list[Episode]()
        for start, stop, peak in cut(odds, self.length, shortest):
            if len(episodes) >= max(wanted, MOST * (chances[peak] >= self.blend.bar)):
                break
            episodes.append(replace(episode_at(evidence, start, stop, float(chances[peak])), peak=peak))
        shares = self._shares(evidence, episodes) if episodes else []
        return chances, [(e, e.score >= self.blend.bar, own) for e, own in zip(episodes, shares, strict=True)]

    def explain(self, evidence: Evidence, episode: Episode) -> list[int]:
        """The habits whose channels spoke for an episode, most telling first; at least one."""
        pushes = self._pushes(evidence, [episode])[0]
        silent = np.isnan(np.fmax.reduce(evidence.deviations.values[:, episode.start : episode.stop], axis=1))
        order: list[int] = np.argsort(np.where(silent, np.inf, -pushes), kind="stable").tolist()
        return order[:1] + [
            i for i in order[1:] if not silent[i] and pushes[i] > max(pushes[order[0]] / 4, 0)
        ]

    def _measured(self, evidence: Evidence, episodes: Sequence[Episode]) -> tuple[Array, Array, Array]:
        """Some steps of each episode, in order of time; their features; and each one's episode."""
        seen = [e.start + np.flatnonzero(evidence.timeline.observed[e.start : e.stop]) for e in episodes]
        seen = [own[:: len(own) // EXPLAINED_STEPS + 1] for own in seen]
        steps, owners = np.concatenate(seen), np.repeat(np.arange(len(seen)), [len(own) for own in seen])
        order = np.argsort(steps)
        return steps[order], measure(self.experts.features, evidence, steps[order]), owners[order]

    def _pushes(self, evidence: Evidence, episodes: Sequence[Episode]) -> Array:
        """By episode and habit, the log-odds added by its curves and by its part of the unusualness."""
        _, values, owners = self._measured(evidence, episodes)
        parts = self.blend.weights[0] * self.experts.curves.contributions(values)
        parts[UNUSUAL] += self.blend.weights[2] * values[UNUSUAL]
        means, place = _means(parts, owners), {h.name: i for i, h in enumerate(evidence.routine.habits)}
        pushes = np.zeros((len(episodes), len(place)))
        for feature, own in zip(self.experts.features, means, strict=True):
            if feature.channel in place:
                pushes[:, place[feature.channel]] += own
        for own, episode, unusual in zip(pushes, episodes, means[UNUSUAL], strict=True):
            sums = np.nansum(evidence.deviations.values[:, episode.start : episode.stop], axis=1, dtype=float)
            energy = evidence.strengths(sums, episode.stop - episode.start) ** 2
            own += max(unusual, 0) * energy / max(energy.sum(), 1e-12)
        return pushes

    def _shares(self, evidence: Evidence, episodes: Sequence[Episode]) -> list[dict[str, float]]:
        """Each group's part in the log-odds that an episode gained."""
        timeline, (steps, values, owners) = evidence.timeline, self._measured(evidence, episodes)
        groups = [timeline.channels[row].group for row in evidence.deviations.rows]
        names = list(dict.fromkeys(groups))
        member = np.array(groups)[:, None] == np.array(names)
        gains = self._pushes(evidence, episodes) @ member
        odds = logit(self.experts.group_chances(values, weekday_of(timeline.clock[steps])))
        for group, own in zip(
            self.networks.groups, _means(odds - self.experts.base_odds, owners), strict=True
        ):
            if group.name in names:
                gains[:, names.index(group.name)] += self.blend.weights[1] * own / len(odds)
        seen = [~np.isnan(evidence.deviations.values[:, e.start : e.stop]).all(axis=1) for e in episodes]
        gains = np.maximum(gains, 1e-12) * (np.array(seen) @ member) + 1e-18  # a silent group has no part
        shares = (gains / gains.sum(axis=1, keepdims=True)).tolist()
        return [dict(sorted(zip(names, own, strict=True), key=lambda pair: -pair[1])) for own in shares]

    def drawings(self) -> dict[str, str]:
        """An SVG of each network in use, by title."""
        kinds = self.networks.in_use
        titles = ["other days" if kind == POOLED and len(kinds) > 1 else kind for kind in kinds]
        return {
            title.capitalize(): self.networks.to_svg(kind) for title, kind in zip(titles, kinds, strict=True)
        }

    def summary(self) -> str:
        weights = ", ".join(f"{name} {w:.2f}" for name, w in zip(NAMES, self.blend.weights, strict=True))
        pooling = counted(self.blend.width, "step")
        setting = f"Weights: {weights}; pooled over {pooling}; landmarks from p = {self.blend.bar:.2f}."
        return "\n".join([*self.notes, setting])


def _means(values: Array, owners: Array) -> Array:
    return np.asarray(np.array([np.bincount(owners, row) for row in values]) / np.bincount(owners))


def _held_out(sample: Sample, split: str) -> tuple[Sample, Array] | None:
    """The rows of the folds that others could teach, and opinions that never saw them. None if too few."""
    folds, opinions = (
        day_folds(sample.days, sample.labels)[0],
        np.full((len(NAMES), len(sample.days)), np.nan),
    )
    for fold in np.unique(folds):
        own, rest = folds == fold, sample.take(np.flatnonzero(folds != fold))
        if rest.labels.any() and not rest.labels.all():
            experts = Experts.fit(rest, split, rough=True)
            opinions[:, own] = experts.opinions(sample.values[:, own], sample.weekdays[own])
    rows = np.flatnonzero(opinions[0] == opinions[0])
    return (sample.take(rows), opinions[:, rows]) if 0 < sample.labels[rows].sum() < len(rows) else None


def _absences(sample: Sample, experts: Experts, blend: Blend) -> dict[str, float]:
    """A missing feature counts as an ordinary one, so without a whole group the odds would be too low."""

    def offset(missing: str | None) -> float:
        values = np.where(_members(sample.features, missing)[:, None], np.nan, sample.values)
        odds = blend.weights @ experts.opinions(values, sample.weekdays)
        return offset_for(sample.smoothed(odds, blend.width), sample)

    groups, whole = dict.fromkeys(each.group for each in sample.features if each.channel), offset(None)
    return {group: offset(group) - whole for group in groups} if 1 < len(groups) <= MOST_ABSENCES else {}


def _members(features: Sequence[Feature], group: str | None) -> Array:
    return np.array([feature.group == group for feature in features])


def _figures(sample: Sample, opinions: Array, chances: Array) -> dict[str, float]:
    scores = {"the model": chances} | {
        f"{name} alone": own for name, own in zip(NAMES, opinions, strict=True)
    }
    figures = {name: average_precision(sample.labels, own, sample.weights) for name, own in scores.items()}
    return figures | {"chance": sample.base_rate}


def _notes(sample: Sample, split: str, figures: dict[str, float], step: int) -> list[str]:
    notes = [
        f"Learned from {counted(sample.events, 'labelled event')}, typically "
        f"{format_duration(sample.length * step)} long, with networks {SPLIT_WORDS[split]}."
    ]
    if not figures:
        return [*notes, "Too few labelled days to hold any out: the model leans on what is unusual."]
    return [
        *notes,
        f"Average precision on held-out days: {figures['the model']:.2f} (without labels "
        f"{figures['unusualness alone']:.2f}, by chance {figures['chance']:.2f}).",
    ]
