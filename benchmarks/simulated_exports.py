"""Simulated exports and folders. Each writer fills a folder with `scale` times a usual amount."""

import json
import sqlite3
import struct
import zipfile
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

START, DAY = 1_420_070_400, 86_400  # 2015
Writer = Callable[[Path, int], None]


def rows(count: int, seconds: int, jitter: bool = False) -> pl.DataFrame:
    """`at` counts, `epoch` and `time` tell the time, and `n` is a number under 100."""
    random, at = np.random.default_rng(0), np.arange(count)
    epoch = START + seconds * at + jitter * random.integers(seconds, size=count)
    frame = pl.DataFrame({"at": at, "epoch": epoch, "n": random.integers(100, size=count)})
    return frame.with_columns(time=pl.from_epoch("epoch"))


def clock(pattern: str, later: int = 0) -> pl.Expr:
    return pl.from_epoch(pl.col("epoch") + later).dt.strftime(pattern)


def write(path: Path, frame: pl.DataFrame, line: str, *cells, head="", tail="", between="\n") -> None:
    """A line for each row, with a cell in place of each "@"."""
    cells = [pl.col(cell) if isinstance(cell, str) else cell for cell in cells]
    first, *rest = map(pl.lit, line.split("@"))
    parts = [part for pair in zip(cells, rest, strict=True) for part in pair]
    path.write_text(head + frame.select(pl.concat_str(first, *parts).str.join(between)).item() + tail)


def listed(key: str = "") -> dict[str, str]:
    return {"head": f'{{"{key}": [' if key else "[", "tail": "]}" if key else "]", "between": ",\n"}


