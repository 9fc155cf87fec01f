"""The trailing tests together: the steps at which to look, and those at which something is still going on."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.baseline.residuals import Residuals
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.watch.alarms import WHOLE_LOG
from logmark.landmarks.watch.trailing.records import NEWS, REPEAT, UNCOMMON, Records
from logmark.landmarks.watch.trailing.run_lengths import RunLengths

Test = Literal["novelty", "message", "run", "missed", "combination", "record", "uncommon", "repeat", "label"]
ORDER = get_args(Test)  # within a step
FAR, IN_RUN = 1, 2  # a channel is far from its routine, or in a run that was flagged
FAULT_TESTS = ("run", "missed")  # of what no repeat excuses


class Flag(NamedTuple):
    now: int  # the step after the one that was flagged, counted like `Timeline.first`
    test: Test
    rows: list[int]  # channels of the timeline
    reach: int  # how many steps the test looked back; for a novelty, its code
    text: str = ""  # of a message


@dataclass
class TrailingTests:
    sensitivity: float
    records: Records
    runs: RunLengths

    @classmethod
    def of(cls, evidence: Evidence, sensitivity: float) -> "TrailingTests":
        return cls(sensitivity, Records.of(evidence, sensitivity), RunLengths.of(evidence, sensitivity))

    def scan(
        self, found: Residuals, calibrations: dict[str, Any], repeats: bool = False
    ) -> tuple[list[Flag], dict[int, Array]]:
        """The flags of the next steps, and by row what is going on at each: 0, `FAR` or `IN_RUN`."""
        grades, widths, far = self.records.scan(found, calibrations, self.sensitivity)
        runs, in_run = self.runs.scan(found)
        busy = in_run * np.uint8(IN_RUN)
        np.maximum(busy[:-1], far, out=busy[:-1])
        rows, flags = np.array([*found.rows, WHOLE_LOG]), []
        tables: dict[Test, Array] = {
            "run": runs > 0,
            "record": grades == NEWS,
            "uncommon": grades == UNCOMMON,
        }
        if repeats:
            tables["repeat"] = grades == REPEAT
        for test, flagged in tables.items():
            for at in np.flatnonzero(flagged.any(axis=0)).tolist():
                own = np.flatnonzero(flagged[:, at])
                reach = int((runs if test == "run" else widths)[own, at].max())
                flags.append(Flag(found.timeline.first + at + 1, test, rows[own].tolist(), reach))
        return flags, dict(zip(rows.tolist(), busy, strict=True))


def in_order(flags: list[Flag]) -> list[Flag]:
    return sorted(flags, key=lambda flag: (flag.now, ORDER.index(flag.test)))
