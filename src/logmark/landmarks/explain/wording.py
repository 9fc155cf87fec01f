"""Reasons in plain words and in the log's own units."""

import math
import re

from logmark.logs.parsing.durations import format_duration
from logmark.logs.timeline import DAY, HOUR, MINUTE, Channel

RATES = {MINUTE // 60: "a second", MINUTE: "a minute", HOUR: "an hour", DAY: "a day", 7 * DAY: "a week"}
RATES |= {30 * DAY: "a month", 91 * DAY: "a quarter", 365 * DAY: "a year"}
BRACKETED = re.compile(r"(.+?) ?[(\[]([^\d()\[\]][^()\[\]]{0,5})[)\]]")
SYMBOLS = [
    "kg",
    "mm",
    "cm",
    "km",
    "miles",
    "mph",
    "ms",
    "seconds",
    "minutes",
    "hours",
    "lux",
    "bpm",
    "ppm",
    "mb",
    "GB",
    "kW",
    "kWh",
    "hPa",
    "dB",
    "dBm",
]
UNITS = {symbol.lower(): symbol for symbol in SYMBOLS} | {"%": "%", "pct": "%", "percent": "%", "kmh": "km/h"}
# Endings that are units only after certain words: "temp c" has one, while "sensor c" and "people in" do not.
SHORT_UNITS = {
    "c": ("temp", "°C"),
    "f": ("temp", "°F"),
    "in": ("precip|rain|snow", "in"),
    "m": ("accuracy|alt|dist|depth|height", "m"),
}


def words(name: str) -> str:
    """A column name as it would be said."""
    return re.sub(r"[_:\s]+", " ", name).strip() or name


def name_and_unit(channel: Channel) -> tuple[str, str]:
    """A measurement's name in words, and its unit as it follows a number, such as " mph" or "%"."""
    name = words(channel.name)
    head, _, last = name.rpartition(" ")
    if found := BRACKETED.fullmatch(name):
        name, unit = found[1], found[2]
    elif head and last.lower() in UNITS:
        name, unit = head, UNITS[last.lower()]
    elif (short := SHORT_UNITS.get(last.lower())) and re.search(short[0], head, re.IGNORECASE):
        name, unit = head, short[1]
    else:
        unit = channel.unit
    return name, unit if unit in ("", "%") or unit.startswith("°") else f" {unit}"


def amounts(observed: float, usual: float, whole: bool = False) -> tuple[str, str]:
    """Two numbers, with just the digits that show their difference."""
    gap = abs(observed - usual) or abs(observed) or 1.0
    digits = max(0, 1 - math.floor(math.log10(gap * (2 if whole else 1.01))))
    if digits > 6 or max(abs(observed), abs(usual)) >= 1e15:
        return f"{observed:.3g}", f"{usual:.3g}"
    first, second = (f"{round(value, digits) + 0.0:,.{digits}f}" for value in (observed, usual))
    return _trimmed(first), _trimmed(second)


def _trimmed(number: str) -> str:
    return number.rstrip("0").rstrip(".") if "." in number else number


def about_number(channel: Channel, observed: float, usual: float, step: int) -> str:
    name = words(channel.name)
    if channel.kind == "flag":
        now, before = amounts(100 * observed, 100 * usual, whole=True)
        return f"{name} on {now}% of the time, usually {before}%"
    now, before = amounts(observed, usual, whole=channel.kind == "count")
    if channel.kind == "count":
        return f"{now} {name} {RATES.get(step) or 'per ' + format_duration(step)}, usually {before}"
    name, unit = name_and_unit(channel)
    return f"{name} {now}{unit}, usually {before}"


def about_level(channel: Channel, level: str, usual: str, first: bool, days: int, of_days: int) -> str:
    """`days` of the routine's `of_days` have this level; `usual` is the likeliest one at that hour."""
    place = channel.kind == "place"
    what = f"at {level}" if place else f"{words(channel.name)} {level!r}"
    if first:
        return "first time at this place" if place else f"{what} for the first time"
    if days == 0:
        return f"{what}, which is no part of the routine"
    if days <= of_days / 4:
        return f"{what}, seen on only {days} of {of_days} days"
    if level == usual:
        return f"{what} for longer than usual"
    return f"{what} at an unusual hour, usually {usual if place else repr(usual)}"