def fitbit(folder: Path, scale: int) -> None:
    line = '{"dateTime": "@", "value": {"bpm": @, "confidence": 2}}'
    for at, day in enumerate(rows(10 * scale * DAY // 10, 10).iter_slices(DAY // 10)):
        write(folder / f"heart_rate-{at}.json", day, line, clock("%m/%d/%y %T"), pl.col("n") + 50, **listed())


def records(folder: Path, scale: int) -> None:
    line = '{"latitudeE7": @, "longitudeE7": 20000000, "accuracy": 20, "deviceTag": 1, "timestamp": "@"}'
    north = 480_000_000 + pl.col("time").dt.hour().cast(pl.Int64) // 8 * 200_000 + pl.col("n")
    frame = rows(30_000 * scale, 180, jitter=True)
    write(folder / "Records.json", frame, line, north, clock("%FT%TZ"), **listed("locations"))


def timeline(folder: Path, scale: int) -> None:
    line = '{"startTime": "@", "endTime": "@", '
    line += '"visit": {"topCandidate": {"placeLocation": {"latLng": "48.@°, 2.0°"}}}}'
    cells = clock("%FT%T+01:00"), clock("%FT%T+01:00", 14_000), pl.col("n") // 10
    write(folder / "Timeline.json", rows(2190 * scale, 14_400), line, *cells, **listed("semanticSegments"))


def tracks(folder: Path, scale: int) -> None:
    line = '<trkpt lat="@" lon="2.0"><ele>@</ele><time>@</time></trkpt>'
    head, tail = '<gpx version="1.1"><trk><trkseg>', "</trkseg></trk></gpx>"
    for at in range(10 * scale):
        run = rows(1800, 2).with_columns(pl.col("epoch") + 2 * at * DAY)
        write(
            folder / f"{at}.gpx",
            run,
            line,
            48 + pl.col("at") / 2e4,
            "n",
            clock("%FT%TZ"),
            head=head,
            tail=tail,
        )


def rides(folder: Path, scale: int) -> None:
    from fitdecode.utils import compute_crc

    layout = struct.pack("<BBBHB", 0x40, 0, 0, 20, 4) + bytes([253, 4, 0x86, 0, 4, 0x85, 1, 4, 0x85, 3, 1, 2])
    for at in range(2 * scale):
        first = START - 631_065_600 + 2 * at * DAY
        fixes = (
            struct.pack("<BIiiB", 0, first + 2 * n, 2**29 + 900 * n, 2**27, 90 + n % 50) for n in range(1800)
        )
        body = layout + b"".join(fixes)
        data = struct.pack("<BBHI4s", 12, 16, 2100, len(body), b".FIT") + body
        (folder / f"{at}.fit").write_bytes(data + struct.pack("<H", compute_crc(data)))


def libre(folder: Path, scale: int) -> None:
    head = "Device,Serial Number,Device Timestamp,Record Type,Historic Glucose mg/dL,Scan Glucose mg/dL\n"
    cells = clock("%d-%m-%Y %H:%M"), pl.col("n") + 70
    write(folder / "libre.csv", rows(35_000 * scale, 900), "FreeStyle LibreLink,A1,@,0,@,", *cells, head=head)


def spotify(folder: Path, scale: int) -> None:
    line = '{"ts": "@", "ms_played": @000, "master_metadata_track_name": "Song @", '
    line += '"offline": false, "offline_timestamp": 0}'
    for at, part in enumerate(rows(16_000 * scale, 1800, jitter=True).iter_slices(16_000)):
        write(
            folder / f"Audio_{at}.json",
            part,
            line,
            clock("%FT%TZ"),
            pl.col("n") + 100,
            pl.col("at") % 5000,
            **listed(),
        )


def whatsapp(folder: Path, scale: int) -> None:
    cells = clock("%d/%m/%Y, %H:%M"), pl.col("n") % 3
    write(
        folder / "chat.txt",
        rows(20_000 * scale, 1500, jitter=True),
        "@ - Friend @: see you at the station",
        *cells,
    )


def calendar(folder: Path, scale: int) -> None:
    line = "BEGIN:VEVENT\nUID:@\nDTSTART:@\nDTEND:@\nSUMMARY:Meeting @\nEND:VEVENT"
    cells = "at", clock("%Y%m%dT%H%M%SZ"), clock("%Y%m%dT%H%M%SZ", 3600), "n"
    frame = rows(700 * scale, 43_200, jitter=True)
    write(folder / "work.ics", frame, line, *cells, head="BEGIN:VCALENDAR\n", tail="\nEND:VCALENDAR\n")


def commits(folder: Path, scale: int) -> None:
    line = "commit abcdef0@\nAuthor: A <a>\nDate:   @\n\n    Change @\n\n 1 file changed, @ insertions(+)\n"
    write(
        folder / "git.txt",
        rows(5000 * scale, 6000, jitter=True),
        line,
        "at",
        clock("%a %b %-d %T %Y +0100"),
        "at",
        "n",
    )


def home_history(folder: Path, scale: int) -> None:
    line, head = "sensor.room@_temperature,@,@", "entity_id,state,last_changed\n"
    frame = rows(60_000 * scale, 14 // scale, jitter=True)
    write(
        folder / "history.csv", frame, line, pl.col("at") % (30 * scale), "n", clock("%FT%T.000Z"), head=head
    )


def home_database(folder: Path, scale: int) -> None:
    sensors, attributes = 30 * scale, json.dumps({"unit_of_measurement": "W", "state_class": "measurement"})
    with closing(sqlite3.connect(folder / "home.db")) as database, database:
        database.executescript(
            """CREATE TABLE states_meta (metadata_id INTEGER PRIMARY KEY, entity_id);
            CREATE TABLE states (state TEXT, last_updated_ts REAL, metadata_id, attributes_id);
            CREATE INDEX by_entity ON states (metadata_id, last_updated_ts);
            CREATE TABLE state_attributes (attributes_id INTEGER PRIMARY KEY, shared_attrs);"""
        )
        database.executemany(
            "INSERT INTO states_meta VALUES (?, ?)", ((n, f"sensor.plug{n}") for n in range(sensors))
        )
        database.executemany(
            "INSERT INTO state_attributes VALUES (?, ?)", ((n, attributes) for n in range(sensors))
        )
        frame = rows(60_000 * scale, 14 // scale).select("n", "epoch", key=pl.col("at") % sensors)
        database.executemany(
            "INSERT INTO states VALUES (?, ?, ?, ?)", frame.with_columns(same="key").iter_rows()
        )


def green_button(folder: Path, scale: int) -> None:
    line = "<IntervalReading><timePeriod><duration>1800</duration><start>@</start></timePeriod>"
    line += "<value>@</value></IntervalReading>"
    head = (
        '<feed xmlns="http://naesb.org/espi"><entry><ReadingType><uom>72</uom></ReadingType></entry><entry>'
    )
    write(
        folder / "usage.xml",
        rows(17_520 * scale, 1800),
        line,
        "epoch",
        "n",
        head=head,
        tail="</entry></feed>",
    )


def prometheus(folder: Path, scale: int) -> None:
    values = [[epoch, str(n)] for epoch, n in rows(2000, 300).select("epoch", "n").iter_rows()]
    result = [{"metric": {"__name__": "load", "host": f"h{n}"}, "values": values} for n in range(20 * scale)]
    (folder / "query.json").write_text(json.dumps({"data": {"resultType": "matrix", "result": result}}))


def lines_of(line: str, pattern: str) -> Writer:
    def writer(folder: Path, scale: int) -> None:
        write(folder / "server.log", rows(50_000 * scale, 20, jitter=True), line, clock(pattern), "n")

    return writer


def document(name: str, line: str, **around: str) -> Writer:
    def writer(folder: Path, scale: int) -> None:
        write(folder / name, rows(20_000 * scale, 600), line, clock("%FT%T"), "n", **around)

    return writer


def daily_files(folder: Path, scale: int) -> None:
    for day in rows(100 * scale * 24, 3600).select("time", temperature="n").iter_slices(24):
        first: datetime = day["time"][0]
        day.write_csv(folder / f"cellar_{first:%F}.csv")


def zipped_daily_files(folder: Path, scale: int) -> None:
    daily_files(folder, scale)
    with zipfile.ZipFile(folder / "cellar.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(folder.glob("*.csv")):
            archive.write(path, path.name)
            path.unlink()


WRITERS: dict[str, Writer] = {
    "Fitbit, 10 days of heart rate": fitbit,
    "Google's Records, 30,000 positions": records,
    "Google Timeline, a year": timeline,
    "GPX, 10 runs": tracks,
    "FIT, 2 rides": rides,
    "Libre, a year": libre,
    "Spotify, 16,000 plays": spotify,
    "WhatsApp, 20,000 messages": whatsapp,
    "iCalendar, 700 events": calendar,
    "git log, 5,000 commits": commits,
    "Home Assistant's history, 30 sensors": home_history,
    "Home Assistant's database, 30 sensors": home_database,
    "Green Button, a year": green_button,
    "Prometheus, 20 series": prometheus,
    "syslog, 50,000 lines": lines_of("@ box sshd[7]: session @ opened for a user", "%b %e %T"),
    "the journal, 50,000 lines": lines_of('{"__REALTIME_TIMESTAMP":"@000000","MESSAGE":"job @ done"}', "%s"),
    "an access log, 50,000 lines": lines_of('10.0.0.1 - - [@] "GET / HTTP/1.1" 200 @', "%d/%b/%Y:%T +0000"),
    "a program's log, 50,000 lines": lines_of("@ INFO shop.jobs: job @ is done", "%F %T"),
    "key=value, 50,000 lines": lines_of('time=@ level=info msg="job done" ms=@', "%FT%TZ"),
    "JSON, 20,000 records": document("a.json", '{"time": "@", "room": {"temp": @}}', **listed("rows")),
    "XML, 20,000 records": document(
        "a.xml", '<row time="@"><temp>@</temp></row>', head="<log>", tail="</log>"
    ),
    "a folder of 100 daily CSV files": daily_files,
    "a zip archive of the same": zipped_daily_files,
}
