"""One log, saved in many ways, reads the same."""

import gzip
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from logmark._core.errors import InputError, LogmarkWarning
from logmark.logs import ReadOptions, read_batches, read_log, read_table
from logmark.logs.formats import open_file
from logmark.logs.formats.tabular import parquet
from tests.logs import samples

FRAME = samples.wide()
LOG = read_log(FRAME)


def csv(frame=FRAME, **options):
    return frame.write_csv(**{"datetime_format": "%F %T"} | options)


def inserted(at, *lines):
    rows = csv().splitlines()
    return "\n".join([*rows[:at], *lines, *rows[at:]])


def joined(at, columns, between=""):
    return csv(FRAME[:at]) + between + csv(FRAME[at:].select(columns))


def element(row):
    return "<row " + " ".join(f'{name}="{value}"' for name, value in row.items()) + "/>\n"


def grouped(mark, **options):
    people = pl.Series("room_people", [f"{n:,}".replace(",", mark) for n in FRAME["room_people"]])
    return csv(FRAME.with_columns(people), **options)


def timed(**columns):
    return csv(FRAME.select(*(value.alias(name) for name, value in columns.items()), pl.exclude("time")))


TIME = pl.col("time").dt
TEXTS = {
    "semicolons": lambda: csv(separator=";"),
    "tabs": lambda: csv(separator="\t"),
    "bars": lambda: csv(separator="|"),
    "aligned": lambda: csv(separator="\t").replace("\tfalse", "\t\tfalse"),
    "spaces": lambda: csv(separator=" ").replace('"2024', "2024").replace(':00"', ":00"),
    "decimal comma": lambda: csv(separator=";", decimal_comma=True),
    "quoted decimal comma": lambda: csv(decimal_comma=True),
    "thousands commas": lambda: grouped(","),
    "thousands points": lambda: grouped(".", separator=";", decimal_comma=True),
    "thousands spaces": lambda: grouped("\u202f", separator=";", decimal_comma=True),
    "quotes": lambda: csv(quote_style="always"),
    "spaced quotes": lambda: csv(quote_style="always").replace(",", ", "),
    "spaced": lambda: csv().replace(",", ", "),
    "windows": lambda: "\ufeff" + csv(line_terminator="\r\n"),
    "old mac": lambda: csv(line_terminator="\r"),
    "trailing separator": lambda: csv(line_terminator=",\n"),
    "title": lambda: inserted(0, "Office log,,,,", "Exported,2024-05-01,,,", ",,,,"),
    "comments": lambda: inserted(0, "# logger 7, v2", "# exported; by hand", ""),
    "separator line": lambda: "sep=;\n" + csv(separator=";"),
    "group names": lambda: inserted(0, "when,room,room,other,other"),
    "units": lambda: inserted(1, "UTC,°C,n,bool,-"),
    "blank rows": lambda: inserted(700, "", "   ", ",,,,"),
    "blank first row": lambda: inserted(1, ""),
    "header again": lambda: inserted(700, csv().splitlines()[0]),
    "header in another order": lambda: joined(700, FRAME.columns[::-1]),
    "header in another order, soon": lambda: joined(20, FRAME.columns[::-1]),
    "two columns swapped": lambda: joined(700, ["time", "room_people", "room_temp", "door", "mode"], "\n"),
    "xml": lambda: "<log>" + "".join(element(row) for row in FRAME.to_dicts()) + "</log>",
    "half an emoji": lambda: json.dumps(
        [row | {"\ud83d": "\ud83d"} for row in FRAME.to_dicts()], default=str
    ),
    "total": lambda: csv() + "Total,7000,1800000,,\n",
    "fence": lambda: f"```csv\n{csv()}```\n",
    "row numbers": lambda: csv(FRAME.with_row_index("")),
    "short header": lambda: csv(FRAME.with_row_index("x")).removeprefix("x,"),
    "minus sign": lambda: csv().replace(",-", ",\u2212"),
    "brackets": lambda: re.sub(r",-([\d.]+)", r",(\1)", csv()),
    "units in cells": lambda: re.sub(r"(\.\d+),", r"\1 °C,", csv()),
    "spellings": lambda: (
        csv().replace("calm", "Calm", 3).replace("very busy", " very busy.", 2).replace("true", "TRUE")
    ),
    "yes and no": lambda: csv().replace("true", "Yes").replace("false", "no"),
    "reversed": lambda: csv(FRAME.reverse()),
    "shuffled": lambda: csv(FRAME.sample(fraction=1, shuffle=True, seed=0)),
    "every row twice": lambda: csv(pl.concat([FRAME, FRAME])),
    "stray times": lambda: inserted(
        9, "1970-01-01 00:00:00,1,2,true,calm", "2099-01-01 00:00:00,1,2,true,calm"
    ),
    "mixed dates": lambda: csv().replace("2024-03-05 ", "2024/03/05T").replace("2024-03-06", "6 Mar 2024"),
    "epoch": lambda: timed(ts=TIME.epoch("s")),
    "epoch ms": lambda: timed(x=TIME.epoch("ms")),
    "epoch ns": lambda: timed(time=TIME.epoch("ns")),
    "serial": lambda: timed(time=(TIME.epoch("s") / 86400 + 25569).round(5)),
    "two times": lambda: timed(time=pl.col("time"), epoch=TIME.epoch("s")),
    "date and clock": lambda: timed(date=TIME.to_string("%d/%m/%y"), time=TIME.to_string("%-I:%M %p")),
    "date, hour, minute": lambda: timed(date=TIME.date(), hour=TIME.hour(), minute=TIME.minute()),
    "parts": lambda: timed(
        Year=TIME.year(), Month=TIME.month(), Day=TIME.day(), Hour=TIME.hour(), Minute=TIME.minute()
    ),
    "json lines": lambda: FRAME.write_ndjson(),
    "json array": lambda: json.dumps(FRAME.to_dicts(), default=str, indent=1),
    "json by hand": lambda: "// log\n" + FRAME.write_ndjson().replace("}", ",}", 1),
    "json text": lambda: FRAME.cast(pl.String).write_ndjson(),
}
for pattern in [
    *("%FT%TZ", "%FT%T%.3f+05:30", "%F %T -0800", "%F %T UTC", "%d/%m/%Y %H:%M", "%-m/%-d/%y %-I:%M %p"),
    *(
        "%d.%m.%Y, %T",
        "%Y/%m/%d %T",
        "%-d %b %Y %T",
        "%B %-d, %Y at %I:%M%P",
        "%a %b %e %T %Y",
        "%Y%m%d%H%M",
        "%y/%m/%d %T",
    ),
    *(
        "%d/%b/%Y:%T +0100",
        "%F %T CEST+0200",
        "%F %T +0200 CEST",
        "%Y%m%dT%H%M%SZ",
        "%a, %d %b %Y %T GMT",
        "%F %T,%3f",
        "%d-%b-%y %H:%M",
        "%Y년 %-m월 %-d일 %H:%M",
    ),
]:
    TEXTS[pattern] = lambda pattern=pattern: timed(time=TIME.to_string(pattern))


