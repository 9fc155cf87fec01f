"""A trailing test by records: a channel is flagged when a moving average passes its earlier peaks.

It costs a few operations a step, and so spares the detectors nearly all steps. It is also how watching
learns from repeats: a peak is news if it is a record, or if hardly any earlier one came near it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark.landmarks import settings
from logmark.landmarks.baseline.residuals import Residuals
from logmark.landmarks.baseline.trend import winsorised
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.scoring.scan_statistic import window_widths
from logmark.landmarks.watch.history import KEPT_DAYS
from logmark.logs.timeline import DAY

REPEATS = 3  # peaks that make a thing usual
MOST_PEAKS = 64  # that are remembered
CLEARLY = 1.15  # times the last of those is more than a repeat
RISE = 1.2  # by which an excursion must grow to be flagged again
CALM = 4  # steps far below its peak, after which an excursion is over
YOUTH = 3.0  # the floors of wide averages rise by this over the days that the routine was learned from
SLOWER = 2  # jitter is measured against its own average this many widths on
TAIL = 0.3  # the index of a power-law tail that is as heavy as noise usually gets
RATES = 2 / (4.0 ** np.arange(16) + 1)  # of the averages, by width
KINDS = 3
RESIDUAL, VALUE, JITTER = range(KINDS)  # what is averaged; jitter is the absolute change of the residual
REPEAT, UNCOMMON, NEWS = 1, 2, 3  # grades of a flag; an uncommon peak passes the lowest of those remembered
PEAK, FLAGGED, QUIET = range(3)  # of an excursion: its height, that when last flagged, and its calm steps


@dataclass
class Records:
    """The statistics are channels by widths by kinds by sides (low, high). Widths are powers of four."""

    floors: Array  # by statistic: what normal noise passes as often as the sensitivity allows
    peaks: Array  # by statistic: the highest of past excursions, in rising order
    excursions: Array  # by statistic: the one under way
    means: Array  # channels by widths by kinds: exponential moving averages
    recent: Array  # by channel: the last two residuals, the last two values, and how many there have been

    @classmethod
    def of(cls, evidence: Evidence, sensitivity: float) -> "Records":
        baselines, step = evidence.residuals.baselines, evidence.timeline.step
        widths = 4 ** np.arange(int(np.log2(window_widths(step, 2**30)[-1])) // 2 + 1)
        scales = np.tile(1 / np.sqrt(widths), (len(baselines), 1))
        z = -ndtri(min(sensitivity * step / (7 * DAY) / (2 * KINDS * len(baselines)), 0.01))
        floors = np.tile(z * scales[:, :, None, None], (1, 1, 3, 2))
        if scan := evidence.calibrations.get("scan"):
            own = np.array([scan.scale_at(width) / width for width in widths]).T
            floors[:, :, :JITTER] = z * np.maximum(scales, own)[:, :, None, None]
        # A routine from few days fits those days better than it will the next.
        youth = min(DAY / step / evidence.calibrations.get("steps", np.inf), 0.5)
        floors[:, 2:] *= 1 + YOUTH * youth
        floors[:, :, VALUE] += np.array([[-b.profile.min(), b.profile.max()] for b in baselines])[:, None]
        floors[:, :, :JITTER] += np.where(evidence.allowed.T, 0, np.inf)[:, None, None]
        floors[:, : 1 if evidence.direction == "both" else None, JITTER] = np.inf
        floors[[bool(each.rarity) for each in baselines], :, VALUE:] = np.inf
        means = np.zeros((len(baselines), len(widths) + SLOWER, 3))
        kept = max(REPEATS, _bar(len(baselines), sensitivity)[0])
        peaks, excursions = np.zeros((*floors.shape, kept)), np.zeros((*floors.shape, 3))
        return cls(floors, peaks, excursions, means, np.zeros((len(baselines), 5)))

    def scan(self, found: Residuals, sensitivity: float) -> tuple[Array, Array, Array]:
        """Channels by steps: a flag's grade or 0, its width, and whether a short average is far out."""
        grade, reach, busy = (np.zeros(found.values.shape, kind) for kind in (np.uint8, np.int32, bool))
        bar = _bar(len(found.baselines), sensitivity)
        for index, each in enumerate(found.baselines):
            residuals = found.values[index] * each.unflooring.astype(np.float32).take(found.calendar.slot)
            values = for_kernel((found.observed(index) - each.origin) / each.noise)
            _scan(
                residuals, values, *bar, *(own[index] for own in (*vars(self).values(), grade, reach, busy))
            )
        return grade, reach, busy


