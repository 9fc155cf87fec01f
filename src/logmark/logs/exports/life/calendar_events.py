"""iCalendar (RFC 5545): each occurrence of each event, up to the time when the calendar was exported."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from math import prod
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from logmark._core.errors import InputError, LimitError
from logmark._core.text import counted
from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.signatures import Head
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.resample.grid import zone_named

MOST_OCCURRENCES = 500_000
DAYS_APART = {"HOURLY": 1 / 24, "DAILY": 1, "WEEKLY": 7, "MONTHLY": 30, "YEARLY": 365}
DAY_PARTS = ("BYDAY", "BYMONTHDAY", "BYYEARDAY", "BYMONTH", "BYWEEKNO")
COLUMNS = {"start": pl.Datetime("us", "UTC"), "end": pl.Datetime("us", "UTC")}


def _entries(file: OpenFile) -> Iterator[DeclaredTable]:
    from icalendar import Calendar

    text, given = b"".join(file.blocks()), file.options.tz and ZoneInfo(zone_named(file.options.tz))
    try:
        with warnings.catch_warnings(action="ignore"):
            calendars = Calendar.from_ical(_unfolded(text), multiple=True)
            if {calendar.name for calendar in calendars} != {"VCALENDAR"}:
                raise InputError("it is cut short, or its BEGIN and END lines do not pair up")
            zone = given or _main_zone(calendars)
            rows = [row for calendar in calendars for row in _occurrences(calendar, zone, file.notes)]
    except (InputError, UnicodeError):
        raise
    except Exception as error:  # the libraries fail in many ways on damage, and quote the entry's text
        raise InputError(f"it is not a valid calendar ({type(error).__name__})") from error
    frame = pl.DataFrame(rows, {**COLUMNS, "title": pl.String, "all day": pl.Boolean}, orient="row")
    timed = ~pl.col("all day")
    columns = [
        declare.complete(declare.duration("busy", timed)),
        declare.complete(declare.events("appointments", timed)),
        declare.complete(declare.duration("all-day entry", "all day")),
        declare.context("entry", "title"),
    ]
    start = pl.col("start").dt.replace_time_zone(None)
    start = start if zone is UTC else pl.col("start").dt.convert_time_zone(str(zone))
    length = (pl.col("end") - pl.col("start")).dt.total_microseconds()
    yield DeclaredTable("calendar", frame, columns, start=start, duration=length, utc=True)


def _unfolded(text: bytes) -> bytes:
    """Whole lines of UTF-8, as a fold may split a character. The parser may take a str for a path."""
    lines = re.sub(rb"\r?\n[ \t]", b"", text).splitlines()
    return b"\r\n".join(map(bytes.rstrip, lines)).decode().encode()


def _main_zone(calendars: list[Any]) -> tzinfo:
    """The zone that the calendar names, or else that of most of its events."""
    from icalendar.timezone import tzid_from_dt

    named = [str(calendar.get("X-WR-TIMEZONE", "")) for calendar in calendars]
    starts = [_moment(event, "DTSTART") for calendar in calendars for event in calendar.walk("VEVENT")]
    zoned = [start for start in starts if isinstance(start, datetime) and start.tzinfo]
    counts = Counter(id(start.tzinfo) for start in zoned)
    examples = sorted({id(s.tzinfo): s for s in zoned}.items(), key=lambda each: -counts[each[0]])
    for name in filter(None, [*named, *(tzid_from_dt(start) for _, start in examples[:5])]):
        try:
            if (found := zone_named(name)) != "UTC":
                return ZoneInfo(found)
        except InputError:
            continue
    return UTC


def _moment(event: Any, name: str) -> date | None:
    try:
        found = event[name].dt
    except (KeyError, AttributeError, ValueError):
        return None
    return found if isinstance(found, date) else None


def _instant(moment: date, zone: tzinfo) -> datetime:
    """A date, or a time with no zone, is on the calendar's own clock."""
    exact = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
    return (exact if exact.tzinfo else exact.replace(tzinfo=zone)).astimezone(UTC)


def _rules(event: Any) -> list[Any]:
    rules = event.get("RRULE", [])
    return rules if isinstance(rules, list) else [rules]


