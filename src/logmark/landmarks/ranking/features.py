"""What the ranker knows of each episode: the views at its most telling steps, and its significance."""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks import settings
from logmark.landmarks.detectors import DETECTORS, change, deviation, record
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.ranking.merge import Episode
from logmark.landmarks.scoring import views

PEAKS, SPREAD = 3, 5  # steps of an episode at which the views are taken
# Where they lie, in tenths of its length. The middle stands in for a peak that no member names.
PLACES = np.append([SPREAD] * PEAKS, np.arange(1, 2 * SPREAD, 2))
TYPES = (*DETECTORS, "margin")
COLUMNS = {name: place for place, name in enumerate(TYPES)}
# More of these is never less of a landmark. The weights of the others may have either sign.
EVIDENCE = (*views.NAMES, "significance", "log significance", "shortfall", "eventful log", "breadth")
NAMES = (*EVIDENCE, "channels", "intercept")


@dataclass(frozen=True)
class EpisodeFeatures:
    """The first axis of each array is the episode."""

    values: Array  # by `NAMES`; each view is taken at its highest
    significances: Array  # by `TYPES`: the highest among the members of that type, or -inf; and the margin
    steps: Array  # the telling steps
    step_views: Array  # by telling step and view; NaN in a gap

    @classmethod
    def of(cls, episodes: list[Episode], evidence: Evidence) -> "EpisodeFeatures":
        steps, significances = _telling_steps(episodes), _significances(episodes)
        distinct, places = np.unique(steps, return_inverse=True)
        step_views = evidence.views_at(distinct).T[places.reshape(steps.shape)]
        best, own = significances.max(axis=1), significances[:, COLUMNS[deviation.TYPE]]
        ordinary = max(
            _kth(own, settings.RESTLESS),
            evidence.calibration(f"significance {settings.RESTLESS}", lambda: _kth(own, settings.RESTLESS)),
        )
        # The margin is how far a deviation stands above chance, and well above what the log has many of.
        records = significances[:, COLUMNS[record.TYPE]] - settings.RECORD_DISCOUNT
        significances[:, -1] = np.maximum(own, records) - settings.PLAINER * max(ordinary, 0)
        others = (
            np.tanh((best - 1) / 3),
            np.log1p(best.clip(0, 100)) / 2,
            best.clip(-10, 0) / 3,
            1.5 * np.tanh(max(own.max(), best.max() - 3) - 1.5),  # whether chance could have made it all
            np.log([_breadth(each) for each in episodes]),
            np.log(len(evidence.residuals.baselines)) / 2,
            1.0,
        )
        values = np.empty((len(episodes), len(NAMES)))
        values[:, : len(views.NAMES)] = step_views.max(axis=1)
        for column, each in enumerate(others, len(views.NAMES)):
            values[:, column] = each
        step_views[~evidence.timeline.observed[steps]] = np.nan
        return cls(values, significances, steps, step_views)


def _breadth(episode: Episode) -> int:
    """How many channels tell the episode's story, each by itself."""
    if episode.type == deviation.TYPE:
        return 1
    return len({each.channels[:1] for each in episode.members if each.type == episode.type})


def _kth(values: Array, k: int) -> float:
    """The kth highest."""
    return float(np.sort(values)[-k]) if len(values) >= k else -10.0


def _telling_steps(episodes: list[Episode]) -> Array:
    """The peaks that an episode's members name, and steps spread evenly inside it."""
    starts = np.array([each.start for each in episodes])
    lengths = np.array([1 if each.type == change.TYPE else each.length for each in episodes])
    steps = starts[:, None] + lengths[:, None] * PLACES // (2 * SPREAD)
    for row, episode in enumerate(episodes):
        named = 0
        for each in episode.members:
            if named < PEAKS and each.peak is not None and episode.start <= each.peak < episode.stop:
                steps[row, named], named = each.peak, named + 1
    return np.asarray(steps)


def _significances(episodes: list[Episode]) -> Array:
    table = np.full((len(episodes), len(TYPES)), -np.inf)
    members = [each for own in episodes for each in own.members]
    rows = np.arange(len(episodes)).repeat([len(own.members) for own in episodes])
    columns = np.array([COLUMNS[each.type] for each in members])
    np.maximum.at(
        table.reshape(-1), rows * len(TYPES) + columns, np.array([each.significance for each in members])
    )
    return table
