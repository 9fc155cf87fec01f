"""What a channel's moving averages must pass to be flagged, so that its noise does so as seldom as is asked.

The statistics are those of `Records`: channels by widths by kinds by sides (low, high).
"""

from statistics import NormalDist
from typing import Any

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.scoring.scan_statistic import window_widths
from logmark.landmarks.scoring.tails import tail_indices
from logmark.landmarks.watch.history import KEPT_DAYS
from logmark.logs.timeline import DAY

KINDS = 3
RESIDUAL, VALUE, JITTER = range(KINDS)  # what is averaged; jitter is the absolute change of the residual
RATES = 2 / (4.0 ** np.arange(18) + 1)  # of the averages, by width
REPEATS = 3  # peaks that make a thing usual
MOST_PEAKS = 64  # that are remembered
CLEARLY = 1.15  # times the last of those is more than a repeat
OVERFIT = 3.0  # the floors of wide averages rise by this over the days that the routine was learned from
H_PER_G, HEAVIEST = 0.7, 0.25  # Tukey's h for a fitted g, and the most; frequent landmarks inflate g


def floors_and_peaks(evidence: Evidence, sensitivity: float) -> tuple[Array, Array]:
    """By statistic: what normal noise passes as often as the sensitivity allows; and in rising order, the
    highest peaks that the channel's own noise will reach in a whole history."""
    baselines, step = evidence.residuals.baselines, evidence.timeline.step
    scales, origins = _scales(evidence), np.zeros((len(baselines), 1, KINDS, 2))
    origins[:, 0, VALUE] = [[-each.profile.min(), each.profile.max()] for each in baselines]
    z = _normal_score(min(sensitivity * step / (7 * DAY) / (2 * KINDS * len(baselines)), 0.01))
    floors = np.where(_are_watched(evidence, scales.shape), origins + z * scales, np.inf)
    kept = max(REPEATS, rank_and_margins(evidence.calibrations, len(baselines), sensitivity)[0])
    chances = np.minimum(np.arange(kept, 0, -1) * step / (KEPT_DAYS * DAY), 0.1)
    g = _tails(evidence.calibrations, len(baselines))[0].T
    return floors, origins[..., None] + _expected_peaks(scales, np.array([*map(_normal_score, chances)]), g)


def rank_and_margins(calibrations: dict[str, Any], channels: int, sensitivity: float) -> tuple[int, Array]:
    """The rank of the earlier peak that a record must pass, and by channel, side and purpose, the factors by
    which a record must pass that and a single step the lowest that is remembered.

    Whatever the noise, each kind of average passes the kth highest peak of the history k times in as long
    again. Where the sensitivity allows fewer, that peak is raised as a power-law tail has it.
    """
    allowed = sensitivity * KEPT_DAYS / 7 / (2 * channels)
    indices = tail_indices(_tails(calibrations, channels)).T[..., None]
    margins = np.maximum((np.array([1, REPEATS]) / allowed) ** indices, [1, CLEARLY])
    return min(max(int(allowed / KINDS), 1), MOST_PEAKS), for_kernel(margins)


def _normal_score(chance: float) -> float:
    """What a standard normal value passes with this chance."""
    return -NormalDist().inv_cdf(max(chance, 1e-300))


def _tails(calibrations: dict[str, Any], channels: int) -> Array:
    """`Evidence.tails`; normal ones for a routine that has none yet."""
    return np.asarray(calibrations.get("tails", np.zeros((2, 2, channels))))


def _scales(evidence: Evidence) -> Array:
    """The standard deviations."""
    step = evidence.timeline.step
    widths = 4 ** np.arange(int(np.log2(window_widths(step, 2**30)[-1])) // 2 + 1)
    scales = np.tile(1 / np.sqrt(widths)[:, None, None], (len(evidence.residuals.baselines), 1, KINDS, 2))
    if scan := evidence.calibrations.get("scan"):
        own = np.array([scan.scale_at(width) / width for width in widths]).T
        scales[:, :, :JITTER] = np.maximum(scales[:, :, :JITTER], own[:, :, None, None])
    # A routine from few days fits those days better than it will the next.
    scales[:, 2:] *= 1 + OVERFIT * min(DAY / step / evidence.calibrations.get("steps", np.inf), 0.5)
    return scales


def _are_watched(evidence: Evidence, shape: tuple[int, ...]) -> Array:
    watched = np.ones(shape, bool)
    watched[:, :, :JITTER] = evidence.allowed.T[:, None, None] > 0
    watched[:, : 1 if evidence.direction == "both" else None, JITTER] = False
    watched[[bool(each.rarity) for each in evidence.residuals.baselines], :, VALUE:] = False
    return watched


def _expected_peaks(scales: Array, z: Array, g: Array) -> Array:
    """At some normal scores. They stand in for the part of the history that has not been seen.

    Single steps follow Tukey's h law, and jitter takes in a share of them. The other averages are despiked.
    """
    h = np.minimum(H_PER_G * g, HEAVIEST)[:, None, :, None]
    peaks = scales[..., None] * z
    peaks[:, 0] *= np.exp(h * z**2 / 2)
    spikes = peaks[:, :1, RESIDUAL].max(axis=2, keepdims=True) - z
    peaks[:, 1:, JITTER] += RATES[1 : scales.shape[1], None, None] * spikes
    return np.asarray(peaks)
