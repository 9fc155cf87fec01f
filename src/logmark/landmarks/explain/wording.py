"""Reasons in plain words and in the log's own units."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

from logmark._core.text import counted
from logmark.logs.parsing.datetimes import as_datetime
from logmark.logs.parsing.durations import format_duration
from logmark.logs.timeline import DAY, HOUR, MINUTE, SECOND, Channel

RATES = {MINUTE // 60: "a second", MINUTE: "a minute", HOUR: "an hour", DAY: "a day", 7 * DAY: "a week"}
RATES |= {30 * DAY: "a month", 91 * DAY: "a quarter", 365 * DAY: "a year"}
SPANS = {"day": DAY, "hour": HOUR, "minute": MINUTE}
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
BRACKETED = re.compile(r"(.+?) ?[(\[]([^\d()\[\]][^()\[\]]{0,5})[)\]]")
SYMBOLS = "kg lb lbs mm cm km miles mph ms seconds minutes hours lux bpm rpm ppm MB GB kW Wh kWh MWh kcal"
SYMBOLS += " hPa kPa psi dB dBm"
UNITS = {symbol.lower(): symbol for symbol in SYMBOLS.split()} | {"%": "%", "pct": "%", "percent": "%"}
UNITS |= {"kmh": "km/h", "mg dl": "mg/dL", "mmol l": "mmol/L", "km h": "km/h", "m s": "m/s"}
# Endings that are units only after certain words: "temp c" has one, while "sensor c" and "people in" do not.
SHORT_UNITS = {
    "c": ("temp", "°C"),
    "f": ("temp", "°F"),
    "in": ("precip|rain|snow", "in"),
    "m": ("accuracy|alt|dist|depth|height", "m"),
    "s": ("duration|time|latency|elapsed|sleep", "s"),
    "h": ("duration|sleep", "h"),
    "v": ("volt|battery", "V"),
    "w": ("power|solar|load|demand|pv", "W"),
    "mw": ("demand|grid|generation|wind|solar|load", "MW"),
    "bar": ("pressure", "bar"),
    "mb": ("pressure|baro", "mbar"),
}


def words(name: str) -> str:
    """A column name as it would be said."""
    return re.sub(r"[_:\s]+", " ", name).strip() or name


def _said(channel: Channel) -> str:
    return words(channel.title or channel.name)


def name_and_unit(channel: Channel) -> tuple[str, str]:
    """A measurement's name in words, and its unit as it follows a number, such as " mph" or "%"."""
    return _name_and_unit(channel.title or channel.name, channel.unit)


@lru_cache(4096)
def _name_and_unit(title: str, declared: str) -> tuple[str, str]:
    name = words(title)
    head, _, last = name.rpartition(" ")
    if (two := name.rsplit(" ", 2))[2:] and " ".join(two[1:]).lower() in UNITS:
        head, last = two[0], " ".join(two[1:])
    if found := BRACKETED.fullmatch(name):
        name, unit = found[1], found[2]
    elif (short := SHORT_UNITS.get(last.lower())) and re.search(short[0], head, re.IGNORECASE):
        name, unit = head, short[1]
    elif head and last.lower() in UNITS:
        name, unit = head, UNITS[last.lower()]
    else:
        unit = declared
    return name, unit if unit in ("", "%") or unit.startswith("°") else f" {unit}"


def amounts(observed: float, usual: float, whole: bool = False) -> tuple[str, str]:
    """Two numbers, with just the digits that show their difference."""
    gap = abs(observed - usual) or abs(observed) or 1.0
    digits = max(0, 1 - math.floor(math.log10(gap * (2 if whole else 1.01))))
    if digits > 6 or max(abs(observed), abs(usual)) >= 1e15:
        return f"{observed:.3g}", f"{usual:.3g}"
    first, second = (f"{round(float(value), digits) + 0.0:,.{digits}f}" for value in (observed, usual))
    return _trimmed(first), _trimmed(second)


