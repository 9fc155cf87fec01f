"""Green Button: a utility's readings, as an Atom feed of the NAESB's Energy Services Provider Interface."""

from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.column_names import distinct
from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.json_items import number_at, value_at
from logmark.logs.exports.signatures import Head
from logmark.logs.formats.open_file import OpenFile

# By the code in `uom`: what it most likely measures, the unit, and the factor to that unit.
AMOUNTS = {
    "72": ("electricity", "kWh", 1e-3),
    "71": ("apparent energy", "kVAh", 1e-3),
    "73": ("reactive energy", "kvarh", 1e-3),
    "169": ("gas", "therm", 1.0),
    "119": ("volume", "ft³", 1.0),
    "42": ("volume", "m³", 1.0),
    "167": ("volume", "m³", 1.0),
    "128": ("water", "gal", 1.0),
    "134": ("water", "l", 1.0),
}
LEVELS = {"38": ("demand", "kW", 1e-3), "61": ("apparent power", "kVA", 1e-3), "29": ("voltage", "V", 1.0)}
COMMODITIES = {"7": "gas", "8": "propane", "9": "water"}
FLOWS = {"19": " exported", "4": " net"}
REGISTERS = ("1", "3", "9")  # the values of `accumulationBehaviour` that mean a running total
FIELDS = ("start", "duration", "value")
Reading = tuple[float | None, ...]


@dataclass
class _Entry:
    address: str
    links: set[str]
    is_meter: bool
    type: dict[str, str] | None  # if it is a ReadingType
    readings: list[Reading]


def _meters(file: OpenFile) -> Iterator[DeclaredTable]:
    entries = list(_entries(file))
    meters = [entry for entry in entries if entry.is_meter]
    types = [entry for entry in entries if entry.type is not None]
    streams: dict[tuple[str, int], list[Reading]] = {}
    for block in (entry for entry in entries if entry.readings):
        meter = next((each for each in meters if _holds(each, block)), None)
        own = [at for at, each in enumerate(types) if meter and each.address in meter.links]
        if not own and len(types) != 1:
            raise InputError("some of its readings link to no ReadingType, so their unit is unknown")
        streams.setdefault((meter.address if meter else "", own[0] if own else 0), []).extend(block.readings)
    described = [(types[at].type or {}, readings) for (_, at), readings in sorted(streams.items())]
    names = distinct(_quantity(type)[0] for type, _ in described)
    for name, (type, readings) in zip(names, described, strict=True):
        yield _table(name, type, readings)


def _holds(meter: _Entry, block: _Entry) -> bool:
    return bool(meter.address) and any(
        link.startswith(meter.address + "/") or (link in meter.links and link.endswith("IntervalBlock"))
        for link in block.links
    )


def _quantity(type: dict[str, str]) -> tuple[str, str, float]:
    name, unit, factor = (AMOUNTS | LEVELS).get(type.get("uom", ""), ("usage", "", 1.0))
    name = COMMODITIES.get(type.get("commodity", ""), name) + FLOWS.get(type.get("flowDirection", ""), "")
    return name, unit, factor * 10 ** min(max(number_at(type, "powerOfTenMultiplier") or 0, -12), 12)


def _table(name: str, type: dict[str, str], readings: list[Reading]) -> DeclaredTable:
    frame = pl.DataFrame(readings, dict.fromkeys(("start", "seconds", "value"), pl.Float64), orient="row")
    frame = frame.unique("start", keep="last").sort("start")  # a later one corrects
    _, unit, factor = _quantity(type)
    values = pl.col("value") * factor
    if type.get("uom") in LEVELS:
        column = declare.measurement(name, values, unit)
    elif (
        type.get("accumulationBehaviour") in REGISTERS
        and (frame["value"].diff() < 0).sum() <= len(frame) / 50
    ):
        column = declare.counter(name, values, unit)
    else:
        column = declare.amount(name, values, unit, gaps=True)
    length = pl.col("seconds") * 1e6
    return DeclaredTable(
        name,
        frame,
        [column],
        start="start",
        duration=length,
        time_format="s",
        group="meters",
        one_per_time=True,
    )


def _entries(file: OpenFile) -> Iterator[_Entry]:
    parser: ElementTree.XMLPullParser[ElementTree.Element] = ElementTree.XMLPullParser()
    try:
        for at, block in enumerate(file.blocks()):
            parser.feed(block.decode() if at else block.decode().lstrip())
            for *_, element in parser.read_events():
                if isinstance(element, ElementTree.Element) and element.tag.rpartition("}")[2] == "entry":
                    yield _entry(element)
                    element.clear()
        parser.close()
    except ElementTree.ParseError as error:
        raise InputError(f"it is not valid XML ({error})") from None


def _entry(element: ElementTree.Element) -> _Entry:
    links = [(link.get("rel"), link.get("href", "").rstrip("/")) for link in element.iterfind("{*}link")]
    type = element.find(".//{*}ReadingType")
    return _Entry(
        dict(links).get("self", ""),
        {address for _, address in links},
        element.find(".//{*}MeterReading") is not None,
        None if type is None else {part.tag.rpartition("}")[2]: (part.text or "").strip() for part in type},
        list(map(_reading, element.iterfind(".//{*}IntervalReading"))),
    )


def _reading(element: ElementTree.Element) -> Reading:
    parts = {part.tag.rpartition("}")[2]: part.text for part in element.iter()}
    return tuple(value_at(parts.get(name)) for name in FIELDS)


EXPORTS = (
    Export("Green Button", Head(rb"(?s)\A(?=[^\w<]*<)(?=.*naesb\.org/espi).*<(?:\w+:)?feed\b"), _meters),
)
