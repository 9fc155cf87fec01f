import json
from datetime import datetime, timedelta

import numpy as np
import pytest

from logmark.logs import read_log
from tests.logs.exports.checks import by_step, channel, texts, total

HOME, CASTLE = (48.0, 2.0), (48.9, 2.0)
START = datetime(2024, 4, 1)
# Each day: hours, and a place or a journey's metres.
DAY = [(0, 9, HOME), (9, 10, 101_000), (10, 15, CASTLE), (15, 16.5, 103_500), (16.5, 24, HOME)]
SEGMENTS = [(24 * day + start, 24 * day + end, what) for day in range(3) for start, end, what in DAY]


def at(hours, zone="Z"):
    return (START + timedelta(hours=hours)).isoformat(timespec="milliseconds") + zone


def e7(place):
    return {"latitudeE7": int(place[0] * 1e7), "longitudeE7": int(place[1] * 1e7)}


def takeout(old=False):
    def span(start, end):
        if old:
            return {
                f"{n}TimestampMs": str(int(1711929600e3 + t * 3600e3))
                for n, t in (("start", start), ("end", end))
            }
        return {"startTimestamp": at(start), "endTimestamp": at(end)}

    names = {HOME: {"name": "Rose Cottage", "semanticType": "TYPE_HOME"}, CASTLE: {"name": "Castle"}}
    items = [
        {"placeVisit": {"location": e7(what) | names[what], "duration": span(start, end)}}
        if what in names
        else {"activitySegment": {"duration": span(start, end), "distance": what, "activityType": "IN_TRAIN"}}
        for start, end, what in SEGMENTS
    ]
    return {"timelineObjects": items}


def android():
    """Written in a zone two hours east of where it was lived."""
    items = [
        {"startTime": at(start + 2, "+03:00"), "endTime": at(end + 2, "+03:00")}
        | {"startTimeTimezoneUtcOffsetMinutes": 60}
        | (
            {"visit": {"topCandidate": {"placeLocation": {"latLng": f"{what[0]}°, {what[1]}°"}}}}
            if isinstance(what, tuple)
            else {"activity": {"distanceMeters": what, "topCandidate": {"type": "IN_TRAIN"}}}
        )
        for start, end, what in SEGMENTS
    ]
    return {"semanticSegments": items, "rawSignals": [{"wifiScan": {}}], "userLocationProfile": {}}


def iphone():
    items = [
        {"endTime": at(end, "-04:30"), "startTime": at(start, "-04:30")}
        | (
            {"visit": {"hierarchyLevel": "0", "topCandidate": {"placeLocation": f"geo:{what[0]},{what[1]}"}}}
            if isinstance(what, tuple)
            else {"activity": {"distanceMeters": f"{what}.0", "topCandidate": {"type": "in train"}}}
        )
        for start, end, what in SEGMENTS
    ]
    path = [{"point": "geo:48.45,2.0", "durationMinutesOffsetFromStartTime": n} for n in ("5", "120")]
    return [*items, {"startTime": at(12), "endTime": at(14.5), "timelinePath": path}]


def saved(tmp_path, document, name="export.json"):
    (tmp_path / name).write_text(json.dumps(document, indent=2))
    return tmp_path / name


@pytest.mark.parametrize("document", [takeout(), takeout(old=True), android(), iphone()])
def test_visits_and_journeys_match_the_file(document, tmp_path):
    log = read_log(saved(tmp_path, document))
    assert total(log, "distance travelled") == pytest.approx(3 * 204.5)
    assert total(log, "travel by public transport") / 4 == pytest.approx(3 * 2.5)
    far = [time for time, km in by_step(log, "distance from usual place").items() if km > 99]
    assert (far[0], far[19]) == (START.replace(hour=10), START.replace(hour=14, minute=45))
    assert 36 <= np.sum(channel(log, "place")[:40] == 0) <= 37
    assert set(texts(log)) <= {"Castle"}


def test_a_point_on_the_way_counts_and_one_within_a_visit_does_not(tmp_path):
    distances = by_step(read_log(saved(tmp_path, iphone())), "distance from usual place")
    assert next(iter(distances.items())) == (START.replace(hour=9, minute=30), pytest.approx(50, abs=0.1))


def test_a_street_address_is_no_name(tmp_path):
    document = takeout()
    document["timelineObjects"][2]["placeVisit"]["location"] |= {"name": "3 Rue X", "address": "3 Rue X, Y"}
    assert texts(read_log(saved(tmp_path, document))) == ["Castle"] * 2


def records(hours):
    rows = [
        e7((-33.9 + 0.01 * (n % 24), 18.4)) | {"accuracy": 20, "deviceTag": 1, "timestamp": at(n / 4)}
        for n in range(4 * hours)
    ]
    rows[5] |= {"latitudeE7": rows[5]["latitudeE7"] + 2**32, "activity": [{"timestamp": at(-999)}]}
    rows[7] |= {"accuracy": 2500, "latitudeE7": -340_000_000}
    tablet = [e7((-33.0, 18.4)) | {"deviceTag": 2, "timestamp": at(n / 8)} for n in range(8 * hours)]
    return {"locations": rows + tablet}


def test_records_follow_the_device_that_travels_without_vague_fixes(tmp_path):
    log = read_log(saved(tmp_path, records(48)))
    assert log.notes[0].startswith("Read 191 rows")
    distance = channel(log, "distance from usual place")
    assert np.flatnonzero(np.isnan(distance)).tolist() == [7]
    assert np.nanmax(distance) < 26


def test_visits_replace_the_records_of_their_time(tmp_path):
    log = read_log([saved(tmp_path, records(70), "Records.json"), saved(tmp_path, takeout())])
    assert np.nanmax(channel(log, "distance from usual place")) == pytest.approx(100, abs=0.1)


def test_a_journey_in_both_takeout_and_the_phones_timeline_counts_once(tmp_path):
    phone = android()
    for segment in phone["semanticSegments"]:
        if "activity" in segment:
            segment["activity"]["distanceMeters"] += 0.25
    log = read_log([saved(tmp_path, takeout()), saved(tmp_path, phone, "Timeline.json")])
    assert total(log, "distance travelled") == pytest.approx(3 * 204.5, abs=0.01)
    assert set(texts(log)) == {"Castle"}