def _trimmed(number: str) -> str:
    return number.rstrip("0").rstrip(".") if "." in number else number


def name_of(channel: Channel) -> str:
    return name_and_unit(channel)[0] if channel.kind == "measurement" else _said(channel)


def subject_of(channel: Channel) -> str:
    """The name as it stands before an amount. That of a flag is the share of the time that it was on."""
    return name_of(channel) + " on" * (channel.kind == "flag")


def amounts_of(channel: Channel, first: float, second: float, step: int) -> tuple[str, str]:
    """Two of a channel's values; the first has the unit."""
    if channel.kind == "flag":
        one, other = amounts(100 * first, 100 * second, whole=True)
        return f"{one}% of the time", f"{other}%"
    one, other = amounts(first, second, whole=channel.kind == "count")
    if channel.kind == "count":
        return f"{one}{f' {channel.unit}' if channel.unit else ''} {_rate(step)}", other
    return one + name_and_unit(channel)[1], other


def amount(channel: Channel, value: float, step: int) -> str:
    """One value with its unit, to about four digits."""
    return amounts_of(channel, value, value * 1.005, step)[0]


def _rate(step: int) -> str:
    return RATES.get(step) or f"per {format_duration(step)}"


def about_number(channel: Channel, observed: float, usual: float, step: int, how: str = "") -> str:
    """`how` says which figure `observed` is, such as " on average"; a single step needs no such word."""
    if channel.kind == "count" and not channel.unit:
        now, before = amounts(observed, usual, whole=True)
        return f"{now} {_said(channel)} {_rate(step)}{how}, usually {before}"
    now, before = amounts_of(channel, observed, usual, step)
    return f"{subject_of(channel)} {now}{'' if channel.kind == 'flag' else how}, usually {before}"


def state_of(channel: Channel, code: float) -> str:
    """A category's or place's level, or a flag's being on or off."""
    if channel.kind == "flag":
        return f"{_said(channel)} {'on' if code > 0.5 else 'off'}"
    level = channel.levels[int(code)]
    return f"at {level}" if channel.kind == "place" else f"{_said(channel)} {level!r}"


def lasting(duration: int) -> str:
    """A duration in the largest unit of which it has at least two, or exactly one."""
    unit, size = next(
        ((unit, size) for unit, size in SPANS.items() if duration >= 2 * size or duration == size),
        ("second", SECOND),
    )
    return counted(max(1, round(duration / size)), unit)


def joined(told: Iterable[tuple[Channel, str]]) -> str:
    """Sentences on some channels. Those that differ only in the channel's name are said once, for all."""
    names: dict[tuple[str, str], list[str]] = {}
    for channel, text in told:
        before, name, after = f" {text} ".partition(f" {name_of(channel)} ")
        names.setdefault((before, after), []).append(name[1:-1])
    listed = {
        parts: " and ".join(filter(None, [", ".join(own[:-1]), own[-1]])) for parts, own in names.items()
    }
    return "; ".join(f"{before} {own} {after}".strip() for (before, after), own in listed.items())


def date_of(time: int) -> str:
    moment = as_datetime(int(time))
    return f"{moment.day} {MONTHS[moment.month - 1]}"


def time_of(time: int) -> str:
    return f"{as_datetime(int(time)):%H:%M}"


def about_level(channel: Channel, level: str, usual: str, first: bool, days: int, of_days: int) -> str:
    """`days` of the routine's `of_days` have this level; `usual` is the likeliest one at that hour."""
    place = channel.kind == "place"
    what = f"at {level}" if place else f"{_said(channel)} {level!r}"
    if first:
        return "first time at this place" if place else f"{what} for the first time"
    if days == 0:
        return f"{what}, which is no part of the routine"
    if days <= of_days / 6:
        return f"{what}, seen on only {days} of {of_days} days"
    if level == usual:
        return f"{what} for longer than usual"
    return f"{what} at an unusual hour, usually {usual if place else repr(usual)}"
