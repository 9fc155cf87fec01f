"""How often rows come, and the step that suits them."""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark.logs.parsing.durations import parse_duration
from logmark.logs.resample.grid import MONTHS
from logmark.logs.schema import Sampling
from logmark.logs.timeline import DAY, HOUR, MINUTE, SECOND

ROUND_STEPS = [
    *(size * scale for scale in (1, 10, 100, 1000, 10_000, 100_000) for size in (1, 2, 5)),
    *(size * unit for unit in (SECOND, MINUTE) for size in (1, 2, 5, 10, 15, 20, 30)),
    *(size * HOUR for size in (1, 2, 3, 4, 6, 8, 12, 24)),
]


def checked_step(text: str) -> int:
    try:
        step = parse_duration(text)
    except InputError as error:
        raise InputError(f"--step: {error}") from None
    if step <= 0 or (DAY % step and step % DAY):
        raise InputError(f"--step {text} must divide a day or be whole days, such as 30s, 5m, 2h or 1d.")
    return step


def step_for(period: float) -> int:
    """The period itself if it can be a step, or else the next round one."""
    if period >= 1 and DAY % int(period) == 0:
        return int(period)
    if near := [step for step in MONTHS if abs(period - step) <= 1.5 * DAY]:
        return near[0]
    return next((step for step in ROUND_STEPS if step >= period), max(1, round(period / DAY)) * DAY)


def spaces(times: Array) -> Array:
    """The times between rows, from all over a long log."""
    if len(times) <= 20_000:
        return np.diff(times)
    starts = np.random.default_rng(0).integers(len(times) - 50, size=(200, 1))
    between: Array = np.diff(times[starts + np.arange(51)])
    return between.ravel()


def regularity(between: Array) -> float:
    """The share of rows that come after the usual wait. It is about a fifth for rows that come at random."""
    usual = np.median(between) if len(between) else 0
    return _share(between, np.abs(between - usual) <= 0.3 * usual) if usual else 0.0


def common_unit(between: Array) -> int:
    """The period of rows on a clock with many missing, or else 0."""
    unit = int(np.gcd.reduce(between))
    return unit if unit and _share(between, between == unit) >= 0.35 else 0


def _share(between: Array, usual: Array) -> float:
    """Of the usual waits. Rows in pairs that lie far apart, such as a door's open and closed, have none."""
    pairs = len(between) >= 10 and (usual[1:] & usual[:-1]).sum() < 0.1 * usual.sum()
    return 0.0 if pairs and between[usual].sum() < 0.1 * between.sum() else float(usual.mean())


@dataclass(frozen=True)
class Frequency:
    """How often a series of rows comes."""

    period: int
    regularity: float  # the share of waits that are near the usual one
    exact: bool  # no jitter or drift moves rows across the edges of steps
    step: int  # the one that suits it
    longest: int  # nearly every wait is shorter

    @property
    def regular(self) -> bool:
        return self.regularity >= 0.5

    @property
    def steady(self) -> bool:
        return self.regularity >= 0.9

    def sampling(self, step: int) -> Sampling:
        if not self.regular:
            return Sampling(self.period, self.longest if self.step > step else 0)
        if self.period > step:
            return Sampling(self.period, self.period if self.exact else self.period * 3 // 2)
        return Sampling(self.period, 0 if self.exact else self.period // 3)


def frequency(times: Array) -> Frequency | None:
    between = spaces(times)
    between = between[between > 0]
    if not len(between):
        return None
    steadiness, usual = regularity(between), float(np.median(between))
    most, longest = np.quantile(between, [0.8, 0.95], method="lower")
    if steadiness < 0.5:
        # Rows on a clock with many missing, or rows at any time.
        if not (unit := common_unit(between)):
            step = next((step for step in ROUND_STEPS if step >= most), DAY)
            return Frequency(
                max(1, int(between[between <= longest].mean())), steadiness, False, step, int(longest)
            )
        steadiness, usual = 0.5, unit
    if slower := _second_period(between, usual):
        return Frequency(slower, steadiness, False, slower, int(longest))
    if (step := step_for(usual)) in MONTHS:
        return Frequency(step, steadiness, True, step, int(longest))
    near = between[np.abs(between - usual) <= 0.6 * usual]
    exact = bool(np.mean(near == usual) > 0.999)
    if not exact and np.mean(near == usual) < 0.8:
        usual = float(near.mean())
        usual = next((step for step in ROUND_STEPS if abs(usual - step) <= 0.04 * step), _two_digits(usual))
    step = step_for(usual)
    if DAY % int(usual):  # a logger that sleeps for a minute between readings has a period of 61 s
        step = next((other for other in ROUND_STEPS if other < usual <= 1.04 * other), step)
    return Frequency(int(usual), steadiness, exact, step, int(longest))


def _second_period(between: Array, usual: float) -> int:
    """A longer, steady wait that fills much of the time: rows come in bursts, or the rate changed."""
    between = between[between <= 1.05 * HOUR]
    slow = between[between > 2.5 * usual]
    if len(slow) < 50 or slow.sum() < 0.4 * between.sum():
        return 0
    wait = float(np.median(slow))
    steady = np.mean(np.abs(slow - wait) <= 0.1 * wait) >= 0.9
    return next(step for step in ROUND_STEPS if step >= 0.95 * wait) if steady else 0


def _two_digits(period: float) -> int:
    unit = next(unit for unit in (DAY, HOUR, MINUTE, SECOND, 1000, 1) if period >= unit or unit == 1)
    whole = round(period / unit) * unit
    return whole if abs(whole - period) <= 0.02 * period else round(period)
