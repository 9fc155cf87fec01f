"""Format 1 to format 2, for the classes of `logmark.prototypes`."""

from typing import Any

import numpy as np

from logmark._core.persistence.migrations.steps import Upgrade
from logmark._core.persistence.registry import Record


def _nearest_decides(offset: float, inverse_temperature: float, priors: Any) -> Record:
    fields = {"offset": offset, "inverse_temperature": inverse_temperature, "priors": priors}
    return Record(
        "prototypes.Calibration", fields | {"count_power": 0.0, "decision": "nearest", "commonest": 0}
    )


def _points(record: Record) -> Record:
    """A class's prior was a power of its number of rows."""
    fields: dict[str, Any] = record.fields | {"class_weight": None}
    if "classes_" in fields:
        fields["class_indices_"] = owners = fields.pop("owners_")
        sizes = np.bincount(owners, fields["prototype_counts_"], len(fields["classes_"]))
        priors = np.where(sizes > 0, sizes ** fields.pop("prior_power_"), 0)
        fields["calibration_"] = _nearest_decides(fields.pop("softening_"), fields.pop("sharpness_"), priors)
    return Record(record.tag, fields)


def _boxes(record: Record) -> Record:
    """EACH was the published method, without shrinkage or probabilities."""
    fields: dict[str, Any] = record.fields | {"class_weight": None, "shrink": False}
    if "classes_" in fields:
        fields["class_indices_"] = fields.pop("owners_")
        fields["penalties_"] = fields.pop("uses_") / fields["prototype_counts_"]
        fields["calibration_"] = _nearest_decides(1.0, 1.0, np.ones(len(fields["classes_"])))
    return Record(record.tag, fields)


def _rules(record: Record) -> Record:
    """Probabilities were the counts plus one row, divided evenly, with each rule's own class in the lead."""
    fields: dict[str, Any] = record.fields | {"class_weight": None}
    if "classes_" in fields:
        classes = fields["classes_"].tolist()
        counts = fields["class_counts_"] + 1 / len(classes)
        labels = [classes.index(rule.fields["label"]) for rule in fields["rules_"]]
        counts[np.arange(len(counts)), labels] = counts.max(axis=1) + 1e-6
        fields["probabilities_"] = counts / counts.sum(axis=1, keepdims=True)
    return Record(record.tag, fields)


UPGRADES: dict[str, Upgrade] = {
    "prototypes.Condition": lambda record: Record(record.tag, record.fields | {"columns": ()}),
    "prototypes.EACHClassifier": _boxes,
    "prototypes.IRPAClassifier": _points,
    "prototypes.PrototypeClassifier": _points,
    "prototypes.RPAClassifier": _points,
    "prototypes.RuleClassifier": _rules,
}
