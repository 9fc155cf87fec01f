"""The detectors: each proposes episodes of one type, and explains them. `candidate.Detector` says how."""

from logmark.landmarks.detectors import (
    absence,
    change,
    combination,
    day_shape,
    deviation,
    first_time,
    missed,
    outage,
    record,
    silence,
    stuck,
    variance,
)
from logmark.landmarks.detectors.candidate import Detector

# Where two describe the same stretch, the earlier one's type and sentence are kept.
_ALL: list[Detector] = [
    silence,
    first_time,
    absence,
    change,
    outage,
    stuck,
    day_shape,
    variance,
    missed,
    combination,
    deviation,
    record,
]
DETECTORS = {detector.TYPE: detector for detector in _ALL}
