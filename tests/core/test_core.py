import json
import threading
from collections import deque
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import logmark
from logmark._core import checks, state
from logmark._core.columns import as_table
from logmark._core.export import write_frame
from logmark._core.files import replacing
from logmark._core.threads import map_chunks
from logmark.landmarks.bar import Bar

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


def test_state_survives_a_round_trip():
    value = {
        (1, "a"): [None, True, float("inf"), {3}, frozenset("x"), deque([1], 5)],
        "times": (date(2024, 1, 2), datetime(2024, 1, 2, 3), timedelta(1, 2, 3)),
        2: np.float32(0.1),
    }
    arrays = {}
    assert state.decode(json.loads(json.dumps(state.encode(value, arrays))), arrays) == value
    for rng in np.random.default_rng(1), np.random.RandomState(1):
        assert state.decode(state.encode(rng, arrays), arrays).random() == rng.random()


def rewritten(path, **changes):
    header = json.loads(np.load(path)["logmark"].tobytes()) | changes
    with path.open("wb") as file:
        np.savez(file, logmark=np.frombuffer(json.dumps(header).encode(), np.uint8))
    return path


def test_model_files_that_cannot_be_read_say_why(tmp_path):
    path = tmp_path / "model"
    logmark.save(Bar(1.0), path)
    assert logmark.load(path) == Bar(1.0)
    with pytest.raises(logmark.ModelFileError, match="does not know"):
        logmark.load(rewritten(path, model={"object": "os.system", "state": None}))
    with pytest.raises(logmark.ModelFileError, match="newer logmark"):
        logmark.load(rewritten(path, format=99))


def test_any_damaged_byte_is_noticed_or_harmless(tmp_path):
    path = tmp_path / "model"
    logmark.save(Bar(np.float64(1.0), 2.0), path)
    good, refused = path.read_bytes(), 0
    for at in range(0, len(good), 3):
        path.write_bytes(good[:at] + bytes([good[at] ^ 0x55]) + good[at + 1 :])
        try:
            assert logmark.load(path) == Bar(1.0, 2.0)
        except logmark.ModelFileError:
            refused += 1
    assert refused > len(good) // 6


def test_foreign_code_is_not_saved_and_the_old_file_stays(tmp_path):
    (tmp_path / "model").write_text("old")
    with pytest.raises(logmark.ModelFileError, match="Use pickle"):
        logmark.save(Bar(print), tmp_path / "model")
    assert (tmp_path / "model").read_text() == "old"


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
