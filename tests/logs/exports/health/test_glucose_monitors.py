"""Made-up files of LibreView and Dexcom Clarity."""

from datetime import datetime, timedelta

import numpy as np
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


def test_dexcom_in_german(tmp_path):
    header = (
        "Index;Zeitstempel (JJJJ-MM-TTThh:mm:ss);Ereignisart;Unterart;Info;Gerät;ID;Glukosewert (mg/dL);"
        "Insulinwert (E);Kohlenh.-Wert (Gramm);Dauer (hh:mm:ss);Transmitter-ID"
    )
    cells = [f"EGV;;;;;{level};;;;" for level in [*LEVELS, "Niedrig"]] + ["Insulin;Lang wirkend;;;;;7,5;;;"]
    rows = [
        f"1;{START + timedelta(minutes=5 * at):%Y-%m-%dT%H:%M:%S};{rest}" for at, rest in enumerate(cells)
    ]
    (path := tmp_path / "c.csv").write_text(
        "\n".join([header, "1;;Vorname;;A;;;;;;;", *rows, rows[-1]]), "utf-8"
    )
    log = read_log(path)
    assert channel(log, "glucose")[:401].tolist() == [*LEVELS, 40]
    assert {each.name for each in log.schema.channels} == {"glucose", "long-acting insulin"}


def test_libre_in_any_language(tmp_path):
    header = "Gerät,Nummer,Zeit,Typ,Verlauf mmol/L,Scan mmol/L,a,Insulin,b,Gramm,c,d,e,f,g mmol/L,h mmol/L,i"
    rows = [
        f'FreeStyle,A1,{START + timedelta(minutes=15 * at):%d-%m-%Y %H:%M},0,"{level // 10},{level % 10}",,,'
        f"{4 if at % 100 == 0 else ''},,,,,,,,,"
        for at, level in enumerate(LEVELS)
    ]
    (path := tmp_path / "l.csv").write_text("\n".join(["Glukose-Werte,Erstellt am", header, *rows]), "utf-8")
    log = read_log(path)
    assert [total(log, "glucose"), total(log, "rapid insulin")] == pytest.approx([sum(LEVELS) / 10, 16])
    assert [each.unit for each in log.schema.channels] == ["mmol/L", "units"]


def test_an_unreadable_number_is_missing_and_told(tmp_path):
    path = libre(tmp_path / "libre.csv")
    path.write_text(path.read_text().replace("4,,,2,", "4,,,2..5,").replace(",0,97,", ",0,9?,"))
    log = read_log(path)
    assert np.isnan(channel(log, "rapid insulin")[4])
    assert (
        "1 value of 'rapid insulin' read as missing: that of 2024-02-01 01:04 is not a number." in log.notes
    )
    assert any(note.startswith("10 values of 'glucose'") for note in log.notes)


def test_columns_may_be_in_any_order(tmp_path):
    path = dexcom(tmp_path / "clarity.csv")
    path.write_text("\n".join(",".join(line.split(",")[::-1]) for line in path.read_text().splitlines()))
    assert channel(read_log(path), "glucose").tolist() == [*LEVELS, 40, 400]


def test_naming_a_column_reads_it_as_a_plain_table(tmp_path):
    log = read_log(libre(tmp_path / "libre.csv"), ReadOptions(time="Device Timestamp"))
    assert not log.schema.sources[0].table