def _is_sound(event: Any) -> bool:
    """Whether it has a start, and rules that can be met, at most once an hour."""
    start = _moment(event, "DTSTART")
    if start is None or not 1600 < start.year < 2500:
        return False
    return all(
        isinstance(rule, dict)
        and (frequency := rule.get("FREQ", [""])[0]) in DAYS_APART
        and rule.get("INTERVAL", [1])[0] > 0
        and (frequency != "HOURLY" or not any(key.startswith("BY") for key in rule))
        and _ever_occurs(rule, start)
        for rule in _rules(event)
    )


def _ever_occurs(rule: Any, start: date) -> bool:
    """A search for 30 February ends only in the year 9999, so it starts whole 400-year cycles later."""
    from dateutil.rrule import rrulestr

    endless = type(rule)({key: part for key, part in rule.items() if key not in ("UNTIL", "COUNT")})
    late = datetime(start.year + (9950 - start.year) // 400 * 400, start.month, start.day)
    try:
        return next(iter(rrulestr(endless.to_ical().decode(), dtstart=late)), None) is not None
    except ValueError:
        return False


def _occurrences(calendar: Any, zone: tzinfo, notes: list[str]) -> Iterator[tuple[Any, ...]]:
    import recurring_ical_events

    every = calendar.walk("VEVENT")
    events = [event for event in every if _is_sound(event)]
    if len(events) < len(every):
        notes.append(f"Left out {counted(len(every) - len(events), 'event')} with no sound start or rule.")
    if not events:
        return
    for number, event in enumerate(events):
        event.setdefault("UID", f"no uid {number}")
        event.subcomponents = []  # alarms, or the next events where an END is missing
    calendar.subcomponents = events
    calendar.pop("X-WR-TIMEZONE", None)
    first, last = _window(events, zone)
    if sum(_most_occurrences(event, last, zone) for event in events) > MOST_OCCURRENCES:
        raise LimitError(f"its events repeat more than {MOST_OCCURRENCES:,} times")
    if later := sum(_instant(event["DTSTART"].dt, zone) > last for event in events):
        notes.append(f"Left out {counted(later, 'event')} in the future.")
    for event in recurring_ical_events.of(calendar, skip_bad_series=True).between(first, last):
        if str(event.get("STATUS", "")).upper() != "CANCELLED":
            start, end = event["DTSTART"].dt, event["DTEND"].dt
            secret = str(event.get("CLASS", "")).upper() in ("PRIVATE", "CONFIDENTIAL")
            title = event.get("SUMMARY")
            title = str(title) if isinstance(title, str) and not secret else None
            yield _instant(start, zone), _instant(end, zone), title, not isinstance(start, datetime)


def _window(events: list[Any], zone: tzinfo) -> tuple[datetime, datetime]:
    """From the first event that is no anniversary, to the last time that the file names, or to now."""
    usual = [event for event in events if all(rule["FREQ"][0] != "YEARLY" for rule in _rules(event))]
    first = min(_instant(event["DTSTART"].dt, zone) for event in usual or events)
    named = [_moment(event, name) for event in events for name in ("DTSTART", "DTSTAMP", "LAST-MODIFIED")]
    named += [until for event in events for rule in _rules(event) for until in rule.get("UNTIL", [])]
    now = datetime.now(UTC)
    past = (_instant(each, zone) for each in named if isinstance(each, date) and 1600 < each.year < 2500)
    last = max((each for each in past if each <= now), default=now)
    first = min(first, last).astimezone(zone) - timedelta(seconds=1)
    return first, min(last + timedelta(days=1), now).astimezone(zone)


def _most_occurrences(event: Any, last: datetime, zone: tzinfo) -> float:
    """A bound on the work of expanding an event's rules."""
    total, start = 1.0, _instant(event["DTSTART"].dt, zone)
    for rule in _rules(event):
        until = [_instant(each, zone) for each in rule.get("UNTIL", []) if 1600 < each.year < 2500]
        days = max(0, (min([last, *until]) - start).days) + 1
        apart = DAYS_APART[rule["FREQ"][0]] * rule.get("INTERVAL", [1])[0]
        dates = days / apart * prod(len(rule.get(part, [0])) for part in DAY_PARTS)
        times = prod(len(rule.get(part, [0])) for part in ("BYHOUR", "BYMINUTE", "BYSECOND"))
        total += min([max(dates, 1) * times, *(count for count in rule.get("COUNT", []) if count > 0)])
    return total


EXPORTS = (Export("iCalendar", Head(rb"(?i)\A\W*BEGIN:VCALENDAR"), _entries),)
