import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from logmark.prototypes import split_cells
from logmark.prototypes.algorithms.partition import pure_cells, unit_cube
from tests.oracles import prototypes as oracle
from tests.prototypes.samples import blobs, seeds


@given(seeds, st.integers(1, 20))
def test_split_cells_matches_the_oracle(seed, count):
    rows = blobs(60, seed=seed)[0]
    cells = split_cells(rows, count)
    assert set(cells) == set(range(count))
    assert oracle.as_sets(cells) == oracle.split_cells(rows, count)


def test_split_cells_never_parts_equal_rows_nor_merges_a_start():
    assert len(set(split_cells([[0.1]] * 7 + [[0.7]] * 3, 5))) == 2
    assert split_cells([[1], [1], [1]], 1, start=["a", "b", "a"]).tolist() == [0, 1, 0]
    assert len(split_cells(np.empty((0, 2)), 3)) == 0


@given(seeds, st.sampled_from([1, 2, 5, 70]))
def test_the_partition_matches_the_oracle(seed, width):
    rng = np.random.default_rng(seed)
    cube, labels = unit_cube(rng.integers(0, 9, (80, width)).astype(float)), rng.integers(3, size=80)
    expected = {frozenset(members) for members, _, _ in oracle.partition(cube, labels)}
    assert oracle.as_sets(pure_cells(cube, labels)[0]) == expected
