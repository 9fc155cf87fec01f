import threading

import polars as pl
import pytest

import logmark
from logmark._core import validation as checks
from logmark._core.atomic import replacing
from logmark._core.export import write_frame
from logmark._core.parallel import map_chunks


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
