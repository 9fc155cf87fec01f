import pytest

import logmark
from benchmarks.simulated import planted, wide_log
from tests.landmarks.watch.streams import DAY, TIMES


@pytest.fixture(scope="session")
def log():
    return wide_log(160 * DAY, 900)


@pytest.fixture(scope="session")
def model(log):
    return logmark.find(log.head(42 * DAY)).model


@pytest.fixture(scope="session")
def calm(log):
    """The four weeks after the model's, without a landmark."""
    return log.slice(42 * DAY, 28 * DAY)


@pytest.fixture(scope="session")
def later(log):
    for at, start in enumerate(TIMES):
        log = planted(log, start, column=f"c{at % 6}")
    return log.slice(42 * DAY)
