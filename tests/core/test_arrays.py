import numpy as np

from logmark._core.arrays import ratio


def test_a_ratio_falls_back_where_there_is_nothing_to_divide_by():
    top, bottom, old = np.ones((2, 1)), np.array([2, 0, -1, np.nan, 0.25]), np.arange(5.0)
    assert ratio(top, bottom).tolist() == [[0.5, 0, 0, 0, 4]] * 2
    assert ratio(top, bottom, old, above=0.25).tolist() == [[0.5, 1, 2, 3, 4]] * 2
    assert old.tolist() == [0, 1, 2, 3, 4]
