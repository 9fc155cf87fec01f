"""Made-up trends of an Oura ring."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from logmark.logs import read_log
from tests.logs.exports.checks import by_step, channel, total

DAYS = [datetime(2022, 1, 1) + timedelta(at) for at in range(40)]


def test_a_night_has_the_exports_date_and_a_day_without_one_stays(tmp_path):
    rows = ["date,Sleep Score,Total Sleep Duration,Bedtime Start,Bedtime End,Steps,Restfulness Score,Coffee"]
    for at, day in enumerate(DAYS):
        bed, up = (f"{day + timedelta(hours=hours + at % 3):%FT%T}+02:00" for hours in (-1, 7))
        night = "None,None,None,None" if at == 5 else f"{70 + at % 9},{25200 + 900 * (at % 2)},{bed},{up}"
        rows.append(f"{day:%F},{night},{'None' if at == 9 else 7000 + at},{60 + at % 7},{at % 5 / 2}")
    (tmp_path / "oura.csv").write_text("\n".join(rows))
    log = read_log(tmp_path / "oura.csv")
    names = {each.name for each in log.schema.channels}
    assert names == {"sleep score", "sleep", "bedtime", "wake time", "steps", "Coffee"}
    assert by_step(log, "steps") == {day: 7000 + at for at, day in enumerate(DAYS) if at != 9}
    assert np.isnan([channel(log, "steps")[9], channel(log, "sleep")[5]]).all()
    assert channel(log, "bedtime")[:3].tolist() == [23, 24, 25]
    assert total(log, "sleep") == pytest.approx(39 * 7 + 19 / 4)


def test_the_account_export_gives_each_days_longest_sleep_and_its_scores(tmp_path):
    tables = {
        "sleepmodel": ["day;bedtime_start;total_sleep_duration;average_hrv;period"],
        "dailysleep": ["contributors;day;score;timestamp"],
        "dailyactivity": ["contributors;day;score;steps;timestamp"],
    }
    for at, day in enumerate(DAYS):
        for hours, seconds in ((14, 900), (at % 2 - 1, 25200 + 900 * (at % 2))):
            start = day + timedelta(hours=hours)
            tables["sleepmodel"].append(f"{day:%F};{start:%FT%T}.000+02:00;{seconds};{40 + at};{at % 3}")
        tables["dailysleep"].append(f"{{}};{day:%F};{70 + at % 2};{day:%FT%T}")
        tables["dailyactivity"].append(f"{{}};{day:%F};{80 + at % 2};{7000 + at};{day:%FT%T}")
    for name, rows in tables.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(rows))
    log = read_log(sorted(tmp_path.iterdir()))
    totals = {"sleep": 285, "bedtime": 940, "sleep score": 2820, "activity score": 3220, "steps": 280_780}
    assert {name: total(log, name) for name in totals} == pytest.approx(totals)
    assert len(log.schema.channels) == 6


@pytest.mark.parametrize("unit", [1, 60])
def test_activity_is_in_minutes_in_older_trends_and_seconds_in_newer(unit, tmp_path):
    rows = ["date,Activity Burn,Activity Score,Inactive Time,High Activity Time"]
    rows += [f"{d:%F},{300 + n},{70 + n % 9},{(690 + n) * unit},{n % 3 * unit}" for n, d in enumerate(DAYS)]
    (tmp_path / "oura.csv").write_text("\n".join(rows))
    log = read_log(tmp_path / "oura.csv")
    assert (channel(log, "inactive time")[0], total(log, "hard activity")) == (11.5, 39)


def test_a_nap_or_a_deleted_sleep_is_no_night(tmp_path):
    kinds = {3: "late_nap", 4: "deleted", 5: "rest", 6: "sleep"}
    rows = ["day;bedtime_start;total_sleep_duration;average_hrv;type"]
    rows += [
        f"{d:%F};{d:%FT%T};{25200 + n};{40 + n};{kinds.get(n, 'long_sleep')}" for n, d in enumerate(DAYS)
    ]
    (tmp_path / "sleepmodel.csv").write_text("\n".join(rows))
    assert np.flatnonzero(np.isnan(channel(read_log(tmp_path / "sleepmodel.csv"), "sleep"))).tolist() == [
        *kinds
    ]
