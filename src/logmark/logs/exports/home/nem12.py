"""Australian interval meter data, as in AEMO's Meter Data File Format Specification NEM12 & NEM13."""

import csv
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.signatures import Head
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.timeline import HOUR, MINUTE

FLOWS = {"E": "electricity used", "B": "electricity exported", "Q": "reactive energy", "K": "reactive energy"}
ENERGY = {"wh": "kWh", "varh": "kvarh", "vah": "kVAh"}
PREFIXES = {"": 1e-3, "k": 1.0, "m": 1e3}  # to kilo; M is mega
OTHER_RECORDS = ("100", "400", "500", "900")
NOT_MEASURED = ("N", "E")  # null data, and forward estimates


@dataclass(frozen=True)
class _Stream:
    meter: str
    suffix: str
    unit: str


Days = dict[int, Array]  # each day's values, by its start


def _meters(file: OpenFile) -> Iterator[DeclaredTable]:
    streams = _streams(file)
    endings = Counter(meter[-4:] for meter in {stream.meter for stream in streams})
    for stream, days in streams.items():
        meter = stream.meter[-4:] if endings[stream.meter[-4:]] == 1 else stream.meter
        name = f"{FLOWS.get(stream.suffix[:1], 'register')} {stream.suffix}, meter {meter}"
        sizes = np.array([len(values) for values in days.values()])
        lengths = np.repeat(24 * HOUR // sizes, sizes)
        starts = np.repeat(list(days), sizes) + lengths * np.concatenate([np.arange(size) for size in sizes])
        values = pl.Series(np.concatenate(list(days.values())), nan_to_null=True)
        frame = pl.DataFrame({"start": pl.Series(starts).cast(pl.Datetime("us")), "length": lengths})
        adds_up = stream.unit in ENERGY.values()
        yield DeclaredTable(
            name,
            frame.with_columns(value=values),
            [
                declare.amount(name, "value", stream.unit, gaps=True)
                if adds_up
                else declare.measurement(name, "value", stream.unit)
            ],
            start="start",
            duration="length",
            offset=pl.lit((8 if stream.meter.startswith("80") else 10) * HOUR),  # 80 is Western Australia
            step=max(30 * MINUTE, int(lengths.max())),
            one_per_time=True,
            group="electricity",
        )


def _streams(file: OpenFile) -> dict[_Stream, Days]:
    """A 200 record names a stream, a 300 record has a day of it, and 400 records grade parts of that day."""
    streams: dict[_Stream, Days] = {}
    stream, scale, size, values = _Stream("", "", ""), 1.0, 0, np.empty(0)
    lines = (line for block in file.blocks() for line in block.decode().splitlines())
    for number, line in enumerate(lines, 1):
        try:
            cells = _cells(line)
            if cells[0] == "200":
                unit, scale = _unit(cells[7])
                stream, size = _Stream(cells[1], cells[4].upper(), unit), 1440 // int(cells[8])
            elif cells[0] == "300":
                day, values = _day(cells, size)
                streams.setdefault(stream, {})[day] = values = values * scale  # a later one corrects
            elif cells[0] == "400" and cells[3].startswith(NOT_MEASURED):
                values[int(cells[1]) - 1 : int(cells[2])] = np.nan
            elif cells[0][:1].isdigit() and cells[0] not in OTHER_RECORDS:
                raise ValueError
        except (ValueError, IndexError, ZeroDivisionError, csv.Error):
            wanted = f"a date and {size} readings" if line.lstrip('" ').startswith("300") else "its fields"
            raise InputError(f"line {number:,} does not have {wanted}, as NEM12 requires") from None
    return streams


def _cells(line: str) -> list[str]:
    """A spreadsheet may have saved it with semicolons or tabs, and then with decimal commas."""
    separator = next((mark for mark in ";\t" if mark in line[:6]), ",")
    return [cell.strip().replace(",", ".") for cell in next(csv.reader([line], delimiter=separator))] or [""]


def _unit(written: str) -> tuple[str, float]:
    for prefix, scale in PREFIXES.items():
        if written.lower().startswith(prefix) and (unit := ENERGY.get(written.lower()[len(prefix) :])):
            return unit, scale
    return written, 1.0


def _day(cells: list[str], size: int) -> tuple[int, Array]:
    values = np.array([cell or "nan" for cell in cells[2 : 2 + size]], float)
    quality = "".join(cells[2 + size : 3 + size])
    if not 0 < size == len(values) or quality[:1].isdigit() or len(cells[1]) != 8:
        raise ValueError
    values[np.isinf(values) | quality.startswith(NOT_MEASURED)] = np.nan
    return (datetime.strptime(cells[1], "%Y%m%d") - datetime(1970, 1, 1)) // timedelta(microseconds=1), values


# Some distributors leave out the 100 record.
START = rb'(?m)^[^\w\n]*(?:100\W+NEM12\b|200[",;\t]+\w+[",;\t].*\s+"?300[",;\t]+20\d{6}[",;\t])'
EXPORTS = (Export("NEM12", Head(START), _meters),)
