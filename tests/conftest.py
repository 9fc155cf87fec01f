import os

import pytest
from hypothesis import settings

from benchmarks.workspace import DATA, drop_stale_kernels
from logmark.cli.app import COMPILING, main

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        drop_stale_kernels()


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("needs the public data sets: point LOGMARK_DATA at them")
    return DATA


@pytest.fixture
def command(capsys):
    """Run `logmark WORDS...` in this process, check its exit status, and return all that it printed."""

    def run(*words, status=0):
        code = 0
        try:
            main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code or 0
        printed = "".join(capsys.readouterr()).replace(COMPILING + "\n", "")
        assert code == status, printed
        return printed

    return run


@pytest.fixture(scope="session")
def cluster():
    """A client of two real worker processes, with every port on the loopback address."""
    import distributed

    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
        ) as workers,
        distributed.Client(workers) as client,
    ):
        yield client
