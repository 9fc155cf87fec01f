"""Made-up files of LibreView and Dexcom Clarity."""

from datetime import datetime, timedelta

import pytest

from logmark.logs import ReadOptions, read_log
from logmark.logs.timeline import MINUTE
from tests.logs.exports.checks import by_step, channel, texts, total

START = datetime(2024, 2, 1)
LEVELS = [90 + at * 7 % 40 for at in range(400)]


def libre(path, clock="%m-%d-%Y %I:%M %p", unit="mg/dL", spell=str):
    def row(minute, rest):
        return f"FreeStyle LibreLink,A1,{(START + timedelta(minutes=minute)).strftime(clock)},{rest}"

    rows = [row(15 * at, f"0,{spell(level)},,,,") for at, level in enumerate(LEVELS)]
    rows += [row(61, "1,,300,,,"), row(62, "4,,,4,,"), row(64, "4,,,2,,"), row(2000, "5,,,,45,")]
    rows += [row(2001, '6,,,,,"Pizza,\nlarge"')]
    header = (
        f"Device,Serial Number,Device Timestamp,Record Type,Historic Glucose {unit},Scan Glucose {unit},"
        "Rapid-Acting Insulin (units),Carbohydrates (grams),Notes"
    )
    path.write_text("\n".join(["Patient report,Generated on,03-01-2024", "A Name,01-01-1970", header, *rows]))
    return path


def test_libre_has_the_history_the_doses_and_the_notes(tmp_path):
    log = read_log(libre(tmp_path / "libre.csv"))
    assert log.schema.step == 15 * MINUTE
    assert channel(log, "glucose").tolist() == LEVELS
    assert by_step(log, "rapid insulin") == {START + timedelta(hours=1): 6}
    assert total(log, "carbohydrates") == 45
    assert [text.split() for text in texts(log)] == [["Pizza,", "large"]]


def test_libre_with_the_day_first_and_decimal_commas(tmp_path):
    log = read_log(libre(tmp_path / "l.csv", "%d-%m-%Y %H:%M", "mmol/L", lambda x: f'"{x // 10},{x % 10}"'))
    assert total(log, "glucose") == pytest.approx(sum(LEVELS) / 10)
    assert min(by_step(log, "glucose")) == START
    assert log.schema.channels[0].unit == "mmol/L"


def dexcom(path, separator=","):
    def row(minute, rest):
        return f"1,{START + timedelta(minutes=minute):%Y-%m-%dT%H:%M:%S},{rest}"

    rows = [
        "Index,Timestamp (YYYY-MM-DDThh:mm:ss),Event Type,Event Subtype,Patient Info,Glucose Value (mg/dL),"
        "Insulin Value (u),Carb Value (grams),Duration (hh:mm:ss)",
        "1,,FirstName,,Name,,,,",
        "2,,Alert,High,,250,,,",
        *(row(5 * at, f"EGV,,,{level},,,") for at, level in enumerate([*LEVELS, "Low", "High"])),
        row(31, "Calibration,,,200,,,"),
        row(931, "Calibration,,,100,,,"),
        row(32, "Insulin,Fast-Acting,,,3.5,,"),
        row(900, "Insulin,Long-Acting,,,12,,"),
        row(901, "Exercise,Light,,,,,00:30:00"),
    ]
    path.write_text("\n".join(rows).replace(",", separator))
    return path


@pytest.mark.parametrize("separator", ",;\t")
def test_dexcom_keeps_values_beyond_the_sensors_range(tmp_path, separator):
    log = read_log(dexcom(tmp_path / "clarity.csv", separator))
    assert channel(log, "glucose").tolist() == [*LEVELS, 40, 400]
    names = ("finger-prick glucose", "rapid insulin", "long-acting insulin", "exercise")
    assert [total(log, name) for name in names] == [300, 3.5, 12, 30]


def test_columns_may_be_in_any_order(tmp_path):
    path = dexcom(tmp_path / "clarity.csv")
    path.write_text("\n".join(",".join(line.split(",")[::-1]) for line in path.read_text().splitlines()))
    assert channel(read_log(path), "glucose").tolist() == [*LEVELS, 40, 400]


def test_naming_a_column_reads_it_as_a_plain_table(tmp_path):
    log = read_log(libre(tmp_path / "libre.csv"), ReadOptions(time="Device Timestamp"))
    assert not log.schema.sources[0].table
