"""The features of a step: each channel's value, and moving averages of its residual and of its changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark.landmarks.baseline.calendar import DAY_TYPE, weekday_of
from logmark.landmarks.evidence import Evidence
from logmark.logs.column_names import distinct
from logmark.logs.parsing.durations import format_duration
from logmark.logs.timeline import DAY, HOUR, MINUTE

# Each window's duration, and its least number of steps where steps are long.
WINDOWS = ((30 * MINUTE, 1), (2 * HOUR, 3), (6 * HOUR, 5), (24 * HOUR, 7))
JITTER = 1  # the index of the window in which changes are averaged
MOST_LEVELS = 12


@dataclass(frozen=True)
class Feature:
    """One number per step. Those of a channel are measured against the entity's own routine.

    value: the distance from the channel's median, in robust standard deviations; a flag as it is.
    level: whether a category or place is at this `level`.
    deviation: the mean standardised residual over `width` steps around this one.
    jitter: the mean absolute change of that residual from step to step, likewise.
    Without a channel: the "hour", whether it is the "weekend", and how "unusual" the step is.
    """

    name: str
    kind: str
    channel: str = ""
    group: str = ""
    width: int = 1
    level: str = ""

    @property
    def caption(self) -> str:
        """Such as "unusual wind speed over 6h"."""
        if self.kind == "jitter":
            return f"restless {self.channel.replace('_', ' ')}"
        if self.kind != "deviation":
            return self.name.replace("_", " ")
        span = self.name.rpartition(" dev")[2]
        return f"unusual {self.channel.replace('_', ' ')}" + (f" over{span}" if span else "")


# Every list of features begins with these.
UNUSUAL, CLOCK = 0, 1
COMMON = [Feature("unusual", "unusual"), Feature("time of day", "hour"), Feature("weekend", "weekend")]


def candidate_features(evidences: Sequence[Evidence]) -> list[Feature]:
    step = evidences[0].timeline.step
    widths = {1: ""} | {
        width | 1: f" {format_duration(width * step)}"
        for duration, least in WINDOWS
        if (width := max(duration // step, least)) > 1
    }
    jitter = max(WINDOWS[JITTER][0] // step, WINDOWS[JITTER][1]) | 1
    known = {baseline.name for evidence in evidences for baseline in evidence.residuals.baselines}
    features = list(COMMON)
    for row, channel in enumerate(evidences[0].timeline.channels):
        if (name := channel.name) not in known:
            continue
        own = partial(Feature, channel=name, group=channel.group)
        if channel.kind in ("category", "place"):
            codes = np.concatenate([each.timeline.values[row] for each in evidences])
            steps = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
            common = sorted((-steps[i], channel.levels[i]) for i in np.flatnonzero(steps))[:MOST_LEVELS]
            features += [own(f"{name} is {level}", "level", level=level) for _, level in common]
        else:
            features.append(own(name, "value"))
        features += [own(f"{name} dev{span}", "deviation", width=width) for width, span in widths.items()]
        features.append(own(f"{name} jitter", "jitter", width=jitter))
    names = distinct(feature.name for feature in features)
    return [replace(feature, name=name) for feature, name in zip(features, names, strict=True)]


def compute_features(features: Sequence[Feature], evidence: Evidence, steps: Array) -> Array:
    """(features, steps), for steps in ascending order. NaN where a feature's channel is missing."""
    out = np.empty((len(features), len(steps)))
    for row, values in zip(out, _columns(features, evidence, for_kernel(steps, np.int64)), strict=True):
        row[:] = values
    return out


def _columns(features: Sequence[Feature], evidence: Evidence, steps: Array) -> Iterator[Array | float]:
    timeline, found = evidence.timeline, evidence.residuals
    place = {baseline.name: index for index, baseline in enumerate(found.baselines)}
    for feature in features:
        if not feature.channel:
            yield _common(feature, evidence, steps)
            continue
        if (index := place.get(feature.channel)) is None:
            yield np.nan
            continue
        baseline, channel = found.baselines[index], timeline.channels[found.rows[index]]
        if feature.kind in ("deviation", "jitter"):
            yield mean_around(found.values[index], steps, feature.width, changes=feature.kind == "jitter")
            continue
        values = timeline.values[found.rows[index]].take(steps)
        if feature.kind == "level":
            code = channel.levels.index(feature.level) if feature.level in channel.levels else -1
            yield np.where(np.isnan(values), np.nan, values == code)
        else:
            yield values if channel.kind == "flag" else (values - baseline.origin) / baseline.noise


def _common(feature: Feature, evidence: Evidence, steps: Array) -> Array:
    if feature.kind == "unusual":
        return log_unusualness(evidence.score[steps], evidence)
    if feature.kind == "hour":
        return np.asarray(evidence.timeline.clock[steps] % DAY / HOUR)
    return np.asarray(DAY_TYPE[weekday_of(evidence.timeline.clock[steps])])


def log_unusualness(scores: Array, evidence: Evidence) -> Array:
    return np.asarray(np.log(np.maximum(scores / max(evidence.usual_score, 1e-3), 0.1)))


def mean_around(values: Array, steps: Array, width: int, *, changes: bool = False) -> Array:
    """A centred moving average of odd `width` that skips NaN, at some steps in ascending order.

    With `changes`, it is of each value's absolute change from the one before.
    """
    if (width == 1 and not changes) or not len(steps):
        return np.asarray(values.take(steps), float)
    out = np.empty(len(steps))
    _mean_around(for_kernel(values, np.float32), for_kernel(steps, np.int64), width // 2, changes, out)
    return out


@kernel
def _mean_around(values: Array, steps: Array, reach: int, changes: bool, out: Array) -> None:
    low = high = held = 0
    total = 0.0
    for i in range(len(steps)):
        first, last = max(steps[i] - reach, 0), min(steps[i] + reach + 1, len(values))
        if first >= high:
            low, high, held, total = first, first, 0, 0.0
        while high < last:
            own = abs(values[high] - values[max(high - 1, 0)]) if changes else values[high]
            if own == own:
                held, total = held + 1, total + own
            high += 1
        while low < first:
            own = abs(values[low] - values[max(low - 1, 0)]) if changes else values[low]
            if own == own:
                held, total = held - 1, total - own
            low += 1
        # Rounded, so that where a pass began does not decide which side of a cut a value falls.
        out[i] = np.float32(total / held) if held else np.nan
