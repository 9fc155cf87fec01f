"""Simulated noise, and simulated events that anyone would see in a plot, planted in any timeline."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.signal import lfilter

from logmark.logs import Channel, Timeline, read_log
from logmark.logs.simulate import LANDMARKS, simulate_phone
from logmark.logs.timeline import DAY, HOUR, MINUTE, SECOND

NOISES = ("normal", "autocorrelated", "Poisson", "skewed", "heavy-tailed", "proportional", "habits")
MONDAY = 19_359 * DAY
# Days, step and channels.
SHAPES = [
    (30, HOUR, 1),
    (30, 15 * MINUTE, 6),
    (365, HOUR, 3),
    (30, 5 * MINUTE, 2),
    (365, DAY, 3),
    (21, HOUR, 20),
    (120, 15 * MINUTE, 1),
    (365, HOUR, 1),
    (90, DAY, 1),
]


def noise_log(kind: str, days: int, step: int, channels: int, rng: np.random.Generator) -> Timeline:
    """A weekly routine, of a random height, and noise of one kind."""
    steps = days * DAY // step
    time, white = np.arange(steps) * step / DAY, rng.normal(size=(channels, steps))
    height = rng.choice([0, 1, 1, 2]) * np.where(time % 7 < 5, 4, 2)
    routine = 10 + height * np.sin(2 * np.pi * (time + rng.random((channels, 1))))
    memory = rng.choice([0.7, 0.9, 0.97])
    values = {
        "normal": lambda: routine + white,
        "autocorrelated": lambda: routine + lfilter([np.sqrt(1 - memory**2)], [1, -memory], white),
        "Poisson": lambda: rng.poisson(routine * rng.choice([0.02, 0.2, 1, 20])) * 1.0,
        "skewed": lambda: (
            routine + (np.exp(white) if rng.random() < 0.7 else rng.exponential(1, white.shape))
        ),
        "heavy-tailed": lambda: routine + rng.standard_t(3, white.shape),
        "proportional": lambda: _busy_hours(time, channels, rng) * np.exp(rng.uniform(0.05, 0.25) * white),
        "habits": lambda: _habits(time, channels, rng) + lfilter([0.1], [1, -memory], white),
    }[kind]()
    named = tuple(
        Channel(f"c{i}", "count" if kind == "Poisson" else "measurement", "all") for i in range(channels)
    )
    return Timeline(
        None, step, MONDAY // step, MONDAY + np.arange(steps) * step, np.ones(steps, bool), named, values
    )


def _busy_hours(time: np.ndarray, channels: int, rng: np.random.Generator) -> np.ndarray:
    """A tall daily peak, a size for each weekday, and slow growth."""
    weekdays = np.exp(rng.normal(0, 0.3, (channels, 7)))[:, time.astype(int) % 7]
    daily = np.exp(rng.uniform(0, 1.5) * np.sin(2 * np.pi * (time + rng.random((channels, 1)))))
    return 10 * weekdays * daily * np.exp(rng.uniform(0, 1) * time / time[-1])


def _habits(time: np.ndarray, channels: int, rng: np.random.Generator) -> np.ndarray:
    """Three bumps a day, each a little early or late, and larger or smaller, from day to day."""
    day, values = time.astype(int), np.full((channels, len(time)), 10.0)
    for _ in range(3):
        late, size = rng.normal(size=(2, channels, day[-1] + 1))[:, :, day]
        hours = (24 * (time - rng.random((channels, 1))) - 0.4 * late) % 24 - 12
        values += 5 * np.exp(0.2 * size - (hours / rng.uniform(1, 4)) ** 2)
    return values


@dataclass
class Plot:
    """A copy of a timeline, one of whose channels is drawn on. Each method returns what it planted."""

    timeline: Timeline
    values: np.ndarray  # the channel, a view of the timeline's
    rng: np.random.Generator

    def steps(self, low: float, high: float) -> int:
        """Between so many hours, and at least one step."""
        return max(1, round(np.exp(self.rng.uniform(np.log(low), np.log(high))) * HOUR / self.timeline.step))

    def stretch(self, length: int) -> slice:
        start = int(self.rng.integers(len(self.values) // 5, 4 * len(self.values) // 5 - length))
        return slice(start, start + length)

    @property
    def height(self) -> float:
        """Of the plot, without its outliers."""
        return float(np.ptp(np.nanquantile(self.values, [0.01, 0.99])))

    def spike(self):
        at, side = self.stretch(1), self.rng.choice([-1, 1])
        furthest = np.nanmax(np.abs(self.values - np.nanmedian(self.values)))
        self.values[at] = np.nanmedian(self.values) + side * self.rng.uniform(3, 8) * furthest
        return [at]

    def plateau(self):
        at = self.stretch(max(3, self.steps(2, 30)))
        if self.rng.random() < 0.5:
            self.values[at] += np.nanmax(self.values) - np.nanmedian(self.values) + self.height / 2
        else:
            self.values[at] -= np.nanmedian(self.values) - np.nanmin(self.values) + self.height / 2
        return [at]

    def outages(self):
        if np.nanquantile(self.values, 0.002) < self.height / 3:
            return []
        places = np.arange(len(self.values) // 20, len(self.values), len(self.values) // 25)[:-1]
        spans = [
            slice(at, at + self.steps(0.5, 3))
            for at in self.rng.choice(places, self.rng.choice([1, 4, 12]), False)
        ]
        for at in spans:
            self.values[at] = 0
        return spans

    def absence(self):
        at, floor = (
            self.stretch(min(self.steps(72, 500), len(self.values) // 4)),
            np.nanquantile(self.values, 0.01),
        )
        if np.nanquantile(self.values, 0.4) < floor + 0.2 * self.height:
            return []
        self.values[at] = floor + 0.03 * (self.values[at] - floor)
        return [at]

    def change(self):
        at = slice(self.stretch(1).start, len(self.values))
        self.values[at] += self.rng.choice([-1, 1]) * self.rng.uniform(0.8, 3) * self.height
        return [at]

    def silence(self):
        if np.isnan(self.values).mean() > 0.02:
            return []
        at = self.stretch(max(12, self.steps(8, 72)))
        (self.values if self.rng.random() < 0.5 else self.timeline.values)[..., at] = np.nan
        return [at]

    def stuck(self):
        if np.mean(np.diff(self.values) == 0) > 0.3:
            return []
        at = self.stretch(max(20, self.steps(12, 72)))
        self.values[at] = np.nanmedian(self.values[at])
        return [at]

    def noisy(self):
        at = self.stretch(max(24, self.steps(12, 72)))
        self.values[at] += (
            self.rng.uniform(4, 10)
            * np.nanstd(np.diff(self.values))
            * self.rng.normal(size=at.stop - at.start)
        )
        return [at]

    def missed_job(self):
        hour = self.timeline.clock % DAY // HOUR == self.rng.integers(24)
        day = self.timeline.clock // DAY == self.timeline.clock[self.stretch(1).start] // DAY
        if self.timeline.step > HOUR or not (hour & day).any():
            return []
        self.values[hour & ~day] += self.rng.uniform(1, 2) * (np.nanmax(self.values) - np.nanmin(self.values))
        missed = np.flatnonzero(hour & day)
        return [slice(missed[0], missed[-1] + 1)]

    def _states(self, name: str, codes: np.ndarray) -> None:
        channel = Channel(name, "category", "all", ("idle", "busy", "new"))
        self.timeline = replace(
            self.timeline,
            channels=(*self.timeline.channels, channel),
            values=np.vstack([self.timeline.values, codes]),
        )

    def new_state(self):
        at, codes = self.stretch(max(2, self.steps(1, 8))), 1.0 * (self.timeline.clock % DAY > 9 * HOUR)
        codes[at] = 2
        self._states("state", codes)
        return [at]

    def combination(self):
        spell = self.steps(3, 4) + 1
        at, codes = (
            self.stretch(spell),
            1.0 * self.rng.integers(2, size=len(self.values) // spell + 1).repeat(spell),
        )
        codes = codes[: len(self.values)]
        codes[at] = 1
        self._states("heating", codes.copy())
        codes[at] = 0
        self._states("windows", 1 - codes)
        return [at]


KINDS = (
    "spike",
    "plateau",
    "outages",
    "absence",
    "change",
    "silence",
    "stuck",
    "noisy",
    "missed_job",
    "new_state",
    "combination",
)


def planted(background: Timeline, rng: np.random.Generator) -> Iterator[tuple[str, Timeline, list]]:
    """Each kind of event that suits a background, alone in a channel that varies."""
    numeric = [row for row, channel in enumerate(background.channels) if not channel.levels]
    varied = [row for row in numeric if np.ptp(np.nanquantile(background.values[row], [0.2, 0.8])) > 0]
    for kind in KINDS if varied else ():
        timeline = replace(background, values=background.values.copy())
        plot = Plot(timeline, timeline.values[rng.choice(varied)], rng)
        if spans := getattr(plot, kind)():
            observed = ~np.isnan(plot.timeline.values).all(axis=0)
            yield kind, replace(plot.timeline, observed=observed), [(at.start, at.stop) for at in spans]


def raised(background: Timeline, rng: np.random.Generator, *, brief: bool) -> tuple[Timeline, list]:
    """A dozen steps or more, moved by 5 to 8 standard deviations of the noise; or up to three, by 8 to 14."""
    timeline = replace(background, values=background.values.copy())
    plot, scale = Plot(timeline, timeline.values[0], rng), _noise_scale(timeline)
    at = plot.stretch(int(rng.integers(1, 4)) if brief else max(12, plot.steps(2, 6)))
    side = 1 if timeline.channels[0].kind == "count" else rng.choice([-1, 1])
    plot.values[at] += side * np.ceil(scale * (rng.uniform(8, 14) if brief else rng.uniform(5, 8)))
    return timeline, [(at.start, at.stop)]


def repeated(background: Timeline, rng: np.random.Generator) -> tuple[Timeline, list]:
    """Three to six times, a few steps raised by 12 to 30 standard deviations of the noise."""
    timeline = replace(background, values=background.values.copy())
    values, count, length = timeline.values[0], int(rng.integers(3, 7)), int(rng.integers(3, 10))
    starts = np.linspace(0.1, 0.9, count) * len(values) + rng.uniform(0, len(values) / 30, count)
    events, height = (
        [(int(at), int(at) + length) for at in starts],
        np.ceil(rng.uniform(12, 30) * _noise_scale(background)),
    )
    for start, stop in events:
        values[start:stop] += height
    return timeline, events


def _noise_scale(timeline: Timeline) -> float:
    week = 7 * DAY // timeline.step
    return float(np.std(timeline.values[0, week:] - timeline.values[0, :-week]) / np.sqrt(2))


def with_states(background: Timeline, rng: np.random.Generator) -> Timeline:
    """With three categories that change at random, each by itself."""
    steps, levels = len(background), ("a", "b", "c", "d")
    codes = [
        rng.choice(4, steps, p=rng.dirichlet([2] * 4) * 0.8 + 0.05).repeat(rng.integers(1, 12))[:steps]
        for _ in range(3)
    ]
    channels = (*background.channels, *(Channel(f"state {i}", "category", "all", levels) for i in range(3)))
    return replace(background, channels=channels, values=np.vstack([background.values, codes]))


def phone_log(days: int, step: int, landmarks: int, seed: int) -> tuple[Timeline, pl.DataFrame]:
    """The simulated phone, whose routine has sharp edges that come early or late, with so many landmarks."""
    log, events = simulate_phone(
        days, step_seconds=step // SECOND, landmarks=list(LANDMARKS)[:landmarks], gaps=0, random_state=seed
    )
    return read_log(log).timelines[0], events


def background_of(timeline: Timeline, rng: np.random.Generator) -> Timeline | None:
    """A few weeks and a few channels of a real log, if it has steps of an hour or less and few gaps."""
    length = min(len(timeline), int(rng.integers(20, 80)) * DAY // timeline.step, 30_000)
    start, count = (
        int(rng.integers(len(timeline) - length + 1)),
        min(len(timeline.channels), rng.choice([1, 1, 4])),
    )
    steps, rows = slice(start, start + length), np.sort(rng.choice(len(timeline.channels), count, False))
    values = np.ascontiguousarray(timeline.values[rows, steps])
    if timeline.step > HOUR or length * timeline.step < 12 * DAY or np.isnan(values).mean() > 0.05:
        return None
    channels = tuple(timeline.channels[row] for row in rows)
    observed = ~np.isnan(values).all(axis=0)
    return Timeline(
        None, timeline.step, timeline.first + start, timeline.clock[steps], observed, channels, values
    )
