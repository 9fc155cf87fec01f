"""What every estimator passes. Each area lists its own in tests/<area>/cases.py."""

import importlib
import itertools
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import logmark
from benchmarks.workspace import ROOT

CASES = [
    case
    for path in sorted(ROOT.glob("tests/**/cases.py"))
    for case in importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts)).CASES
]
CLASSIFIERS = [case for case in CASES if case.data == "classes"]
CONTINUOUS = [case for case in CASES if case.data in ("classes", "continuous")]
TABULAR = [case for case in CLASSIFIERS if not case.sequences]


def each(cases):
    def decorate(test):
        def marks(case):
            reason = case.expected_failures.get(test.__name__)
            return [pytest.mark.xfail(reason=reason)] if reason else []

        return pytest.mark.parametrize("case", [pytest.param(c, id=c.name, marks=marks(c)) for c in cases])(
            test
        )

    return decorate


def arrays(case):
    columns, y = case.sample()
    return np.column_stack(list(columns.values())), y


def failures_of(estimator):
    return next(case.expected_failures for case in TABULAR if case.name == type(estimator).__name__)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([case.estimator for case in TABULAR], expected_failed_checks=failures_of)
def test_scikit_learn(estimator, check):
    check(estimator)


@each(CASES)
def test_numpy_pandas_and_polars_agree(case):
    columns, y = case.sample()
    answers = [
        case.ask(case.fit(X, y), X) for X in (arrays(case)[0], pd.DataFrame(columns), pl.DataFrame(columns))
    ]
    assert_allclose(answers[1], answers[0], atol=1e-9)
    assert_allclose(answers[2], answers[0], atol=1e-9)


SPELLINGS = [(False, True), (0, 1), (0.0, 1.0), ("0", "1"), ("false", "true"), ("FALSE", "TRUE")]


@each(CASES)
def test_true_and_false_match_in_every_spelling_and_library(case):
    columns, y = case.sample()
    flag = y ^ (np.arange(len(y)) % 9 == 0)

    def frame(library, spelling, flag=flag):
        own, opposite = np.array(spelling)[flag], np.array(spelling)[1 - flag]
        others = {"symbols": {}, "counts": {"opposite": opposite}}.get(case.data, {"c": columns.get("c")})
        return library({"flag": own, **others})

    for learned in SPELLINGS:
        model = case.fit(frame(pl.DataFrame, learned), y)
        expected = case.ask(model, frame(pl.DataFrame, learned))
        assert not np.allclose(case.ask(model, frame(pl.DataFrame, learned, 1 - flag)), expected)
        for library, given in itertools.product([pl.DataFrame, pd.DataFrame], SPELLINGS):
            answer = case.ask(model, frame(library, given))
            assert_allclose(answer, expected, atol=1e-12, err_msg=f"{learned} as {given} in {library}")


@each(CASES)
def test_reordered_columns_are_aligned_by_name(case):
    columns, y = case.sample()
    frame = pl.DataFrame(columns)
    model = case.fit(frame, y)
    assert_allclose(case.ask(model, frame.select(frame.columns[::-1])), case.ask(model, frame), atol=1e-12)


@each(CLASSIFIERS)
def test_labels_may_be_text_booleans_or_signs(case):
    X, y = arrays(case)
    expected = case.ask(case.fit(X, y), X, "predict")
    for names in np.array(["no", "yes"]), np.array([False, True]), np.array([-1, 1]):
        assert_array_equal(case.ask(case.fit(X, names[y]), X, "predict"), names[expected])


@each(CASES)
def test_nan_is_missing(case):
    X, y = arrays(case)
    X = X.astype(float)
    X[::7, 0] = np.nan
    assert np.isfinite(case.ask(case.fit(X, y), X)).all()


@each(CASES)
def test_infinity_is_named_and_leaves_the_model_as_it_was(case):
    X, y = arrays(case)
    model, bad = case.fit(X, y), X.astype(float)
    before = case.ask(model, X)
    bad[100, 0] = np.inf
    for call in lambda: case.refit(model, bad, y), lambda: case.ask(model, bad):
        with pytest.raises(logmark.InputError, match=r"(?i)inf"):
            call()
    assert_array_equal(case.ask(model, X), before)


@each(CONTINUOUS)
def test_shift_and_scale_change_no_decision(case):
    X, y = arrays(case)
    expected = case.ask(case.fit(X, y), X, "predict")
    for moved in X + 1e9, X * 1e-12:
        assert_array_equal(case.ask(case.fit(moved, y), moved, "predict"), expected)


@each(CASES)
def test_save_pickle_and_pipeline_give_the_same_bits(case, tmp_path):
    X, y = arrays(case)
    model = case.fit(X, y)
    expected = case.ask(model, X)
    logmark.save(model, tmp_path / "model")
    assert_array_equal(case.ask(logmark.load(tmp_path / "model"), X), expected)
    assert_array_equal(case.ask(pickle.loads(pickle.dumps(model)), X), expected)
    if not case.sequences:
        pipeline = case.refit(make_pipeline(FunctionTransformer(), model), X, y)
        assert_array_equal(case.ask(pipeline, X), expected)
    assert logmark.load(tmp_path / "model").summary() == model.summary()


@each([case for case in CASES if "n_jobs" in case.estimator.get_params()])
def test_threads_give_the_same_bits(case):
    X, y = arrays(case)
    assert_array_equal(case.ask(case.fit(X, y, n_jobs=2), X), case.ask(case.fit(X, y, n_jobs=1), X))


def answers():
    return {case.name: case.ask(case.fit(*arrays(case)), arrays(case)[0]) for case in CASES}


def test_a_seed_fixes_the_result_across_processes(tmp_path):
    here = answers()
    code = (
        f"import numpy, tests.test_estimators as t; numpy.savez({str(tmp_path / 'a.npz')!r}, **t.answers())"
    )
    subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": "7"}, check=True
    )
    with np.load(tmp_path / "a.npz") as there:
        for name, expected in here.items():
            assert_array_equal(there[name], expected, err_msg=name)
