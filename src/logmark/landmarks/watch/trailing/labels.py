"""A trailing test under a model that was learned from labels, whose landmarks need not be unusual.

It gives the base models each feature as it stands at the end of the data, where a centred window has only
its first half.
"""

import numpy as np
from scipy.special import logit

from logmark._core.arrays import Array
from logmark.landmarks.baseline.calendar import weekday_of
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.supervised.label_model import LabelModel
from logmark.landmarks.supervised.step_features import Feature, compute_features, mean_around

NEARLY = 1.0  # log-odds below the threshold


def likely(model: LabelModel, evidence: Evidence, steps: Array) -> Array:
    """Which of some steps may be in a landmark."""
    features = model.base_models.features
    values = np.array([_trailing(each, evidence, steps) for each in features])
    odds = model.base_models.log_odds(values, weekday_of(evidence.timeline.clock[steps]))
    return np.asarray(
        model.stacker.weights @ odds + model.stacker.offset > logit(model.stacker.threshold) - NEARLY
    )


def _trailing(feature: Feature, evidence: Evidence, steps: Array) -> Array:
    if feature.kind == "unusual":  # what is unusual is flagged by its records
        return np.zeros(len(steps))
    half = feature.width // 4
    names = [each.name for each in evidence.residuals.baselines]
    if feature.kind == "deviation" and half and feature.channel in names:
        return mean_around(
            evidence.residuals.values[names.index(feature.channel)], steps - half, 2 * half + 1
        )
    own = Feature(feature.name, feature.kind, feature.channel, feature.group, 1, feature.level)
    return np.asarray(compute_features([own], evidence, steps)[0])
