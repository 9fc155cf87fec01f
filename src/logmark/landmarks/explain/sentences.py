"""The sentence that any channel can give: what it did in a stretch, and what it usually does then."""

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.wording import about_level, about_number
from logmark.logs.timeline import DAY, HOUR

SUSTAINED = 0.75  # the share of steps on one side of the routine from which the mean tells it, as of a leak


def against_routine(evidence: Evidence, index: int, start: int, stop: int) -> str:
    """The mean of a stretch beside the usual mean or, where the mean would hide it, the peak."""
    found = evidence.residuals
    steps = found.steps_with_values(index, start, stop)
    if found.baselines[index].rarity:
        return _about_level(evidence, index, steps)
    observed, usual, how = (
        found.observed(index)[steps],
        found.usual(index, steps),
        " on average" * (len(steps) > 1),
    )
    now, before = float(observed.sum()) / len(steps), float(usual.sum()) / len(steps)
    sizes = np.abs(observed - usual)
    if 4 * abs(now - before) < sizes[peak := sizes.argmax()]:
        same_side = np.mean((observed > usual) == (now > before))
        if same_side < SUSTAINED or abs(now - before) <= abs(before) / 4:
            now, before = observed[peak], usual[peak]
            how = " at its peak" if now > before else " at its lowest"
    return about_number(found.channel(index), now, before, evidence.timeline.step, how)


def rarest_level(evidence: Evidence, index: int, steps: Array) -> int:
    """The level of a category or place that adds most surprisal at some steps, which all have a value."""
    codes = evidence.residuals.observed(index)[steps].astype(np.int64)
    added = np.bincount(codes, evidence.residuals.values[index, steps])
    return int(np.where(np.bincount(codes) > 0, added, -np.inf).argmax())


def _about_level(evidence: Evidence, index: int, steps: Array) -> str:
    found, timeline, level = evidence.residuals, evidence.timeline, rarest_level(evidence, index, steps)
    channel, rarity, codes = found.channel(index), found.baselines[index].rarity, found.observed(index)
    assert rarity is not None
    steps, days = steps[codes[steps] == level], rarity.days_with(level)
    new = days == 0 or (
        days <= max(1, rarity.days / 4) and timeline.clock[steps[0]] // DAY == rarity.first_dates[level]
    )
    # It may have begun a little before the episode did.
    new &= (channel.name, level) not in evidence.met
    first = new and not (codes[: max(0, steps[0] - max(1, HOUR // timeline.step))] == level).any()
    likeliest = int(np.bincount(rarity.usual(found.calendar.slot[steps], found.calendar.per_day)).argmax())
    return about_level(channel, channel.levels[level], channel.levels[likeliest], first, days, rarity.days)
