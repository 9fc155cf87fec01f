"""What the signals of a log are, and how often they come."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from logmark._core.errors import InputError, unknown
from logmark.logs.assemble.signals import EVENTS, Signal, Signals
from logmark.logs.column_names import matches
from logmark.logs.inference import channel_kinds as kinds
from logmark.logs.inference.frequency import (
    Frequency,
    days_early,
    event_step,
    frequency,
    longest_quiet,
    slack_for,
)
from logmark.logs.read_options import ReadOptions
from logmark.logs.resample.grid import Clock
from logmark.logs.schema import Aggregation, ChannelSpec, Sampling
from logmark.logs.timeline import DAY, HOUR

Entities = dict[str | None, Signals]
ONE_TIME = "There is too little data: all rows have the same time. If that is the wrong column, use --time."


def given_kind(signal: Signal, options: ReadOptions) -> str | None:
    for glob, kind in (options.types or {}).items():
        if kind.lower() not in kinds.KINDS:
            raise unknown("--type kind", kind, kinds.KINDS)
        if matches(signal.name, [glob]) or (signal.column and matches(signal.column, [glob])):
            return kind.lower()
    return None


@dataclass
class Survey:
    """The signals that a schema does not know yet, and what each turns out to be."""

    entities: Entities
    clocks: dict[str | None, Clock]
    kinds: dict[str, str] = field(default_factory=dict)  # by folded name
    left_out: dict[str, str] = field(default_factory=dict)  # name to reason
    partners: dict[str, str] = field(default_factory=dict)  # latitude to longitude
    _frequencies: dict[int, Frequency | None] = field(default_factory=dict)

    @classmethod
    def of(
        cls, entities: Entities, clocks: dict[str | None, Clock], known: Iterable[str], options: ReadOptions
    ) -> "Survey":
        survey, known = cls(entities, clocks), set(known)
        for key in dict.fromkeys(key for signals in entities.values() for key in signals if key not in known):
            survey.kinds[key] = survey._kind(key, options)
        survey._pair_coordinates(options)
        survey._thin_events(options)
        for key, kind in list(survey.kinds.items()):
            if kind not in (*kinds.KINDS, kinds.MARK, EVENTS):
                survey.left_out[survey.first(key).name] = survey.kinds.pop(key)
        return survey

    def _kind(self, key: str, options: ReadOptions) -> str:
        found = self.signals(key)
        entity = max(found, key=lambda entity: len(found[entity].times))
        signal, head = found[entity], found[entity].times[:5000]
        if not signal.column:
            return EVENTS
        if signal.column in signal.source.keys and signal.source.shape != "long":
            return "category"
        signals = [signal, *(other for other in found.values() if other is not signal)]
        given = given_kind(signal, options)
        kind = given or kinds.kind_of(signals, head + self.clocks[entity].offset(head))
        filled = [each for each in signals if each.values.count()]
        if kind in (kinds.CONSTANT, "flag") and filled and all(map(kinds.is_mark, filled)):
            return kinds.MARK
        if given == "flag" and filled and all(np.isnan(kinds.flags(each.values)).all() for each in filled):
            raise InputError(
                f"{signal.name!r} does not hold 0 and 1, yes and no, or on and off, so it is no flag. "
                f'Try --type "{signal.name}=category".'
            )
        return kind

    def signals(self, key: str) -> dict[str | None, Signal]:
        return {entity: signals[key] for entity, signals in self.entities.items() if key in signals}

    def first(self, key: str) -> Signal:
        return next(signals[key] for signals in self.entities.values() if key in signals)

    def _pair_coordinates(self, options: ReadOptions) -> None:
        axes: dict[str, dict[str, str]] = {"latitude": {}, "longitude": {}}
        for key, kind in self.kinds.items():
            signal = self.first(key)
            if kind in axes:
                axes[kind][(kinds.axis_of(signal.name) or ("", ""))[1]] = key
            elif (axis := kinds.axis_of(signal.name)) and not given_kind(signal, options):
                axes[axis[0]][axis[1]] = key
        north, east = axes.values()
        if len(north) == len(east) == 1 and "latitude" in self.kinds.values():
            east = dict(zip(north, east.values(), strict=True))
        for rest in [rest for rest in north if rest in east]:
            pair = north[rest], east[rest]
            if self.kinds[pair[0]] != "latitude" and not _in_range(self.first(pair[0])):
                continue
            del north[rest], east[rest]
            if {self.kinds[key] for key in pair} - {kinds.CONSTANT, kinds.EMPTY}:
                self.kinds |= dict(zip(pair, axes, strict=True))
                self.partners[pair[0]] = pair[1]
        for key in (*north.values(), *east.values()):
            signal = self.first(key)
            if self.kinds[key] in axes:
                raise InputError(
                    f"--type names {signal.name!r} a {self.kinds[key]}; name the other coordinate too."
                )
            if self.kinds[key] in kinds.KINDS and _could_be_coordinate(signal):
                self.kinds[key] = "half a coordinate"

    def _thin_events(self, options: ReadOptions) -> None:
        """Of an event's labels, keep those that the finer ones do not already give."""
        labels = [key for key, kind in self.kinds.items() if kind == "category" and self.is_event(key)]
        labels.sort(key=lambda key: -self.first(key).values.n_unique())
        kept: list[Signal] = []
        for key in labels:
            signal = self.first(key)
            asked = signal.column in signal.source.keys or given_kind(signal, options)
            for other in () if asked else kept:
                if other.times is signal.times:
                    pairs = pl.DataFrame({"fine": other.values, "coarse": signal.values}).n_unique()
                    if pairs == other.values.n_unique() < len(signal.times) / 2:
                        self.kinds[key] = f"given by {other.name}"
            if self.kinds[key] == "category":
                kept.append(signal)
        for key, kind in self.kinds.items():
            signal = self.first(key)
            if (
                kind == EVENTS
                and signal.source.shape == "interval"
                and any(o.times is signal.times for o in kept)
            ):
                self.kinds[key] = ""

    def is_event(self, key: str) -> bool:
        return self.first(key).source.shape in ("event", "interval")

    def frequencies(self, key: str) -> dict[str | None, Frequency]:
        """Each entity's rhythm for a signal. A column filled at a slower steady pace has its own."""
        found = {}
        for entity, signal in self.signals(key).items():
            if id(signal.times) not in self._frequencies:
                self._frequencies[id(signal.times)] = frequency(signal.times)
            beat = self._frequencies[id(signal.times)]
            if (
                beat
                and self.kinds[key] != kinds.MARK
                and signal.values.null_count() > 0.3 * len(signal.times)
            ):
                own = frequency(signal.times[signal.values.is_not_null().to_numpy()])
                beat = own if own and own.regularity >= 0.8 and signal.values.count() > 10 else beat
            if beat:
                found[entity] = beat
        return found

    def step(self) -> int:
        """The step of the slower half of the signals, but not over an hour for their sake."""
        steps, events = [], []
        for key in self.kinds:
            if self.is_event(key):
                times = [signal.times for signal in self.signals(key).values()]
                events.append(event_step(times, self.first(key).source.shape == "interval"))
            elif own := sorted(beat.step for beat in self.frequencies(key).values()):
                steps.append(own[len(own) // 2])
        steps = sorted(steps or events)
        if not steps:
            raise InputError(ONE_TIME)
        return max(step for step in steps[: len(steps) // 2 + 1] if step <= max(steps[0], HOUR))

    def slack(self, step: int) -> int:
        if step > DAY:
            signals = [pair for key in self.kinds for pair in self.signals(key).items()][:50]
            return days_early([s.times + self.clocks[entity].offset(s.times) for entity, s in signals], step)
        beats = [
            (beat, key, entity)
            for key in self.kinds
            if not self.is_event(key)
            for entity, beat in self.frequencies(key).items()
        ]
        fitting = [beat for beat in beats if beat[0].regular and beat[0].period <= step]
        period = max((beat.period for beat, _, _ in fitting), default=0)
        series = [self.entities[entity][key].times for beat, key, entity in fitting if beat.period == period]
        return slack_for(list({id(times): times for times in series}.values()), period) if period else 0

    def spec(self, key: str, aggregation: Aggregation, step: int) -> ChannelSpec:
        name = self.first(key).name
        if aggregation in ("tally", "sum", "cover"):
            return ChannelSpec(
                name,
                aggregation,
                Sampling(step, longest_quiet([s.times for s in self.signals(key).values()], step)),
            )
        entity_sampling = (
            {}
            if self.is_event(key)
            else {entity: beat.sampling(step) for entity, beat in self.frequencies(key).items()}
        )
        if self.first(key).source.shape == "long" and aggregation in ("flag", "category"):
            # A state that is logged when it changes lasts until the next change.
            for entity, beat in self.frequencies(key).items():
                if beat.regularity < 0.7:  # every other wait may be a sensor's fixed timeout
                    entity_sampling[entity] = Sampling(beat.period, max(DAY, 3 * beat.longest))
        usual = (
            sorted(entity_sampling.values(), key=lambda sampling: sampling.period)[len(entity_sampling) // 2]
            if entity_sampling
            else Sampling(step)
        )
        return ChannelSpec(
            name,
            aggregation,
            usual,
            entity_sampling={
                entity: sampling for entity, sampling in entity_sampling.items() if sampling != usual
            },
        )


def _in_range(latitude: Signal) -> bool:
    if "itude" in latitude.name.lower() or "e7" in latitude.name.lower():
        return True
    numbers = np.abs(kinds.floats(latitude.values.drop_nulls().head(5000)))
    return len(np.unique(numbers[numbers > 90])) <= 3  # a few are marks for "no fix"


def _could_be_coordinate(signal: Signal) -> bool:
    """A lone `lat` may be a latency and `long` a length, but not with so little spread."""
    numbers = kinds.floats(signal.values.drop_nulls().head(5000))
    numbers = numbers[~np.isnan(numbers)]
    narrow = (
        len(numbers)
        and np.abs(numbers).max() <= 360
        and np.median(np.abs(numbers - np.median(numbers))) < 0.2
    )
    return "itude" in signal.name.lower() or bool(narrow and (numbers != np.round(numbers, 2)).any())
