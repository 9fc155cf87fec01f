import gc

import pytest

from logmark._core.process import collecting_seldom


@pytest.fixture(autouse=True)
def _keep_thresholds():
    before = gc.get_threshold()
    yield
    gc.set_threshold(*before)


@pytest.mark.parametrize(("own", "raised"), [(700, 100_000), (500_000, 500_000), (0, 0)])
def test_overlapping_blocks_collect_seldom_until_the_last_ends(own, raised):
    gc.set_threshold(own)
    before, first, second = gc.get_threshold(), collecting_seldom(), collecting_seldom()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)  # as on two threads, where the first to start may end first
    assert gc.get_threshold()[0] == raised
    second.__exit__(None, None, None)
    assert gc.get_threshold() == before
