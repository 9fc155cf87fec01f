"""The public holiday on which an episode falls."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date, timedelta
from importlib.resources import files

from logmark._core.errors import InputError
from logmark.landmarks.explain.context import SEPARATOR
from logmark.landmarks.results import Moment
from logmark.logs.timeline import DAY

LONGEST = 16 * DAY  # a longer episode holds some holiday by chance
MOST_HOLIDAYS = 2


def holidays_of(country: str) -> Mapping[date, str]:
    """By an ISO 3166 code, such as DE or DE-BY. Names are English."""
    import holidays

    code, _, region = country.strip().upper().partition("-")
    regions = holidays.list_supported_countries().get(code) if region else []
    if region and regions and region not in regions:
        raise InputError(f"--country {country!r} names no region of {code}. It has {', '.join(regions)}.")
    try:
        return holidays.country_holidays(code, subdiv=region or None, language="en_US")
    except (NotImplementedError, TypeError):
        raise InputError(
            f"No public holidays are known for --country {country!r}. Give a code such as US, DE or GB-SCT."
        ) from None


def holidays_in_zone(zone: str | None) -> Mapping[date, str]:
    """Those of the time zone's country, if it has one."""
    if not zone or "/" not in zone:
        return {}
    tables = files("tzdata.zoneinfo")
    rows = [line.split("\t") for line in (tables / "zone.tab").read_text("utf-8").splitlines()]
    countries = {row[2]: row[0] for row in rows if not row[0].startswith("#")}
    if zone not in countries:  # an older name, such as US/Eastern
        links = (line.split() for line in (tables / "tzdata.zi").read_text("utf-8").splitlines())
        zone = next((link[1] for link in links if link[:1] == ["L"] and link[2] == zone), zone)
    try:
        return holidays_of(countries[zone])
    except (KeyError, InputError):
        return {}


def with_holidays(moment: Moment, holidays: Mapping[date, str]) -> Moment:
    """A holiday counts if the episode has half of that day, or lies half within it."""
    length, names = moment.end - moment.start, []
    for day in range(moment.start // DAY, -(-moment.end // DAY)) if length <= LONGEST else ():
        shared = min(moment.end, (day + 1) * DAY) - max(moment.start, day * DAY)
        if 2 * shared >= min(length, DAY) and (name := holidays.get(date(1970, 1, 1) + timedelta(day))):
            names.append(name)
    new = [name for name in dict.fromkeys(names) if name.casefold() not in moment.context.casefold()]
    told = SEPARATOR.join(filter(None, [*new[:MOST_HOLIDAYS], moment.context]))
    return replace(moment, context=told) if new else moment
