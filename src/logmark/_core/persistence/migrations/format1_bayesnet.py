"""Format 1 to format 2, for the classes of `logmark.bayesnet`."""

from logmark._core.persistence.migrations.steps import Upgrade, renamed
from logmark._core.persistence.registry import Record


def _network(record: Record) -> Record:
    """A node that a mapping of priors left out had a count of 1 in each cell."""
    record = renamed(open="takes_all_columns")(record)
    if isinstance(prior := record.fields["prior"], dict):
        record.fields["prior"] = dict.fromkeys(record.fields["nodes"], 1.0) | prior
    return Record(record.tag, record.fields | {"written": []})


def _classifier(record: Record) -> Record:
    fitted = {"calibration": None} if "network_" in record.fields else {}
    return Record(record.tag, record.fields | {"calibrate": False} | fitted)


UPGRADES: dict[str, Upgrade] = {
    "bayesnet.BayesNetClassifier": _classifier,
    "bayesnet.BayesianNetwork": _network,
    "bayesnet.Variable": lambda record: Record(record.tag, record.fields | {"is_count": False}),
}
