"""Blocked cross-validation by week. A fold's training log keeps no trace of its test days."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.text import counted
from logmark.landmarks.supervised.training_set import StepLabels
from logmark.logs.inference.channel_groups import OTHER
from logmark.logs.inference.infer_schema import grouped
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import Log
from logmark.logs.timeline import DAY, Timeline

FEWEST_DAYS = 4
SHORT_FOLDS = 4
MOST_SIZES = 5
MOST_TESTED = 50_000  # steps, over all folds


@dataclass(frozen=True)
class Fold:
    """What a model may learn from, and the steps of the whole log on which it is tested."""

    training: Log
    step_labels: StepLabels  # false outside the training days
    whole: Log
    steps: list[Array]  # by entity


@dataclass(frozen=True)
class WeeklySplitter:
    """Each entity's days in numbered weeks, counted from its own first day."""

    log: Log
    step_labels: StepLabels
    numbers: list[Array]  # by entity and step
    unit: str  # "week", or "quarter" of a log under three weeks

    @classmethod
    def of(cls, log: Log, step_labels: StepLabels) -> "WeeklySplitter":
        days = [each.clock // DAY - each.clock[each.observed.argmax()] // DAY for each in log.timelines]
        held = [np.unique(own[each.observed]) for own, each in zip(days, log.timelines, strict=True)]
        if (most := max(map(len, held))) < FEWEST_DAYS:
            raise InputError(f"The log has {counted(most, 'day')}; holding some out takes {FEWEST_DAYS}.")
        unit = "week" if np.median([own[-1] for own in held]) >= 20 else "quarter"
        if unit == "week":
            numbers = [own // 7 for own in days]
        else:
            numbers = [
                own.searchsorted(day) * SHORT_FOLDS // len(own) for day, own in zip(days, held, strict=True)
            ]
        used = np.unique(
            np.concatenate([n[each.observed] for n, each in zip(numbers, log.timelines, strict=True)])
        )
        return cls(
            log, step_labels, [used.searchsorted(own).clip(max=len(used) - 1) for own in numbers], unit
        )

    def __len__(self) -> int:
        return max(int(own.max()) for own in self.numbers) + 1

    @property
    def stride(self) -> int:
        """Every so many steps are tested."""
        return (sum(int(each.observed.sum()) for each in self.log.timelines) - 1) // MOST_TESTED + 1

    def each_held_out(self, most: int) -> Iterator[tuple[Array, Array]]:
        """The training and test periods of at most so many folds. Every period is tested once."""
        every = np.arange(len(self))
        for test in np.array_split(every, min(most, len(self))):
            yield np.setdiff1d(every, test), test

    def growing(self) -> Iterator[tuple[Array, Array]]:
        """More and more of the first periods, tested on the last quarter, or back to the last landmark."""
        pairs = zip(self.numbers, self.log.timelines, strict=True)
        marked = np.concatenate([own[self.step_labels[each.entity] & each.observed] for own, each in pairs])
        cut, least = min(len(self) - max(1, len(self) // 4), marked.max()), marked.min() + 1
        for size in (
            np.unique(np.linspace(least, cut, MOST_SIZES).round().astype(int)) if least <= cut else ()
        ):
            yield np.arange(size), np.arange(cut, len(self))

    def fold(self, training: Array, test: Array) -> Fold:
        pairs = list(zip(self.log.timelines, self.numbers, strict=True))
        parts = [_only(each, np.isin(own, training), self.step_labels[each.entity]) for each, own in pairs]
        log = _regrouped(replace(self.log, timelines=[part for part, _ in parts if len(part)]))
        steps = [np.flatnonzero(np.isin(own, test) & each.observed)[:: self.stride] for each, own in pairs]
        return Fold(log, {part.entity: step_labels for part, step_labels in parts}, self.log, steps)


def _only(timeline: Timeline, kept: Array, step_labels: Array) -> tuple[Timeline, Array]:
    """A timeline, and its marks, in which all other steps are gaps."""
    kept = kept & timeline.observed
    steps = np.flatnonzero(kept)
    span = slice(steps[0], steps[-1] + 1) if len(steps) else slice(0, 0)
    values = np.where(kept[span], timeline.values[:, span], np.nan)
    part = replace(
        timeline,
        first=timeline.first + int(span.start),
        clock=timeline.clock[span],
        observed=kept[span],
        values=values,
    )
    return part, (step_labels & kept)[span]


def _regrouped(log: Log) -> Log:
    """Groups of channels that move together, which are named after a member, are found again."""
    found = {OTHER, *(channel.name for channel in log.schema.channels)}
    channels = tuple(replace(each, group="") if each.group in found else each for each in log.schema.channels)
    schema = grouped(replace(log.schema, channels=channels), log.timelines, ReadOptions())
    return Log([replace(each, channels=schema.channels) for each in log.timelines], schema, log.notes)
