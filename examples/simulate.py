"""Write the simulated logs of the guides into the current folder, and print the events planted in them.

python examples/simulate.py life|home|service

Nothing here was recorded. The files have the formats of real exports, and the same content on every run.
"""

import json
import sys
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
LONDON = ZoneInfo("Europe/London")
HOME, WORK, SHOPS = (51.464, -2.61), (51.449, -2.581), (51.475, -2.59)
HILLS, HOTEL = (51.884, -3.436), (38.714, -9.139)
EVENTS = {
    "life": {
        "flu": ("2025-02-10", "2025-02-14"),
        "a week in Lisbon": ("2025-05-10 12:00", "2025-05-17 18:00"),
        "a long hike": ("2025-07-19 08:00", "2025-07-19 17:00"),
        "the watch left in a drawer": ("2025-09-08", "2025-09-13"),
        "a party": ("2025-11-15 20:00", "2025-11-16 03:00"),
    },
    "home": {
        "the freezer left open": ("2025-03-18 19:00", "2025-03-19 07:00"),
        "nobody at home": ("2025-04-12", "2025-04-21"),
        "a leaking toilet": ("2025-05-06 08:00", "2025-05-09 18:00"),
        "a new aquarium": ("2025-06-02", "2025-06-30"),
    },
    "service": {
        "a bad deploy": ("2025-03-11 14:00", "2025-03-11 14:45"),
        "a crawler": ("2025-03-16 02:00", "2025-03-16 05:00"),
        "an outage": ("2025-03-20 10:00", "2025-03-20 11:30"),
        "the database down": ("2025-03-24 15:00", "2025-03-24 15:30"),
    },
}
SPANS = {name: [*map(datetime.fromisoformat, span)] for log in EVENTS.values() for name, span in log.items()}


def during(event: str, time: datetime) -> bool:
    return SPANS[event][0] <= time < SPANS[event][1]


