"""Each engine's commands, as whole processes: what they import, and that they answer as in any program."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from benchmarks.workspace import ROOT

NEVER = {
    "sklearn",
    "pandas",
    "pyarrow",
    "matplotlib",
    "joblib",
    "scipy.stats",
    "scipy.linalg",
    "scipy.sparse",
}
NEVER |= {"logmark.landmarks", "logmark.report", "logmark.workflow", "numba.np.linalg", "narwhals"}
SELDOM = {"rich", "scipy.special", "logmark.online.drift", "logmark.hmm", "logmark.bayesnet"}
SELDOM |= {"logmark.online", "logmark.prototypes"}
# Each engine's commands in order, with what each uses of SELDOM.
JOBS = {
    "online": {
        "learn t.csv --target y --model m --fresh": "logmark.online rich",
        "predict t.csv --model m --out o.csv": "logmark.online",
    },
    "hmm": {
        "fit t.csv --states 2 --columns a,b --model m": "logmark.hmm",
        "decode t.csv --model m --out o.csv": "logmark.hmm",
    },
    "network": {"learn t.csv --model m": "logmark.bayesnet", "query m y": "logmark.bayesnet rich"},
    "prototypes": {
        "fit t.csv --target y --model m": "logmark.prototypes rich scipy.special",
        "predict t.csv --model m --out o.csv": "logmark.prototypes",
    },
}


def process(*words):
    """What a command prints, and the modules that it has imported at its end."""
    code = "import sys, logmark.cli\ntry: logmark.cli.main()\nfinally: print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, set(done.stderr.splitlines()[-1].split())


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, b = np.random.default_rng(0).normal(size=(2, 100)).round(3)
    pl.DataFrame({"a": a, "b": b, "c": ["u", "v"] * 50, "y": a > 0}).write_csv("t.csv")


@pytest.mark.parametrize("engine", JOBS)
def test_a_warm_command_imports_only_what_it_uses(table, command, engine):
    for words, used in JOBS[engine].items():
        expected = command(engine, *words.split())  # with scikit-learn's base classes; it compiles too
        printed, modules = process(engine, *words.split())
        assert modules & (NEVER | SELDOM) <= set(used.split()), words
        assert printed
        assert printed in expected


def test_a_drawing_imports_no_polars(table, command):
    command("network", "learn", "t.csv", "--model", "m")
    assert "polars" not in process("network", "draw", "m", "--out", "n.svg")[1]


def test_help_imports_no_library_for_data():
    assert not process("--help")[1] & {"numpy", "polars", "numba", "scipy", "narwhals", *NEVER}


@pytest.mark.parametrize(
    "words",
    [
        "prototypes fit t.csv --target y --method each --folds 3 --model m",
        "hmm fit t.csv --columns a --model m",
    ],
)
def test_commands_that_clone_their_model_answer_alike_as_processes(table, command, words):
    expected = command(*words.split())
    assert process(*words.split())[0] in expected


# Prints each kept model's parameters after `clone` and `set_params`.
DESCRIBE = """
import sys, logmark, logmark._core.process as process
process.plain_estimators = True
if sys.argv[1]:
    import sklearn
from logmark._core.estimator_bases import BaseEstimator, clone
print(BaseEstimator.__module__)
for path in sys.argv[2:]:
    if isinstance(model := logmark.load(path), BaseEstimator):
        print(clone(model).set_params(**model.get_params(False)).get_params(False))
        try:
            model.set_params(colour="red")
        except ValueError:
            print("refused")
"""


def test_the_plain_base_classes_answer_as_scikit_learns_and_yield_to_them():
    no_command = ("BayesNetClassifier", "HMMClassifier", "Landmark", "Refit", "Watcher")
    paths = [p for p in (ROOT / "tests" / "models").glob("*.logmark") if not p.name.startswith(no_command)]
    plain, real = (
        subprocess.check_output([sys.executable, "-c", DESCRIBE, first, *paths], text=True).splitlines()
        for first in ("", "sklearn")
    )
    assert (plain[0], real[0]) == ("logmark._core.estimator_bases", "sklearn.base")
    assert plain[1:] == real[1:]
    assert plain.count("refused") > 10
