"""Everyday words that hint at what a column holds. None is here for the sake of one data set."""

from logmark._core.text import vocabulary
from logmark.logs.column_names import says, words
from logmark.logs.parsing.cell_values import ON

UNKNOWN = vocabulary("unknown unavailable")
TICKS = ON | vocabulary("x ✓ ✔ *")
ID_WORDS = vocabulary("id uuid guid idx rowid seq serial pid tid")
LONG_IDS = vocabulary("number no nr phone caller from to account card ref reference")
CALENDAR_NAMES = vocabulary(
    "year yr month mon week day hour minute weekday wday dow dayofweek day_of_week weekend "
    "is_weekend quarter season dayofyear day_of_year doy day_of_month hour_of_day week_of_year time_of_day "
    "day_name month_name date"
)
MEASURE_WORDS = vocabulary(
    "% pct percent percentage speed velocity temp temperature humidity hum humid pressure level battery "
    "rate ratio co2 ppm light lux bpm hr heart pulse cpu util utilization usage load memory price altitude "
    "alt elevation direction dir heading angle latency delay time duration ms voltage volt current power "
    "watt w kw rssi db noise mean avg average median min max score index aqi accuracy weight height depth "
    "visibility kmh mph rpm size brightness"
)
COUNT_WORDS = vocabulary(
    "count cnt n num number qty quantity step visit visitor passenger people ride trip call request error "
    "event click order sale hit view message"
)
NUMBER_WORDS = vocabulary("count cnt num number")
TOTAL_WORDS = vocabulary("total counter cumulative odometer")
# What adds up over rows, unlike a number of people in a room.
SUMMED_WORDS = vocabulary(
    "amount qty quantity step sale revenue cost paid spent calorie kcal kwh wh visit ride trip call request "
    "click order hit view"
)
# Words that make such a name a level or a rate.
LEVEL_WORDS = vocabulary("per balance remaining left open active pending queue queued stock length limit")
DIRECTION_WORDS = vocabulary("direction dir winddir heading bearing azimuth course yaw angle")
CODE_WORDS = vocabulary("kind type code status state mode category class id")
SEVERITY_WORDS = vocabulary("level severity priority")
SENDER_WORDS = vocabulary("sender from author speaker contact address user username nick")
BODY_NAMES = vocabulary("message messages msg text body content contents message_text message_body")
DERIVED_WORDS = vocabulary("range std sd var change deriv delta diff accuracy acc error err")
ACCURACY = vocabulary("accuracy hacc")
# What else the name of a position's own accuracy may say.
HORIZONTAL = vocabulary("horizontal h gps location position coords m meters metres")
OTHER_AXES = vocabulary("vertical altitude speed bearing heading course")
RECEIVER = vocabulary("vacc hdop vdop pdop")
AXES = {"latitude": vocabulary("lat latitude"), "longitude": vocabulary("lon lng long longitude")}


def axis_of(name: str) -> tuple[str, str] | None:
    """For a coordinate's name: which one it is, and the rest of the name, which its partner shares."""
    parts = words(name)
    for axis, known in AXES.items():
        if known & set(parts) and not says(name, DERIVED_WORDS):
            return axis, " ".join(part for part in parts if part not in known)
    return None


def names_direction(name: str) -> bool:
    named = says(name, DIRECTION_WORDS) or {"wind", "deg"} <= set(words(name))
    return named and not says(name, DERIVED_WORDS)


def ends_with(name: str, known: frozenset[str]) -> bool:
    """Whether a name's last word is a known one."""
    return not known.isdisjoint(words(name)[-1:])
