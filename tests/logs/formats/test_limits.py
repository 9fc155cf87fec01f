import gzip
import json
import sys
import zipfile

import pytest
import xlsxwriter

from logmark._core.errors import LimitError
from logmark.logs import LogStream, read_log, read_table
from logmark.logs.formats import limits
from tests.logs import samples

DEEP = '{"n":1,"x":' + '{"a":' * 500 + "1" + "}" * 501


def test_a_stream_skips_a_deep_line():
    lines = samples.wide(50).write_ndjson().splitlines()
    stream = LogStream(read_log(samples.wide(50)).schema)
    assert samples.run(stream, [*lines[:9], DEEP, *lines[9:]])[1] == [
        "Skipped line 10: its fields are nested over 64 deep, which is the limit."
    ]


# A list is kept as text as deep as Python can follow it, which was about 1,000 levels before 3.12.
LIST_DEPTHS = range(850, 1000) if sys.version_info < (3, 12) else [200_000] * 3
RECORDS = [{"n": 1, f"field {at}": 1} for at in range(8000)]
TEXTS = {
    "lines": "\n".join(map(json.dumps, RECORDS)),
    "one wide line": (json.dumps(dict.fromkeys(map(str, range(21_000)), 1)) + "\n") * 2,
    "deep lines": f"{DEEP}\n" * 3,
    "deep document": f"[{DEEP}]",
    "deep lists": "".join('{"a":' + "[" * n + "]" * n + "}\n" for n in LIST_DEPTHS),
    "document": json.dumps(RECORDS),
    "wide xml": '<?xml version="1.0"?><a>' + "".join(f'<b c{at}="1"/>' for at in range(8000)) + "</a>",
    "deep xml": '<?xml version="1.0"?>' + "<a>" * 5000 + "1" + "</a>" * 5000,
}


@pytest.mark.parametrize("name", TEXTS)
def test_wide_or_deep_records_are_refused(name, tmp_path):
    (tmp_path / "log").write_text(TEXTS[name])
    with pytest.raises(LimitError, match=r"different fields|nested over 64"):
        read_table(tmp_path / "log")


@pytest.mark.parametrize("value", [1, None])
def test_a_far_cell_is_refused_unless_it_has_only_a_style(value, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", 1, 2])
        sheet.write("XFD20000", value, book.add_format({"bold": True}))
    if value:
        with pytest.raises(LimitError, match="column XFD and row 20000"):
            read_table(tmp_path / "log.xlsx")
    else:
        assert read_table(tmp_path / "log.xlsx")["x"].to_list() == [1, 2]


@pytest.mark.parametrize("name", ["log.gz", "log.zip"])
def test_an_archive_that_expands_hugely_is_refused(name, tmp_path, monkeypatch):
    text = b"x\n" + b"1.5\n" * 600_000
    (tmp_path / "log.gz").write_bytes(gzip.compress(text))
    with zipfile.ZipFile(tmp_path / "log.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("log.csv", text)
    assert len(read_table(tmp_path / name)) == 600_000
    monkeypatch.setattr(limits, "ANY_EXPANSION", 1 << 20)
    with pytest.raises(LimitError, match="unzip it first"):
        read_table(tmp_path / name)
