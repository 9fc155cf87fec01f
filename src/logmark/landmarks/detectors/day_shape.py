"""A day of another shape, or a shifted clock, by template matching.

Each day is compared with the routine run early or late by whole hours, and with the other type of day.
A day that none of these fits, and that is far both above and below its routine, has a shape of its own.
"""

from itertools import pairwise

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import DAY_TYPE, run_edges
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.wording import lasting, name_of
from logmark.landmarks.scoring.extremes import Gumbel
from logmark.logs.timeline import DAY

TYPE = "day shape"
OTHER_TYPE, OWN = 0.0, np.inf  # as `detail`, in place of a delay


def propose(evidence: Evidence) -> list[Candidate]:
    days = evidence.days
    parts = days.profiles.shape[2]
    varied = days.profiles.var(axis=(1, 2)) > 0.5
    used = [index for index in evidence.numeric if varied[index]]
    if evidence.direction != "both" or parts < settings.FEWEST_DAY_PARTS or not used:
        return []
    days = days.only(used)
    sizes = days.size()
    null = evidence.calibration(
        TYPE, lambda: Gumbel.fit(np.where(sizes > 0, sizes, np.nan), DAY / evidence.timeline.step, 0.15)
    )
    significances = null.significance(sizes.T, len(evidence.timeline), len(used)).T
    unusual = np.flatnonzero(significances.max(axis=0) > 0)
    if not len(unusual):
        return []
    days, significances = days.on(unusual), significances[:, unusual]
    delays = np.arange(1 - parts // 2, parts // 2 + 1)
    templates = days.delayed(delays)
    templates[delays == 0] = days.other_day_type()
    # The channels that are off their routine choose the template.
    weights = (significances > significances.max(axis=0, initial=0) / 4) * sizes[:, unusual]
    fits = (days.improvement(templates) * weights).sum(axis=1) / weights.sum(axis=0)
    balance = (
        np.abs(days.residuals.sum(axis=2)) / np.abs(days.residuals).sum(axis=2).clip(1e-9) * weights
    ).sum(axis=0)
    details = np.where(balance < settings.BALANCE * weights.sum(axis=0), OWN, np.nan)
    details = np.where(
        fits.max(axis=0) > np.log(settings.TEMPLATE_GAIN), delays[fits.argmax(axis=0)] * DAY / parts, details
    )
    known = ~np.isnan(details)
    return _joined(evidence, unusual[known], details[known], significances[:, known], np.array(used))


def _joined(
    evidence: Evidence, days: Array, details: Array, significances: Array, used: Array
) -> list[Candidate]:
    """Days in a row are one episode, with the shape that most of them have."""
    edges, runs, candidates = evidence.residuals.calendar.edges, run_edges(days - np.arange(len(days))), []
    for first, last in pairwise(runs):
        own, fitted = significances[:, first:last].max(axis=1), np.sort(details[first:last])
        channels = tuple(used[np.argsort(-own)[: np.sum(own > 0)]].tolist())
        start, stop = int(edges[days[first]]), int(edges[days[last - 1] + 1])
        candidates.append(
            Candidate(
                TYPE,
                start,
                stop,
                channels,
                float(own.max()),
                None,
                float(fitted[(len(fitted) - 1) // 2]),
                alone=True,
            )
        )
    return candidates


def explain(evidence: Evidence, candidate: Candidate, index: int) -> str:
    calendar, name = evidence.residuals.calendar, name_of(evidence.residuals.channel(index))
    first, last = calendar.day_of(np.array([candidate.start, candidate.stop - 1]))
    subject = "the day" if first == last else f"{last - first + 1} days"
    if candidate.detail == OWN:
        return f"{subject} had another shape in {name}"
    if candidate.detail == OTHER_TYPE:
        other = "a working day" if DAY_TYPE[calendar.weekdays[first]] else "a weekend"
        return f"{subject} went like {other} in {name}"
    way = "late" if candidate.detail > 0 else "early"
    return f"{subject} ran about {lasting(int(abs(candidate.detail)))} {way} in {name}"
