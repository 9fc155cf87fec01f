"""Events as users get them: a dict that is ready for JSON, and a line to read."""

import hashlib
from typing import Any, NamedTuple

from logmark._core.text import titled
from logmark.landmarks.results import Moment
from logmark.logs.parsing.datetimes import as_datetime

EventDict = dict[str, Any]
TIMES = ("start", "end", "peak")


class Event(NamedTuple):
    what: str  # "open", "close" or "change"
    id: str
    step: int  # at which it was raised, counted like `Timeline.first`
    fields: dict[str, Any]  # times are microseconds

    def as_dict(self, entity: str | None) -> EventDict:
        event = {"event": self.what, "id": self.id} | ({} if entity is None else {"entity": entity})
        times = {
            key: as_datetime(at).isoformat() for key in TIMES if (at := self.fields.get(key)) is not None
        }
        return event | self.fields | times


def id_of(what: str, entity: str | None, step: int) -> str:
    return hashlib.sha256(repr((what, entity, step)).encode()).hexdigest()[:12]


def fields_of(moment: Moment) -> dict[str, Any]:
    times = {key: getattr(moment, key) for key in TIMES}
    told = {"score": round(moment.score, 4), "reasons": moment.reasons, "type": moment.type}
    return times | told | ({"name": moment.name, "name_is_own": moment.name_is_own} if moment.name else {})


def skipped(messages: list[str]) -> list[EventDict]:
    return [{"event": "skipped", "message": message} for message in messages]


def readable(event: EventDict) -> str:
    """Such as "OPEN   2024-05-08 10:00  web-1: status '502' for the first time"."""
    start, end = ((event.get(key) or "").replace("T", " ").removesuffix(":00") for key in TIMES[:2])
    span = f"{start} to {end.removeprefix(start[:11])}" if end else start
    what = event.get("message") or event["reasons"]
    what = titled(what, event.get("name"), event.get("name_is_own", True))
    text = f"{event['entity']}: {what}" if "entity" in event else what
    return f"{event['event'].upper():<6} {span}  {' '.join(text.split())}"
