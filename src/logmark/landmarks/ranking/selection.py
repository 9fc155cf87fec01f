"""From evidence to ranked episodes: detect, merge, rank, and suppress what lies beside a better episode."""

from dataclasses import replace

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark._core.parallel import map_ordered
from logmark.landmarks import settings
from logmark.landmarks.baseline.residuals import jobs_for
from logmark.landmarks.detectors import DETECTORS, deviation, missed, outage, record, variance
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.ranking.features import EpisodeFeatures
from logmark.landmarks.ranking.merge import Episode, merge
from logmark.landmarks.ranking.ranker import Ranker, default_ranker, score_of

# How sure a detector is of an episode's ends. Those not named here know exactly.
EXACT, SHARP, VAGUE = range(3)
ENDS = {
    missed.TYPE: SHARP,
    outage.TYPE: SHARP,
    deviation.TYPE: VAGUE,
    record.TYPE: VAGUE,
    variance.TYPE: VAGUE,
}


def find_episodes(evidence: Evidence, wanted: int, shortest: int = 1) -> list[Episode]:
    """Best first: all that stand out, and weaker ones up to `wanted`. None is under `shortest` steps."""
    episodes = propose(evidence, wanted, shortest)
    if not episodes:
        return []
    ranked = rank(episodes, EpisodeFeatures.of(episodes, evidence), default_ranker(), reach_of(evidence))
    return ranked[: max(wanted, sum(each.stands_out for each in ranked))]


def propose(evidence: Evidence, wanted: int = 0, shortest: int = 1) -> list[Episode]:
    """Every detector's candidates, merged. Of those that chance could make, only the first are kept."""
    most = max(settings.CANDIDATES, 2 * wanted)
    candidates = []
    for own in map_ordered(
        lambda each: each.propose(evidence), list(DETECTORS.values()), jobs_for(evidence.timeline)
    ):
        long_enough = (each for each in own if each.length >= shortest)
        candidates += [
            each for place, each in enumerate(long_enough) if place < most or each.significance > 0
        ]
    return merge(candidates, evidence)


def reach_of(evidence: Evidence) -> int:
    """The steps within which two episodes are one event, however short they are."""
    steps = evidence.calibration("steps", lambda: evidence.steps)
    return max(1, min(settings.SAME_EVENT // evidence.timeline.step, steps // 300))


def rank(episodes: list[Episode], features: EpisodeFeatures, ranker: Ranker, reach: int) -> list[Episode]:
    """Copies of the episodes with their scores, best first, less those that belong to a better one."""
    log_odds, peaks = ranker.log_odds(features), ranker.peaks(features).tolist()
    starts, stops = np.array([(each.start, each.stop) for each in episodes]).T.copy()
    ends = np.array([ENDS.get(each.type, EXACT) for each in episodes])
    # A piece that is only chance, beside a big event, shares that event's windows and so its score.
    strength = np.where(features.significances.max(axis=1) > 0, log_odds, np.minimum(log_odds, 0))
    kept = _suppress(np.argsort(-log_odds, kind="stable"), strength, ends, reach, starts, stops)
    scores = score_of(log_odds).tolist()
    return [
        replace(
            episodes[i],
            start=int(starts[i]),
            stop=int(stops[i]),
            peak=peaks[i],
            score=scores[i],
            stands_out=bool(log_odds[i] > 0),
            features=features.values[i],
        )
        for i in kept.tolist()
    ]


@kernel
def _suppress(order: Array, log_odds: Array, ends: Array, reach: int, starts: Array, stops: Array) -> Array:
    """Non-maximum suppression. A piece near a better episode is dropped; a strong one extends it."""
    kept, count = np.empty(len(order), np.int64), 0
    for own in order:
        alone = True
        for place in range(count if ends[own] != EXACT else 0):
            other = kept[place]
            gap = max(starts[other] - stops[own], starts[own] - stops[other])
            length, better = stops[own] - starts[own], stops[other] - starts[other]
            if ends[other] == EXACT or (ends[other] == SHARP and length > better):
                continue
            if gap <= max(reach, max(length, better) // 2):
                if log_odds[own] > max(0.0, log_odds[other] / 2):
                    starts[other], stops[other] = (
                        min(starts[other], starts[own]),
                        max(stops[other], stops[own]),
                    )
                alone = False
                break
        if alone:
            kept[count], count = own, count + 1
    return kept[:count]
