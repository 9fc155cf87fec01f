import pytest
from numpy.testing import assert_allclose

from logmark.prototypes.algorithms.hyperrectangles import BoxSearch, Hyperrectangles
from tests.oracles import prototypes as oracle
from tests.prototypes.samples import blobs


@pytest.mark.parametrize("seed", range(4))
def test_boxes_match_the_oracle(seed):
    rows, labels = blobs(120, 3, gap=1.5, seed=seed)
    boxes, (expected, weights) = (
        Hyperrectangles.learn(rows, labels, 5, 0.2)[0],
        oracle.each(rows, labels, 5, 0.2),
    )
    assert_allclose(boxes.corners[0].T, [box["low"] for box in expected], atol=1e-6)
    assert_allclose(boxes.corners[1].T, [box["high"] for box in expected], atol=1e-6)
    assert_allclose(boxes.weights, weights)
    queries = blobs(50, 3, gap=1.5, seed=99)[0]
    wanted = [oracle.ranked_boxes(row, expected, weights)[0]["label"] for row in queries]
    search = BoxSearch(boxes.corners.transpose(0, 2, 1), boxes.weights, boxes.uses / boxes.successes)
    assert boxes.box_labels[search(queries)[0][0]].tolist() == wanted
