"""One look at a stream: the episodes that the finder sees at the end of the recent steps."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from logmark.landmarks.detectors import DETECTORS, deviation, variance
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.ranking.features import EpisodeFeatures
from logmark.landmarks.ranking.merge import Episode, merge
from logmark.landmarks.ranking.ranker import default_ranker, score_of
from logmark.landmarks.ranking.selection import rank, reach_of

SENSITIVITY = 0.1  # false alarms a week, at which an episode opens at the score at which `find` lists it
FAINT = 4  # candidates of one detector that are ranked although chance could have made them
RECORD = 1.5  # the significance of a record, for each unit of the logarithm of its z-score


def episodes_at(
    evidence: Evidence, steps: range, shortest: int, types: Iterable[str], sensitivity: float, is_record: bool
) -> list[Episode]:
    """Those of some detectors that overlap some steps, best first."""
    candidates, shift = [], np.log(sensitivity / SENSITIVITY)
    for detector in map(DETECTORS.__getitem__, types):
        near = (
            each for each in detector.propose(evidence) if each.stop > steps.start and each.start < steps.stop
        )
        own = (each for each in near if each.length >= shortest and not _is_calm(each))
        candidates += [each for place, each in enumerate(own) if place < FAINT or each.significance > 0]
    candidates = [_as_record(each, evidence, shift) if is_record else each for each in candidates]
    if not (episodes := merge(candidates, evidence)):
        return []
    ranked = rank(episodes, EpisodeFeatures.of(episodes, evidence), default_ranker(), reach_of(evidence))
    for each in ranked:
        each.stands_out = bool(each.score > score_of(-shift))
    return ranked


def learned_episodes(evidence: Evidence, model: LandmarkModel) -> list[Episode]:
    """Those of a model from labels that last beyond `evidence.since`, best first."""
    from logmark.landmarks.supervised.label_model import add_features

    assert model.label_model
    found = model.label_model.episodes(model.label_model.log_odds(evidence), 1, model.min_steps)
    episodes = [each for each in found if each.stop > evidence.since]
    if episodes and model.feedback:
        add_features(episodes, evidence)
    return episodes


def _as_record(candidate: Candidate, evidence: Evidence, shift: float) -> Candidate:
    """A deviation in a channel that has passed its earlier peaks is significant by that test too.

    Its own null model is from ordinary days, and cannot tell so soon.
    """
    if candidate.type != deviation.TYPE or set(candidate.channels).isdisjoint(evidence.searched()):
        return candidate
    z = abs(evidence.strengths(candidate.start, candidate.stop)[candidate.channels[0]])
    return replace(candidate, significance=max(candidate.significance, RECORD * np.log(max(z, 1)) + shift))


def _is_calm(candidate: Candidate) -> bool:
    """A calm spell is no alarm, short of being stuck."""
    return candidate.type == variance.TYPE and candidate.detail < 1
