from collections import Counter
from datetime import datetime, timedelta

import pytest

from logmark import InputError
from logmark.logs import ReadOptions, read_log
from tests.logs.exports.checks import by_step, texts, total

BERLIN = ";TZID=Europe/Berlin:2024"
EVENTS = [
    f"UID:a|DTSTART{BERLIN}0304T090000|DTEND{BERLIN}0304T093000|RRULE:FREQ=WEEKLY|EXDATE{BERLIN}0311T090000"
    "|SUMMARY:Weekly|DTSTAMP:20240410T000000Z",
    f"UID:a|RECURRENCE-ID{BERLIN}0318T090000|DTSTART{BERLIN}0319T140000|DURATION:PT1H|SUMMARY:Moved",
    "DTSTART:20240305T100000Z|DTEND:20240305T120000Z|SUMMARY:Lunch\\, with| a friend|DESCRIPTION:secret",
    "DTSTART:20240306T100000|DTEND:20240306T110000|SUMMARY:secret|CLASS:PRIVATE",
    "DTSTART:20240307T100000Z|DTEND:20240307T110000Z|SUMMARY:Off|STATUS:CANCELLED",
    "DTSTART;VALUE=DATE:20240330|DTEND;VALUE=DATE:20240401|SUMMARY:Away",
    "DTSTART;VALUE=DATE:19500320|RRULE:FREQ=YEARLY|SUMMARY:Birthday",
    "DTSTART:24000101T100000Z|SUMMARY:Not yet",
]


def saved(tmp_path, events):
    body = "".join(f"BEGIN:VEVENT|{event}|END:VEVENT|" for event in events)
    (tmp_path / "a.ics").write_bytes(f"BEGIN:VCALENDAR|{body}END:VCALENDAR|".replace("|", "\r\n").encode())
    return tmp_path / "a.ics"


def test_occurrences_match_the_file_through_a_clock_change(tmp_path):
    log = read_log(saved(tmp_path, EVENTS), ReadOptions(step="1h"))
    weekly = [datetime(2024, 3, 4, 9) + timedelta(weeks=week) for week in (0, 3, 4, 5)]
    single = [datetime(2024, 3, 19, 14), datetime(2024, 3, 5, 11), datetime(2024, 3, 6, 10)]
    assert by_step(log, "appointments") == Counter(weekly + single)
    assert total(log, "busy") == 4 * 0.5 + 1 + 2 + 1
    assert total(log, "all-day entry") == 47 + 24
    assert set(texts(log)) == {"Weekly", "Moved", "Lunch, witha friend", "Away", "Birthday"}
    assert log.schema.zone == "Europe/Berlin"
    assert "Left out 1 event in the future." in log.notes


@pytest.mark.parametrize(
    "rule", ["FREQ=SECONDLY", "FREQ=DAILY;INTERVAL=0", "FREQ=SOMETIMES", "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"]
)
def test_an_unsound_rule_is_left_out_and_said(rule, tmp_path):
    log = read_log(saved(tmp_path, [*EVENTS, f"DTSTART:20240305T100000Z|RRULE:{rule}"]))
    assert total(log, "appointments") == 7
    assert "1 event with no sound start or rule" in " ".join(log.notes)


def test_a_missing_end_is_refused(tmp_path):
    with pytest.raises(InputError, match="do not pair up"):
        read_log(saved(tmp_path, [*EVENTS, "BEGIN:VEVENT"]))


def test_too_many_repeats_are_refused(tmp_path):
    with pytest.raises(InputError, match="500,000"):
        read_log(saved(tmp_path, [*EVENTS, "DTSTART:19000305T100000Z|RRULE:FREQ=HOURLY"]))
