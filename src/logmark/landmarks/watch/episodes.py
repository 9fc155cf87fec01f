"""One look at a stream: the episodes that the finder sees at the end of the recent steps."""

from collections.abc import Iterable

import numpy as np

from logmark.landmarks.detectors import DETECTORS, variance
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.ranking.features import EpisodeFeatures
from logmark.landmarks.ranking.merge import Episode, merge
from logmark.landmarks.ranking.ranker import default_ranker, score_of
from logmark.landmarks.ranking.selection import rank, reach_of
from logmark.landmarks.watch.alarms import FAULTS

SENSITIVITY = 0.1  # false alarms a week, by default
FAINT = 4  # candidates of one detector that are ranked although chance could have made them
UNSEEN = 4.0  # log-odds granted to a record that has just begun


def episodes_at(
    evidence: Evidence, start: int, stop: int, shortest: int, types: Iterable[str]
) -> list[Episode]:
    """Those of some detectors that overlap some steps, best first."""
    candidates = []
    for detector in map(DETECTORS.__getitem__, types):
        near = (each for each in detector.propose(evidence) if each.stop > start and each.start < stop)
        own = (each for each in near if each.length >= shortest and not _is_calm(each))
        candidates += [each for place, each in enumerate(own) if place < FAINT or each.significance > 0]
    if not (episodes := merge(candidates, evidence)):
        return []
    return rank(episodes, EpisodeFeatures.of(episodes, evidence), default_ranker(), reach_of(evidence))


def learned_episodes(evidence: Evidence, model: LandmarkModel) -> list[Episode]:
    """Those of a model from labels that last beyond `evidence.since`, best first."""
    from logmark.landmarks.supervised.label_model import add_features

    assert model.label_model
    found = model.label_model.episodes(model.label_model.log_odds(evidence), 1, model.min_steps)
    episodes = [each for each in found if each.stop > evidence.since]
    if episodes and model.feedback:
        add_features(episodes, evidence)
    return episodes


def stands_out(episode: Episode, evidence: Evidence, sensitivity: float, is_record: bool) -> bool:
    """By the ranker's odds, as in `find` at the default sensitivity.

    A record needs less, if it is in a channel that was flagged: most of its evidence is still to come.
    """
    flagged = not set(episode.members[0].channels).isdisjoint(evidence.searched())
    early = is_record and flagged and episode.type not in FAULTS
    return bool(episode.score > score_of(np.log(SENSITIVITY / sensitivity) - UNSEEN * early))


def _is_calm(candidate: Candidate) -> bool:
    """A calm spell is no alarm, short of being stuck."""
    return candidate.type == variance.TYPE and candidate.detail < 1
