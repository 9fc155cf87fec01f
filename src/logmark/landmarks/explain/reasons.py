"""Describing an episode: which channels made it, what they did, and what they usually do."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.baseline.robust import filled
from logmark.landmarks.detectors import DETECTORS, deviation, record
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.curves import curve_around
from logmark.landmarks.explain.sentences import against_routine, rarest_level
from logmark.landmarks.ranking.merge import Episode
from logmark.landmarks.results import LOG_SILENCE, Moment, Reason

MOST_CLUES = 4  # channels with a sentence and a chart
WEAKEST = 2.0  # z-score of a channel that is named only for its deviation
PLAIN = 6.0  # the z-score that stands for an event that leaves no residuals, such as a change of level


def describe(evidence: Evidence, episode: Episode, telling: Sequence[int] = ()) -> Moment:
    """`telling` gives the channels to name, where the detectors do not."""
    found, timeline, start, stop = evidence.residuals, evidence.timeline, episode.start, episode.stop
    strengths, told = evidence.strengths(start, stop).tolist(), _told(episode)
    present = [each == each for each in np.fmax.reduce(found.values[:, start:stop], axis=1).tolist()]
    order = [index for index in telling if present[index]] or _most_telling(episode, told, strengths, present)
    for index, member in told.items():
        if member.side and index >= 0:
            strengths[index] = member.side * max(PLAIN, member.side * strengths[index])
    channels = [found.channel(index) for index in range(len(strengths))]
    weights = [max(abs(each), PLAIN * (index in told)) ** 2 for index, each in enumerate(strengths)]
    shares, total = dict.fromkeys((channel.group for channel in channels), 0.0), sum(weights)
    for channel, weight in zip(channels, weights, strict=True):
        shares[channel.group] += weight / total if total > 0 else 1 / len(channels)
    begins = int(timeline.clock[start])
    return Moment(
        entity=timeline.entity,
        start=begins,
        end=max(int(timeline.clock[stop - 1]), begins) + timeline.step,
        peak=int(timeline.clock[episode.peak]),
        score=episode.score,
        stands_out=episode.stands_out,
        clues=[_reason(evidence, episode, i, told.get(i), strengths[i]) for i in order[:MOST_CLUES]],
        shares=dict(sorted(shares.items(), key=lambda item: -item[1])),
        signature={channel.name: value for channel, value in zip(channels, strengths, strict=True)},
        type=episode.type,
        size=_size(found.values[order[0], start:stop]),
        breadth=len(order) if telling or order[0] in told else _breadth(weights, order[0]),
        features=episode.features,
    )


def _told(episode: Episode) -> dict[int, Candidate]:
    """By channel, the member that has a sentence of its own on it. The whole log is channel -1."""
    told: dict[int, Candidate] = {}
    for member in episode.members:
        # A member that tells of a much shorter or longer stretch would mislead.
        alike = max(member.length, episode.length) <= 2 * min(member.length, episode.length)
        if (
            member.type in DETECTORS
            and member.type != deviation.TYPE
            and (alike or member is episode.members[0])
        ):
            for index in member.channels or (-1,):
                told.setdefault(index, member)
    return told


def _most_telling(
    episode: Episode, told: dict[int, Candidate], strengths: list[float], present: list[bool]
) -> list[int]:
    """The channels that the detectors name, and then the strongest others, unless the first tell it all."""
    first = episode.members[0]
    if first.type in DETECTORS and first.type != deviation.TYPE and first.alone:
        return [index for index, member in told.items() if member.type == first.type]
    weights = [abs(each) if has_values else -1 for each, has_values in zip(strengths, present, strict=True)]
    least = max(0.7 * max(weights), WEAKEST) if episode.stands_out else 0
    for index in first.channels:
        weights[index] = max(weights[index], least) if present[index] else -1
    order = sorted(range(len(weights)), key=lambda index: -weights[index])[:MOST_CLUES]
    strong = [i for i in order if weights[i] >= max(WEAKEST, weights[order[0]] / 5) or i == order[0]]
    return list(
        dict.fromkeys([*(i for i, member in told.items() if member.type == first.type), *strong, *told])
    )


def _reason(
    evidence: Evidence, episode: Episode, index: int, member: Candidate | None, strength: float
) -> Reason:
    found, start, stop = evidence.residuals, episode.start, episode.stop
    if member and member.type == record.TYPE:  # its figures are those of the whole episode
        member = replace(member, start=start, stop=stop)
    text = (
        DETECTORS[member.type].explain(evidence, member, index)
        if member
        else against_routine(evidence, index, start, stop)
    )
    told_by = LOG_SILENCE if index < 0 else member.type if member else ""
    index = evidence.numeric[0] if index < 0 and evidence.numeric else max(index, 0)
    channel, curve = found.channel(index), curve_around(found, index, start, stop)
    if found.baselines[index].rarity and len(steps := found.steps_with_values(index, start, stop)):
        state = channel.levels[rarest_level(evidence, index, steps)]
        return Reason(channel, "rare", abs(strength), state, text, curve, told_by)
    return Reason(channel, "high" if strength > 0 else "low", abs(strength), None, text, curve, told_by)


def _breadth(weights: list[float], first: int) -> int:
    """The channels whose z-score is plain, and at least half the first one's. `weights` are their squares."""
    least = max(weights[first] / 4, (2 * WEAKEST) ** 2)
    return sum(each >= least for each in weights)


def _size(residuals: Array) -> float:
    """The root mean square, but at least one scale."""
    return max(1.0, float(np.sqrt(np.square(filled(residuals), dtype=float).sum() / len(residuals))))
