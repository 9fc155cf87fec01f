"""A long absence: a channel stays near its lowest for days, as in an empty house or a closed shop."""

from functools import partial

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks import settings
from logmark.landmarks.baseline.robust import piece_means, quantile
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.detectors.runs import UNKNOWN, long_runs
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.wording import amounts_of, lasting, name_of
from logmark.logs.timeline import DAY

TYPE = "absence"


def propose(evidence: Evidence) -> list[Candidate]:
    found, step, candidates = evidence.residuals, evidence.timeline.step, []
    if evidence.direction == "high" or len(evidence.timeline) * step < settings.SHORTEST_ABSENCE:
        return []
    blocks = found.calendar.blocks
    means = piece_means(evidence.timeline.values, blocks)
    for index in evidence.searched():
        own, name = means[found.rows[index]], _name(found.baselines[index].name)
        per_day = max(1, round(DAY * len(own) / step / blocks[-1]))
        floor, usual = evidence.calibration(f"{name}, range", partial(_range, own, per_day))
        states = np.where(np.isnan(own), UNKNOWN, own < near_lowest(evidence, index)).astype(np.uint8)
        for run in long_runs(
            evidence, name, states, 1.0 if per_day > 1 else 1.5, len(evidence.numeric), blocks
        ):
            first, last = blocks.searchsorted([run.start, run.stop])
            if (run.stop - run.start) * step >= settings.SHORTEST_ABSENCE and _is_absence(
                own, first, last, per_day, floor, usual
            ):
                candidates.append(
                    Candidate(TYPE, run.start, run.stop, (index,), run.significance, run.start, side=-1)
                )
    return candidates


def near_lowest(evidence: Evidence, index: int) -> float:
    """The value below which a channel counts as absent, or NaN if its range is not calibrated."""
    name = _name(evidence.residuals.baselines[index].name)
    floor, usual = evidence.calibrations.get(f"{name}, range", (np.nan, np.nan))
    return float(floor + settings.NEAR_LOWEST * (usual - floor))


def _name(channel: str) -> str:
    return f"{TYPE} of {channel}"


def _is_absence(means: Array, first: int, last: int, per_day: int, floor: float, usual: float) -> bool:
    """Unlike the trough of a season or the weather, it starts abruptly, and is flat or halves the level."""
    before = means[max(0, first - per_day) : first]
    flat = np.nanstd(means[first:last]) < (usual - floor) / 20
    earlier = means[max(0, 3 * first - 2 * last) : first]
    halved = floor >= 0 and np.nansum(earlier - 2 * np.nanmean(means[first:last])) > 0
    return bool(np.nansum(before - (floor + usual) / 2) > 0 and (flat or halved))


def _range(means: Array, per_day: int) -> Array:
    """A channel's lowest blocks, and the mean of its ordinary day."""
    held = means[~np.isnan(means)]
    if len(held) < 4 * per_day:
        return np.full(2, np.nan)
    days = held[: len(held) // per_day * per_day].reshape(-1, per_day).mean(axis=1)
    return np.array([quantile(held, 0.02), quantile(days, 0.6)])


def explain(evidence: Evidence, candidate: Candidate, index: int) -> str:
    found, step = evidence.residuals, evidence.timeline.step
    values, inside = found.observed(index), slice(candidate.start, candidate.stop)
    earlier = values[: candidate.start]
    usual = earlier[~np.isnan(earlier)][-2 * candidate.length :].mean()
    now, before = amounts_of(found.channel(index), float(np.nanmean(values[inside])), usual, step)
    name, duration = name_of(found.channel(index)), lasting(candidate.length * step)
    return f"{name} at its lowest for {duration}: {now} on average, before that {before}"
