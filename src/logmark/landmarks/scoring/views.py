"""Views: many simple ways to say how unusual a step is, each put on one scale within its log.

Most are taken at three scales: one step, short windows and long windows. The ranker weighs them.
"""

from dataclasses import dataclass, replace

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import union
from logmark.landmarks.baseline.residuals import Residuals
from logmark.landmarks.baseline.robust import filled, lower_quantiles, plain_scale, sorted_quantile
from logmark.landmarks.scoring.daily import DailyShapes
from logmark.landmarks.scoring.nearest_states import ReferenceStates
from logmark.landmarks.scoring.scan_statistic import products_of, whitening_of
from logmark.landmarks.scoring.window_statistics import window_statistics

SAMPLE = 2003  # steps on which the views are calibrated
SCALES = ("step", "short", "long")
BY_SCALE = np.repeat(np.eye(3) / [1, 3, 3], [1, 3, 3], axis=1)  # averages the widths of each scale
WINDOW_VIEWS = (
    "routine",
    "largest",
    "low",
    "heavy side",
    "whitened",
    "slot",
    "ratio",
    "local",
    "shift",
    "jitter",
    "calm",
)
NAMES = (
    *(f"{view}, {scale}" for view in WINDOW_VIEWS for scale in SCALES),
    *("novel, step", "first, step", "novel, short", "first, short", "day", "day type"),
)


@dataclass(frozen=True)
class Views:
    """The calibration of the views on one log."""

    widths: Array  # one step, three short windows, three long ones
    centres: Array  # views by widths by channels, as `_signals` orders them
    scales: Array  # likewise
    high_share: Array  # widths by channels: of the weight of the two tails
    whitening: Array  # widths by channels by channels
    day_sizes: Array  # per channel
    states: ReferenceStates
    medians: Array  # per view
    spans: Array  # per view: from its median to a high value

    @classmethod
    def fit_at(
        cls, found: Residuals, days: DailyShapes, scan_widths: Array, steps: Array, allowed: Array
    ) -> tuple["Views", Array]:
        """The calibration, and the views that `at` gives with it, from one pass over the log."""
        places = np.linspace(min(1, len(scan_widths) - 1), len(scan_widths) - 1, 6).round().astype(int)
        widths, observed = np.append(1, scan_widths[places]), np.flatnonzero(found.timeline.observed)
        sample = observed[np.linspace(0, len(observed) - 1, min(len(observed), SAMPLE)).astype(np.int64)]
        both = union(sample, steps)
        signals, sampled = _signals(found, widths, both), both.searchsorted(sample)
        views = cls._scaled(signals.take(sampled, axis=-1), widths, days, found.timeline.clock[sample])
        z = views._z(signals)
        raw = views._raw(found, days, z, both, np.ones_like(allowed))
        ordered = np.sort(raw.take(sampled, axis=1))
        medians, highs = (sorted_quantile(ordered, share) for share in (0.5, 0.97))
        views = replace(views, medians=medians, spans=highs - medians + ordered.std(axis=1) / 4 + 1e-3)
        raw = raw if allowed.all() else views._raw(found, days, z, both, allowed)
        return views, views._standardised(raw[:, both.searchsorted(steps)])

    @classmethod
    def _scaled(cls, signals: Array, widths: Array, days: DailyShapes, times: Array) -> "Views":
        """All of the calibration but the medians and spans. It changes `signals`."""
        centres = np.zeros(signals.shape[:-1], np.float32)
        centres[CENTRED] = lower_quantiles(signals[CENTRED], np.array([0.5]))[0]
        signals[CENTRED] -= centres[CENTRED, ..., None]
        floor = np.where(np.arange(len(signals)) == MEAN, 0.5, 0.05)[:, None, None] / np.sqrt(widths)[:, None]
        scales = plain_scale(signals, floor)
        mean, value = (filled(signals[each] / scales[each, ..., None]) for each in (MEAN, VALUE))
        low, high = np.maximum(lower_quantiles(mean, np.array([0.005, 0.995])) ** 2, 0.0025)
        whitening = whitening_of(products_of(mean))
        own = widths, centres, scales, high / (high + low), whitening, days.size().mean(axis=1)
        states = ReferenceStates.fit(value[STATE_WIDTHS], times)
        return cls(*own, states, np.zeros(len(NAMES)), np.ones(len(NAMES)))

    def at(self, found: Residuals, days: DailyShapes, steps: Array, allowed: Array) -> Array:
        """Views by steps: 0 is usual, and 0.7 about the 97th percentile. `allowed` is by side and channel."""
        z = self._z(_signals(found, self.widths, steps))
        return self._standardised(self._raw(found, days, z, steps, allowed))

    def _z(self, signals: Array) -> Array:
        """In place of the signals."""
        signals -= self.centres[..., None]
        signals /= self.scales[..., None]
        signals[np.isnan(signals)] = 0
        return signals

    def _standardised(self, raw: Array) -> Array:
        standard = (raw - self.medians[:, None]) / self.spans[:, None]
        return np.asarray(np.sign(standard) * np.log1p(np.abs(standard)))

    def _raw(self, found: Residuals, days: DailyShapes, z: Array, steps: Array, allowed: Array) -> Array:
        if not allowed.all():
            z[SIGNED] *= np.where(z[SIGNED] > 0, allowed[1, :, None], allowed[0, :, None])
        explained = np.array([each.explained for each in found.baselines], np.float32)
        rhythm, even = explained / (1 + explained) + 0.02, np.ones(len(explained), np.float32)
        heavy = z[MEAN] * np.where(z[MEAN] > 0, self.high_share[..., None], 1 - self.high_share[..., None])
        pooled = [
            pool(z[MEAN], even),
            np.log1p(np.abs(z[MEAN]).max(axis=1)),
            pool(np.minimum(z[MEAN], 0), rhythm),
            pool(heavy, even),
            pool(self.whitening @ z[MEAN], even),
            pool(z[SLOT], even),
            pool(z[RATIO], rhythm),
            pool(z[LOCAL], even),
            pool(z[SHIFT], even),
            pool(np.maximum(z[JITTER], 0), even),
            pool(z[LOG_JITTER], even),
        ]
        windows = (BY_SCALE @ np.array(pooled)).reshape(-1, len(steps))
        distances = self.states.distances(z[VALUE, STATE_WIDTHS], found.timeline.clock[steps])
        size = pool(days.size() / np.maximum(self.day_sizes, 1e-3)[:, None], rhythm)
        swapped = days.improvement(days.other_day_type()).clip(0).mean(axis=0)
        return np.vstack([windows, distances, np.array([size, swapped])[:, found.calendar.day_of(steps)]])


