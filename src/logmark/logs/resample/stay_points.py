"""Coordinates become places, a distance from the usual place, and movement."""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark.logs.assemble.signals import Signals
from logmark.logs.column_names import fold
from logmark.logs.parsing.cell_values import floats
from logmark.logs.resample.impossible_fixes import WORST_ACCURACY, possible_fixes, reachable
from logmark.logs.schema import ChannelSpec
from logmark.logs.timeline import HOUR, MINUTE

EARTH = 6371.0  # km, as all distances here
RADIUS = 0.2
STAY = 5 * MINUTE
MOST_PLACES = 1000
# A place is a row of latitude, longitude and the time since which it has been known.
NOWHERE = np.empty((0, 3))
Places = dict[tuple[str | None, str], Array]


def settled(places: Places) -> Places:
    """The places as known from the beginning, for a reading that may cover any time."""
    return {key: np.column_stack([rows[:, :2], np.full(len(rows), -np.inf)]) for key, rows in places.items()}


def _points(degrees: Array) -> Array:
    """Latitudes and longitudes as points in space, where the date line is nothing special."""
    latitude, longitude = np.radians(degrees[:, :2]).T
    points: Array = EARTH * np.column_stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )
    return points


def _apart(points: Array, others: Array) -> Array:
    difference = points - others
    chord = np.sqrt(np.einsum("ij,ij->i", difference, difference))
    distance: Array = 2 * EARTH * np.arcsin(np.minimum(1, chord / (2 * EARTH)))
    return distance


def kilometres_from(place: Array, others: Array) -> Array:
    """Great-circle distances between a latitude and longitude, and rows of them."""
    return _apart(_points(others), _points(place[None]))


@dataclass
class Trajectory:
    """One entity's position fixes, in order."""

    times: Array
    degrees: Array
    points: Array
    one_vehicle: bool = True  # false for scattered positions, such as those of earthquakes
    impossible: int = 0  # how many fixes were dropped as such

    @classmethod
    def of(cls, signals: Signals, spec: ChannelSpec) -> "Trajectory | None":
        """From the signals that a channel names, without the inaccurate fixes."""
        latitude, longitude, accuracy = (
            signals.get(fold(name)) if name else None for name in (spec.signal, spec.longitude, spec.accuracy)
        )
        if latitude is None or longitude is None:
            return None
        times, north, east = latitude.times, floats(latitude.values), floats(longitude.values)
        if not np.array_equal(times, longitude.times):
            times, left, right = np.intersect1d(times, longitude.times, return_indices=True)
            north, east = north[left], east[right]
        degrees = np.column_stack([north, east]) / (1e7 if "e7" in latitude.name.lower() else 1)
        if accuracy is not None:
            vague = floats(accuracy.values) > WORST_ACCURACY
            aligned = np.array_equal(times, accuracy.times)
            degrees[vague if aligned else np.isin(times, accuracy.times[vague])] = np.nan
        return cls.of_fixes(times, degrees)

    @classmethod
    def of_fixes(cls, times: Array, degrees: Array) -> "Trajectory":
        # Receivers write 0, 0 when they have no fix.
        valid = (np.abs(degrees) <= (90, 360)).all(axis=1) & degrees.any(axis=1)
        times, degrees = times[valid], degrees[valid]
        kept = possible_fixes(times, points := _points(degrees))
        if kept is None or kept.all():
            return cls(times, degrees, points, kept is not None)
        return cls(times[kept], degrees[kept], points[kept], impossible=int((~kept).sum()))

    def length(self) -> float:
        legs = _apart(self.points[1:], self.points[:-1])
        return float(legs[reachable(legs, np.diff(self.times))].sum())

    def _since_earlier(self) -> tuple[Array, Array]:
        """Distance and time from the last fix that is a few minutes old, over which noise is no movement."""
        earlier = np.searchsorted(self.times, self.times - STAY, "right") - 1
        distance = np.where(earlier < 0, np.nan, _apart(self.points, self.points[earlier]))
        return distance, self.times - self.times[earlier]

    def speed(self, rounded: bool) -> Array:
        """If `rounded`, in whole km/h, which noise seldom reaches. Slower travel between places is kept."""
        distance, wait = self._since_earlier()
        speed: Array = distance * HOUR / np.maximum(wait, 1)
        if rounded:
            speed = np.where((speed <= 0.5) & (distance > RADIUS), speed, np.round(speed))
        if self.one_vehicle:
            speed[~reachable(distance, wait)] = np.nan  # the earlier fix was stale
        return speed

    def distance(self, places: Array, codes: Array | None) -> Array:
        """From the usual place. With the `codes` of `visit`, a fix at a place counts as its centre."""
        if not len(places):
            return np.full(len(self.times), np.nan)
        centres, points = _points(places), self.points.copy()
        if codes is not None:
            there = codes < len(places)
            points[there] = centres[codes[there].astype(np.int64)]
        return _apart(points, centres[:1])

    def visit(self, places: Array) -> tuple[Array, Array]:
        """Each fix's place, or NaN on the way, and `places` with the new ones. It looks only backwards."""
        distance, wait = self._since_earlier()
        staying = (distance <= RADIUS) | (wait >= 30 * MINUTE)
        codes, centres = np.full(len(self.times), np.nan), list(places)
        # In order along one axis, the fixes near a place lie side by side.
        axis = int(self.points[::97].var(axis=0).argmax()) if len(codes) else 0
        order = np.argsort(self.points[:, axis])
        along, known = self.points[order, axis], _points(places)
        for code in range(MOST_PLACES if len(codes) else 0):
            if code < len(known):
                centre = known[code]
            elif staying[first := staying.argmax()]:
                centres.append(np.append(self.degrees[first], self.times[first]))
                centre = self.points[first]
            else:
                break
            near = order[slice(*np.searchsorted(along, [centre[axis] - RADIUS, centre[axis] + RADIUS]))]
            near = near[np.isnan(codes[near]) & (self.times[near] >= centres[code][2])]
            near = near[_apart(self.points[near], centre) <= RADIUS]
            codes[near], staying[near] = code, False
        return codes, np.array(centres).reshape(-1, 3)

    def places(self) -> Array:
        """The places of a whole track, the most visited first, each at the middle of its fixes."""
        codes, centres = self.visit(NOWHERE)
        visits = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(centres))
        fixes = np.split(self.degrees[np.argsort(codes, kind="stable")], np.cumsum(visits))
        order = np.argsort(-visits, kind="stable")
        middles = [np.quantile(fixes[code], 0.5, axis=0, method="lower") for code in order]
        codes, centres = self.visit(np.array([[*middle, -np.inf] for middle in middles]).reshape(-1, 3))
        visited: Array = centres[np.unique(codes[~np.isnan(codes)]).astype(int)]
        return visited
