"""Lines of a log in, news of landmarks out."""

from collections.abc import Iterable
from typing import Any

from logmark._core.text import brief, counted
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.watch.entity import Track
from logmark.landmarks.watch.events import News
from logmark.logs.parsing.datetimes import as_datetime
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import BY_FILE
from logmark.logs.streaming.log_stream import LogStream
from logmark.logs.timeline import Timeline

Event = dict[str, Any]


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
        self.tracks: dict[str | None, Track] = {}
        self.position: tuple[int, str] = (0, "")  # bytes read from a file, and a digest of its beginning

    def feed(self, lines: list[str]) -> list[Event]:
        """Take lines of CSV, header first, or of JSON Lines."""
        return self._take(*self.stream.feed(lines))

    def close(self) -> list[Event]:
        """End the stream: weigh its last steps, and close the landmarks that are open."""
        events = self._take(*self.stream.close())
        for entity, track in self.tracks.items():
            events += self._events(entity, track.finish(self.model))
        return events

    def summary(self) -> str:
        return f"Watcher after {counted(self.stream.count, 'line')}, of a {self.model.summary()}"

    def _take(self, chunks: list[Timeline], problems: list[str]) -> list[Event]:
        events: list[Event] = [{"event": "skipped", "message": problem} for problem in problems]
        for chunk in chunks:
            entity, track = chunk.entity, self.tracks.get(chunk.entity)
            if track is None:
                track = Track.begin(chunk, self.model.routines.get(entity), self.model.thresholds.get(entity))
            elif track.recent.end != chunk.first:  # after a very long gap
                events += self._events(entity, track.finish(self.model))
                track = Track.begin(chunk, track.routine, track.bar)
            self.tracks[entity] = track
            events += self._events(entity, track.push(chunk, self.model))
        return events

    def _events(self, entity: str | None, news: Iterable[News]) -> list[Event]:
        events = []
        for what, key, body in news:
            event: Event = {"event": what, "id": key} | ({} if entity is None else {"entity": entity})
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
