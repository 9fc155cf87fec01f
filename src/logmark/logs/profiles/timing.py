"""When each entity's rows come, in a few numbers, and the step, slack and sampling that follow from them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark.logs.profiles.frequency import ROUND_STEPS, Frequency, frequency, spaces, step_for
from logmark.logs.resample.grid import MONTHS, Clock
from logmark.logs.timeline import DAY, HOUR, MINUTE

EVENT_STEPS = (MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE)
BURST_STEPS = (*(n * MINUTE for n in (5, 10, 15, 20, 30)), *(n * HOUR for n in (1, 2, 3, 4, 6)))
FEW_STEPS = 300_000  # a log may have this many steps however few rows it has
NO_TIMES = np.empty(0, np.int64)


@dataclass(frozen=True)
class Timing:
    """The times of one entity's rows. Readings have a `frequency`, and events the last two fields."""

    rows: int
    first: int
    span: int
    days: Array  # the local days of the first rows, where the step may be longer than a day
    frequency: Frequency | None = None
    collisions: tuple[int, ...] = (0, 0, 0)  # rows that share a period, for each of `_slacks`
    resolution: int = 0  # the greatest common divisor of the waits
    long_waits: tuple[int, ...] = ()  # those of over eight hours
    pause: int = 0  # the usual wait between bursts of readings, where they come in bursts


def reading_timing(times: Array, clock: Clock, step: int, filled: Array | None = None) -> Timing:
    """`step` is the longest that was asked for. With `filled`, only those rows decide the frequency."""
    found = frequency(times if filled is None else times[filled])
    days = _days(times, clock, max(step, found.step if found else 0))
    collisions = _collisions(times[:20_000], found.period) if found and found.regular else (0, 0, 0)
    long_waits = _long_waits(times) if found and not found.steady else ()  # for amounts and totals
    span = int(times[-1] - times[0])
    return Timing(
        len(times),
        int(times[0]),
        span,
        days,
        found,
        collisions,
        long_waits=long_waits,
        pause=_pause(times, found),
    )


def _long_waits(times: Array) -> tuple[int, ...]:
    waits = np.diff(times)
    return tuple(waits[waits > DAY // 3].tolist())


def _pause(times: Array, found: Frequency | None) -> int:
    """Readings come in bursts if they are seconds apart, yet cover under half of a log of a day or more."""
    span = times[-1] - times[0]
    if not found or found.period >= MINUTE or span < DAY or 2 * len(times) * found.period > span:
        return 0
    waits = np.diff(times)
    return int(np.median(pauses)) if len(pauses := waits[waits > MINUTE]) else 0


def burst_step(timings: Iterable[Timing]) -> int:
    """For positions in bursts, a step that usually holds one. Bursts further apart are separate outings."""
    pauses = sorted(timing.pause for timing in timings)
    usual = pauses[len(pauses) // 2] if pauses else 0
    return next((step for step in BURST_STEPS if step >= 0.95 * usual), BURST_STEPS[0]) if usual else 0


def affordable_step(step: int, signals: Collection[Mapping[str | None, Timing]]) -> int:
    """A longer step where nine in ten would be empty, so that memory follows the rows and not the span."""
    edges: dict[str | None, list[int]] = {}
    for entity, timing in (pair for own in signals for pair in own.items()):
        edges.setdefault(entity, []).extend((timing.first, timing.first + timing.span))
    rows = max(sum(each.rows for each in own.values()) for own in signals)
    span = sum(max(own) - min(own) for own in edges.values())
    if span <= step * max(10 * rows, FEW_STEPS):
        return step
    return next((longer for longer in ROUND_STEPS if span <= longer * max(rows, FEW_STEPS)), max(step, DAY))


def event_timing(times: Array, clock: Clock, step: int) -> Timing:
    return Timing(
        len(times),
        int(times[0]),
        int(times[-1] - times[0]),
        _days(times, clock, step),
        resolution=int(np.gcd.reduce(spaces(times))),
        long_waits=_long_waits(times),
    )


def _days(times: Array, clock: Clock, step: int) -> Array:
    return (times[:5000] + clock.offset(times[:5000])) // DAY if step > DAY else NO_TIMES


def _slacks(period: int) -> tuple[int, int, int]:
    return 0, period // 4, period // 2


def _collisions(times: Array, period: int) -> tuple[int, ...]:
    apart, counts = np.diff(times) > 0, []
    for slack in _slacks(period):
        counts.append(int(np.sum((np.diff((times + slack) // period) == 0) & apart)))
        if not counts[0]:
            return 0, 0, 0
    return tuple(counts)


def slack_for(timings: Iterable[Timing], step: int) -> int:
    """How early a row may be for its step: 17:51:59 in a log of minutes means 17:52."""
    if step > DAY:
        return _days_early(np.concatenate([NO_TIMES, *(timing.days for timing in timings)]), step)
    by_period: dict[int, list[tuple[int, ...]]] = {}
    for timing in timings:
        if timing.frequency and timing.frequency.regular and timing.frequency.period <= step:
            by_period.setdefault(timing.frequency.period, []).append(timing.collisions)
    if not by_period:
        return 0
    collisions = np.sum(by_period[max(by_period)], axis=0)
    best = 1 + int(collisions[1:].argmin())
    return _slacks(max(by_period))[best] if collisions[best] < collisions[0] / 2 else 0


def _days_early(days: Array, step: int) -> int:
    """The slack that starts steps of several days on the day that rows come, or else weeks on a Monday."""
    if step in MONTHS:
        return 0
    length = step // DAY
    rows = np.bincount(-days % length, minlength=1)
    return DAY * int(rows.argmax() if rows.max() > 0.6 * rows.sum() else 3 * (length % 7 == 0))


def event_step(timings: Collection[Timing], intervals: bool) -> int:
    """The shortest step that usually holds a few events."""
    rows, span = sum(timing.rows for timing in timings), max(1, sum(timing.span for timing in timings))
    enough = 0.25 if intervals else 5
    step = next((step for step in EVENT_STEPS if rows * step / span >= enough), HOUR)
    if rows * DAY / span < 3 and span > 60 * DAY * len(timings):
        step = DAY
    resolution = int(np.gcd.reduce([timing.resolution for timing in timings]))
    return max(step, min(step_for(resolution), DAY)) if rows > 10 else step


def longest_quiet(timings: Collection[Timing], step: int) -> int:
    """A silence three times as long as those that come every week or two is a gap, if it is over a day."""
    waits, span = sum(timing.rows - 1 for timing in timings), sum(timing.span for timing in timings)
    rank = min(waits, max(2, len(timings), span // (14 * DAY)), max(2, waits // 20))
    longest = sorted((wait for timing in timings for wait in timing.long_waits), reverse=True)
    return max(DAY, 3 * step, 3 * longest[rank - 1] if 0 < rank <= len(longest) else 0)
