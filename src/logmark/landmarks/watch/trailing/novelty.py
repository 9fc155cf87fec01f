"""A trailing test for what was never seen: a level of a category, or an event log's code or message."""

from dataclasses import dataclass, field

import numpy as np

from logmark.landmarks.baseline.channel import ChannelBaseline
from logmark.landmarks.watch.trailing.record_limits import REPEATS
from logmark.logs.timeline import DAY, Timeline

COUNTED = -1  # in place of a level's code, where each level has a channel that counts it


@dataclass
class Novelties:
    """Steps are counted like `Timeline.first`."""

    seen: dict[tuple[int, int], int] = field(default_factory=dict)  # by row and code: its first step
    told: dict[str, list[int]] = field(default_factory=dict)  # by column: the steps of the last alarms

    def scan(
        self, timeline: Timeline, baselines: list[ChannelBaseline], counted: list[int]
    ) -> list[tuple[int, int, int]]:
        """The first step, row and code of each. `counted` has the rows of levels that the model lacks."""
        rarities, found = {each.name: each.rarity for each in baselines}, []
        for row, channel in enumerate(timeline.channels):
            values = timeline.values[row]
            if row in counted and (row, COUNTED) not in self.seen and (values > 0).any():
                found.append((timeline.first + int((values > 0).argmax()), row, COUNTED))
            elif rarity := rarities.get(channel.name):
                steps = np.flatnonzero(
                    ~np.isin(values, np.flatnonzero(rarity.level_days)) & ~np.isnan(values)
                )
                codes, firsts = np.unique(values[steps].astype(int), return_index=True)
                pairs = zip(steps[firsts].tolist(), codes.tolist(), strict=True)
                found += [
                    (timeline.first + at, row, code) for at, code in pairs if (row, code) not in self.seen
                ]
        return found

    def is_news(self, column: str, now: int, step: int) -> bool:
        """Note an alarm, unless the column has brought several within a week, as one of web pages does."""
        lately = [each for each in self.told.get(column, ()) if (now - each) * step < 7 * DAY]
        self.told[column] = [*lately, now][-REPEATS:]
        return len(lately) < REPEATS