def pool(z: Array, weights: Array) -> Array:
    """The weighted root mean square over channels, the last axis but one, with a logarithmic knee."""
    return np.asarray(np.sqrt(settings.KNEE * (weights / weights.sum()) @ np.log1p(z * z / settings.KNEE)))


MEAN, SLOT, RATIO, LOCAL, SHIFT, JITTER, LOG_JITTER, VALUE = range(8)
SIGNED, CENTRED, STATE_WIDTHS = slice(MEAN, SHIFT), slice(JITTER, None), [0, 2]


def _signals(found: Residuals, widths: Array, steps: Array) -> Array:
    """Signals by widths by channels by steps, in the order of the names above."""
    statistics = window_statistics(found, widths, steps)
    slots, mean = found.calendar.slot[steps], statistics.mean
    floored = np.array([each.floored_scales[slots] for each in found.baselines], np.float32)
    unfloored = np.array([each.unflooring[slots] for each in found.baselines], np.float32)
    own = mean * unfloored
    # The logarithm of observed over expected, scaled to agree with the residual where that is small.
    zero = np.array([each.origin / each.noise for each in found.baselines], np.float32)[:, None]
    guard = np.array(
        [max(0.05 * (z + 1), each.resolution) for z, each in zip(zero[:, 0], found.baselines, strict=True)],
        np.float32,
    )[:, None]
    positive = np.array([each.bounds[0] >= 0 and not each.rarity for each in found.baselines])[:, None]
    expected = np.maximum(statistics.value + zero - mean * floored, 0) + np.abs(guard) + 1e-6
    share = np.maximum(mean * floored / expected, np.abs(guard) / expected - 1 + 1e-6)
    ratio = np.where(positive, np.log1p(share) * expected / floored * unfloored, own)
    local, shift, jitter, value = statistics[1:]
    signals = np.array([mean, own, ratio, local, shift, jitter, np.log(jitter + 0.05), value])
    return signals.clip(-1e15, 1e15, out=signals)
