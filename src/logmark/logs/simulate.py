"""A simulated phone context log, with weekday routines, gaps and planted landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.validation import check_choice, check_int, generator
from logmark.logs.timeline import DAY, HOUR, MINUTE

START = datetime(2024, 3, 4)  # a Monday
HOME = (37.56, 126.94)  # latitude and longitude; every other place is made up around it


@dataclass(frozen=True)
class Setting:
    """What a situation feels like to a phone."""

    north_km: float = 0
    east_km: float = 0
    noise_db: float = 42
    light_lux: float = 150
    devices: float = 2
    steps: float = 3  # a minute
    screen: float = 0.25  # share of the time
    calls: float = 0.15  # an hour
    photos: float = 0.05  # an hour
    wifi: bool = True
    outdoors: bool = False


ROUTINE = {
    "home": Setting(),
    "asleep": Setting(noise_db=30, light_lux=1, steps=0.02, screen=0, calls=0, photos=0),
    "work": Setting(4, 5, 52, 450, 9, 4, 0.12, 0.4),
    "lunch": Setting(4.6, 5.3, 63, 300, 12, 8, 0.3, wifi=False),
    "gym": Setting(-1, 1.2, 66, 500, 10, 60, 0.05, wifi=False),
    "shops": Setting(0.8, -1.1, 60, 700, 11, 35, 0.1, wifi=False),
}
# Each kind of landmark: its setting, and its earliest start hour and length in hours.
LANDMARKS = {
    "new place": (Setting(-7, 6, 55, 120, 6, 4, 0.15, photos=0.5, wifi=False), 19, 3.0),
    "party": (Setting(noise_db=78, devices=16, steps=14, screen=0.1, photos=9), 19, 3.5),
    "hike": (Setting(14, -9, 40, 9000, 0.5, 85, 0.05, photos=7, wifi=False, outdoors=True), 10, 4.0),
    "sleepless night": (Setting(noise_db=44, steps=8, screen=0.9, calls=4), 2, 2.5),
}
SETTINGS = [*ROUTINE.values(), *(setting for setting, _, _ in LANDMARKS.values())]
CODES = {name: code for code, name in enumerate([*ROUTINE, *LANDMARKS])}


def simulate_phone(
    days: int = 28,
    *,
    step_seconds: int = 300,
    landmarks: Sequence[str] = tuple(LANDMARKS),
    gaps: int = 2,
    random_state: Any = 0,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A simulated log of one person's phone, and its planted landmarks as `start, end, what`.

    The columns fall in three groups: `place_*` (with coordinates), `surroundings_*` and `phone_*`.
    `landmarks` names those to plant, each on a day of its own: "new place", "party", "hike" or
    "sleepless night". `gaps` is how many times the phone is off for a few hours.
    """
    days, step = check_int("days", days, 1, 3660), check_int("step_seconds", step_seconds, 1, 3600) * 10**6
    if len(landmarks) + check_int("gaps", gaps) > days:
        raise InputError(f"{days} days cannot hold {len(landmarks)} landmarks and {gaps} gaps, one a day.")
    rng = generator(random_state)
    times = np.arange(0, days * DAY, step)
    situation = _routine(times, days, rng)
    shift, keep = np.zeros((2, len(times))), np.ones(len(times), bool)
    chosen, planted = rng.permutation(days).tolist(), []
    for what in landmarks:
        setting, hour, hours = LANDMARKS[check_choice("landmark", what, LANDMARKS)]
        start = chosen.pop() * DAY + hour * HOUR + int(rng.integers(4)) * 15 * MINUTE
        during = (times >= start) & (times < start + hours * HOUR)
        situation[during] = CODES[what]
        if setting.north_km:  # somewhere else each time
            shift[:, during] = rng.uniform(-4, 4, (2, 1))
        planted.append((start, start + int(hours * HOUR), what))
    for _ in range(gaps):
        start = chosen.pop() * DAY + rng.uniform(0, 16) * HOUR
        keep &= (times < start) | (times >= start + rng.uniform(2, 8) * HOUR)
    log = pl.DataFrame({"time": times, **_sensors(situation, shift, times, step / MINUTE, rng)}).filter(keep)
    events = pl.DataFrame(
        sorted(planted), {"start": pl.Int64, "end": pl.Int64, "what": pl.String}, orient="row"
    )
    return log.with_columns(_moment("time")), events.with_columns(_moment("start"), _moment("end"))


def _moment(name: str) -> pl.Expr:
    return (START + pl.col(name).cast(pl.Duration("us"))).alias(name)


