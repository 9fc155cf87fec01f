"""Made-up lists of activities from Garmin Connect."""

from datetime import datetime

import numpy as np
import pytest

from logmark.logs import read_log
from logmark.logs.timeline import DAY
from tests.logs.exports.checks import by_step, channel, texts, total

ENGLISH = "Activity Type,Date,Favorite,Title,Distance,Calories,Time,Avg HR,Max HR,Training Stress Score®"
GERMAN = "Aktivitätstyp,Datum,Favorit,Titel,Distanz,Kalorien,Zeit,Ø Herzfrequenz,Max,Training Stress Score®"
ROWS = """
Running,2023-03-20 09:00:00,true,"Long run","30.25","2,100","03:00:00","150","170","0.0"
Pool Swim,2023-03-04 18:00:00,false,"Swim","1,500","300","00:30:00","--","--","0.0"
Running,2023-03-04 07:00:00,false,"Short run","1.50","100","00:08:30.0","140","160","0.0"
Yoga,2023-01-02 07:00:00,false,"","--","50","45:00","0","0","0.0"
"""


@pytest.mark.parametrize(
    "text",
    [ENGLISH + ROWS, GERMAN + ROWS.replace("30.25", "30,25").replace("2,1", "2.1").replace("1,5", "1.5")],
)
def test_activities_add_up_by_the_day(tmp_path, text):
    (tmp_path / "Activities.csv").write_text(text, encoding="utf-8")
    log = read_log(tmp_path / "Activities.csv")
    assert log.schema.step == DAY
    assert by_step(log, "running distance") == {datetime(2023, 3, 4): 1.5, datetime(2023, 3, 20): 30.25}
    names = ("pool swim distance", "exercise", "exercise energy", "exercise heart rate")
    assert [total(log, name) for name in names] == [1500, 263.5, 2550, 290]
    assert channel(log, "exercise")[30] == 0
    assert texts(log) == ["Yoga", "Short run", "Swim", "Long run"]


def test_an_unreadable_distance_is_no_day_of_rest(tmp_path):
    (tmp_path / "Activities.csv").write_text(ENGLISH + ROWS.replace("30.25", "3o.25"), encoding="utf-8")
    log = read_log(tmp_path / "Activities.csv")
    assert np.isnan(channel(log, "running distance")[-1])
    assert [note for note in log.notes if "not a number" in note] == [
        "1 value of 'running distance' read as missing: that of 2023-03-20 09:00 is not a number."
    ]


def test_a_title_that_names_the_home_town_gives_way_to_the_sport(tmp_path):
    titles = ["Lund Running", "Lund Running", "Porto Running", "Lund - Intervals", "Lund Running"]
    rows = [
        f"Running,2023-03-0{n} 09:00:00,false,{title},{n},1,30:00,1,1,0" for n, title in enumerate(titles, 1)
    ]
    (tmp_path / "Activities.csv").write_text("\n".join([ENGLISH, *rows]), encoding="utf-8")
    assert set(texts(read_log(tmp_path / "Activities.csv"))) == {"Running", "Porto Running"}


def test_a_plain_table_padded_with_spaces_is_not_taken_for_a_list(tmp_path):
    rows = [
        ["date", *"abcdefghij"],
        *([f"2023-01-{day}", *[str(day * day % 23)] * 10] for day in range(10, 30)),
    ]
    (tmp_path / "padded.csv").write_text("\n".join("   ,   ".join(row) for row in rows))
    assert not read_log(tmp_path / "padded.csv").schema.sources[0].table


def test_what_is_measured_only_in_activities_is_occasional(tmp_path):
    (tmp_path / "Activities.csv").write_text(ENGLISH + ROWS, encoding="utf-8")
    channels = read_log(tmp_path / "Activities.csv").schema.channels
    names = {channel.name for channel in channels if channel.occasional}
    assert names == {"exercise energy", "exercise heart rate", "highest heart rate"}
