"""Made-up files of a Fitbit archive."""

import json
from datetime import datetime, timedelta

import numpy as np
import pytest

from logmark.logs import ReadOptions, read_log
from tests.logs.exports.checks import by_step, channel, total

START = datetime(2024, 1, 2)


def series(folder, name, values, seconds=60):
    times = (START + timedelta(seconds=seconds * at) for at in range(len(values)))
    rows = [
        {"dateTime": f"{time:%m/%d/%y %H:%M:%S}", "value": value}
        for time, value in zip(times, values, strict=True)
    ]
    (path := folder / f"{name}-2024-01-02.json").write_text(json.dumps(rows, indent=2))
    return path


def test_an_archives_files_share_one_clock(tmp_path):
    counts = [at % 70 for at in range(3000)]
    stages = [("01:00", "wake", 1800), ("01:30", "light", 5400), ("03:00", "deep", 3600)]
    data = [
        {"dateTime": f"2024-01-03T{at}:00.000", "level": level, "seconds": lasts}
        for at, level, lasts in stages
    ]
    wakes = [{"dateTime": "2024-01-03T02:58:30.000", "level": "wake", "seconds": 180}]
    night = {"logId": 1, "dateOfSleep": "2024-01-03", "levels": {"data": data, "shortData": wakes}}
    (tmp_path / "sleep.json").write_text(json.dumps([night]))
    paths = [
        series(tmp_path, "steps", [str(count) for count in counts]),
        series(tmp_path, "distance", [str(75 * count) for count in counts]),
        series(tmp_path, "heart_rate", [{"bpm": 60 + at // 360, "confidence": 2} for at in range(720)], 10),
        series(tmp_path, "resting_heart_rate", [{"value": bpm} for bpm in (0, 55.5, 57, 0, 0)], 86_400),
        tmp_path / "sleep.json",
    ]
    log = read_log(paths, ReadOptions(tz="Asia/Tokyo"))
    assert total(log, "steps") == sum(counts)
    assert total(log, "distance on foot") == pytest.approx(sum(counts) * 0.00075)
    assert by_step(log, "heart rate") == {START.replace(hour=9): 60, START.replace(hour=10): 61}
    assert by_step(log, "deep sleep") == {datetime(2024, 1, 3, 3): 0.975}
    assert [total(log, name) for name in ("asleep", "in bed", "resting heart rate")] == [2.45, 3, 112.5]


def test_an_unreadable_count_leaves_its_hour_missing(tmp_path):
    log = read_log(series(tmp_path, "steps", ["1O" if at == 70 else str(at % 2) for at in range(180)]))
    np.testing.assert_array_equal(channel(log, "steps"), [30, np.nan, 30])
    assert any("1 value of 'steps'" in note for note in log.notes)
