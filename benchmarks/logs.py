"""Reading logs and tables: time and memory in a fresh process, and the rate of a stream."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Result, run_process, timed
from benchmarks.simulated_exports import WRITERS
from benchmarks.workspace import DATA
from logmark.logs import LogStream, format_duration, read_batches, read_log, read_table

TITLE = "Reading"
READ_LOG = "import sys; from logmark.logs import read_log; read_log(sys.argv[1])"
PANDAS = """
import sys, pandas as pd
table = pd.read_csv(sys.argv[1], parse_dates=["time"], index_col="time")
if "value" in table:
    table = table.pivot(columns="channel", values="value")
table.resample("1min").mean().to_numpy()
"""


def wide_log(rows: int, first: int = 0) -> pl.DataFrame:
    values = np.random.default_rng(first).normal(20, 3, (20, rows)).round(3)
    time = np.datetime64("2000-01-01", "us") + np.arange(first, first + rows) * np.timedelta64(1, "m")
    return pl.DataFrame({"time": time, **{f"c{at}": row for at, row in enumerate(values)}})


def write_wide(path: Path, rows: int) -> None:
    with path.open("wb") as file:
        for first in range(0, rows, 500_000):
            part = wide_log(min(rows, 500_000), first)
            part.write_csv(file, include_header=not first, datetime_format="%F %T")


def reading_logs() -> Result:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.csv"
        for shape, size in [("wide", 100), ("wide", 1_000_000), ("long", 2_000_000), ("wide", 10_000_000)]:
            if shape == "wide":
                write_wide(path, size)
            else:
                long = wide_log(size // 20).unpivot(index="time", variable_name="channel").sort("time")
                long.write_csv(path, datetime_format="%F %T")
            repeats = 1 if size > 2_000_000 else 2
            ours, theirs = (
                min(run_process([sys.executable, "-c", script, path]) for _ in range(repeats))
                for script in (READ_LOG, PANDAS)
            )
            rows.append([shape, size, *ours, *theirs, theirs[0] / ours[0]])
    return Result(
        "From a CSV file to a timeline",
        "Simulated logs of 20 channels at one minute, in a fresh process, imports included. "
        "pandas is told the time column, the shape and the step.",
        ["shape", "rows", "logmark, s", "MB", "pandas, s", "MB", "times as fast"],
        rows,
    )


def write_apple_health(path: Path, megabytes: int) -> None:
    """A record of about 400 bytes every 40 seconds, of four types, a third of them from a phone."""
    kinds = pl.Series(["HeartRate", "ActiveEnergyBurned", "StepCount", "DistanceWalkingRunning"])
    record = (
        ' <Record type="HKQuantityTypeIdentifier{}" sourceName="My {}" sourceVersion="10.1" '
        'device="&lt;&lt;HKDevice: 0x282e3a260&gt;, name:A device, manufacturer:Apple Inc., model:A model, '
        'hardware:Hardware6,1, software:10.1&gt;" unit="count" creationDate="{}" startDate="{}" endDate="{}" '
        'value="{}"/>'
    )
    with path.open("wb") as file:
        file.write(b'<HealthData locale="en_GB">\n')
        for first in range(0, megabytes * 2650, 26_500):
            at = pl.int_range(first, first + 26_500, eager=True)
            start, end = (
                pl.from_epoch(1_500_000_000 + 40 * at + s).dt.strftime("%F %T +0100") for s in (0, 200)
            )
            source = pl.Series(["iPhone", "Watch", "Watch"])[at % 3]
            lines = pl.select(pl.format(record, kinds[at % 4], source, end, start, end, at % 97))
            lines.write_csv(file, include_header=False, quote_style="never")
        file.write(b"</HealthData>\n")


def reading_apple_health() -> Result:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "export.xml"
        for megabytes in (100, 2000):
            write_apple_health(path, megabytes)
            rows.append([path.stat().st_size // 10**6, *run_process([sys.executable, "-c", READ_LOG, path])])
    return Result(
        "Apple Health",
        "From a simulated export.xml to a timeline, in a fresh process, imports included.",
        ["file, MB", "seconds", "memory, MB"],
        rows,
    )


def reading_exports() -> Result:
    rows = []
    for name, write in WRITERS.items():
        rows.append([name])
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder), scale)
                if scale == 1:
                    read_log(folder)  # for the imports
                rows[-1].append(timed(lambda folder=folder: read_log(folder), 0.01)[0])
    return Result(
        "Exports, formats and folders",
        "Seconds for a warm `read_log` of simulated files.",
        ["log", "that amount", "ten times as much"],
        rows,
    )


def reading_tables() -> Result:
    import pandas as pd

    random, rows = np.random.default_rng(0), []
    words = pl.Series([f"level{n}" for n in range(1000)])
    tables = {
        "20 of text": pl.DataFrame({f"c{n}": words[random.integers(1000, size=500_000)] for n in range(20)}),
        "20 of numbers": wide_log(500_000).drop("time"),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, table in tables.items():
            table.write_csv(path)
            assert read_table(path).equals(table)
            readers = (read_table, lambda path: sum(map(len, read_batches(path))), pl.read_csv, pd.read_csv)
            rows.append([name, *(timed(lambda read=read: read(path), 1)[0] for read in readers)])
    return Result(
        "Tables",
        "Seconds to read 500,000 simulated rows. Polars, which does the parsing, is the floor: alone it does "
        "not trim, check or retype cells.",
        ["columns", "read_table", "read_batches", "Polars", "pandas"],
        rows,
    )


def streaming() -> Result:
    log, rows = wide_log(200_000), []
    schema = read_log(log.head(10_000)).schema
    for name, text in {"CSV": log.write_csv(), "JSON Lines": log.write_ndjson()}.items():
        lines = text.splitlines()

        def rate(size: int, count: int, lines: list[str] = lines) -> float:
            def run() -> None:
                stream = LogStream(schema)
                for start in range(0, count, size):
                    stream.feed(lines[start : start + size])

            return count / timed(run, 1)[0]

        rows.append([name, rate(20_000, 200_000), rate(1, 100)])
    return Result(
        "Streams",
        "Rows a second through `LogStream`, for a simulated log of 20 channels.",
        ["format", "20,000 lines at a time", "one line at a time"],
        rows,
    )


def published_logs() -> Result:
    rows = []
    for path in sorted((DATA / "raw-logs").glob("*")):
        seconds, log = timed(lambda path=path: read_log(path))
        schema = log.schema
        rows.append(
            [path.name, schema.sources[0].shape, format_duration(schema.step), len(schema.channels), seconds]
        )
    return Result(
        "Logs as published",
        "Public files read with no option.",
        ["file", "shape", "step", "channels", "seconds"],
        rows,
    )


BENCHMARKS = [reading_tables, streaming, published_logs, reading_logs, reading_apple_health, reading_exports]
