"""The source stays easy to find one's way in."""

import ast
from collections import Counter

from benchmarks.workspace import ROOT

MODULES = [path for path in (ROOT / "src").rglob("*.py") if path.stem != "__init__"]
# Each of these does the same job wherever it stands.
SHARED = {
    "_saved",
    "base",
    "calibration",
    "classifier",
    "em",
    "encoding",
    "estimator",
    "find",
    "inputs",
    "plot",
}


def repeated(names):
    return {name for name, count in Counter(names).items() if count > 1}


def test_no_folder_has_more_than_fifteen_modules():
    assert max(Counter(path.parent for path in MODULES).values()) <= 15


def test_modules_with_different_jobs_have_different_names():
    assert repeated(path.stem for path in MODULES) <= SHARED


def test_no_two_classes_share_a_name():
    trees = [ast.parse(path.read_text(encoding="utf-8")) for path in MODULES]
    assert (
        repeated(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)) == set()
    )
