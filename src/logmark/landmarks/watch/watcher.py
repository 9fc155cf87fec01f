"""The streaming detector: lines of a log in, events out."""

from collections.abc import Iterable
from typing import Any

from logmark._core.text import brief, counted
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.watch.entity import EntityState
from logmark.landmarks.watch.tracker import Event
from logmark.logs.parsing.datetimes import as_datetime
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import BY_FILE
from logmark.logs.streaming.log_stream import LogStream
from logmark.logs.timeline import Timeline

EventDict = dict[str, Any]


class Watcher:
    """Applies a model of `find` to rows as they come, in constant memory, using only the past.

    `feed` and `close` return events, each a dict that is ready for JSON. `event` is "open" or "close" for
    a landmark, "change" for a changed routine, or "skipped" for a line that was malformed or late.
    Save it with `logmark.save` between feeds to go on later. `entity` names the person, for a model
    that was fitted with `by="file"`.
    """

    def __init__(
        self, model: LandmarkModel, options: ReadOptions | None = None, *, entity: str | None = None
    ) -> None:
        self.model = model
        self.stream = LogStream(
            model.schema, options or ReadOptions(), entity=entity if model.schema.by == BY_FILE else None
        )
        self.entities: dict[str | None, EntityState] = {}
        self.position: tuple[int, str] = (0, "")  # bytes read from a file, and a digest of its beginning

    def feed(self, lines: list[str]) -> list[EventDict]:
        """Take lines of CSV, header first, or of JSON Lines."""
        return self._process(*self.stream.feed(lines))

    def close(self) -> list[EventDict]:
        """End the stream: score its last steps, and close the landmarks that are open."""
        events = self._process(*self.stream.close())
        for entity, state in self.entities.items():
            events += self._events(entity, state.finish(self.model))
        return events

    def summary(self) -> str:
        return f"Watcher after {counted(self.stream.count, 'line')}, of a {self.model.summary()}"

    def _process(self, chunks: list[Timeline], problems: list[str]) -> list[EventDict]:
        events: list[EventDict] = [{"event": "skipped", "message": problem} for problem in problems]
        for chunk in chunks:
            entity, state = chunk.entity, self.entities.get(chunk.entity)
            if state is None:
                state = EntityState.begin(chunk, self.model.routines.get(entity))
            elif state.history.end != chunk.first:  # after a very long gap
                events += self._events(entity, state.finish(self.model))
                state = EntityState.begin(chunk, state.running.routine if state.running else None)
            self.entities[entity] = state
            events += self._events(entity, state.push(chunk, self.model))
        return events

    def _events(self, entity: str | None, raised: Iterable[Event]) -> list[EventDict]:
        events = []
        for what, key, body in raised:
            event: EventDict = {"event": what, "id": key} | ({} if entity is None else {"entity": entity})
            if what == "change":
                message = f"The routine of {brief(body[1])} has changed; it is being learned anew."
                event |= {"start": _iso(body[0]), "channels": body[1], "message": message}
            else:
                event |= {"start": _iso(body.start), "end": _iso(body.end) if what == "close" else None}
                event |= {"peak": _iso(body.peak), "score": round(body.score, 4), "reasons": body.reasons}
                event |= {"name": body.name} if body.name else {}
            events.append(event)
        return events


def _iso(time: int) -> str:
    return as_datetime(time).isoformat()
