import doctest
import importlib
import pkgutil
import subprocess
import sys

import numpy as np
import pytest

from logmark import InputError, prototypes
from logmark.prototypes import (
    nearest_prototype,
    split_cells,
)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: split_cells([[1], [np.nan]], 2), "nan at row 1"),
        (lambda: split_cells([[1]], 0), "count"),
        (lambda: split_cells([[1]], 1, start=[0, 1]), "one value for each"),
        (lambda: split_cells([["a"]], 1), "numbers"),
        (lambda: nearest_prototype([[1, 2]], [[1]]), "shape"),
        (lambda: nearest_prototype([[1]], np.empty((0, 1))), "shape"),
        (lambda: nearest_prototype([1], [[1]]), "shape"),
    ],
)
def test_bad_arrays_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_array_functions_import_no_estimator_library():
    code = (
        "import sys; from logmark.prototypes import split_cells, nearest_prototype, learn_rules;"
        "assert not {'sklearn', 'scipy.stats', 'scipy.special', 'scipy.spatial', 'polars'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_docstring_examples():
    modules = pkgutil.walk_packages(prototypes.__path__, "logmark.prototypes.")
    results = [doctest.testmod(importlib.import_module(module.name)) for module in modules]
    assert sum(result.attempted for result in results) > 8
    assert not any(result.failed for result in results)
