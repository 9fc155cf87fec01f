"""One look at a stream: the episodes that the finder sees at the end of the recent steps."""

import numpy as np

from logmark.landmarks.detectors import DETECTORS, variance
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.ranking.features import EpisodeFeatures
from logmark.landmarks.ranking.merge import Episode, merge
from logmark.landmarks.ranking.ranker import default_ranker, score_of
from logmark.landmarks.ranking.selection import rank, reach_of
from logmark.landmarks.scoring.extremes import BLOCKS, block_length
from logmark.landmarks.watch.alarms import FAULTS
from logmark.logs.timeline import DAY

SENSITIVITY = 0.1  # false alarms a week, by default
SHARP = 16  # steps; a shorter episode has just begun
LEAST_Z = 3.0
UNSEEN = 4.0  # log-odds granted to an episode that has just begun, and asked of one that crept up


def episodes_since(
    evidence: Evidence, since: int, until: int, shortest: int, sensitivity: float
) -> list[Episode]:
    """Those that are strongest after the step `since` and last beyond the step `until`, best first.

    One stands out by the ranker's odds, or if chance makes fewer like it in a week than its detector's share
    of the `sensitivity`. A sharp one needs less of both: it has passed a test by records, and most of its
    evidence is still to come.
    """
    for level in evidence.scanned:  # earlier peaks of the scan need not be grown
        level.energy[: since // level.size] = level.largest[: since // level.size] = 0
    candidates = [
        each
        for detector in DETECTORS.values()
        for each in detector.propose(evidence)
        if each.stop > until and each.length >= shortest and not _is_calm(each)
    ]
    if not (episodes := merge(candidates, evidence)):
        return []
    ranked = rank(episodes, EpisodeFeatures.of(episodes, evidence), default_ranker(), reach_of(evidence))
    shift, significance = np.log(SENSITIVITY / sensitivity), -np.log(sensitivity * _weeks(evidence))
    for each in ranked:
        sharp = _is_sharp(evidence, each)
        odds, least = (-UNSEEN, 0) if sharp else (UNSEEN, np.log(len(DETECTORS)))
        each.stands_out = bool(each.score > score_of(shift + odds)) or any(
            own.significance > significance + least for own in each.members
        )
    return ranked


def _is_sharp(evidence: Evidence, episode: Episode) -> bool:
    """Whether it has just begun, in a numeric channel, and is more than the noise beside a flag."""
    if episode.type in FAULTS or episode.length > SHARP:
        return False
    lead = episode.members[0].channels[0]
    return lead in evidence.numeric and abs(evidence.strengths(episode.start, episode.stop)[lead]) > LEAST_Z


def _is_calm(candidate: Candidate) -> bool:
    """A calm spell is no alarm, short of being stuck."""
    return candidate.type == variance.TYPE and candidate.detail < 1


def _weeks(evidence: Evidence) -> float:
    """The length of the log that a significance refers to."""
    per_day = DAY / evidence.timeline.step
    block = block_length(evidence.calibration("steps", lambda: evidence.steps), per_day)
    return max(evidence.steps, BLOCKS * block) / per_day / 7
