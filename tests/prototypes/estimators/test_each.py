from numpy.testing import assert_allclose

from logmark.prototypes import EACHClassifier


def test_boxes_hold_their_rows():
    low, high = EACHClassifier(seeds=1).fit([[1, 10], [3, 30], [2, 50]], ["a"] * 3).boxes_
    assert_allclose([low[0], high[0]], [[1, 10], [3, 50]])
