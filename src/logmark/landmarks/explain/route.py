"""The route of a day away, as a sketch: where its places lie from the usual one, without coordinates."""

import numpy as np

from logmark.landmarks.results import Moment
from logmark.logs.resample.stay_points import EARTH
from logmark.logs.schema import Schema
from logmark.logs.timeline import Timeline

MOST_STOPS = 40
GRID = 50  # cells across the sketch, so that it cannot be laid on a map to find a door


def route_of(moment: Moment, timeline: Timeline, schema: Schema) -> list[tuple[str, float, float]]:
    """The places in the order of their visits, from the last one before the episode to the first after it.

    Each is its name and its km east and north of the first (an azimuthal equidistant projection). There is
    a route only if the place, the distance or the speed is among the clues, and the person moved.
    """
    told = {reason.channel.name for reason in moment.clues}
    tracks = {spec.signal for spec, c in zip(schema.specs, schema.channels, strict=False) if c.name in told}
    rows = [
        row for row, spec in enumerate(schema.specs) if spec.aggregation == "place" and spec.signal in tracks
    ]
    if not rows or not len(places := schema.places.get((timeline.entity, schema.specs[rows[0]].signal), ())):
        return []
    steps = np.flatnonzero(~np.isnan(timeline.values[rows[0]]))
    first, last = np.searchsorted(timeline.clock[steps], [moment.start, moment.end])
    codes = timeline.values[rows[0], steps[max(first - 1, 0) : last + 1]].astype(np.int64)
    stops = codes[np.diff(codes, prepend=-1) != 0]
    if len(stops) == 1 and stops[0]:  # away throughout: show where, from the usual place
        stops = np.array([0, stops[0]])
    if len(stops) < 2:
        return []
    stops = stops[np.linspace(0, len(stops) - 1, min(len(stops), MOST_STOPS)).round().astype(int)]
    latitude, longitude = np.radians(np.asarray(places)[stops, :2]).T
    turn, sine, cosine = longitude - longitude[0], np.sin(latitude), np.cos(latitude)
    east, north = cosine * np.sin(turn), cosine[0] * sine - sine[0] * cosine * np.cos(turn)
    angle = np.arctan2(np.hypot(east, north), sine[0] * sine + cosine[0] * cosine * np.cos(turn))
    points = EARTH * angle * np.array([east, north]) / np.maximum(np.hypot(east, north), 1e-12)
    cell = float(f"{max(np.ptp(points, axis=1).max(), 0.5) / GRID:.1g}")
    names, rounded = timeline.channels[rows[0]].levels, ((points / cell).round() * cell).round(3)
    return [(names[code], x, y) for code, x, y in zip(stops.tolist(), *rounded.tolist(), strict=True)]