@pytest.mark.parametrize("way", TEXTS)
def test_text(way, tmp_path):
    path = tmp_path / "log [1].csv"
    path.write_bytes(TEXTS[way]().encode())
    samples.assert_same(read_log(path), LOG)
    samples.assert_same(read_log(path, schema=LOG.schema), LOG)


@pytest.mark.parametrize("at", [3, 700])
@pytest.mark.parametrize("columns", [["time", "door"], ["time", "new", *FRAME.columns[1:]]])
def test_a_later_header_with_other_columns(at, columns, tmp_path, monkeypatch):
    monkeypatch.setattr(open_file, "FIRST_BLOCK", 20_000)
    parts = [
        FRAME[:at],
        FRAME[at:1200].with_columns(new=pl.col("room_temp") * 2).select(columns),
        FRAME[1200:],
    ]
    (tmp_path / "log").write_text("".join(map(csv, parts)))
    samples.assert_same(read_log(tmp_path / "log"), read_log(pl.concat(parts, how="diagonal")))


def workbook(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("About").write(0, 0, "A note")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Office log")
        FRAME.write_excel(book, sheet, position="B4", column_totals=["room_people"])


@pytest.mark.parametrize(
    "write",
    [
        FRAME.write_parquet,
        workbook,
        lambda path: FRAME.select(
            pl.col("time").dt.date().alias("day"), TIME.time(), pl.exclude("time")
        ).write_excel(path),
        lambda path: path.write_bytes(gzip.compress(csv().encode())),
    ],
)
def test_binary_formats(write, tmp_path):
    write(tmp_path / "log.dat")
    samples.assert_same(read_log(tmp_path / "log.dat"), LOG)


def test_frames():
    table = pd.DataFrame(FRAME.to_dict(as_series=False))
    for frame in (
        FRAME.lazy(),
        table,
        table.set_index("time"),
        table.convert_dtypes(),
        table.astype({"mode": "category"}),
    ):
        samples.assert_same(read_log(frame), LOG)
    local = read_log(table.assign(time=table.time.dt.tz_localize("Asia/Seoul")))
    samples.assert_same(local, LOG)
    assert local.schema.zone == "Asia/Seoul"


def test_reading_needs_no_heavy_library():
    script = """
import sys
sys.modules["pyarrow"] = None
from logmark.logs import LogStream, read_events, read_log
assert not {"pandas", "scipy", "sklearn", "numba"} & set(sys.modules)
import pandas as pd
times = pd.date_range("2024", periods=5, tz="UTC")
frame = pd.DataFrame({"a": list("xyxxy"), "b": [1, None, 3, 1, 9]}, times)
assert len(read_log(frame).schema.channels) == 2
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encodings(encoding, tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(csv().replace("calm", "café"), encoding)
    with pytest.raises(InputError, match="--encoding"):
        read_log(path)
    assert read_log(path, ReadOptions(encoding=encoding)).schema.channels[3].levels[0] == "café"


def table_of(text, tmp_path, **options):
    (tmp_path / "table.csv").write_bytes(text.encode())
    return read_table(tmp_path / "table.csv", **options).to_dict(as_series=False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\nNA,1\nNone,NA\nn/a,#DIV/0!\n", {"a": ["NA", "None", None], "b": [1, None, None]}),
        ("a,b\nyes,no\nno,no\n", {"a": ["yes", "no"], "b": ["no", "no"]}),
        ("a\nvery busy\ncalm day\n", {"a": ["very busy", "calm day"]}),
        ("zip,n\n01234,1\n98765,2\n", {"zip": ["01234", "98765"], "n": [1, 2]}),
        ("a;b\n1.934;0,5\n12;1,25\n", {"a": [1934, 12], "b": [0.5, 1.25]}),
        ("a;b\n1.934;0.5\n12;1.25\n", {"a": [1.934, 12], "b": [0.5, 1.25]}),
        ("a;b\n1,5;2,5\n3,5;4,5\n", {"a": [1.5, 3.5], "b": [2.5, 4.5]}),
        ("a,b\n1,x;y\n2,z;w\n", {"a": [1, 2], "b": ["x;y", "z;w"]}),
        ("1,2.5\n3,4.5\n", {"column 1": [1, 3], "column 2": [2.5, 4.5]}),
        ("0,1,2\n5,7,1\n6,2,2\n", {"0": [5, 6], "1": [7, 2], "2": [1, 2]}),
        ("a,a,^b$,*\n1,2,x,y\n", {"a": [1], "a 2": [2], "(^b$)": ["x"], "(*)": ["y"]}),
        ('a,b\n5" disk,1\nx,2\n7" disk,3\n', {"a": ['5" disk', "x", '7" disk'], "b": [1, 2, 3]}),
        ('a,b\n"one\ntwo",1\nx,2\n', {"a": ["one\ntwo", "x"], "b": [1, 2]}),
        ('a,b\n1,2\n3,"\n5,6\n', {"a": [1, 3, 5], "b": [2, None, 6]}),
        ("a,b,c\nx,,\ny,1,2\nz,3,4\n", {"a": ["x", "y", "z"], "b": [None, 1, 3], "c": [None, 2, 4]}),
        (
            "a,b\n2,x\n3,x\n4,x\n5more,x\n5more,y\n",
            {"a": ["2", "3", "4", "5more", "5more"], "b": list("xxxxy")},
        ),
        ('{"a": {"b": 1}, "c": "2"}\n{"a": {"b": 2.5}, "C": 3}\n', {"a.b": [1, 2.5], "c": [2, 3]}),
    ],
)
def test_cells(text, expected, tmp_path):
    assert table_of(text, tmp_path) == expected


def test_na_and_slips(tmp_path):
    assert table_of("a,b\n-999.0,?\n1.5,x\n", tmp_path, na=["-999", "?"]) == {
        "a": [None, 1.5],
        "b": [None, "x"],
    }
    with pytest.warns(LogmarkWarning, match="'about 4' is not a number"):
        assert table_of("a\n1\n2\n3\nabout 4\n", tmp_path) == {"a": [1, 2, 3, None]}
    with pytest.warns(LogmarkWarning, match="line 4: it has 3 fields"):
        assert table_of("a,b\n1,2\n3,4\n5,6,7\n8,9\n", tmp_path) == {"a": [1, 3, 8], "b": [2, 4, 9]}


@pytest.mark.parametrize("form", ["csv", "gzip", "jsonl", "parquet"])
def test_batches_keep_their_types_and_a_late_fraction(form, tmp_path, monkeypatch):
    monkeypatch.setattr(open_file, "FIRST_BLOCK", 2000)
    monkeypatch.setattr(open_file, "BLOCK", 2000)
    monkeypatch.setattr(parquet, "BATCH_ROWS", 200)
    numbers, words = [*range(999), 1.5], ["one,\ntwo"] * 500 + ["7"] * 500
    frame, path = pl.DataFrame({"n": numbers, "word": words}, strict=False), tmp_path / "table"
    if form == "parquet":
        frame.write_parquet(path)
    else:
        text = (frame.write_ndjson() if form == "jsonl" else frame.write_csv()).replace(".0", "").encode()
        path.write_bytes(gzip.compress(text) if form == "gzip" else text)
    batches = list(read_batches(path))
    assert len(batches) > 3
    assert pl.concat(batches).equals(frame)
    assert read_table(path).equals(frame)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (b"time,a\n", "no rows"),
        (b"PAR1 and no more", "damaged"),
        (b"PK\x03\x04 and no more", "damaged"),
        (gzip.compress(csv().encode())[:500], "damaged"),
        (np.random.default_rng(0).bytes(5000), "--encoding"),
        (b"[{", "not valid JSON"),
        (b'[{"n":' + b"9" * 5000 + b"}]", "not valid JSON"),
    ],
    ids=range(9),
)
def test_bad_files(content, cause, tmp_path):
    (tmp_path / "bad.csv").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.csv.*{cause}"):
        read_log(tmp_path / "bad.csv")


def test_absent_file_and_sheet(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / "none.csv")
    workbook(tmp_path / "log.xlsx")
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read_table(tmp_path / "log.xlsx", sheet="Dat")
