import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import logmark
from logmark._core.errors import InputError
from logmark.landmarks.explain.context import caption, texts_of
from logmark.landmarks.explain.public_holidays import holidays_in_zone, holidays_of, with_holidays
from logmark.landmarks.explain.towns import towns_near
from logmark.landmarks.results import Moment
from logmark.logs.timeline import DAY, HOUR, Timeline

START = datetime(2024, 6, 1)


def told(rows, start, end):
    """Rows of start, end, text and signal in a log of 100 days. Times are in hours."""
    rows = [(int(a * HOUR), int(b * HOUR), *rest) for a, b, *rest in sorted(rows)]
    context = pl.DataFrame(rows, ["start", "end", "text", "signal"], orient="row")
    clock = np.arange(2400) * HOUR
    timeline = Timeline(None, HOUR, 0, clock, clock >= 0, (), np.empty((0, 2400)), context)
    return texts_of(timeline, [(start * HOUR, end * HOUR)])[0]


def test_what_happens_daily_is_not_told():
    rows = [(24 * day + 9, 24 * day + 10, "Stand-up", "title") for day in range(100)]
    assert told([*rows, (249, 250, "Audit", "title")], 249, 250) == ["Audit"]


def test_one_calendar_entry_is_not_crowded_out_by_many_plays():
    rows = [(240 + n / 20, 240 + n / 20, f"Song {n}", "title") for n in range(200)]
    rows += [(240 + n / 20, 240 + n / 20, "AB"[n % 2], "artist") for n in range(200)]
    assert told([*rows, (241, 243, "Party", "event")], 240, 252) == ["Party", "A", "B"]


def test_a_rare_message_is_told_among_routine_ones():
    rows = [(n / 10, n / 10, "ok", "message") for n in range(24_000)]
    assert told([*rows, (500.5, 500.5, "disk full", "message")], 500, 502) == ["disk full"]


def test_a_long_episode_takes_only_text_that_runs_through_it():
    rows = [(200, 800, "Leave", "event"), (300, 301, "Haircut", "note"), (900, 901, "Later", "note")]
    assert told(rows, 240, 780) == ["Leave"]
    assert told(rows, 1000, 1010) == []


def test_a_caption_is_short_and_hides_coordinates_and_the_home_town():
    texts = ["53.79648, -1.54785", "LEEDS 10k\nrace", "Leeds", "x" * 500, "Run", "more"]
    assert caption(texts, ["Leeds"]) == f"… 10k race; {'x' * 79}…; Run"


def test_a_city_is_named_rather_than_its_ward_and_the_sea_has_no_town():
    assert towns_near(np.array([48.84, 2.30]))[0] == "Paris"
    assert towns_near(np.array([30.0, -40.0])) == []


def test_a_trip_is_named_by_its_town_and_an_outing_at_home_is_not():
    degrees = np.tile([53.80, -1.55], (24 * 60, 1))
    degrees[500:560], degrees[1000:1030] = (38.72, -9.14), (53.83, -1.50)
    times = [START + timedelta(hours=n) for n in range(len(degrees))]
    found = logmark.find(pl.DataFrame({"time": times, "lat": degrees[:, 0], "lon": degrees[:, 1]}), top=5)
    assert {moment.context for moment in found.moments} == {"Lisbon", ""}


@pytest.mark.parametrize(
    ("zone", "start", "hours", "name"),
    [
        ("US/Eastern", datetime(2024, 7, 4, 10), 2, "Independence Day"),
        ("Europe/Berlin", datetime(2024, 10, 2), 72, "German Unity Day"),
        ("Europe/Oslo", datetime(2024, 10, 3), 24, ""),
        ("America/New_York", datetime(2024, 7, 3), 25, ""),
        ("America/New_York", datetime(2024, 6, 1), 2000, ""),
        ("UTC", datetime(2024, 12, 25), 24, ""),
    ],
)
def test_the_zone_tells_the_holiday(zone, start, hours, name):
    start = (start - datetime(1970, 1, 1)).days * DAY + start.hour * HOUR
    moment = Moment(None, start, start + hours * HOUR, start, 1, True, [], {}, {})
    assert with_holidays(moment, holidays_in_zone(zone)).context == name


@pytest.mark.parametrize("country", ["XX", "DE-ZZ", "", "utils"])
def test_an_unknown_country_is_refused(country):
    with pytest.raises(InputError, match="--country"):
        holidays_of(country)


def test_context_reaches_the_outputs_never_ranks_and_can_be_left_out(tmp_path):
    random = np.random.default_rng(0)
    plays = [(24 * 60 * d + random.integers(480, 1320), "Usual") for d in range(60) for _ in range(12)]
    plays += [(24 * 60 * 33 + 420 + 4 * n, "Zither Club") for n in range(200)]
    rows = [
        {"endTime": str(START + timedelta(minutes=int(at)))[:16], "artistName": who, "msPlayed": 200_000}
        for at, who in sorted(plays)
    ]
    (log := tmp_path / "plays.json").write_text(json.dumps(rows))
    full = logmark.find(log, country="us", out=tmp_path / "full")
    bare = logmark.find(log, country="us", redact=True, out=tmp_path / "bare")
    for table in (
        pl.read_csv(tmp_path / "full/landmarks.csv"),
        pl.read_parquet(tmp_path / "full/episodes.parquet"),
    ):
        assert table["context"][0] == "Independence Day; Zither Club"
    assert full.landmarks.columns[-1] == "context"
    assert full.landmarks.drop("context").equals(bare.landmarks.drop("context"))
    assert not any(moment.context for moment in bare.moments + bare.untaught)
    assert "--country us --redact --out" in bare.command