def clock(start: str, days: int, step: timedelta) -> list[datetime]:
    return [datetime.fromisoformat(start) + step * index for index in range(days * DAY // step)]


def utc(time: datetime) -> datetime:
    return time.replace(tzinfo=LONDON).astimezone(UTC)


def life(rng: np.random.Generator) -> None:
    """A year of someone who lives and works in Bristol."""
    hours = clock("2025-01-01", 365, HOUR)
    Path("life").mkdir(exist_ok=True)
    with zipfile.ZipFile("life/export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("apple_health_export/export.xml", apple_health(hours, rng))
    Path("life/Timeline.json").write_text(json.dumps({"semanticSegments": visits(hours[::24], rng)}))
    Path("life/StreamingHistory_music_0.json").write_text(json.dumps(plays(hours, rng)))


def commutes(time: datetime) -> bool:
    away = during("flu", time) or during("a week in Lisbon", time)
    return time.weekday() < 5 and time.hour in (8, 17) and not away


def apple_health(hours: list[datetime], rng: np.random.Generator) -> str:
    def record(kind: str, source: str, unit: str, time: datetime, value: float) -> str:
        start, end = (f"{utc(time) + timedelta(minutes=m):%Y-%m-%d %H:%M:%S %z}" for m in (0, 59))
        return (
            f'<Record type="HKQuantityTypeIdentifier{kind}" sourceName="{source}" unit="{unit}" '
            f'startDate="{start}" endDate="{end}" value="{value:.0f}"/>'
        )

    records = []
    for time in hours:
        usual = 1800 if commutes(time) else 350 if 7 <= time.hour < 23 else 0
        if during("flu", time):
            usual /= 8
        elif during("a week in Lisbon", time):
            usual *= 3
        elif during("a long hike", time):
            usual = 4200
        elif during("a party", time):
            usual = 1200
        steps = usual * rng.gamma(6, 1 / 6)
        if steps:
            records.append(record("StepCount", "iPhone", "count", time, steps))
        if not during("the watch left in a drawer", time):
            pulse = (68 if usual else 56) + steps / 90 + 20 * during("flu", time) + rng.normal(0, 3)
            records.append(record("HeartRate", "Watch", "count/min", time, pulse))
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', "<HealthData>", *records, "</HealthData>"])


def visits(days: list[datetime], rng: np.random.Generator) -> list[dict]:
    """Where each day is spent. Outings begin and end some minutes early or late."""
    moves = [(days[0], HOME)]

    def outing(day: datetime, start: float, end: float, place: tuple, base: tuple = HOME) -> None:
        leaves, returns = (day + timedelta(minutes=round(rng.normal(60 * hour, 15))) for hour in (start, end))
        moves.extend([(leaves, place), (returns, base)])

    for day in days:
        noon = day + 12 * HOUR
        if during("a week in Lisbon", noon):
            if day.date() == SPANS["a week in Lisbon"][0].date():
                moves.append((noon, HOTEL))
            outing(
                day,
                14,
                17,
                tuple(rng.normal(HOTEL, 0.02)),
                HOTEL if during("a week in Lisbon", noon + DAY) else HOME,
            )
        elif during("a long hike", noon):
            outing(day, 8, 17, HILLS)
        elif day.weekday() < 5 and not during("flu", noon):
            outing(day, 8.5, 17.5, WORK)
        elif day.weekday() == 5 and rng.random() < 0.7:
            outing(day, 11, 13, SHOPS)
    ends = [time for time, _ in moves[1:]] + [days[-1] + DAY]
    return [
        {
            "startTime": start.replace(tzinfo=LONDON).isoformat(),
            "endTime": end.replace(tzinfo=LONDON).isoformat(),
            "visit": {"topCandidate": {"placeLocation": {"latLng": f"{north:.4f}°, {east:.4f}°"}}},
        }
        for (start, (north, east)), end in zip(moves, ends, strict=True)
    ]


def plays(hours: list[datetime], rng: np.random.Generator) -> list[dict]:
    rows = []
    for time in hours:
        party = during("a party", time)
        chance = 0.8 if commutes(time) else 0.2 if 10 <= time.hour < 22 else 0
        for index in range(16 if party else rng.integers(2, 10) * (rng.random() < chance)):
            rows.append(
                {
                    "endTime": f"{utc(time) + timedelta(seconds=220 * (index + 1)):%Y-%m-%d %H:%M}",
                    "artistName": "Disco Band" if party else f"Artist {rng.integers(40)}",
                    "trackName": f"Song {rng.integers(500)}",
                    "msPlayed": int(rng.integers(150_000, 220_000)),
                }
            )
    return rows


def home(rng: np.random.Generator) -> None:
    """Seventeen weeks of two meters and a thermometer, as Home Assistant's History page downloads them."""
    lines, electricity, water = ["entity_id,state,last_changed"], 8200.0, 310_000.0
    for time in clock("2025-03-03", 119, HOUR):
        morning = 7 if time.weekday() < 5 else 9
        activity = 1.0 if time.hour == morning or 18 <= time.hour < 22 else 0.25 * (morning < time.hour < 23)
        activity *= rng.gamma(5, 1 / 5) * (not during("nobody at home", time))
        door = during("the freezer left open", time)
        freezer = rng.normal(-18, 0.5) + 11 * door
        states = {"electricity_meter": electricity, "water_meter": water, "freezer_temperature": freezer}
        lines += [
            f"sensor.{name},{state:.2f},{utc(time):%Y-%m-%dT%H:%M:%SZ}" for name, state in states.items()
        ]
        electricity += (
            rng.normal(0.15, 0.02) + 0.8 * activity + 0.1 * door + 0.2 * during("a new aquarium", time)
        )
        water += round(45 * activity * rng.gamma(5, 1 / 5)) + 25 * during("a leaking toilet", time)
    Path("history.csv").write_text("\n".join(lines) + "\n")


def service(rng: np.random.Generator) -> None:
    """Three weeks of a web server's access log, and the day after them."""
    Path("access.log.1").write_text(requests(clock("2025-03-03", 21, HOUR / 12), rng))
    Path("access.log").write_text(requests(clock("2025-03-24", 1, HOUR / 12), rng))


def requests(steps: list[datetime], rng: np.random.Generator) -> str:
    lines = []
    for time in steps:
        daytime = np.exp(-(((time.hour + time.minute / 60 - 13) / 5) ** 2))
        rate = (4 + 16 * daytime * (1 if time.weekday() < 5 else 0.5)) * (not during("an outage", time))
        odds = {200: 0.96, 404: 0.035, 500: 0.005}
        if during("a bad deploy", time):
            odds = {200: 0.5, 500: 0.5}
        elif during("a crawler", time):
            rate, odds = rate + 30, {200: 0.2, 404: 0.8}
        elif during("the database down", time):
            odds = {200: 0.3, 503: 0.7}
        seconds = np.sort(rng.integers(300, size=rng.poisson(rate))).tolist()
        statuses = rng.choice(list(odds), len(seconds), p=list(odds.values()))
        for second, status in zip(seconds, statuses, strict=True):
            when = f"{time + timedelta(seconds=second):%d/%b/%Y:%H:%M:%S} +0000"
            size = rng.integers(2000, 6000) if status == 200 else 150
            lines.append(f'192.0.2.{rng.integers(1, 255)} - - [{when}] "GET / HTTP/1.1" {status} {size}\n')
    return "".join(lines)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in EVENTS:
        sys.exit(__doc__)
    {"life": life, "home": home, "service": service}[sys.argv[1]](np.random.default_rng(0))
    for event, (start, end) in EVENTS[sys.argv[1]].items():
        print(f"{start:16} to {end:16}  {event}")
