"""Durations as text, such as 30s, 5m, 2h and 1d."""

import re

from logmark._core.errors import InputError
from logmark.logs.timeline import DAY, HOUR, MINUTE, SECOND

UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1000, "us": 1}
SPELLINGS = {
    **UNITS,
    **dict.fromkeys(("w", "week", "weeks"), 7 * DAY),
    **dict.fromkeys(("day", "days"), DAY),
    **dict.fromkeys(("hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("sec", "secs", "second", "seconds"), SECOND),
}
PART = r"(\d+\.?\d*|\.\d+)\s*([a-z]+)\s*"


def parse_duration(text: str) -> int:
    """The microseconds in a duration such as "2h", "90 min" or "1h30m"."""
    plain = str(text).strip().lower()
    parts = re.findall(PART, plain)
    if not parts or re.sub(PART, "", plain) or any(unit not in SPELLINGS for _, unit in parts):
        raise InputError(f"Cannot read the duration {text!r}. Write it like 30s, 5m, 2h or 1d.")
    total = sum(float(amount) * SPELLINGS[unit] for amount, unit in parts)
    if total > 365_000 * DAY:
        raise InputError(f"The duration {text!r} is over a thousand years.")
    return round(total)


def format_duration(microseconds: int) -> str:
    """A duration as `parse_duration` reads it: "5m", "1h30m", "2d"."""
    parts, left = [], int(microseconds)
    for unit, size in UNITS.items():
        amount, left = divmod(left, size)
        if amount:
            parts.append(f"{amount}{unit}")
    return "".join(parts) or "0s"
