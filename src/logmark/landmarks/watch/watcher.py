"""The streaming detector: lines of a log in, events out."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

from logmark._core.atomic import PathLike
from logmark._core.errors import InputError
from logmark._core.text import counted
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.watch.alarms import Setup
from logmark.landmarks.watch.entity import EntityState
from logmark.landmarks.watch.episodes import SENSITIVITY
from logmark.landmarks.watch.events import Event, EventDict, skipped
from logmark.landmarks.watch.history import slice_steps
from logmark.landmarks.watch.inputs.first_lines import schema_of
from logmark.landmarks.watch.inputs.sources import START, Position
from logmark.logs.profiles.frequency import checked_step
from logmark.logs.read import DEFAULTS, read_log
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import BY_PATH, Schema
from logmark.logs.streaming.log_stream import LogStream
from logmark.logs.timeline import SECOND, Timeline

FEWEST_LINES, MOST_LINES = 32, 2**16  # from which a stream without a model is understood


class Watcher:
    """Finds landmarks in rows as they come, in constant memory, using only the past.

    It starts from a model of `find`, or without one learns from the first rows. `sensitivity` is the number
    of false alarms a week that each entity may be expected to raise. `entity` names the person,
    for a model that was fitted with `by="file"`.

    `feed`, `wait` and `close` return events, each a dict that is ready for JSON. `event` is "open" or "close"
    for a landmark, "change" for a changed routine, or "skipped" for a line that was malformed or late.
    Save it with `logmark.save` between feeds to go on later.
    """

    def __init__(
        self,
        model: LandmarkModel | None = None,
        options: ReadOptions | None = None,
        *,
        entity: str | None = None,
        sensitivity: float = SENSITIVITY,
    ) -> None:
        if not 0 < sensitivity < math.inf:
            raise InputError(f"--sensitivity is a number of false alarms a week, above 0, not {sensitivity}.")
        options = options or ReadOptions()
        if model and options.step and checked_step(options.step) != model.schema.step:
            raise InputError("--step cannot differ from the model's. Leave out one of the two.")
        self.model, self.sensitivity = model or LandmarkModel(Schema(0)), sensitivity
        by_file = (options.by or self.model.schema.by) in BY_PATH
        self.stream = LogStream(self.model.schema, options, entity=entity if by_file else None)
        self.entities: dict[str | None, EntityState] = {}
        self.position: Position = START  # in the file that `watch` reads
        # Without a model: the options and the lines so far, until they show what the columns are.
        self.opening: tuple[dict[str, Any], list[str]] | None = None if model else (_plain(options), [])

    def feed(self, lines: list[str]) -> list[EventDict]:
        """Take lines of CSV, header first, of JSON Lines, or of a program's or a web server's log."""
        return self._process(*self.stream.feed(lines)) if self._is_begun(lines := list(lines)) else []

    def wait(self, seconds: float) -> list[EventDict]:
        """Say that no line has come for so long, by the wall clock. A silence opens if that is unusual."""
        steps = int(seconds * SECOND // max(self.model.schema.step, 1)) - 1
        return self._events((name, state.wait(steps + lag, self._setup)) for name, state, lag in self._lags())

    def read(self, path: PathLike, options: ReadOptions = DEFAULTS) -> list[EventDict]:
        """Take a whole file in any format that `find` reads, less the steps that were taken before."""
        log = read_log(path, options, None if self.opening else self.stream.schema)
        if self.opening:
            self.model, self.opening = LandmarkModel(log.schema), None
        self.stream.schema, ends = (
            log.schema,
            {name: each.history.end for name, each in self.entities.items()},
        )
        chunks = [
            slice_steps(t, max(t.first, ends.get(t.entity, t.first)), t.first + len(t)) for t in log.timelines
        ]
        return self._process([chunk for chunk in chunks if len(chunk)], [])

    def close(self) -> list[EventDict]:
        """End the stream: take its last steps, and close the landmarks that are open."""
        events = (
            self._process(*self.stream.feed(lines))
            if self.opening and self._is_begun(lines := list[str](), True)
            else []
        )
        events += self._process(*self.stream.close())
        return events + self._events(
            (name, state.finish(self._setup, lag)) for name, state, lag in self._lags()
        )

    def summary(self) -> str:
        return f"Watcher after {counted(self.stream.count, 'line')}, of a {self.model.summary()}"

    @property
    def _setup(self) -> Setup:
        return Setup(self.model, self.stream.schema, self.sensitivity)

    def _lags(self) -> list[tuple[str | None, EntityState, int]]:
        """Each entity, with the steps by which it is behind the newest."""
        newest = max((each.history.end for each in self.entities.values()), default=0)
        return [(name, each, newest - each.history.end) for name, each in self.entities.items()]

    def _is_begun(self, lines: list[str], last: bool = False) -> bool:
        """Whether the columns are understood. When they come to be, `lines` gains all that were held back."""
        if self.opening is None:
            return True
        given, held = self.opening
        before, options = len(held), ReadOptions(**given)
        held += lines
        counts = [
            2**power
            for power in range(MOST_LINES.bit_length())
            if max(before + 1, FEWEST_LINES) <= 2**power <= len(held)
        ]
        for count in counts + [len(held)] * (last and any(held)):
            if schema := schema_of(held[:count], options, last or count == MOST_LINES):
                self.model, self.opening = LandmarkModel(schema), None
                self.stream = LogStream(schema, options, entity=self.stream.entity)
                lines[:] = held
                return True
        return False

    def _process(self, chunks: list[Timeline], problems: list[str]) -> list[EventDict]:
        return skipped(problems) + self._events((chunk.entity, self._push(chunk)) for chunk in chunks)

    def _push(self, chunk: Timeline) -> Iterable[Event]:
        state, setup = self.entities.get(chunk.entity), self._setup
        if state is None:
            state = EntityState.begin(chunk, self.model.routines.get(chunk.entity))
        elif state.history.end != chunk.first:
            yield from state.finish(setup, chunk.first - state.history.end)
            state = state.after_leap(chunk)
        self.entities[chunk.entity] = state
        yield from state.push(chunk, setup)

    def _events(self, raised: Iterable[tuple[str | None, Iterable[Event]]]) -> list[EventDict]:
        """In order of time, while each entity's keep their own order."""
        events, latest = [], dict[str | None, int]()
        for entity, own in raised:
            for event in own:
                latest[entity] = max(latest.get(entity, event.step), event.step)
                events.append((latest[entity], entity or "", event.as_dict(entity)))
        return [event for *_, event in sorted(events, key=lambda each: each[:2])]


def _plain(options: ReadOptions) -> dict[str, Any]:
    given = asdict(replace(options, start=None, end=None))
    return {name: dict(value) if isinstance(value, Mapping) else value for name, value in given.items()}
