"""The supervised detector: stacked base models give each step a probability, which is decoded to episodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.parallel import map_chunks
from logmark._core.text import brief, counted
from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import weekday_of
from logmark.landmarks.detectors import deviation
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.network.ensemble import NetworkEnsemble
from logmark.landmarks.network.subnetwork import SubnetworkSearch
from logmark.landmarks.network.training import choose_split
from logmark.landmarks.ranking.features import EpisodeFeatures
from logmark.landmarks.ranking.merge import Episode
from logmark.landmarks.results import LEARNED
from logmark.landmarks.supervised.base_models import (
    ADDITIVE,
    BASE_MODELS,
    NETWORKS,
    UNSUPERVISED,
    BaseModels,
    clipped_logit,
    encode_for_networks,
)
from logmark.landmarks.supervised.cross_validation import POOLED, SPLIT_WORDS, average_precision, day_folds
from logmark.landmarks.supervised.decoding import decode_episodes
from logmark.landmarks.supervised.prior import finder_prior
from logmark.landmarks.supervised.stacking import Stacker, calibration_offset
from logmark.landmarks.supervised.step_features import UNUSUAL, Feature, compute_features, mean_around
from logmark.landmarks.supervised.training_set import StepLabels, TrainingSet
from logmark.logs.column_names import distinct
from logmark.logs.parsing.durations import format_duration

CHUNK_CELLS = 2**21  # features times steps
EXPLAINED_STEPS = 64
MOST_OFFSET_GROUPS = 12  # among more groups, the loss of one matters too little


@dataclass(frozen=True)
class LabelModel:
    """What `find(labels=...)` learned. It gives each step a calibrated probability of being a landmark."""

    base_models: BaseModels
    stacker: Stacker
    missing_group_offsets: dict[str, float]  # by group: what the log-odds gain where all of it is missing
    event_length: int  # of the median labelled event, in steps
    notes: list[str]
    held_out: list[tuple[str, str]]  # what was measured on days left out of training, and its value

    @classmethod
    def fit(cls, evidences: Sequence[Evidence], step_labels: StepLabels) -> "LabelModel":
        """Entities are pooled. One without a label is taken as not labelled, and left out."""
        labelled = [e for e in evidences if (step_labels[e.timeline.entity] & e.timeline.observed).any()]
        if not labelled:
            raise InputError("The labels mark only those with too little data to learn a routine.")
        if all(step_labels[each.timeline.entity][each.timeline.observed].all() for each in labelled):
            raise InputError(
                "The labels cover all the data of those they name; learning needs ordinary times too."
            )
        training = TrainingSet.draw(labelled, step_labels)
        split = choose_split(encode_for_networks(training), SubnetworkSearch())[0]
        base_models = BaseModels.fit(training, split)
        tested = _out_of_fold(training, split)
        validation, odds = tested or (training, base_models.log_odds(training.values, training.weekdays))
        stacker, probabilities = Stacker.fit(validation, odds, training.events if tested else 0)
        metrics = _held_out_metrics(validation, odds, probabilities) if tested else {}
        notes = _notes(training, split, metrics, labelled[0].timeline.step)
        if others := [str(e.timeline.entity) for e in evidences if not any(e is own for own in labelled)]:
            notes.append(f"Scored, but not learned from, having no labels: {brief(others)}.")
        held_out = [(f"Average precision, {name}", f"{metric:.2f}") for name, metric in metrics.items()]
        offsets = _missing_group_offsets(training, base_models, stacker)
        return cls(base_models.pruned(), stacker, offsets, training.event_length, notes, held_out)

    @property
    def networks(self) -> NetworkEnsemble:
        """The groups' networks: `networks.network("Monday")` is a `BayesianNetwork`."""
        return self.base_models.networks

    def log_odds(self, evidence: Evidence, low: int = 0, high: int | None = None) -> Array:
        """Per step, of all or at least of those from `low` to `high`. NaN where there is no data."""
        timeline, features = evidence.timeline, self.base_models.features
        seen, odds = np.flatnonzero(timeline.observed), np.full(len(timeline), np.nan)
        if high is not None:
            seen = seen[(seen >= low - self.stacker.width) & (seen < high + self.stacker.width)]

        def score_chunk(start: int, stop: int) -> None:
            steps = seen[start:stop]
            values = compute_features(features, evidence, steps)
            odds[steps] = self.stacker.weights @ self.base_models.log_odds(
                values, weekday_of(timeline.clock[steps])
            )
            missing = np.isnan(values)
            for group, gain in self.missing_group_offsets.items():
                odds[steps] += gain * missing[_members(features, group)].all(axis=0)

        map_chunks(score_chunk, len(seen), max(1024, CHUNK_CELLS // len(features)), -1)
        odds[seen] = mean_around(odds, seen, self.stacker.width) + self.stacker.offset
        if self.stacker.finder_weight:
            odds += self.stacker.finder_weight * finder_prior(evidence)
        return odds

    def apply(
        self, evidence: Evidence, wanted: int, shortest: int = 1
    ) -> tuple[Array, list[tuple[Episode, dict[str, float]]]]:
        """Each step's probability, and the best episodes with their shares by group."""
        odds = self.log_odds(evidence)
        probabilities = expit(np.nan_to_num(odds, nan=-np.inf))
        if not (episodes := self.episodes(odds, wanted, shortest)):
            return probabilities, []
        add_features(episodes, evidence)
        return probabilities, list(zip(episodes, self._shares(evidence, episodes), strict=True))

    def episodes(self, odds: Array, wanted: int, shortest: int) -> list[Episode]:
        """From the steps' log-odds, best first: all that stand out, and weaker ones up to `wanted`."""
        episodes: list[Episode] = []
        for start, stop, peak in decode_episodes(odds, self.event_length, shortest):
            score = float(expit(odds[peak]))
            stands_out = score >= self.stacker.threshold
            if len(episodes) >= max(wanted, settings.MOST_CANDIDATES * stands_out):
                break
            episodes.append(
                Episode(start, stop, [Candidate(LEARNED, start, stop, (), 0.0)], peak, score, stands_out)
            )
        return episodes

    def explain(self, evidence: Evidence, episode: Episode) -> list[int]:
        """Indices of the routine's channels that add most to an episode's log-odds; at least one."""
        contributions = self._channel_contributions(evidence, [episode])[0]
        silent = np.isnan(np.fmax.reduce(evidence.residuals.values[:, episode.start : episode.stop], axis=1))
        order: list[int] = np.argsort(np.where(silent, np.inf, -contributions), kind="stable").tolist()
        return order[:1] + [
            i for i in order[1:] if not silent[i] and contributions[i] > max(contributions[order[0]] / 4, 0)
        ]

    def _sampled_features(
        self, evidence: Evidence, episodes: Sequence[Episode]
    ) -> tuple[Array, Array, Array]:
        """Some steps of each episode, in order of time; their features; and each one's episode."""
        seen = [e.start + np.flatnonzero(evidence.timeline.observed[e.start : e.stop]) for e in episodes]
        seen = [own[:: len(own) // EXPLAINED_STEPS + 1] for own in seen]
        steps, episode_of = np.concatenate(seen), np.repeat(np.arange(len(seen)), [len(own) for own in seen])
        order = np.argsort(steps)
        values = compute_features(self.base_models.features, evidence, steps[order])
        return steps[order], values, episode_of[order]

    def _channel_contributions(self, evidence: Evidence, episodes: Sequence[Episode]) -> Array:
        """(episodes, channels): the log-odds from the additive model and from the unsupervised score."""
        _, values, episode_of = self._sampled_features(evidence, episodes)
        parts = self.stacker.weights[ADDITIVE] * self.base_models.additive.contributions(values)
        parts[UNUSUAL] += (self.stacker.weights[UNSUPERVISED] + self.stacker.finder_weight) * values[UNUSUAL]
        means = _episode_means(parts, episode_of)
        place = {h.name: i for i, h in enumerate(evidence.residuals.baselines)}
        contributions = np.zeros((len(episodes), len(place)))
        for feature, own in zip(self.base_models.features, means, strict=True):
            if feature.channel in place:
                contributions[:, place[feature.channel]] += own
        for own, episode, unusual in zip(contributions, episodes, means[UNUSUAL], strict=True):
            energy = evidence.strengths(episode.start, episode.stop) ** 2
            own += max(unusual, 0) * energy / max(energy.sum(), 1e-12)
        return contributions

    def _shares(self, evidence: Evidence, episodes: Sequence[Episode]) -> list[dict[str, float]]:
        """Each group's part in the log-odds that an episode gained."""
        timeline, (steps, values, episode_of) = evidence.timeline, self._sampled_features(evidence, episodes)
        groups = [timeline.channels[row].group for row in evidence.residuals.rows]
        names = list(dict.fromkeys(groups))
        member = np.array(groups)[:, None] == np.array(names)
        gains = self._channel_contributions(evidence, episodes) @ member
        odds = clipped_logit(self.base_models.group_probabilities(values, weekday_of(timeline.clock[steps])))
        raised = _episode_means(odds - self.base_models.prior_log_odds, episode_of)
        for group, own in zip(self.networks.groups, raised, strict=True):
            if group.name in names:
                gains[:, names.index(group.name)] += self.stacker.weights[NETWORKS] * own / len(odds)
        seen = [~np.isnan(evidence.residuals.values[:, e.start : e.stop]).all(axis=1) for e in episodes]
        gains = np.maximum(gains, 1e-12) * (np.array(seen) @ member) + 1e-18  # a silent group has no part
        shares = (gains / gains.sum(axis=1, keepdims=True)).tolist()
        return [dict(sorted(zip(names, own, strict=True), key=lambda pair: -pair[1])) for own in shares]

    def drawings(self) -> dict[str, str]:
        """An SVG of each network in use, by title."""
        day_types = self.networks.in_use
        titles = ["other days" if day == POOLED and len(day_types) > 1 else day for day in day_types]
        words = {feature.name: feature.caption for feature in self.base_models.features}
        groups = self.networks.groups
        captions = {"landmark": "landmark"} | {group.node: f"landmark by {group.name}" for group in groups}
        captions |= {a.node: words.get(a.column, a.column) for group in groups for a in group.attributes}
        captions = dict(zip(captions, distinct(captions.values()), strict=True))
        return {
            title.capitalize(): self.networks.to_svg(day, captions)
            for title, day in zip(titles, day_types, strict=True)
        }

    def summary(self) -> str:
        named = (*zip(BASE_MODELS, self.stacker.weights, strict=True), ("finder", self.stacker.finder_weight))
        weights = ", ".join(f"{name} {weight:.2f}" for name, weight in named)
        pooling = counted(self.stacker.width, "step")
        setting = (
            f"Weights: {weights}; pooled over {pooling}; landmarks from p = {self.stacker.threshold:.2f}."
        )
        return "\n".join([*self.notes, setting])


def add_features(episodes: list[Episode], evidence: Evidence) -> None:
    """The ranker's features, by which verdicts compare episodes. No detector vouches for these ones."""
    plain = [
        Episode(each.start, each.stop, [Candidate(deviation.TYPE, each.start, each.stop, (), 0.0, each.peak)])
        for each in episodes
    ]
    for episode, features in zip(episodes, EpisodeFeatures.of(plain, evidence).values, strict=True):
        episode.features = features


def _episode_means(values: Array, episode_of: Array) -> Array:
    return np.asarray(np.array([np.bincount(episode_of, row) for row in values]) / np.bincount(episode_of))


def _out_of_fold(training: TrainingSet, split: str) -> tuple[TrainingSet, Array] | None:
    """The rows that could be cross-validated, and their out-of-fold log-odds. None if they hold one class."""
    folds = day_folds(training.days, training.labels)[0]
    base_log_odds = np.full((len(BASE_MODELS), len(training.days)), np.nan)
    for fold in np.unique(folds):
        own, rest = folds == fold, training.take(np.flatnonzero(folds != fold))
        if rest.labels.any() and not rest.labels.all():
            base_models = BaseModels.fit(rest, split, approximate=True)
            base_log_odds[:, own] = base_models.log_odds(training.values[:, own], training.weekdays[own])
    rows = np.flatnonzero(~np.isnan(base_log_odds[0]))
    return (
        (training.take(rows), base_log_odds[:, rows]) if 0 < training.labels[rows].sum() < len(rows) else None
    )


def _missing_group_offsets(
    training: TrainingSet, base_models: BaseModels, stacker: Stacker
) -> dict[str, float]:
    """Recalibrate for each group's absence: missing features count as ordinary, which lowers the odds."""

    def offset(missing: str | None) -> float:
        values = np.where(_members(training.features, missing)[:, None], np.nan, training.values)
        odds = stacker.weights @ base_models.log_odds(values, training.weekdays)
        return calibration_offset(
            training.smoothed(odds, stacker.width) + stacker.finder_weight * training.prior, training
        )

    groups, whole = dict.fromkeys(each.group for each in training.features if each.channel), offset(None)
    return {group: offset(group) - whole for group in groups} if 1 < len(groups) <= MOST_OFFSET_GROUPS else {}


def _members(features: Sequence[Feature], group: str | None) -> Array:
    return np.array([feature.group == group for feature in features])


def _held_out_metrics(training: TrainingSet, base_log_odds: Array, probabilities: Array) -> dict[str, float]:
    alone = *base_log_odds[:UNSUPERVISED], training.prior
    scores = {"the model": probabilities} | {
        f"{name} alone": own for name, own in zip(BASE_MODELS, alone, strict=True)
    }
    metrics = {
        name: average_precision(training.labels, own, training.weights) for name, own in scores.items()
    }
    return metrics | {"chance": training.base_rate}


def _notes(training: TrainingSet, split: str, metrics: dict[str, float], step: int) -> list[str]:
    notes = [
        f"Learned from {counted(training.events, 'labelled event')}, typically "
        f"{format_duration(training.event_length * step)} long, with networks {SPLIT_WORDS[split]}."
    ]
    if not metrics:
        return [*notes, "Too few labelled days to hold any out: the model leans on what is unusual."]
    return [
        *notes,
        f"Average precision on held-out days: {metrics['the model']:.2f} (without labels "
        f"{metrics['unusualness alone']:.2f}, by chance {metrics['chance']:.2f}).",
    ]
