import pytest

import logmark
from logmark.logs import simulate_phone


@pytest.fixture(scope="session")
def phone(tmp_path_factory):
    """A simulated log with each sort of landmark planted thrice, the truth, the findings and their folder."""
    log, planted = simulate_phone(56, step_seconds=900, landmarks=["party", "hike", "sleepless night"] * 3)
    folder = tmp_path_factory.mktemp("phone")
    return log, planted, logmark.find(log, out=folder), folder