def _routine(times: Array, days: int, rng: np.random.Generator) -> Array:
    """The situation at each time. Every change comes a little earlier or later each day."""
    changes, codes = [0.0], [CODES["asleep"]]
    for day in range(days):
        if day % 7 < 5:
            plan = [(7, "home"), (8.5, "work"), (12, "lunch"), (13, "work")]
            plan += [(18, "gym"), (19.5, "home")] if day % 7 in (1, 3) else [(18, "home")]
        else:
            plan = [(8.5, "home"), *([(11, "shops"), (13, "home")] if day % 7 == 5 else [])]
        for hour, name in [*plan, (23, "asleep")]:
            changes.append(day * DAY + (hour + rng.uniform(-0.25, 0.25)) * HOUR)
            codes.append(CODES[name])
    return np.array(codes)[np.searchsorted(changes, times, side="right") - 1]


def _drift(times: Array, hours: float, rng: np.random.Generator) -> Array:
    """Smooth noise that forgets in about so many hours."""
    knots = np.arange(0, times[-1] + hours * HOUR + 1, hours * HOUR)
    return np.interp(times, knots, rng.normal(size=len(knots)))


def _sensors(
    situation: Array, shift: Array, times: Array, minutes: float, rng: np.random.Generator
) -> dict[str, Array]:
    def usual(field: str) -> Array:
        return np.array([getattr(setting, field) for setting in SETTINGS])[situation]

    def noise(size: float) -> Array:
        return rng.normal(0, size, len(times))

    def flag(share: Array) -> Array:
        return (rng.random(len(times)) < share).astype(np.int8)

    north, east = usual("north_km") + shift[0] + noise(0.015), usual("east_km") + shift[1] + noise(0.015)
    asleep, outdoors = situation == CODES["asleep"], usual("outdoors")
    steps, screen = rng.poisson(usual("steps") * minutes), flag(usual("screen"))
    awake_for = (times % DAY / HOUR - 7) % 24
    apps = np.array(["browser", "chat", "music", "video"])[rng.integers(4, size=len(times))]
    return {
        "place_latitude": (HOME[0] + north / 111.2).round(6),
        "place_longitude": (HOME[1] + east / 88.1).round(6),
        "place_accuracy_m": np.exp(np.where(outdoors, 1.8, 3) + noise(0.3)).round(1),
        "place_wifi": flag(np.where(usual("wifi"), 0.98, 0.02)),
        "place_cell_signal_dbm": (-85 + 3 * _drift(times, 1, rng) + noise(3)).round(),
        "place_outdoors": flag(np.where(outdoors, 0.95, 0.02)),
        "surroundings_noise_db": (usual("noise_db") + 1.5 * _drift(times, 1, rng) + noise(3)).round(1),
        "surroundings_light_lux": (usual("light_lux") * np.exp(noise(0.4))).round(1),
        "surroundings_temperature_c": (21 - 6 * outdoors + 0.8 * _drift(times, 6, rng) + noise(0.3)).round(1),
        "surroundings_humidity_pct": (45 + 5 * _drift(times, 12, rng) + noise(1.5)).round(1),
        "surroundings_pressure_hpa": (1013 + 4 * _drift(times, 24, rng) + noise(0.3)).round(1),
        "surroundings_devices": rng.poisson(usual("devices")),
        "surroundings_voices": flag(np.clip((usual("noise_db") - 36) / 45, 0, 0.95)),
        "surroundings_motion_g": (0.01 * np.sqrt(1 + usual("steps")) * np.exp(noise(0.3))).round(4),
        "phone_screen": screen,
        "phone_app": np.where(screen, apps, "idle"),
        "phone_steps": steps,
        "phone_calls": rng.poisson(usual("calls") * minutes / 60),
        "phone_messages": rng.poisson(usual("screen") * minutes / 4),
        "phone_photos": rng.poisson(usual("photos") * minutes / 60),
        "phone_notifications": rng.poisson(np.where(asleep, 0.01, 0.1) * minutes),
        "phone_data_mb": (minutes * (0.05 + screen) * np.exp(noise(0.5))).round(3),
        "phone_charging": asleep.astype(np.int8),
        "phone_silent": flag(np.where(asleep | (situation == CODES["work"]), 0.97, 0.03)),
        "phone_battery_pct": np.clip(
            np.interp(awake_for, [0, 16, 18, 24], [99, 35, 99, 99]) + noise(0.7), 0, 100
        ).round(1),
    }
