import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import logmark
from logmark._core import validation as checks
from logmark._core.atomic import replacing
from logmark._core.export import write_frame
from logmark._core.frames.columns import as_table
from logmark._core.parallel import map_chunks

CELLS = {
    "^a$": ["x", None, "y", "x"],
    "b": [1.0, np.nan, 2.0, 1.0],
    "c": [True, None, False, True],
    "d": [None] * 4,
}


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
def test_columns_agree_across_libraries(make):
    columns = as_table(make(CELLS)).columns
    found = [(column.codes().sorted().levels, column.codes().sorted().codes.tolist()) for column in columns]
    assert found == [
        (["x", "y"], [0, -1, 1, 0]),
        ([1.0, 2.0], [0, -1, 1, 0]),
        ([False, True], [1, -1, 0, 1]),
        ([], [-1] * 4),
    ]
    assert_array_equal(columns[1].numbers(), CELLS["b"])
    with pytest.raises(logmark.InputError, match="row 0 is 'x'"):
        columns[0].numbers()


def test_chunks_come_back_in_order_from_several_threads():
    names, barrier = set(), threading.Barrier(2, timeout=30)

    def work(start, stop):
        names.add(threading.current_thread().name)
        barrier.wait()
        return start, stop

    assert map_chunks(work, 10, 3, 2) == [(0, 3), (3, 6), (6, 9), (9, 10)]
    assert len(names) == 2


@pytest.mark.parametrize("value", [True, 1.5, -1, "2", None])
def test_checks_name_the_argument(value):
    with pytest.raises(logmark.InputError, match="steps must be a whole number"):
        checks.check_int("steps", value)


def test_a_failed_write_leaves_nothing(tmp_path):
    def write():
        with replacing(tmp_path / "file") as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert not list(tmp_path.iterdir())


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_frame(pl.DataFrame({"=h": ["=1+1", " @x", "-5", "plain"], "n": [-1, 2, 3, 4]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "'=h,n\n'=1+1,-1\n' @x,2\n-5,3\nplain,4\n"


def test_masked_cells_are_missing():
    cells = np.ma.masked_array([[1, 2], [3, 4]], [[False, True], [False, False]])
    assert_array_equal(as_table(cells).columns[1].numbers(), [np.nan, 4])


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64])
def test_small_whole_numbers_are_coded_as_by_sorting(dtype):
    values = np.random.default_rng(0).choice([0, 3, 200], 2000).astype(dtype)
    coded, (levels, codes) = (
        as_table({"y": values}).columns[0].codes(),
        np.unique(values, return_inverse=True),
    )
    assert [(type(level), level) for level in coded.levels] == [
        (type(level), level) for level in levels.tolist()
    ]
    assert_array_equal(coded.codes, codes)
