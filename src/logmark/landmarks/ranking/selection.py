"""From evidence to ranked episodes: detect, merge, rank, and suppress what lies beside a better episode."""

from dataclasses import replace

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark._core.parallel import map_ordered
from logmark.landmarks import settings
from logmark.landmarks.baseline.residuals import jobs_for
from logmark.landmarks.detectors import DETECTORS, deviation, first_time, missed, outage, record, variance
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.ranking.features import EpisodeFeatures
from logmark.landmarks.ranking.merge import Episode, merge
from logmark.landmarks.ranking.ranker import Ranker, default_ranker, score_of

# How sure a detector is of an episode's ends. Those not named here know exactly.
EXACT, SHARP, VAGUE = range(3)
DROPPED = -1
LONGER = settings.OTHER_SCALE
ENDS = dict.fromkeys([first_time.TYPE, missed.TYPE, outage.TYPE], SHARP)
ENDS |= dict.fromkeys([deviation.TYPE, record.TYPE, variance.TYPE], VAGUE)


def find_episodes(evidence: Evidence, wanted: int, shortest: int = 1) -> list[Episode]:
    """Best first: all that stand out, and weaker ones up to `wanted`. None is under `shortest` steps."""
    episodes = propose(evidence, wanted, shortest)
    if not episodes:
        return []
    features = EpisodeFeatures.of(episodes, evidence)
    return rank(episodes, features, default_ranker(), reach_of(evidence), wanted)


def propose(evidence: Evidence, wanted: int = 0, shortest: int = 1) -> list[Episode]:
    """Every detector's candidates, merged. Of those that chance could make, only the first are kept."""
    most = max(settings.CANDIDATES, 2 * wanted)
    candidates = []
    # The scan for deviations takes longest, so it starts first.
    detectors = sorted(DETECTORS.values(), key=lambda each: each.TYPE != deviation.TYPE)
    proposals = map_ordered(
        lambda each: (each.TYPE, each.propose(evidence)),
        detectors,
        jobs_for(evidence.timeline),
        len(detectors),
    )
    for own in map(dict(proposals).__getitem__, DETECTORS):
        long_enough = (each for each in own if each.length >= shortest)
        candidates += [
            each for place, each in enumerate(long_enough) if place < most or each.significance > 0
        ]
    return merge(candidates, evidence)


def reach_of(evidence: Evidence) -> int:
    """The steps within which two episodes are one event, however short they are."""
    steps = evidence.calibration("steps", lambda: evidence.steps)
    return max(1, min(settings.SAME_EVENT // evidence.timeline.step, steps // 300))


def rank(
    episodes: list[Episode], features: EpisodeFeatures, ranker: Ranker, reach: int, wanted: float = np.inf
) -> list[Episode]:
    """Copies of the episodes with their scores, best first, less those that belong to a better one.

    Those that do not stand out are kept only up to `wanted` in all.
    """
    log_odds, peaks = ranker.log_odds(features), ranker.peaks(features).tolist()
    starts, stops = np.array([[each.start for each in episodes], [each.stop for each in episodes]])
    ends, order = (
        np.array([ENDS.get(each.type, EXACT) for each in episodes]),
        np.argsort(-log_odds, kind="stable"),
    )
    leads = np.array([(lead := each.members[0]).side * (1 + sum(lead.channels[:1])) for each in episodes])
    homes = _suppress(order, log_odds, features.significances.max(axis=1), ends, leads, reach, starts, stops)
    scores, ranked = score_of(log_odds).tolist(), dict[int, Episode]()
    for i, home in zip(order.tolist(), homes[order].tolist(), strict=True):
        if home == i and (len(ranked) < wanted or log_odds[i] > 0):
            members, stands_out = list(episodes[i].members), bool(log_odds[i] > 0)
            ranked[i] = Episode(
                int(starts[i]), int(stops[i]), members, peaks[i], scores[i], stands_out, features.values[i]
            )
        elif home in ranked:
            ranked[home].members += episodes[i].members
    return [
        each if len(each.members) == len(episodes[i].members) else _retold(each) for i, each in ranked.items()
    ]


def _retold(episode: Episode) -> Episode:
    """An episode joined from pieces is told by a piece that covers most of it, or else as a deviation."""

    def order(member: Candidate) -> tuple[bool, bool]:
        covers = settings.MOSTLY * episode.length <= member.length <= 2 * episode.length
        return not covers, not covers and member.type != deviation.TYPE

    return replace(episode, members=sorted(episode.members, key=order))


@kernel
def _suppress(
    order: Array,
    log_odds: Array,
    significances: Array,
    ends: Array,
    leads: Array,
    reach: int,
    starts: Array,
    stops: Array,
) -> Array:
    """Non-maximum suppression: a piece near a better episode is dropped or, if it is strong, extends it.

    `leads` are the first channels, counted from 1 and signed by side.
    For each episode, it returns the one that it is now part of, or `DROPPED`.
    """
    homes, kept, count = np.empty(len(order), np.int64), np.empty(len(order), np.int64), 0
    lows, highs = starts.copy(), stops.copy()  # with the pieces that were dropped, as in a long decay
    for own in order:
        homes[own] = own
        for place in range(count if ends[own] != EXACT else 0):
            other = kept[place]
            length, better = stops[own] - starts[own], stops[other] - starts[other]
            if ends[other] == EXACT or (ends[other] == SHARP and length > better):
                continue
            # Only something vague may lie further off, and two sharp ones are two events.
            vague = max(length * (ends[own] == VAGUE), better * (ends[other] == VAGUE))
            gap = max(starts[other] - stops[own], starts[own] - stops[other])
            # A piece that is only chance borrows the score of a big event, even from further away.
            near = vague > 0 and gap <= max(reach, vague // 2, better * (significances[own] <= 0))
            plainer = significances[own] > significances[other]
            strong = plainer or log_odds[own] > max(0.0, log_odds[other] / 3)
            touches = max(lows[other] - stops[own], starts[own] - highs[other]) <= reach
            trails = touches and ends[own] == VAGUE and not strong
            rebound = leads[own] == -leads[other] != 0
            apart = rebound or length > LONGER * better  # as a long spell is from a spike beside it
            if not (near or trails) or (apart and plainer and log_odds[own] > 0):
                continue
            joins = strong and significances[own] > 0 and ends[other] == VAGUE and not apart
            homes[own] = other if joins else DROPPED
            if significances[own] > 0:
                lows[other], highs[other] = min(lows[other], starts[own]), max(highs[other], stops[own])
            if homes[own] == other:
                starts[other], stops[other] = min(starts[other], starts[own]), max(stops[other], stops[own])
            break
        if homes[own] == own:
            kept[count], count = own, count + 1
    return homes
