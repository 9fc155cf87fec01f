"""Run the tests in hmmlearn's wheel against logmark's classes: `python -m benchmarks.hmm.peer_tests`.

A test counts if it touches no private attribute and hmmlearn does not itself expect it to fail.
The last line printed is JSON: the tests that passed and those that failed.
"""

import inspect
import json
import os
import re
import sys
from pathlib import Path

import pytest

CLASSES = ("GaussianHMM", "CategoricalHMM", "MultinomialHMM", "PoissonHMM", "GMMHMM")
FILES = (
    "categorical_hmm",
    "gaussian_hmm",
    "gmm_hmm_new",
    "gmm_hmm_multisequence",
    "multinomial_hmm",
    "poisson_hmm",
)


class PublicTests:
    def __init__(self):
        self.results = {"passed": [], "failed": []}

    def pytest_collection_modifyitems(self, items):
        private = re.compile(r"\._[a-z]")
        items[:] = [
            item
            for item in items
            if not item.get_closest_marker("xfail") and not private.search(inspect.getsource(item.function))
        ]

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or report.failed:
            self.results["passed" if report.passed else "failed"].append(report.nodeid.split("::", 1)[1])


def main():
    import hmmlearn.hmm

    import logmark.hmm

    for name in CLASSES:
        setattr(hmmlearn.hmm, name, getattr(logmark.hmm, name))
    os.environ.setdefault("HMMLEARN_SEED", "0")
    folder, plugin = Path(hmmlearn.__file__).parent / "tests", PublicTests()
    options = [
        "-q",
        "--tb=line",
        "--disable-warnings",
        "-p",
        "no:cacheprovider",
        "-c",
        os.devnull,
        *sys.argv[1:],
    ]
    pytest.main(
        [*options, f"--rootdir={folder}", *(str(folder / f"test_{name}.py") for name in FILES)], [plugin]
    )
    print(json.dumps(plugin.results))


if __name__ == "__main__":
    main()
