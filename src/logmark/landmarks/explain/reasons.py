"""Describing an episode: which channels made it, what they did, and what they usually do."""

from collections.abc import Sequence

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark.landmarks.explain.wording import about_level, about_number
from logmark.landmarks.results import Curve, Moment, Reason, UsualWeek
from logmark.landmarks.scoring.scores import Evidence
from logmark.landmarks.segmentation.episodes import Episode
from logmark.logs.timeline import DAY, HOUR

MOST_CLUES = 4
CURVE_POINTS = 120
WEAKEST = 2.0  # strength of a clue, unless it is the only one


def describe(evidence: Evidence, episode: Episode, stands_out: bool, telling: Sequence[int] = ()) -> Moment:
    """`telling` gives the habits to name, where it is not simply those that deviate most."""
    timeline, start, stop = evidence.timeline, episode.start, episode.stop
    strengths = evidence.strengths(evidence.sums(np.array([start, stop]))[:, 0], stop - start)
    present = np.asarray(~np.isnan(evidence.deviations.values[:, start:stop]).all(axis=1))
    order = [i for i in telling if present[i]][:MOST_CLUES]
    order = order or _most_telling(evidence, episode, stands_out, np.where(present, np.abs(strengths), -1))
    channels = [timeline.channels[row] for row in evidence.deviations.rows]
    shares: dict[str, float] = {}
    for channel, share in zip(
        channels, ratio(strengths**2, strengths @ strengths, 1 / len(channels)).tolist(), strict=True
    ):
        shares[channel.group] = shares.get(channel.group, 0.0) + share
    begins = int(timeline.clock[start])
    return Moment(
        entity=timeline.entity,
        start=begins,
        end=max(int(timeline.clock[stop - 1]), begins) + timeline.step,
        peak=int(timeline.clock[episode.peak]),
        score=episode.score,
        stands_out=stands_out,
        clues=[_clue(evidence, episode, i, float(strengths[i])) for i in order],
        shares=dict(sorted(shares.items(), key=lambda item: -item[1])),
        signature={channel.name: value for channel, value in zip(channels, strengths.tolist(), strict=True)},
    )


def _most_telling(evidence: Evidence, episode: Episode, stands_out: bool, weights: Array) -> list[int]:
    if stands_out:
        # The channel that made it stand out is always named, and a first time leads.
        surprise = evidence.surprise(episode.start, episode.stop)
        if weights[lead := int(surprise.argmax())] > 0:
            weights[lead] = max(weights[lead], 0.7 * weights.max(), WEAKEST)
        weights[evidence.novel(episode.start, episode.stop)] = 1.01 * weights.max()
    order: list[int] = np.argsort(-weights, kind="stable")[:MOST_CLUES].tolist()
    least = max(WEAKEST, weights[order[0]] / 5)
    return [i for i in order if weights[i] >= least or (i == order[0] and weights[i] >= 0)]


def _clue(evidence: Evidence, episode: Episode, index: int, strength: float) -> Reason:
    timeline, row = evidence.timeline, evidence.deviations.rows[index]
    margin = max(episode.stop - episode.start, 6, min(6 * HOUR // timeline.step, CURVE_POINTS // 3))
    low, high = max(0, episode.start - margin), min(len(timeline), episode.stop + margin)
    channel, values = timeline.channels[row], timeline.values[row, low:high]
    band = evidence.usual(index, np.arange(low, high))
    inside = np.flatnonzero(~np.isnan(values[episode.start - low : episode.stop - low])) + episode.start - low
    curve = _curve(timeline.clock[low:high], values, *band)
    if evidence.routine.habits[index].rarity:
        state, text = _about_level(evidence, index, inside + low, band[0][inside])
        return Reason(channel, "rare", abs(strength), state, text, curve)
    observed, usual = float(values[inside].mean()), float(band[0][inside].mean())
    text = about_number(channel, observed, usual, timeline.step)
    return Reason(channel, "high" if observed >= usual else "low", abs(strength), None, text, curve)


def _about_level(evidence: Evidence, index: int, steps: Array, usual: Array) -> tuple[str, str]:
    """The level that adds most rarity, and a sentence on it."""
    timeline, row = evidence.timeline, evidence.deviations.rows[index]
    channel, rarity = timeline.channels[row], evidence.routine.habits[index].rarity
    assert rarity is not None
    codes = timeline.values[row, steps].astype(np.int64)
    added = np.bincount(codes, evidence.deviations.values[index, steps])
    level = int(np.where(np.bincount(codes) > 0, added, -np.inf).argmax())
    days, began = rarity.days_with(level), int(steps[codes == level][0])
    date = timeline.clock[began] // DAY
    # It may have begun a little before the episode did.
    earlier = timeline.values[row, : max(0, began - max(1, HOUR // timeline.step))]
    new = days == 0 or (days <= max(1, rarity.days / 4) and date == rarity.first_dates[level])
    first = new and level not in evidence.met.get(channel.name, ()) and not (earlier == level).any()
    likeliest = channel.levels[int(np.bincount(usual[codes == level]).argmax())]
    return channel.levels[level], about_level(
        channel, channel.levels[level], likeliest, first, days, rarity.days
    )


def _curve(times: Array, observed: Array, usual: Array, low: Array, high: Array) -> Curve:
    """Thinned, if long, to the step of each stretch that is furthest from the usual."""
    every = -(-len(times) // CURVE_POINTS)
    keep = np.arange(0, len(times), every)
    if every > 1:
        distance = np.full(len(keep) * every, -2.0)
        distance[: len(times)] = np.nan_to_num(np.abs(observed - usual), nan=-1)
        keep += distance.reshape(-1, every).argmax(axis=1)
    return Curve(times[keep], observed[keep], usual[keep], low[keep], high[keep])


def usual_weeks(evidence: Evidence) -> list[UsualWeek]:
    """Each channel's routine at its median level, in slots of an hour or more."""
    found, per_day, weeks = evidence.deviations, evidence.deviations.calendar.per_day, []
    kept = min(per_day, 24)
    slots = ((np.arange(7 * kept) + 0.5) * per_day / kept).astype(np.int64)
    for index, row in enumerate(found.rows):
        band = evidence.band(index, slots, np.median(found.levels[index]), np.median(found.gains[index]))
        weeks.append(UsualWeek(evidence.timeline.entity, evidence.timeline.channels[row], *band))
    return weeks