def _bar(channels: int, sensitivity: float) -> tuple[int, float]:
    """A record is what passes the earlier peak of this rank by this factor.

    Whatever the noise, each kind of average passes the kth highest peak of the history k times in as long
    again. Where the sensitivity allows less than once, the highest is raised as a power-law tail has it.
    """
    allowed = sensitivity * KEPT_DAYS / 7 / (2 * channels)
    return min(max(int(allowed / KINDS), 1), MOST_PEAKS), float(max(allowed**-TAIL, 1))


@kernel(allocates=False)
def _scan(
    residuals: Array,  # steps
    values: Array,  # steps
    rank: int,  # this and the next: as `_bar` gives them
    margin: float,
    floors: Array,  # this and the next four: one channel's part of `Records`
    peaks: Array,
    excursions: Array,
    means: Array,
    recent: Array,
    grade: Array,  # steps
    reach: Array,  # steps
    busy: Array,  # steps
) -> None:
    calm = False  # whether no excursion is under way
    for t in range(len(values)):
        if residuals[t] != residuals[t]:
            continue
        _update(means, recent, np.float64(residuals[t]), values[t])
        for w in range(len(floors)):  # this loop has no branch, and spares most steps the next
            for kind in range(KINDS):
                mean = _mean(means, w, kind)
                calm &= (-mean < floors[w, kind, 0]) & (mean < floors[w, kind, 1])
        if calm:
            continue
        calm = True
        for w in range(len(floors)):
            width = 1 << 2 * w
            for kind in range(KINDS):
                for side in range(2):
                    height, floor = (2 * side - 1) * _mean(means, w, kind), floors[w, kind, side]
                    if (height < floor and not excursions[w, kind, side, PEAK]) or recent[4] < width:
                        continue
                    own, calm = excursions[w, kind, side], False
                    news = _follow(own, peaks[w, kind, side], height, floor, rank, margin)
                    busy[t] |= w <= 1 and kind == RESIDUAL and height > max(floor, own[PEAK] / 2)
                    news = REPEAT if news == UNCOMMON and kind != RESIDUAL else news
                    if news and news >= grade[t]:
                        grade[t], reach[t] = news, width


@kernel(inline=True)
def _mean(means: Array, w: int, kind: int) -> float:
    return float(means[w, kind] - means[w + SLOWER, kind] if kind == JITTER else means[w, kind])


@kernel(inline=True)
def _update(means: Array, recent: Array, residual: float, value: float) -> None:
    """Longer averages take each step once the next has come, despiked as the detectors have it."""
    if not recent[4]:
        recent[0], recent[1], recent[2], recent[3] = residual, residual, value, value
    recent[4] += 1
    calm_residual = winsorised(recent[0], recent[1], residual, settings.SPIKE)  # type: ignore[arg-type]
    calm_value = winsorised(recent[2], recent[3], value, settings.SPIKE)  # type: ignore[arg-type]
    change = min(abs(residual - recent[1]), abs(residual - recent[0]) + settings.SPIKE)
    recent[0], recent[1], recent[2], recent[3] = recent[1], residual, recent[3], value
    means[0, RESIDUAL], means[0, VALUE] = residual, value
    share = 1 / recent[4]  # so that an average begins as the plain mean
    for w in range(1, len(means)):
        rate = max(RATES[w], share)
        means[w, RESIDUAL] += rate * (calm_residual - means[w, RESIDUAL])
        means[w, VALUE] += rate * (calm_value - means[w, VALUE])
        means[w, JITTER] += rate * (change - means[w, JITTER])


@kernel(inline=True)
def _follow(excursion: Array, peaks: Array, height: float, floor: float, rank: int, margin: float) -> int:
    """Take one step of an excursion. Returns its grade if it has risen, or become news, and else 0."""
    if height < max(floor, excursion[PEAK] / 2) / 2:
        excursion[QUIET] += 1
        if excursion[QUIET] >= CALM:
            remember(peaks, excursion[PEAK])
            excursion[PEAK] = excursion[FLAGGED] = excursion[QUIET] = 0
        return 0
    excursion[PEAK], excursion[QUIET] = max(excursion[PEAK], height), 0
    limit = max(floor, margin * peaks[-rank])
    if height > max(floor, RISE * excursion[FLAGGED]) or height > limit >= excursion[FLAGGED]:
        excursion[FLAGGED] = height
        return NEWS if height > limit else UNCOMMON if height > CLEARLY * max(peaks[0], floor) else REPEAT
    return 0


@kernel(inline=True)
def remember(highest: Array, height: float) -> None:
    """Put a height in place of the lowest, if it is higher, and keep the rising order."""
    highest[0] = max(highest[0], height)
    for at in range(1, len(highest)):
        highest[at - 1], highest[at] = min(highest[at - 1], highest[at]), max(highest[at - 1], highest[at])
